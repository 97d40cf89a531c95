"""What follows from changes to the ledger, and verification in a worker."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from trialmon.access.roles import Permission
from trialmon.background.celery import app, enqueue
from trialmon.background.sweeper import swept
from trialmon.ledger.batches import batch_recorded
from trialmon.ledger.models import Enrolment, Outcome, Row
from trialmon.ledger.participants import arms_changing
from trialmon.trials.history import log
from trialmon.trials.models import Member, Trial

from .actions import refuse_to_overwrite
from .desk import recount
from .models import Desk, Verification
from .verifying import verify

#: How long a verification may take before it is taken to be lost.
PATIENCE = timedelta(minutes=10)
PROBLEMS_KEPT = 200


@receiver(batch_recorded)
def keep_the_desk_current(trial: Trial, rows: Sequence[Row], **_: Any) -> None:
    if trial.randomises and (desk := Desk.objects.filter(trial=trial).first()):
        recount(trial, desk, {row.key for row in rows if isinstance(row, Enrolment | Outcome)})


@receiver(arms_changing)
def keep_assignments(trial: Trial, people: Sequence[Enrolment], **_: Any) -> None:
    refuse_to_overwrite(trial, people)


@transaction.atomic
def request_verification(*, member: Member) -> None:
    member.require(Permission.SEE_ALLOCATION)
    member.trial.hold()
    if not Verification.objects.filter(by__trial=member.trial, finished_at=None).exists():
        enqueue(run_verification, Verification.objects.create(by=member).pk)


@app.task
def run_verification(verification_id: int) -> None:
    unfinished = Verification.objects.filter(pk=verification_id, finished_at=None)
    if not (asked := unfinished.select_related("by__trial__version", "by__user").first()):
        return
    found = verify(asked.by.trial)
    problems = [str(each) for each in found.problems[:PROBLEMS_KEPT]]
    with transaction.atomic():
        asked.by.trial.hold()
        if unfinished.update(finished_at=timezone.now(), summary=found.summary, problems=problems):
            log(asked.by, f"Replayed the assignments. {found.summary}", closed=True)


@swept
def resume_lost_verifications() -> None:
    now = timezone.now()
    for lost in Verification.objects.filter(finished_at=None, queued_at__lt=now - PATIENCE):
        Verification.objects.filter(pk=lost.pk).update(queued_at=now)
        enqueue(run_verification, lost.pk)
