"""What sets the workers going: new data, and the sweeper for whatever was lost."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q
from django.dispatch import receiver
from django.utils import timezone

from trialmon.background.celery import app, enqueue
from trialmon.background.leases import resend_lost
from trialmon.background.sweeper import swept
from trialmon.ledger.batches import batch_recorded
from trialmon.trials.actions import protocol_locked
from trialmon.trials.models import Trial

from . import reminding  # noqa: F401 (it registers its sweeps)
from .calendar import forecast_dates
from .computing import compute, finish_look
from .models import Look, Watch, Work
from .starting import work_set
from .watching import check_for_looks


@app.task
def review(trial_id: int) -> None:
    if stored := check_for_looks(trial_id):
        # Afterwards, so that it can neither delay a look nor stop one.
        forecast_dates(stored.watch, stored.ledger)


@receiver(protocol_locked)
def start_watching(trial: Trial, **_: Any) -> None:
    Watch.objects.create(trial=trial, day=trial.protocol.today())


@receiver(batch_recorded)
def review_new_data(trial: Trial, **_: Any) -> None:
    enqueue(review, trial.pk)


@receiver(work_set)
def compute_new_look(look: Look, works: list[Work], **_: Any) -> None:
    for work in works:
        enqueue(compute, work.pk)
    if not works:
        enqueue(finish_look, look.pk)


@swept
def review_trials_left_behind() -> None:
    """Those with unchecked batches, and each trial once a day for looks that fall due by date."""
    behind = Q(batch__lt=F("trial__batches"))
    # No time zone is a whole day ahead of UTC.
    maybe = Watch.objects.filter(behind | Q(day__lte=timezone.now().date()))
    for watch in maybe.select_related("trial__version"):
        if watch.batch < watch.trial.batches or watch.day < watch.trial.protocol.today():
            enqueue(review, watch.trial_id)


@swept
def resume_lost_work() -> None:
    resend_lost(Work.objects.filter(done=False), compute)
    to_do = Work.objects.filter(look=OuterRef("pk"), done=False)
    stalled = Look.objects.filter(~Exists(to_do), finished_at=None)
    for look_id in stalled.values_list("id", flat=True):
        enqueue(finish_look, look_id)
