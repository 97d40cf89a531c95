"""A whole design: its scenarios, its decision tables and its power curve."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..blocks import Part
from ..monitoring.cut import Cut
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.schedule import Place
from ..problems import Refusal, suggestion
from .boundaries import Boundary, boundary_at
from .engines import TOO_LARGE, TRIALS, Engine, Engines, Summing, explained
from .exact import ExactEngine, rates_of, reach_of
from .results import Characteristics
from .signal_maps import SignalMaps, SimulatedMetric
from .stages import ANY_RATES, sides_of
from .worst_case import worst_case

#: The most counts on the control, over all looks, that decision tables list.
MAX_TABLE_ROWS = 30_000
_CURVE_POINTS = 41
_CURVE_SPREAD = 3  # standard errors of the final estimate, beyond the scenarios


class Curve(Part):
    """Exact figures as the arm's true rate varies, with the control's held still."""

    control_rate: float | None
    rates: list[float]
    success: list[float]
    futility: list[float]
    harm: list[float]
    expected_size: list[float]


class Evaluation(Part):
    """Store it with `model_dump(mode="json")`, and read it back with `model_validate`."""

    scenarios: dict[str, Characteristics] = {}
    #: The scenarios that still wait for simulation, each with the reason.
    to_simulate: dict[str, str] = {}
    boundaries: list[Boundary] = []
    #: For one arm: the checks of harm between looks.
    harm_checks: list[Boundary] = []
    curve: Curve | None = None
    #: What is missing, and why.
    notes: list[str] = []

    def with_simulated(self, name: str, result: Characteristics) -> Self:
        """This evaluation, with the result of one of the scenarios that it waited for."""
        waiting = dict(self.to_simulate)
        scenarios = {**self.scenarios, name: explained(result, waiting.pop(name))}
        return self.model_copy(update={"scenarios": scenarios, "to_simulate": waiting})


def evaluate(
    protocol: Protocol,
    *,
    engine: Engine = "auto",
    trials: int = TRIALS,
    seed: int = 0,
    estimation: bool = False,
) -> Evaluation:
    """Evaluate every scenario: exactly where that can be done, and else by simulation."""
    evaluation = evaluate_exactly(protocol, engine=engine, trials=trials, estimation=estimation)
    for name in evaluation.to_simulate:
        from .simulation import simulate

        result = simulate(protocol, protocol.scenarios[name], trials=trials, seed=seed)
        evaluation = evaluation.with_simulated(name, result)
    return evaluation


def evaluate_scenario(
    protocol: Protocol, name: str, *, engine: Engine = "auto", trials: int = TRIALS, seed: int = 0
) -> Characteristics:
    """One scenario's figures alone: no decision table, curve or worst case."""
    if name not in protocol.scenarios:
        raise Refusal(f'There is no scenario "{name}". {suggestion(name, protocol.scenarios)}')
    engines = Engines(SignalMaps(protocol), engine)
    return engines.figures(name, protocol.scenarios[name], trials=trials, seed=seed)


def check_size(protocol: Protocol, *, engine: Engine = "auto", trials: int = TRIALS) -> None:
    """Refuse a design that no engine can take. This is quick, as it computes no figure."""
    _check_size(Engines(SignalMaps(protocol), engine), trials)


def _check_size(engines: Engines, trials: int) -> None:
    protocol = engines.protocol
    if not protocol.scenarios and (why := _why_no_tables(engines)):
        raise Refusal(f"There is nothing to evaluate. {why} Add a [scenarios.NAME] section.")
    for name in engines.choose(protocol.scenarios):
        from .simulation import plan_of

        plan_of(protocol, protocol.scenarios[name], trials=trials, seed=0)


def evaluate_exactly(
    protocol: Protocol, *, engine: Engine = "auto", trials: int = TRIALS, estimation: bool = False
) -> Evaluation:
    """All that is exact. Simulate what is in `to_simulate`, and add it by `with_simulated`."""
    engines = Engines(SignalMaps(protocol), engine)
    _check_size(engines, trials)
    parts: dict[str, Any] = {}
    # The whole tables go first, as the scenarios then find their signals ready.
    try:
        if not (why := _why_no_tables(engines)):
            parts |= _tables(engines.exact)
        if engine != "simulation" and engines.summing:
            parts["curve"] = _curve(engines.summing)
    except SimulatedMetric as cause:
        why = f"There is no decision table. {cause}"
    results, reasons = engines.exactly(protocol.scenarios, estimation=estimation)
    if results and engines.summing:
        results = _with_worst_cases(engines.summing, results, protocol.scenarios)
    notes = [why] if why else []
    if estimation and (reasons or not all(each.estimation for each in results.values())):
        notes.append("Bias and coverage are given for exact scenarios at fixed rates.")
    return Evaluation(scenarios=results, to_simulate=reasons, notes=notes, **parts)


def evaluate_as_run(protocol: Protocol, held: Sequence[tuple[Place, Cut]]) -> Evaluation:
    """The scenarios' figures, with the looks held so far at each arm's real size.

    Only the cuts' sizes are read, never their events. Looks to come are as planned.
    """
    engines = Engines(SignalMaps(protocol))
    if engines.obstacle:
        raise Refusal(f"Error rates cannot be computed at the real sizes. {engines.obstacle}")
    exact = ExactEngine(engines.maps, held)
    # The real sizes stand in for whatever a scenario says of accrual and loss.
    scenarios = {
        name: each
        for name, each in protocol.scenarios.items()
        if protocol.primary in each.truths and not each.drift_of(protocol.primary)
    }
    if not scenarios:
        raise Refusal("Error rates need a scenario, with true rates that do not drift.")
    truths = [rates_of(protocol, each) for each in scenarios.values()]
    if not all(exact.fits(reach_of([each])) for each in truths):
        raise Refusal(TOO_LARGE)
    try:
        results = dict(zip(scenarios, exact.figures(truths), strict=True))
    except SimulatedMetric as cause:
        raise Refusal(f"Error rates cannot be computed at the real sizes. {cause}") from None
    return Evaluation(scenarios=_with_worst_cases(exact, results, scenarios))


def _with_worst_cases(
    exact: Summing, results: Mapping[str, Characteristics], scenarios: Mapping[str, Scenario]
) -> dict[str, Characteristics]:
    return {
        name: result.model_copy(update={"worst_case": worst_case(exact, scenarios[name])})
        if scenarios[name].null
        else result
        for name, result in results.items()
    }


def _why_no_tables(engines: Engines) -> str | None:
    why = engines.obstacle
    if not why and not engines.exact.fits(ANY_RATES, looks_only=len(engines.protocol.arms) > 1):
        why = TOO_LARGE
    if not why and sum(look.known[1] for look in engines.exact.looks) > MAX_TABLE_ROWS:
        why = f"It would pass the limit of {MAX_TABLE_ROWS:,} rows."
    return why and f"There is no decision table. {why}"


def _tables(exact: ExactEngine) -> dict[str, list[Boundary]]:
    stages = exact.stages if len(exact.protocol.arms) == 1 else []
    checks = [stage for stage in stages if stage.place.kind == "harm_check"]
    return {
        "boundaries": [boundary_at(exact, look) for look in exact.looks],
        "harm_checks": [boundary_at(exact, check) for check in checks],
    }


def stated_rates(protocol: Protocol) -> list[tuple[float, ...]]:
    """Each scenario's rate on the arm, and then on the control."""
    stating = (each for each in protocol.scenarios.values() if protocol.primary in each.truths)
    return [each.values(protocol.primary, sides_of(protocol)) for each in stating]


def _curve(exact: Summing) -> Curve | None:
    protocol, stated = exact.protocol, stated_rates(exact.protocol)
    two_arms = len(protocol.arms) == 2
    if not protocol.rules or (two_arms and not stated):
        return None
    control = stated[0][1] if two_arms else 0.0
    # Each scenario's effect is drawn against the first scenario's control.
    covered = [each[0] - each[1] + control if two_arms else each[0] for each in stated] or [0, 1]
    variance = max(0.01, *(rate * (1 - rate) for rate in covered))
    sizes = exact.final_sizes[: len(protocol.arms)]
    spread = _CURVE_SPREAD * math.sqrt(sum(variance / max(size, 1) for size in sizes))
    low, high = max(min(covered) - spread, 0.0), min(max(covered) + spread, 1.0)
    rates = np.linspace(low, high, _CURVE_POINTS).round(4).tolist()
    truths = [(rate, control) for rate in rates]
    if not exact.fits(reach_of(truths)):
        return None
    points = exact.figures(truths)
    figures = ("success", "futility", "harm", "expected_size")
    columns = {name: [getattr(point, name) for point in points] for name in figures}
    return Curve(control_rate=control if two_arms else None, rates=rates, **columns)
