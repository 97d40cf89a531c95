"""The error rates of a design at one size, as calibration tries threshold after threshold."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from ..monitoring.endpoints import Binary
from ..monitoring.protocol import Scenario
from .engines import Engine, Engines
from .results import Characteristics, WorstCase
from .signal_maps import Remembered, SignalMap, SignalMaps, SimulatedMetric
from .variants import Dial, resized
from .worst_case import worst_case


@dataclass(frozen=True)
class Brief:
    """The scenarios that a calibration goes by, and how to evaluate them."""

    nulls: Mapping[str, Scenario]
    #: The scenario for power, if there is one.
    hoped: Mapping[str, Scenario]
    control_rates: tuple[float, float]
    engine: Engine
    trials: int
    #: One seed serves every candidate, so that their differences are not noise.
    seed: int


@dataclass
class Candidates:
    dial: Dial
    #: None keeps the protocol's looks.
    size: int | None
    brief: Brief
    on_try: Callable[[float], None]
    #: Shared by all the sizes.
    harm_maps: dict[object, SignalMap]
    #: Whether any figure so far was simulated.
    simulated: bool = False
    _metrics: Remembered = field(default_factory=dict)

    def _engines(self, threshold: float, *, with_futility: bool) -> Engines:
        protocol = self.dial.turned(threshold)
        if self.size:
            protocol = resized(protocol, self.size)
        primary = protocol.endpoints[protocol.primary]
        if isinstance(primary, Binary) and primary.knows_the_rules:
            # The prior moves with every rule, so nothing can be kept or left out.
            return Engines(SignalMaps(protocol), self.brief.engine)
        if not with_futility:  # this spares the forecasts that only those rules read
            rules = [each for each in protocol.rules if each.signal != "futility" or each.binding]
            protocol = protocol.changed(rules=tuple(rules))
        return Engines(SignalMaps(protocol, self._metrics, self.harm_maps), self.brief.engine)

    def would_simulate(self) -> bool:
        engines = self._engines(self.dial.value, with_futility=True)
        return bool(engines.choose({**self.brief.nulls, **self.brief.hoped}))

    def _figures(self, engines: Engines, name: str, scenario: Scenario) -> Characteristics:
        figures = engines.figures(name, scenario, trials=self.brief.trials, seed=self.brief.seed)
        self.simulated |= figures.method == "simulation"
        return figures

    def power(self, threshold: float) -> float:
        self.on_try(threshold)
        ((name, scenario),) = self.brief.hoped.items()
        return self._figures(self._engines(threshold, with_futility=True), name, scenario).success

    def is_safe(self, threshold: float, level: float) -> bool:
        return self.false_positives(threshold)[0] <= level

    def false_positives(self, threshold: float) -> tuple[float, WorstCase | None]:
        """The highest rate over the null scenarios, and where it is, if that was searched."""
        self.on_try(threshold)
        engines = self._engines(threshold, with_futility=False)
        found = [self._under_null(engines, *each) for each in self.brief.nulls.items()]
        return max(found, key=lambda each: each[0])

    def _under_null(
        self, engines: Engines, name: str, scenario: Scenario
    ) -> tuple[float, WorstCase | None]:
        if not engines.choose({name: scenario}) and engines.summing:
            with suppress(SimulatedMetric):
                if worst := worst_case(engines.summing, scenario, self.brief.control_rates):
                    return worst.false_positives, worst
        return self._figures(engines, name, scenario).success_if_futility_ignored, None
