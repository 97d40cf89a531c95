"""Which engine evaluates a scenario, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..monitoring.protocol import Protocol, Scenario
from ..problems import Problem, refuse_if_any
from .exact import MAX_TABLES, MAX_WORK, ExactEngine, obstacle, rates_of, reach_of
from .results import Characteristics
from .signal_maps import SignalMaps, SimulatedMetric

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

    def why_simulated(self, scenario: Scenario) -> str | None:
        """None if the scenario can be evaluated exactly."""
        protocol = self.protocol
        if self.wanted == "simulation":
            return "Simulation was asked for."
        if not scenario.is_ideal:
            return "The scenario has accrual over time, loss or drift."
        if protocol.allocator.adaptive and scenario.is_plain:
            from .adaptive import fits

            if fits(protocol):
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
        if not (mine := {name: each for name, each in scenarios.items() if name not in reasons}):
            return {}, reasons
        try:
            if self.protocol.allocator.adaptive:
                from .adaptive import evaluate_adaptive

                return evaluate_adaptive(self.protocol, mine), reasons
            truths = [rates_of(self.protocol, each) for each in mine.values()]
            results = self.exact.figures(truths, estimation=estimation)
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
