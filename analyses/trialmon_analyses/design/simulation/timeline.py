"""Trials followed one event at a time: an enrolment, an outcome, or a look's date.

At each step every trial takes its own next event, so a step is a few operations on arrays.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...allocation import Results, fill_places
from ...inference import Counts, Flags, Floats
from ...monitoring.records import Participants
from ...monitoring.standing import standing_of
from .cohort import Cohort, cycle_of
from .moment import KNOWN, LAST_ENROLLED_ARM, LATEST_ARM, LATEST_GOOD, LOST, SUMS, Moment
from .register import Register
from .setting import Setting

#: Harm checks are gathered until they hold this many arms, so that a table is judged once.
_CHECKS_AT_ONCE = 500_000


@dataclass(frozen=True)
class _Entry:
    """Whose outcomes a wave adds to one tally."""

    endpoint: str
    tally: Any
    known: bool
    lost: bool


@dataclass(frozen=True)
class _Wave:
    """All that happens a fixed time after enrolment, and so in the order of enrolment."""

    lag: float
    #: For each trial: how many participants it has reached, and the day it reaches the next.
    reached: Counts
    next_day: Floats
    entries: list[_Entry] = field(default_factory=list)


class Timeline(Cohort):
    def __init__(self, setting: Setting, trials: int, rng: np.random.Generator) -> None:
        super().__init__(setting, trials, rng)
        protocol = setting.protocol
        self._looks, self._trials = protocol.looks, trials
        self._register = Register(setting, trials)
        self._waves = self._waves_of(setting)
        self._delayed = [wave for wave in self._waves if wave.lag]
        self._keeps_everyone = setting.needs("rows")
        self._loss = np.array([setting.scenario.loss_of(arm) for arm in protocol.arms])
        # Over all arms, for the primary endpoint.
        self._size, self._pending, self._left_out = np.zeros((3, trials), np.int64)
        self._next_arrival = np.zeros(trials)
        self._cycle = cycle_of(protocol.ratio)
        self._chances = np.zeros(self.now.enrolled.shape)
        self._at_look = np.zeros((2, *self.now.enrolled.shape), np.int64)

    def _waves_of(self, setting: Setting) -> list[_Wave]:
        waves: dict[float, _Wave] = {}

        def add(lag: float, entry: _Entry) -> None:
            empty = _Wave(lag, np.zeros(self._trials, np.int64), np.full(self._trials, np.inf))
            waves.setdefault(lag, empty).entries.append(entry)

        for name, tally in self.now.counted.items():
            delay, lag = setting.scenario.delay_of(name), setting.lag(name)
            # No outcome will come for those left out, so their window is not waited for.
            sooner = setting.protocol.endpoints[name].lost == "excluded" and delay < lag
            add(lag, _Entry(name, tally, known=True, lost=not sooner))
            if sooner and any(setting.scenario.loss_rate.values()):
                add(delay, _Entry(name, tally, known=False, lost=True))
            if name in self.now.recorded:
                add(delay, _Entry(name, self.now.recorded[name], known=True, lost=True))
        return list(waves.values())

    def rows(self, moment: Moment) -> Participants:
        return self._register.rows(moment) if self._keeps_everyone else super().rows(moment)

    def advance(self, look: int) -> Iterator[Moment]:
        now, trials = self.now, np.flatnonzero(self.followed)
        now.look[trials] = look
        self._take_in_the_look(trials)
        first_check = self.setting.first_harm_check
        checks: list[Moment] = []
        waiting = 0
        while len(trials):
            trials = self._step(trials, look)
            trials = trials[~self._due(trials, look)]
            if first_check and (due := self.running & (self._size >= first_check))[trials].any():
                checks.append(now.take(trials[due[trials]]))
                waiting += checks[-1].enrolled.size
            if checks and (waiting > _CHECKS_AT_ONCE or not len(trials)):
                yield Moment.joined(checks)
                checks, waiting = [], 0
                trials = trials if self.setting.common else trials[self.running[trials]]

    def _take_in_the_look(self, trials: Counts) -> None:
        if self.setting.steers_by_outcome:
            results = standing_of(self.setting.protocol, self.now.cut(self.setting)).now
            self._at_look[:] = results.good, results.bad
        elif self.setting.protocol.allocator.adaptive:
            self._chances[:, trials] = self.chances(trials)

    def _step(self, trials: Counts, look: int) -> Counts:
        """Take each trial's next event. Returns those that have not come to the look's date."""
        day = self._next_arrival[trials]
        days = [wave.next_day[trials] for wave in self._delayed]
        for each in days:
            day = np.minimum(day, each)
        if self._looks.dates:
            end = self.setting.look_days[look]
            self.now.day[trials[day >= end]] = end
            early = day < end
            trials, day, days = trials[early], day[early], [each[early] for each in days]
        self.now.day[trials] = day
        arriving = np.ones(len(trials), bool)
        for wave, each in zip(self._delayed, days, strict=True):
            self._follow_up(wave, trials[each == day])
            arriving &= each > day
        if arriving.any():
            self._enrol(trials[arriving])
        return trials

    def _due(self, trials: Counts, look: int) -> Flags:
        """As `monitoring.schedule.due_look` has it."""
        looks, due = self._looks, np.zeros(len(trials), bool)
        if looks.counts:
            due = self.now.count[trials] >= looks.counts[look]
            if looks.count == "enrolled" and look == looks.last:
                due &= self._pending[trials] == 0
        if looks.max_enrolled:
            over = (self._size[trials] >= looks.max_enrolled) & (self._pending[trials] == 0)
            self.now.look[trials[over]] = looks.last
            due |= over
        return due

    def _enrol(self, trials: Counts) -> None:
        setting, now, register = self.setting, self.now, self._register
        number, arm, day = self._size[trials], self._assign(trials), now.day[trials]
        cell = arm * self._trials + trials
        now.enrolled.ravel()[cell] += 1
        self._size[trials] += 1
        self._pending[trials] += 1
        if self._looks.count == "enrolled":
            now.count[trials] += 1
        if setting.steers_by_outcome:
            now.latest[LAST_ENROLLED_ARM, trials] = arm

        if self._keeps_everyone:
            register.make_room(int(number.max()) + 1)
        for wave in self._delayed:
            ahead = number - wave.reached[trials]
            register.make_room(int(ahead.max()) + 1)
            wave.next_day[trials[ahead == 0]] = day[ahead == 0] + wave.lag
        where = register.where(trials, number)
        register.day[where], register.arm[where] = day, arm
        if self._loss.any():
            register.lost[where] = self.rng.random(len(trials)) < self._loss[arm]
        for name, nature in setting.one_outcome.items():
            drift = setting.drift_at(name, number)
            parameters = self.parameters[name]
            parameters = parameters.reshape(*parameters.shape[:-2], -1).take(cell, axis=-1)
            register.record(name, where, *nature.outcomes(parameters, drift, self.rng))
        for wave in self._waves:
            if not wave.lag:
                self._tally(wave, trials, where)
        self._await_arrival(trials)

    def _assign(self, trials: Counts) -> Counts:
        protocol, now = self.setting.protocol, self.now
        if protocol.allocator.adaptive:
            if self.setting.steers_by_outcome:
                chances = self.chances(trials, Results(*self._at_look.take(trials, axis=-1)))
            else:
                chances = self._chances.take(trials, axis=-1)
            bounds = np.add.accumulate(chances)
            return np.asarray((bounds <= self.rng.random(len(trials)) * bounds[-1]).sum(axis=0))
        arm = self._cycle[self._size[trials] % len(self._cycle)]
        if self.setting.drops_arms and (fewer := ~now.active[:, trials].all(axis=0)).any():
            ratio = np.array(protocol.ratio)[:, None] * now.active[:, trials[fewer]]
            sizes = list(now.enrolled[:, trials[fewer]])
            arm[fewer] = fill_places(sizes, list(ratio), 1).argmax(axis=0)
        return arm

    def _await_arrival(self, trials: Counts) -> None:
        """Enrolment is open until the final size is filled, as a forecast takes it to be."""
        looks, size, rate = self._looks, self._size[trials], self.setting.accrual_per_day
        gaps = self.rng.exponential(1 / rate, len(trials)) if rate else 1.0
        day = self.now.day[trials] + gaps
        if looks.max_enrolled:
            day[size >= looks.max_enrolled] = np.inf
        if looks.counts and looks.final_size:
            filled = size - self._left_out[trials] if looks.count == "outcomes" else size
            day[filled >= looks.final_size] = np.inf
        self._next_arrival[trials] = day

    def _follow_up(self, wave: _Wave, trials: Counts) -> None:
        register, number = self._register, wave.reached[trials] + 1
        self._tally(wave, trials, register.where(trials, number - 1))
        wave.reached[trials] = number
        next_day = register.day[register.where(trials, number)] + wave.lag
        wave.next_day[trials] = np.where(number < self._size[trials], next_day, np.inf)
        if self._loss.any():  # a loss may have opened a place
            self._await_arrival(trials[np.isinf(self._next_arrival[trials])])

    def _tally(self, wave: _Wave, trials: Counts, where: Counts) -> None:
        register, primary = self._register, self.now.counted[self.setting.protocol.primary]
        arm, lost = register.arm[where].astype(np.int64), register.lost[where]
        cell, any_lost = arm * self._trials + trials, lost.any()
        for entry in wave.entries:
            nature = self.setting.one_outcome[entry.endpoint]
            tally = entry.tally.reshape(len(entry.tally), -1)
            outcomes = register.outcomes[entry.endpoint][where]
            known: Any = slice(None)
            if any_lost and entry.lost:
                tally[LOST][cell[lost]] += 1
            if any_lost and nature.endpoint.lost == "worst":
                outcomes[lost] = nature.endpoint.extreme(1, good=False)
            elif any_lost:
                known = ~lost
                if entry.lost and entry.tally is primary:
                    self._pending[trials[lost]] -= 1
                    self._left_out[trials[lost]] += 1
            if entry.known:
                extra = register.extra(entry.endpoint, where[known])
                cells, statistics = cell[known], nature.statistics(outcomes[known], extra)
                tally[KNOWN][cells] += 1
                for sums, added in zip(tally[SUMS:], statistics, strict=True):
                    sums[cells] += added
                if entry.tally is primary:
                    self._count(trials[known], arm[known], statistics[0])

    def _count(self, trials: Counts, arm: Counts, events: Any) -> None:
        """Take note of primary outcomes that have come to count."""
        now, protocol = self.now, self.setting.protocol
        self._pending[trials] -= 1
        if self._looks.count != "enrolled":
            now.count[trials] += events.astype(np.int64) if self._looks.count == "events" else 1
        if self.setting.steers_by_outcome:
            now.latest[LATEST_ARM, trials] = arm
            good = protocol.endpoints[protocol.primary].better != "lower"
            now.latest[LATEST_GOOD, trials] = events == good
