"""Which engine evaluates a scenario, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from ..monitoring.protocol import Protocol, Scenario
from ..problems import Problem, refuse_if_any
from .exact import MAX_TABLES, MAX_WORK, ExactEngine, obstacle, rates_of, reach_of
from .results import Characteristics
from .signal_maps import SignalMaps, SimulatedMetric
from .stages import ANY_RATES

if TYPE_CHECKING:
    from .adaptive import AdaptiveEngine

#: Either exact engine.
Summing: TypeAlias = "ExactEngine | AdaptiveEngine"
Engine = Literal["auto", "exact", "simulation"]
TRIALS = 10_000
TOO_LARGE = (
    f"An exact sum would pass the limit of {MAX_WORK:,} tables of counts, or {MAX_TABLES:,} at one"
    " look. Fewer looks, fewer participants or a later `from` would bring it within reach."
)


def explained(simulated: Characteristics, why: str) -> Characteristics:
    return simulated.model_copy(update={"why": f"{why} {simulated.why}".strip()})


@dataclass(frozen=True)
class Engines:
    """The engines for one protocol."""

    maps: SignalMaps
    wanted: Engine = "auto"

    @property
    def protocol(self) -> Protocol:
        return self.maps.protocol

    @cached_property
    def obstacle(self) -> str | None:
        return obstacle(self.protocol)

    @cached_property
    def exact(self) -> ExactEngine:
        """For use where there is no obstacle."""
        return ExactEngine(self.maps)

    @cached_property
    def summing(self) -> "Summing | None":
        """The exact engine that suits the protocol, if there is one."""
        if not self.protocol.allocator.adaptive:
            return None if self.obstacle else self.exact
        from .adaptive import AdaptiveEngine

        engine = AdaptiveEngine(self.maps.rulebook)
        return engine if engine.fits(ANY_RATES) else None

    def why_simulated(self, scenario: Scenario) -> str | None:
        """None if the scenario can be evaluated exactly."""
        protocol = self.protocol
        if self.wanted == "simulation":
            return "Simulation was asked for."
        if not scenario.is_ideal:
            return "The scenario has accrual over time, loss or drift."
        if protocol.allocator.adaptive and scenario.is_plain and self.summing:
            return None
        if self.obstacle:
            return self.obstacle
        return None if self.exact.fits(reach_of([rates_of(protocol, scenario)])) else TOO_LARGE

    def choose(self, scenarios: Mapping[str, Scenario]) -> dict[str, str]:
        """Why each scenario that has to be simulated has to be. This computes no figure."""
        primary = self.protocol.primary
        refuse_if_any(
            Problem(f"scenarios.{name}", f"Give each arm's true value of {primary}.")
            for name, scenario in scenarios.items()
            if primary not in scenario.truths
        )
        reasons = {name: self.why_simulated(scenario) for name, scenario in scenarios.items()}
        return self._allowed({name: why for name, why in reasons.items() if why})

    def _allowed(self, reasons: dict[str, str]) -> dict[str, str]:
        if self.wanted == "exact":
            refuse_if_any(
                Problem(f"scenarios.{name}", f"This has to be simulated. {why}")
                for name, why in reasons.items()
            )
        return reasons

    def exactly(
        self, scenarios: Mapping[str, Scenario], *, estimation: bool = False
    ) -> tuple[dict[str, Characteristics], dict[str, str]]:
        """The exact results, and why each other scenario is left to simulation."""
        reasons = self.choose(scenarios)
        mine = {name: each for name, each in scenarios.items() if name not in reasons}
        if not mine or not self.summing:
            return {}, reasons
        try:
            truths = [rates_of(self.protocol, each) for each in mine.values()]
            results = self.summing.figures(truths, estimation=estimation)
        except SimulatedMetric as cause:
            return {}, self._allowed(reasons | dict.fromkeys(mine, str(cause)))
        return dict(zip(mine, results, strict=True)), reasons

    def figures(self, name: str, scenario: Scenario, *, trials: int, seed: int) -> Characteristics:
        """One scenario, by whichever engine suits it."""
        results, reasons = self.exactly({name: scenario})
        if results:
            return results[name]
        from .simulation import simulate

        return explained(simulate(self.protocol, scenario, trials=trials, seed=seed), reasons[name])
