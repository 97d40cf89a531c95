"""What befalls a roster's participants on one endpoint, and when each thing is known."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...inference import Counts, Flags, Floats
from ...inference.survival import LogRank, log_rank
from ...inference.survival.hazards import spans_of
from ...monitoring.endpoints.time_to_event import EVENT, LOST, NO_EVENT
from ...monitoring.records import Outcomes, State
from ...monitoring.truths import SurvivalNature
from ...monitoring.truths.time_to_event import time_to_use_up
from .register import dates_of, outcomes_on
from .roster import Census, Roster, nth_day
from .setting import Setting

#: The most participants of one sort for the log-rank test, so that it stays in the cache.
_SORTED_AT_ONCE = 60_000


class Course(ABC):
    #: Set by `follow`: when nothing more is to be learnt of each participant.
    settled: Floats

    def __init__(
        self, setting: Setting, name: str, parameters: Floats, rng: np.random.Generator
    ) -> None:
        self.setting, self.name, self.parameters, self.rng = setting, name, parameters, rng
        self.endpoint = setting.natures[name].endpoint

    @abstractmethod
    def follow(self, roster: Roster, dropout: Any, entered: Flags | None) -> None:
        """Take a new roster, on which those who have `entered` are as they were."""

    @abstractmethod
    def day_of(self, count: int, counted: str) -> Floats:
        """When each trial has that many events or outcomes."""

    @abstractmethod
    def changes(self, until: Floats) -> Iterator[Floats]:
        """The days on which a harm rule on this endpoint is checked."""

    @abstractmethod
    def tally(self, census: Census, enrolled: Floats, *, at_once: bool = False) -> Floats:
        """As a `Moment` holds it."""

    @abstractmethod
    def outcomes(self, trial: int, size: int, day: float) -> Outcomes:
        """One trial's first participants, as its look on that day sees them."""


class OneOutcome(Course):
    """An outcome that comes a fixed time after entry."""

    def follow(self, roster: Roster, dropout: Any, entered: Flags | None) -> None:
        setting, nature = self.setting, self.setting.one_outcome[self.name]
        shape, places = roster.entry.shape, np.arange(roster.entry.shape[1])
        drift = setting.drift_at(self.name, np.tile(places, shape[0]))
        parameters = roster.of_each(self.parameters)
        values, extra = nature.outcomes(
            parameters.reshape(*parameters.shape[:-2], -1), drift, self.rng
        )
        drawn = np.array([values] if extra is None else [values, extra]).reshape(-1, *shape)
        self._drawn: Floats = drawn if entered is None else np.where(entered, self._drawn, drawn)
        self._roster, self._left_out = roster, roster.lost & (self.endpoint.lost == "excluded")
        values, *extras = self._drawn
        if self.endpoint.lost == "worst":
            values = np.where(roster.lost, self.endpoint.extreme(1, good=False), values)
        statistics = nature.statistics(values.ravel(), *(each.ravel() for each in extras))
        self._statistics = statistics.reshape(-1, *shape)
        self._recorded = roster.entry + setting.scenario.delay_of(self.name)
        # No outcome will come for those left out, so their window is not waited for.
        counts = roster.entry + setting.lag(self.name)
        self.settled = np.where(self._left_out, self._recorded, counts)

    def day_of(self, count: int, counted: str) -> Floats:
        adds = ~self._left_out & (self._statistics[0] > 0 if counted == "events" else True)
        return nth_day(np.where(adds, self.settled, np.inf), count)

    def changes(self, until: Floats) -> Iterator[Floats]:
        yield self.settled
        if self.name in self.setting.counted_at_once:
            yield from (self._roster.entry, self._recorded)

    def tally(self, census: Census, enrolled: Floats, *, at_once: bool = False) -> Floats:
        days = self._recorded if at_once else self.settled
        known = np.where(self._left_out, np.inf, days)
        lost = census.count(days, self._roster.lost) if self._roster.lost.any() else 0 * enrolled
        sums = (census.count(known, each) for each in self._statistics)
        return np.array([census.count(known), lost, *sums])

    def outcomes(self, trial: int, size: int, day: float) -> Outcomes:
        roster, own = self._roster, np.s_[..., trial, :size]
        return outcomes_on(
            self.setting, self.name, day, roster.entry[own], roster.lost[own], *self._drawn[own]
        )


class _Followed(Course):
    """Each has an event on using up an exponential allowance of cumulative hazard."""

    #: How many days each is followed, if the trial lasts.
    _length: Floats

    def follow(self, roster: Roster, dropout: Any, entered: Flags | None) -> None:
        if entered is None:
            self._allowance = self.rng.standard_exponential(roster.entry.shape)
        self._roster, self._hazards = roster, roster.of_each(self.parameters)
        self._longest = self.endpoint.longest * self.endpoint.days_in_unit
        self._limit, self._any_lost = np.minimum(dropout, self._longest), roster.lost.any()
        self._start = (
            np.where(roster.lost, np.inf, roster.entry) if self._any_lost else roster.entry
        )

    def _end_after(self, length: Floats) -> None:
        self._length, self._end = length, self._start + length
        self.settled = self._end
        if self._any_lost:
            self.settled = np.where(self._roster.lost, self._roster.entry, self._end)

    def _heads(self, census: Census, enrolled: Floats) -> list[Floats]:
        """The known, and those lost from the start."""
        known = census.count(self._start) if self._any_lost else enrolled
        return [known, enrolled - known]

    def _outcomes(self, trial: int, values: Floats, extra: Floats, days: Floats) -> Outcomes:
        size = len(days)
        lost, entry = self._roster.lost[trial, :size], self._roster.entry[trial, :size]
        state, dated = (
            np.where(lost, State.LOST, State.KNOWN),
            dates_of(self.setting, entry + days * ~lost),
        )
        return Outcomes(state, values, dated, np.arange(size), extra)

    def _followed(self, trial: int, size: int, day: float) -> Floats:
        return np.minimum(day - self._roster.entry[trial, :size], self._length[trial, :size])


class FirstEvent(_Followed):
    def follow(self, roster: Roster, dropout: Any, entered: Flags | None) -> None:
        super().follow(roster, dropout, entered)
        nature = self.setting.natures[self.name]
        assert isinstance(nature, SurvivalNature)
        time = time_to_use_up(self._allowance, list(self._hazards), nature.break_days.tolist())
        self._end_after(np.minimum(time, self._limit))
        self._event = self._end
        self._dropped_out: Floats | None = None
        if np.any(self._limit < np.inf):
            self._event = np.where(time <= self._limit, self._end, np.inf)
        if np.any(self._limit < self._longest):
            gone = (self._limit < time) & (self._limit < self._longest)
            self._dropped_out = np.where(gone, self._end, np.inf)
        self._in_order: Floats | None = None

    def day_of(self, count: int, counted: str) -> Floats:
        if self._in_order is None:
            self._in_order = np.sort(self._event)
        return self._in_order[:, count - 1]

    def changes(self, until: Floats) -> Iterator[Floats]:
        yield self._event

    def tally(self, census: Census, enrolled: Floats, *, at_once: bool = False) -> Floats:
        heads, unit = self._heads(census, enrolled), self.endpoint.days_in_unit
        ended = census.count(self._end)
        events = [ended if self._event is self._end else census.count(self._event)]
        lost = 0 * ended if self._dropped_out is None else census.count(self._dropped_out)
        if not self.endpoint.breaks:
            exposure = [census.elapsed(self._start, self._length) / unit]
        else:
            breaks = [each * unit for each in self.endpoint.breaks]
            by_break = [census.count(self._event, self._length <= each) for each in breaks]
            events = list(np.diff([*by_break, *events], axis=0, prepend=0))
            exposure = [
                census.elapsed(self._start + start, np.clip(self._length - start, 0, span)) / unit
                for start, span in zip(*spans_of(breaks), strict=True)
            ]
        return np.array([*heads, heads[0] - ended, lost, *events, *exposure])

    def events_by(self, census: Census) -> Floats:
        return census.count(self._event)

    def compared(self, trials: Counts, days: Floats, arm: int, control: int) -> LogRank:
        """The log-rank test of an arm against the control, in each of the trials on its day."""
        step, tests = _SORTED_AT_ONCE // self._start.shape[1] + 1, []
        for first in range(0, len(trials), step):
            some, day = trials[first : first + step], days[first : first + step, None]
            size = np.count_nonzero((self._roster.entry[some] <= day).any(axis=0))
            own, arms = np.s_[some, :size], self._roster.arms_of(some)[..., :size]
            time = np.minimum(day - self._start[own], self._length[own])
            if self._roster.arms > 2:
                time = np.where((arms == arm) | (arms == control), time, -1)
            test = log_rank(time, self._event[own] <= day, arms == arm)
            tests.append([test.observed, test.expected, test.variance])
        return LogRank(*np.concatenate(tests, axis=1))

    def outcomes(self, trial: int, size: int, day: float) -> Outcomes:
        days = self._followed(trial, size, day)
        status = np.where(self._event[trial, :size] <= day, EVENT, NO_EVENT)
        if self._dropped_out is not None:
            status[self._dropped_out[trial, :size] <= day] = LOST
        time = np.where(days < self._longest, days / self.endpoint.days_in_unit, np.inf)
        return self._outcomes(trial, np.minimum(time, self.endpoint.longest), status, days)


class RepeatedEvents(_Followed):
    """A Poisson process for each participant, drawn as far as the trials have come."""

    def follow(self, roster: Roster, dropout: Any, entered: Flags | None) -> None:
        super().follow(roster, dropout, entered)
        if entered is None:
            self._allowance = self._allowance[..., None]
        self._end_after(np.broadcast_to(self._limit, roster.entry.shape))
        self._events = self._days_of(self._allowance)

    def _days_of(self, allowances: Floats) -> Floats:
        time = allowances / self._hazards[0][..., None]
        return np.where(time <= self._length[..., None], self._start[..., None] + time, np.inf)

    def _drew_more(self, until: Floats) -> bool:
        if not (self._events[..., -1] < until[:, None]).any():
            return False
        # One event of everyone's at a time, so that the stream does not depend on the rates.
        *shape, so_far = self._allowance.shape
        steps = self.rng.standard_exponential((so_far // 2 + 1, *shape)).cumsum(axis=0)
        more = self._allowance[..., -1:] + np.moveaxis(steps, 0, -1)
        self._allowance = np.dstack([self._allowance, more])
        self._events = np.dstack([self._events, self._days_of(more)])
        return True

    def _all_by(self, until: Floats) -> Floats:
        while self._drew_more(until):
            pass
        return self._events

    def day_of(self, count: int, counted: str) -> Floats:
        while self._drew_more(day := nth_day(self._events, count)):
            pass
        return day

    def changes(self, until: Floats) -> Iterator[Floats]:
        yield self._all_by(until).reshape(len(until), -1)

    def tally(self, census: Census, enrolled: Floats, *, at_once: bool = False) -> Floats:
        heads = self._heads(census, enrolled)
        # A count has no status, so whoever drops out seems still to be at risk.
        at_risk = heads[0] - census.count(self._end, self._length >= self._longest)
        exposure = census.elapsed(self._start, self._length) / self.endpoint.days_in_unit
        return np.array([*heads, at_risk, self.events_by(census), exposure])

    def events_by(self, census: Census) -> Floats:
        return census.count(self._all_by(census.latest))

    def outcomes(self, trial: int, size: int, day: float) -> Outcomes:
        days = self._followed(trial, size, day)
        events = (self._events[trial, :size] <= day).sum(axis=-1, dtype=float)
        time = np.where(days < self._longest, days / self.endpoint.days_in_unit, np.inf)
        return self._outcomes(trial, events, np.minimum(time, self.endpoint.longest), days)


COURSES: dict[str, type[Course]] = {"time_to_event": FirstEvent, "events": RepeatedEvents}
