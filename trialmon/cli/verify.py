"""`trialmon verify`: whether anything was changed behind the server's back. It shows no result."""

import os
from argparse import Namespace
from uuid import UUID

from trialmon.site.start import data_folder, set_up
from trialmon_analyses.blocks import Sentence
from trialmon_analyses.problems import Refusal

from .terminal import heading, show

MOST_SHOWN = 100
NO_SUCH_HEAD = (
    "No audit entry has this head. Unless it is mistyped, the trail has been rewritten or cut short"
    " since the head was printed."
)


def run(arguments: Namespace) -> int:
    # Else a mistyped folder would be made afresh, and pass for having nothing wrong in it.
    if not os.environ.get("DATABASE_URL") and not (data_folder() / "trialmon.sqlite3").exists():
        raise Refusal(f"There is no database in {data_folder()}. Set TRIALMON_DATA to its folder.")
    set_up()
    from trialmon.operations.starting import refuse_unready_database

    refuse_unready_database()
    return check(arguments.trial, arguments.head)


def check(trial_id: str | None, head: str | None) -> int:
    from trialmon.audit.trail import as_head
    from trialmon.audit.verifying import verify
    from trialmon.trials.models import Event, Trial

    trials = Trial.objects.order_by("id")
    if trial_id:
        try:
            trials = trials.filter(pk=trials.get(public_id=UUID(trial_id)).pk)
        except (ValueError, Trial.DoesNotExist):
            raise Refusal("No trial has this id. It follows /trials/ in an address.") from None
    failed, said = False, []
    if head is not None:
        if found := Event.objects.filter(
            trial__in=trials, digest__startswith=as_head(head)
        ).first():
            trials = trials.filter(pk=found.trial_id)
            said = [f"The trail has this head, from {found.at:%Y-%m-%d %H:%M} UTC."]
        else:
            failed, said = True, [NO_SUCH_HEAD]
    for trial in trials:
        verdict = verify(trial)
        failed |= bool(verdict.problems)
        lines = [*verdict.problems[:MOST_SHOWN], *verdict.summary]
        title = heading(f"{verdict.title} ({trial.public_id})")
        show([title, *(Sentence(text=str(each)) for each in lines), ""])
    show(Sentence(text=each) for each in said + ["There are no trials."] * (not trials))
    return int(failed)
