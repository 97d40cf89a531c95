"""Trials that follow their participants over time.

Everyone's entry and fate are drawn ahead. A look finds its day, and sees them as they stand then.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ...inference import Counts, Flags, Floats
from ...monitoring.cut import Cut
from ...monitoring.endpoints import SurvivalTotals, Totals
from ...monitoring.endpoints.followed import DAYS_IN
from ...monitoring.records import Participants
from .cohort import Cohort, cycle_of
from .courses import COURSES, FirstEvent, OneOutcome, RepeatedEvents
from .moment import KNOWN, SUMS, Moment
from .register import dates_of, participants_of
from .roster import Census, Roster, Series
from .setting import Setting


class _OnDemand:
    """A field that may be given as a function, which is called when the field is read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, totals: Any, value: Any) -> None:
        vars(totals)[self._name] = value

    def __get__(self, totals: Any, owner: type) -> Any:
        value = vars(totals)[self._name]
        return value() if callable(value) else value


class _Compared(SurvivalTotals):
    """The log-rank test takes a sort of every trial, which most rules have no use for."""

    excess = _OnDemand()
    variance = _OnDemand()


class Staggered(Cohort):
    def __init__(self, setting: Setting, trials: int, rng: np.random.Generator) -> None:
        super().__init__(setting, trials, rng)
        scenario, arms = setting.scenario, setting.protocol.arms
        self._looks, shape = setting.protocol.looks, (trials, setting.places)
        streams = zip(setting.natures, rng.spawn(len(setting.natures)), strict=True)
        self._courses = {
            name: COURSES.get(setting.protocol.endpoints[name].type, OneOutcome)(
                setting, name, self.parameters[name], stream
            )
            for name, stream in streams
        }
        self._primary = self._courses[setting.protocol.primary]
        self._gaps = rng.exponential(1 / setting.accrual_per_day, shape)
        self._gaps[:, 0] = 0
        self._loss = np.array([scenario.loss_of(arm) for arm in arms])
        self._luck = rng.random(shape) if self._loss.any() else np.ones((1, 1))
        yearly = np.array([scenario.dropout_of(arm) for arm in arms])
        self._stay = DAYS_IN["years"] / np.where(yearly > 0, -np.log1p(-yearly), 1)
        self._stay[yearly == 0] = np.inf  # the mean time to dropping out, by arm
        self._patience = rng.standard_exponential(shape) if yearly.any() else np.ones((1, 1))
        self._active = self.now.active.copy()

    def advance(self, look: int) -> Iterator[Moment]:
        now, followed = self.now, self.followed.copy()
        if (
            not look
            or self.setting.protocol.allocator.adaptive
            or (self._active != now.active).any()
        ):
            self._enrol(self._roster.entry <= now.day[:, None] if look else None)
        day, final = self._due(look)
        day, before = np.where(followed, day, now.day), now.day.copy()
        now.look[followed] = look
        if self.setting.first_harm_check:
            yield from self._harm_checks(before if look else before - 1, day)
        now.day[:], now.look[followed & final] = day, self._looks.last
        self._take_stock(now, Census(self._roster, day), list(self._courses))

    def _enrol(self, entered: Flags | None) -> None:
        """Fill the places that are still open, among the arms that are left."""
        arm = self._assigned(entered)
        lost = np.broadcast_to(self._luck < self._loss[arm], self._gaps.shape)
        self._roster = Roster(len(self._loss), self._entries(lost), arm, lost)
        self._active = self.now.active.copy()
        for course in self._courses.values():
            course.follow(self._roster, self._patience * self._stay[arm], entered)
        self._last_day = self._primary.settled.max(axis=1)

    def _assigned(self, entered: Flags | None) -> Counts:
        protocol, (trials, places) = self.setting.protocol, self._gaps.shape
        if protocol.allocator.adaptive:
            bounds = self.chances(np.arange(trials)).cumsum(axis=0)[..., None]
            arm = (bounds <= self.rng.random((trials, places)) * bounds[-1]).sum(axis=0)
            return np.asarray(arm if entered is None else np.where(entered, self._roster.arm, arm))
        if entered is None:
            return np.resize(cycle_of(protocol.ratio), (1, places))
        arm = np.broadcast_to(self._roster.arm, (trials, places)).copy()
        some = np.flatnonzero((self._active != self.now.active).any(axis=0))
        active, first = self.now.active[:, some], entered[some].sum(axis=1)
        ratio, sizes = (
            np.array(protocol.ratio)[:, None] * active,
            self.now.enrolled[:, some] * active,
        )
        for step in range(places - first.min()):  # as `fill_places` does, one place at a time
            shortfall = ratio * (sizes.sum(axis=0) + 1) - sizes * ratio.sum(axis=0)
            chosen, open_ = shortfall.argmax(axis=0), first + step < places
            sizes[chosen, np.arange(len(some))] += 1
            arm[some[open_], first[open_] + step] = chosen[open_]
        return arm

    def _entries(self, lost: Flags) -> Floats:
        """Where looks count outcomes, each place past the final size waits for a loss."""
        entry, setting = self._gaps.cumsum(axis=1), self.setting
        if not setting.replaces_the_lost:
            return entry
        size, trials = self._looks.counts[-1], np.arange(len(entry))
        delay = setting.scenario.delay_of(setting.protocol.primary)
        losses = (~lost).argsort(kind="stable")
        for place in range(size, entry.shape[1]):
            loser = losses[:, place - size]
            opens = np.where(lost[trials, loser] & (loser < place), entry[trials, loser], np.inf)
            entry[:, place] = np.maximum(entry[:, place - 1], opens + delay) + self._gaps[:, place]
        return entry

    def _due(self, look: int) -> tuple[Floats, Flags]:
        """The look's day, and whether it is the final one, as `schedule.due_look` has it."""
        looks, entry = self._looks, self._roster.entry
        if looks.dates:
            day = np.full(len(entry), float(self.setting.look_days[look]))
        elif looks.count != "enrolled":
            day = self._primary.day_of(looks.counts[look], looks.count)
        else:
            day = self._last_day if look == looks.last else entry[:, looks.counts[look] - 1]
        over = (self._last_day <= day) & (entry.shape[1] == looks.max_enrolled)
        return np.where(over, self._last_day, day), over

    def _take_stock(self, moment: Moment, census: Census, endpoints: list[str]) -> None:
        setting, enrolled = self.setting, census.count(self._roster.entry)
        moment.enrolled[:] = enrolled
        for name in endpoints:
            moment.counted[name][:] = self._courses[name].tally(census, enrolled)
            if name in moment.recorded:
                moment.recorded[name][:] = self._courses[name].tally(census, enrolled, at_once=True)
        if (primary := setting.protocol.primary) not in endpoints:
            return
        tally = moment.counted[primary]
        if self._looks.count == "events":
            counts = Totals(0, 0, 0, 0)
            totals: Any = setting.natures[primary].totals(counts, tally[SUMS:])
            moment.count[:] = totals.events.sum(axis=0)
        else:
            moment.count[:] = (tally[KNOWN] if self._looks.count == "outcomes" else enrolled).sum(0)

    def _harm_checks(self, after: Floats, before: Floats) -> Iterator[Moment]:
        watched = [self._courses[name] for name in self.setting.watched]
        days = np.sort(np.hstack([each for course in watched for each in course.changes(before)]))
        new = np.ones(days.shape, bool)
        new[:, 1:] = days[:, 1:] > days[:, :-1]
        due = new & self.running[:, None] & (after[:, None] < days) & (days < before[:, None])
        if len(trials := np.nonzero(due)[0]):
            checks = replace(self.now.take(trials), day=days[due])
            census = Series(self._roster, checks.day, trials)
            self._take_stock(checks, census, self.setting.read_between_looks)
            yield checks

    def cut(self, moment: Moment) -> Cut:
        cut, protocol = super().cut(moment), self.setting.protocol
        totals = dict(cut.totals)
        for name, course in self._courses.items():
            if protocol.control and isinstance(course, FirstEvent):
                control = protocol.arms.index(protocol.control)
                totals[name] = tuple(
                    each if arm == control else _compared(each, course, moment, arm, control)
                    for arm, each in enumerate(totals[name])
                )
        on = None if np.ndim(moment.day) else dates_of(self.setting, np.ravel(moment.day)).item()
        return replace(cut, totals=totals, on=on)

    def rows(self, moment: Moment) -> Participants:
        trial, size, day = int(moment.trial), int(moment.enrolled.sum()), float(moment.day)
        outcomes = {name: each.outcomes(trial, size, day) for name, each in self._courses.items()}
        entry, arm = self._roster.entry[trial, :size], self._roster.arms_of(trial)[:size]
        return participants_of(self.setting, entry, arm, outcomes)

    def events_by(self, day: Floats) -> Floats | None:
        if not isinstance(self._primary, FirstEvent | RepeatedEvents):
            return None
        return np.asarray(self._primary.events_by(Census(self._roster, day)).sum(axis=0))


def _compared(totals: Totals, course: FirstEvent, moment: Moment, arm: int, control: int) -> Totals:
    @cache
    def test() -> Floats:
        found = course.compared(np.ravel(moment.trial), np.ravel(moment.day), arm, control)
        both = np.array([found.observed - found.expected, found.variance])
        return both.reshape(2, *np.shape(moment.trial))

    later: dict[str, Any] = {
        "excess": lambda: test()[0],
        "variance": lambda: test()[1],
    }
    return _Compared(**vars(totals) | later)
