"""`trialmon verify`: replay every assignment made on this server. It prints no arm."""

import os
from argparse import Namespace
from uuid import UUID

import django

from trialmon.site.start import data_folder, prepare
from trialmon_analyses.blocks import Sentence
from trialmon_analyses.problems import Refusal

from .terminal import heading, show


def run(arguments: Namespace) -> int:
    # Else a mistyped folder would be made afresh, and pass for having nothing wrong in it.
    if not os.environ.get("DATABASE_URL") and not (data_folder() / "trialmon.sqlite3").exists():
        raise Refusal(f"There is no database in {data_folder()}. Set TRIALMON_DATA to its folder.")
    prepare()
    django.setup()
    from trialmon.enrolment.verifying import verify
    from trialmon.trials.models import Trial

    trials = Trial.objects.select_related("version").order_by("id")
    if arguments.trial:
        try:
            trials = Trial.objects.filter(pk=trials.get(public_id=UUID(arguments.trial)).pk)
        except (ValueError, Trial.DoesNotExist):
            raise Refusal("No trial has this id. It follows /trials/ in an address.") from None
    failed = False
    for trial in trials:
        found = verify(trial)
        failed |= bool(found.problems)
        lines = [Sentence(text=str(each)) for each in [*found.problems, found.summary]]
        show([heading(f"{trial} ({trial.public_id})"), *lines, ""])
    if not trials:
        show(["There are no trials."])
    return int(failed)
