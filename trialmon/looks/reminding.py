"""Alerts for a look that is near, overdue or stuck. Each is raised once."""

from contextlib import suppress
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from trialmon.access.roles import Role
from trialmon.alerts.concerns import circle, raise_concern
from trialmon.alerts.models import Lookout, Occasion
from trialmon.alerts.raising import WAITING, Message, alert, is_first
from trialmon.background.sweeper import swept
from trialmon.ledger.models import Batch
from trialmon.ledger.participants import without_arm
from trialmon.trials.models import Member, Trial
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.phrasing import as_written

from .gate import held_looks
from .models import Look, Watch

NEAR = timedelta(days=14)
#: By count, a look is near from this share of the way since the one before.
NEAR_SHARE = 0.9
#: Looks this close together, or closer, are always near.
SMALL_STEP = 20
LONG_PASSED, HELD_UP_FOR = timedelta(days=14), timedelta(days=3)
STUCK_AFTER, EXAMINED_EVERY = timedelta(minutes=30), timedelta(minutes=15)
TRIALS_A_SWEEP = 10
_SEE_TO_WORKERS = "Ask whoever runs the server whether its workers are running."


def _forecast(watch: Watch, when: str) -> tuple[date, date] | None:
    """The expected and the latest date of a look, from the table that the dashboard shows."""
    for block in watch.calendar:
        for name, expected, _, latest, *_ in block["rows"] if block["kind"] == "table" else ():
            if name.endswith(f"look {when}"):
                with suppress(ValueError):  # such as "never"
                    first, last = (datetime.strptime(d, "%d %B %Y") for d in (expected, latest))
                    return first.date(), last.date()
    return None


def _tell_of_failure(trial: Trial, headline: str, text: str, *, of_harm: bool) -> None:
    message = Message(headline, f"{text} {_SEE_TO_WORKERS}", Signal.NOT_EVALUATED)
    if of_harm:
        raise_concern(trial, message, trial.get_absolute_url(), of_harm=True, by_email=WAITING)
    else:
        alert(circle(trial), message, trial.get_absolute_url(), by_email=WAITING)


class NextLook:
    """Examines a running trial's next planned look, under the trial's lock."""

    def __init__(self, watch: Watch, lookout: Lookout) -> None:
        self.watch, self.trial, self.lookout = watch, watch.trial, lookout
        self.looks, self.today = self.trial.protocol.looks, self.trial.protocol.today()
        self.index = max(held_looks(self.trial), default=-1) + 1
        if watch.awaiting is not None:
            self.index = watch.awaiting

    def examine(self) -> None:
        if self.index > self.looks.last:
            return
        lookout, planned = self.lookout, self.looks.planned[self.index]
        if lookout.index != self.index:
            lookout.index, lookout.was_far_off = self.index, False
            lookout.forecast_by = lookout.held_up_since = None
        when = self.looks.when(planned)
        name = f"The {'final ' * (self.index == self.looks.last)}look {when}"
        cause = self._hold_up()
        lookout.held_up_since = (lookout.held_up_since or timezone.now()) if cause else None
        if isinstance(planned, date):
            if planned < self.today:
                self._overdue("overdue", f"{name} has not been held. {cause or _SEE_TO_WORKERS}")
            elif self.today < planned <= self.today + NEAR:
                self._near(name)
        elif lookout.held_up_since:
            if timezone.now() - lookout.held_up_since >= HELD_UP_FOR:
                self._overdue("overdue", f"{name} has been held up for days. {cause}")
        elif self.trial.state == Trial.State.RUNNING:
            self._by_count(name, planned, _forecast(self.watch, when))

    def _hold_up(self) -> str:
        if without_arm(self.trial).exists():
            return "Some participants have no arm, so no new outcome reaches a look or a harm rule."
        return "It waits for the data lock." * (self.watch.awaiting is not None)

    def _by_count(self, name: str, planned: int, forecast: tuple[date, date] | None) -> None:
        lookout, step = self.lookout, planned - (0, *self.looks.counts)[self.index]
        near = step > SMALL_STEP and NEAR_SHARE <= 1 - (planned - self.watch.count) / step < 1
        if forecast:
            expected, latest = forecast
            lookout.forecast_by = lookout.forecast_by or latest
            soon = expected <= self.today + NEAR
            near |= soon and lookout.was_far_off
            lookout.was_far_off |= not soon
        if near:
            self._near(name)
        if lookout.forecast_by and self.today > lookout.forecast_by + LONG_PASSED:
            by = as_written(lookout.forecast_by)
            self._overdue("late", f"{name} was forecast by {by} at the latest, and is not reached.")

    def _near(self, name: str) -> None:
        if not is_first(self.trial, f"near {self.index}"):
            return
        message = Message("A look is near", f"{name} is near. Bring the data up to date for it.")
        whom, path = list(circle(self.trial)), self.trial.get_absolute_url()
        if self.looks.counts and self.looks.count == "events":
            # That it is near says how many events there have been.
            alert(whom, message, path, by_email=WAITING)
        else:
            whom += Member.objects.current().filter(trial=self.trial, role=Role.DATA_MANAGER)
            alert(whom, message, path)

    def _overdue(self, occasion: str, text: str) -> None:
        if is_first(self.trial, f"{occasion} {self.index}"):
            message, path = Message("A look is overdue", text), self.trial.get_absolute_url()
            alert(circle(self.trial), message, path, by_email=WAITING)


def _check_for_unread_data(watch: Watch) -> None:
    trial, before = watch.trial, timezone.now() - STUCK_AFTER
    unread = Batch.objects.filter(trial=trial, number=watch.batch + 1, recorded_at__lt=before)
    if unread.exists() and is_first(trial, f"unchecked {watch.batch}"):
        _tell_of_failure(
            trial,
            "New data have not been checked",
            "No look or harm check can start until they are.",
            of_harm=bool(trial.protocol.harm_analyses),
        )


@swept
def examine_next_looks() -> None:
    """Only trials that have changed, or have not been examined for a while."""
    now = timezone.now()
    stale = (
        Q(trial__lookout=None)
        | Q(trial__lookout__turn__lt=F("turn"))
        | Q(trial__lookout__due_at__lte=now)
    )
    watches = Watch.objects.filter(stale).exclude(trial__state=Trial.State.STOPPED)
    oldest_first = watches.order_by(F("trial__lookout__due_at").asc(nulls_first=True))
    for found in list(oldest_first.select_related("trial")[:TRIALS_A_SWEEP]):
        with transaction.atomic():
            found.trial.hold()
            watch = Watch.objects.select_related("trial__version").get(pk=found.pk)
            lookout, _ = Lookout.objects.update_or_create(
                trial=watch.trial, defaults={"turn": watch.turn, "due_at": now + EXAMINED_EVERY}
            )
            _check_for_unread_data(watch)
            NextLook(watch, lookout).examine()
            lookout.save()


@swept
def tell_of_stuck_looks() -> None:
    """Harm checks pile up behind a dead worker, so those of one day are told together."""
    stuck = Look.objects.filter(finished_at=None, started_at__lt=timezone.now() - STUCK_AFTER)
    rows = stuck.values_list("trial", "kind", "started_at__date").distinct()
    occasions = {(trial, f"stuck {kind} {day}"): kind for trial, kind, day in rows}
    told = Occasion.objects.filter(
        trial__in={trial for trial, _ in occasions}, name__in={name for _, name in occasions}
    )
    for trial_id, occasion in sorted(occasions.keys() - set(told.values_list("trial", "name"))):
        with transaction.atomic():
            trial = Trial.objects.get(pk=trial_id)
            trial.hold()
            if is_first(trial, occasion):
                what = "harm check" if occasions[trial_id, occasion] == "harm_check" else "look"
                _tell_of_failure(
                    trial,
                    f"A {what} is stuck",
                    f"A {what} started over half an hour ago, and has not finished.",
                    of_harm=bool(trial.protocol.harm_analyses),
                )
