"""A run cut into chunks that depend on nothing but the run, and an estimate of its work."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from ...inference.sampling import LIGHT
from ...monitoring.analyses import BoundAnalysis
from ...monitoring.endpoints import TimeToEvent
from ...monitoring.protocol import Protocol, Scenario
from ...monitoring.schedule import Place
from ...monitoring.truths.followed import RATIOS
from ...problems import Refusal, refuse_if_any
from .setting import Setting

LEAST_TRIALS, MAX_TRIALS = 10, 10_000_000
#: The most work in one run, as estimated for one core.
MAX_SECONDS = 1800.0

_LARGEST_CHUNK, _LEAST_CHUNK = 2500, 50
_CHUNK_SECONDS = 10.0
#: Participants and looks that a chunk may hold in memory, over all its trials.
_MOST_HELD = 4_000_000
#: The same where everyone is drawn ahead, which takes a dozen arrays.
_MOST_FOLLOWED = 600_000


@dataclass(frozen=True)
class _Cost:
    """Seconds for a step of the whole batch, however small, and for each trial in it."""

    batch: float
    trial: float

    def __add__(self, other: "_Cost") -> "_Cost":
        return _Cost(self.batch + other.batch, self.trial + other.trial)

    def __mul__(self, times: float) -> "_Cost":
        return _Cost(self.batch * times, self.trial * times)


_FREE = _Cost(0, 0)
_PARTICIPANT = _Cost(150e-6, 0.1e-6)
_FOLLOWED = _Cost(0, 0.04e-6)  # for each participant at each look
_STEERING = _Cost(50e-6, 0.02e-6)
_POSTERIOR = _Cost(300e-6, 1.5e-6)  # for each arm
# For each place left. Trials whose arms have the same sizes share most of a forecast's work.
_SHARED_FORECAST = _Cost(15e-6, 0.02e-6)
_OWN_FORECAST = _Cost(50e-6, 0.2e-6)
# Under an adaptive rule a forecast is summed in a small trial, and else is simulated itself.
_SMALL_TRIAL = 200
_SUMMED_FORECAST = _Cost(0.2, 50e-6)
_SIMULATED_FORECAST = _Cost(0.5, 25e-3)
# A survival forecast: each one, and each of its participants.
_COMPLETING, _COMPLETING_ONE = _Cost(0, 2e-3), _Cost(0, 10e-6)
_CONTRAST = _Cost(0, 250e-6)
_ROWS_OF_100 = _Cost(0, 10e-3)


@dataclass(frozen=True)
class Plan:
    setting: Setting
    trials: int
    seed: int
    #: The chunks' size, if it is shared with other runs.
    chunk_size: int | None = None

    @cached_property
    def chunks(self) -> tuple[int, ...]:
        """How many trials each chunk has."""
        whole, rest = divmod(self.trials, self._chunk_size)
        return (self._chunk_size,) * whole + (rest,) * (rest > 0)

    @property
    def seconds(self) -> float:
        """Roughly how long the run takes on one core, if no trial stops early."""
        chunks = math.ceil(self.trials / self._chunk_size)
        return chunks * self._cost.batch + self.trials * self._cost.trial

    def trials_within(self, seconds: float) -> int:
        """About how many trials that much work would simulate."""
        each = self._cost.batch / self._chunk_size + self._cost.trial
        return min(max(int((seconds - self._cost.batch) / each), 0), MAX_TRIALS)

    @cached_property
    def _chunk_size(self) -> int:
        if self.chunk_size:
            return self.chunk_size
        setting = self.setting
        if setting.followed:
            held = setting.places * (1 + setting.events_each / 8 + 3 * bool(setting.watched))
            quick = max(_CHUNK_SECONDS, self._cost.batch) / self._cost.trial
            return max(int(min(_LARGEST_CHUNK, _MOST_FOLLOWED / held, quick)), 1)
        held = setting.most_enrolled if setting.needs("rows") else setting.most_pending
        held += len(setting.protocol.looks.planned) * setting.needs("history")
        # A smaller chunk would spend most of its time on what any batch costs.
        quick = max(_CHUNK_SECONDS, self._cost.batch) / self._cost.trial
        return max(int(min(_LARGEST_CHUNK, _MOST_HELD / max(held, 1), quick)), _LEAST_CHUNK)

    @cached_property
    def _cost(self) -> _Cost:
        setting = self.setting
        protocol, size = setting.protocol, setting.most_enrolled
        last, arms = protocol.looks.last, len(protocol.arms)
        # The costs of a few looks stand for those of thousands.
        sample = range(0, last + 1, last // 20 + 1)
        looks = sum((self._judging(Place("planned", index, 0)) for index in sample), _FREE)
        cost = (looks * (1 / len(sample)) + _PARTICIPANT * arms) * (last + 1)
        if setting.followed:
            each = len(setting.natures) + setting.events_each / 6
            cost += _FOLLOWED * setting.places * each * (last + 3)
            if protocol.looks.dates and setting.needs("history"):  # each trial is judged alone
                cost += _Cost(0, 4 * cost.batch)
        elif not setting.in_blocks:
            cost += _PARTICIPANT * size * len(setting.natures)
        if setting.steers_by_outcome:
            cost += (_STEERING if protocol.allocator.enumerable else _POSTERIOR * arms) * size
        if setting.first_harm_check:
            checks = max(size - setting.first_harm_check, 0) * (1 + (setting.most_pending > 0))
            cost += self._judging(Place("harm_check", 0, 0)) * checks
        return cost

    def _judging(self, place: Place) -> _Cost:
        setting = self.setting
        wanted = {each.metric for test in setting.rulebook.tests(place) for each in test.hurdles}
        cost = _FREE
        for name, analysis in setting.rulebook.analyses.items():
            if wanted.isdisjoint(analysis.declared):
                continue
            cost += _POSTERIOR * len(setting.protocol.arms)
            cost += self._contrasts(analysis)
            if setting.completes_follow_up(analysis):
                each = _COMPLETING + _COMPLETING_ONE * setting.places
                cost += each * len(wanted & analysis.declared.keys())
                cost += self._contrasts(analysis) * LIGHT.first
            elif analysis.plugin.needs == "rows":
                cost += _ROWS_OF_100 * (1 + setting.most_enrolled / 100)
            elif analysis.is_forecast:
                seconds = setting.natures[setting.protocol.endpoint_name(name)].forecast_seconds
                cost += (_Cost(0, seconds) if seconds else self._forecast) * len(analysis.questions)
        return cost

    def _contrasts(self, analysis: BoundAnalysis) -> _Cost:
        """Two arms' medians, or their survival at a landmark, are compared by quadrature."""
        protocol = self.setting.protocol
        endpoint = protocol.endpoint_of(analysis.name)
        if not (isinstance(endpoint, TimeToEvent) and protocol.control):
            return _FREE
        if protocol.analyses[analysis.name].settings.get("parameter") in {None, *RATIOS}:
            return _FREE
        return _CONTRAST * (1 + 10 * len(endpoint.breaks)) * len(analysis.questions)

    @property
    def _forecast(self) -> _Cost:
        setting = self.setting
        allocator, size = setting.protocol.allocator, setting.most_enrolled
        if allocator.adaptive:
            summed = allocator.enumerable and size <= _SMALL_TRIAL
            return _SUMMED_FORECAST if summed else _SIMULATED_FORECAST
        shared = setting.scenario.is_ideal and not setting.drops_arms
        return (_SHARED_FORECAST if shared else _OWN_FORECAST) * (size / 2)


def common_plans(
    protocol: Protocol, scenarios: Iterable[Scenario], trials: int, seed: int, seconds: float
) -> list[Plan]:
    """Runs on common random numbers, with fewer trials if that keeps them all within `seconds`.

    There are none if a scenario cannot be simulated.
    """
    plans = [Plan(Setting(protocol, each, common=True), trials, seed) for each in scenarios]
    if any(any(plan.setting.problems()) for plan in plans):
        return []
    trials = min(trials, *(plan.trials_within(seconds / len(plans)) for plan in plans))
    size = min(plan._chunk_size for plan in plans)
    return [replace(plan, trials=trials, chunk_size=size) for plan in plans]


def plan_of(protocol: Protocol, scenario: Scenario, *, trials: int, seed: int) -> Plan:
    """The same arguments always give the same plan. What cannot be run is refused at once."""
    if not LEAST_TRIALS <= trials <= MAX_TRIALS:
        raise Refusal(f"Simulate from {LEAST_TRIALS} to {MAX_TRIALS:,} trials, not {trials:,}.")
    if seed < 0:
        raise Refusal(f"A seed is a whole number from 0 up, not {seed}.")
    setting = Setting(protocol, scenario)
    refuse_if_any(setting.problems())
    plan = Plan(setting, trials, seed)
    if plan.seconds > MAX_SECONDS:
        most = plan.trials_within(MAX_SECONDS)
        fewer = f"Simulate at most {most:,} trials, or use" if most >= LEAST_TRIALS else "Use"
        raise Refusal(
            f"Simulating {trials:,} trials of this design would take about"
            f" {math.ceil(plan.seconds / 60):,} minutes, and the limit is {MAX_SECONDS / 60:g}."
            f" {fewer} fewer looks or participants, or harm rules with `at` in place of `from`."
        )
    return plan
