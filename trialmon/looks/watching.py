"""Starting the looks that fall due, batch by batch, however late a worker gets to them."""

from collections.abc import Iterator
from datetime import date
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import F
from django.forms import model_to_dict

from trialmon.ledger.models import Batch
from trialmon.ledger.participants import without_arm
from trialmon.ledger.reading import Ledger
from trialmon.trials.models import Trial
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.replay import replay
from trialmon_analyses.monitoring.schedule import Place, between_looks, due_look

from . import announcing
from .cuts import cut_for, freeze, kind_of
from .drops import dropped_arms
from .models import Look, Watch
from .starting import start


def latest_planned(trial: Trial) -> Place | None:
    looks = trial.looks.standing().filter(kind="planned").only("trial", "stored_place")
    latest = looks.order_by("index").last()
    return latest.place if latest else None


class Watcher:
    """Works out, with no lock held, what the unchecked batches and the date bring on."""

    def __init__(self, trial_id: int) -> None:
        # The watch is read first: whatever changes after this moment also changes its turn.
        self.watch = Watch.objects.select_related("trial__version").get(trial=trial_id)
        self.trial = self.watch.trial
        self.protocol, self.ledger = self.trial.protocol, Ledger(self.trial)
        self.previous = latest_planned(self.trial)
        self.dropped = dropped_arms(self.trial)
        self.was_awaiting = self.watch.awaiting
        self.looks: list[Look] = []

    def _steps(self) -> Iterator[tuple[int, date, bool]]:
        """Each batch to check, the date to check it on, and whether it is a replay."""
        unchecked = Batch.objects.filter(trial=self.trial, number__gt=self.watch.batch)
        for batch in unchecked.filter(number__lte=self.trial.batches).order_by("number"):
            day = batch.recorded_at.astimezone(ZoneInfo(self.protocol.timezone)).date()
            yield batch.number, max(day, self.watch.day), batch.replay
        if self.watch.day < (today := self.protocol.today()):
            yield self.watch.batch, today, False

    def catch_up(self) -> bool:
        """Whether there was anything to check."""
        watch, checked = self.watch, False
        for watch.batch, watch.day, is_replay in self._steps():
            checked, cut = True, self._counted()
            if is_replay:
                self._replay()
            else:
                self._check(cut)
        return checked

    def check_again(self) -> None:
        """The same data may bring on a look or meet a new harm rule."""
        self.watch.harm_checked = None
        self._check(self._counted())

    def _counted(self) -> Cut:
        watch, cut = self.watch, self.current_cut()
        watch.enrolled, watch.known, watch.pending = (
            int(cut.overall(what)) for what in ("enrolled", "known", "pending")
        )
        watch.count = cut.count(self.protocol)
        return cut

    def current_cut(self) -> Cut:
        return cut_of(self.protocol, self.ledger.after(self.watch.batch), self.watch.day)

    def _new_look(self, **fields: object) -> Look:
        given = {"batch": self.watch.batch, "day": self.watch.day, **fields}
        return Look(trial=self.trial, version=self.trial.in_force, **given)

    def hold(self, place: Place, **fields: object) -> Look:
        """Freeze a look at the ledger as far as it has been checked."""
        look = self._new_look(kind=kind_of(place), dropped=self.dropped, **fields)
        self.looks.append(freeze(look, cut_for(look, self.ledger), place, self.ledger))
        if place.kind == "planned":
            self.previous, self.watch.awaiting = place, None
        return look

    def _replay(self) -> None:
        records = self.ledger.after(self.watch.batch)
        for moment, cut, place in replay(self.protocol, records, self.watch.day):
            look = self._new_look(day=moment.on, row_limit=moment.rows, replay=True)
            self.looks.append(freeze(look, cut, place, self.ledger))
            self.previous = place

    def _check(self, cut: Cut) -> None:
        protocol, watch = self.protocol, self.watch
        place = due_look(protocol, cut, watch.day, self.previous)
        if place and without_arm(self.trial, watch.batch).exists():
            # The cut lacks the newest data until their arms come, which is itself a batch.
            place = None
        watch.awaiting = place.index if place and protocol.looks.confirm else None
        totals = self._harm_totals(cut)
        if place and not protocol.looks.confirm:
            self.hold(place)
        elif totals is not None and totals != watch.harm_checked:
            self.hold(between_looks(protocol, cut, self.previous, "harm_check"))
        watch.harm_checked = totals

    def _harm_totals(self, cut: Cut) -> list[object] | None:
        """What the harm rules with `from` read, or None while none of them applies yet."""
        protocol = self.protocol
        names = sorted(set(map(protocol.endpoint_name, protocol.harm_analyses)))
        totals = [cut.at_once.get(name) or cut.totals[name] for name in names]
        starts = [rule.from_count for rule in protocol.rules if rule.from_count]
        if not any(sum(arm.evidence for arm in arms) >= min(starts) for arms in totals):
            return None
        logged = (
            sorted(cut.rows().adverse_events.affected("serious")) if protocol.keeps_a_log else []
        )
        return [[arm.as_json() for arm in arms] for arms in totals] + [logged]

    @transaction.atomic
    def store(self) -> bool:
        """False if another watcher's work was stored first, in which case this one is void."""
        watch = self.watch
        self.trial.hold()
        fields = model_to_dict(watch, exclude=["id", "trial", "calendar"]) | {
            "turn": watch.turn + 1
        }
        if not Watch.objects.filter(pk=watch.pk, turn=watch.turn).update(**fields):
            return False
        start(self.looks)
        if watch.awaiting is not None and watch.awaiting != self.was_awaiting:
            announcing.look_awaits_lock(self.trial)
        return True


def check_for_looks(trial_id: int) -> Watcher | None:
    """The watcher whose work was stored, if there was anything to check."""
    while (watcher := Watcher(trial_id)).catch_up():
        if watcher.store():
            return watcher
    return None


def settle(trial: Trial) -> None:
    """Under the trial's lock: void any check under way, and hold the looks that are due."""
    Watch.objects.filter(trial=trial).update(turn=F("turn") + 1)
    check_for_looks(trial.pk)


def check_afresh(trial: Trial) -> None:
    """Under the trial's lock, once an amendment or a rerun has changed what is due."""
    settle(trial)
    watcher = Watcher(trial.pk)
    watcher.check_again()
    watcher.store()
