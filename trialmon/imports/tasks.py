"""Uploads on a worker, and telling the statistician of participants who have no arm yet."""

from datetime import timedelta
from typing import Any

from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from trialmon.access.roles import Permission
from trialmon.alerts.concerns import circle
from trialmon.alerts.raising import WAITING, Message, alert
from trialmon.background.celery import app
from trialmon.background.leases import resend_lost
from trialmon.background.sweeper import swept
from trialmon.ledger.batches import Proposal, batch_recorded
from trialmon.ledger.participants import without_arm
from trialmon.looks.models import Look
from trialmon.looks.starting import look_started
from trialmon.trials.history import log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.phrasing import counted

from .models import Upload
from .working import work_on

KEPT_FOR = timedelta(days=1)


@app.task
def work(upload_id: int) -> None:
    work_on(upload_id)


@swept
def resume_lost_uploads() -> None:
    resend_lost(Upload.objects.filter(state__in=Upload.AT_WORK), work)


@swept
def discard_old_uploads() -> None:
    old = Upload.objects.filter(queued_at__lt=timezone.now() - KEPT_FOR)
    if old.exists():
        old.only("id").delete()


@receiver(batch_recorded)
def ask_for_arms(trial: Trial, proposal: Proposal, **_: Any) -> None:
    waiting = proposal.without_arm
    if waiting and any(getattr(row, "arm", None) == "" for row in proposal.rows):
        message = Message(
            f"The arm is missing for {counted(waiting, 'participant')}",
            "Upload a randomisation list that has them. Until everyone has an arm, no new outcome"
            " reaches a look or a harm rule.",
        )
        path = reverse("upload", args=[trial.public_id])
        alert(Member.objects.who_can(trial, Permission.MANAGE), message, path)


@receiver(look_started)
def warn_of_data_held_back(look: Look, **_: Any) -> None:
    """No count can bring such a look on, but a date or the statistician can."""
    if look.kind != "harm_check" and (waiting := without_arm(look.trial, look.batch).count()):
        text = (
            f"The arm is missing for {counted(waiting, 'participant')}, so this look has the data"
            " only as they stood when everyone last had one."
        )
        log(look.trial, f"{look}: {text}", closed=True)
        message = Message("A look leaves out the latest data", text)
        alert(circle(look.trial), message, look.get_absolute_url(), by_email=WAITING)
