"""A whole design: its scenarios, its decision tables and its power curve."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from ..blocks import Part
from ..monitoring.cut import Cut
from ..monitoring.endpoints import Followed
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.schedule import Place
from ..problems import Refusal, suggestion
from .boundaries import Boundary, boundary_at
from .curves import Curve, Line, exact_curve
from .engines import TOO_LARGE, TRIALS, Engine, Engines, Summing, explained
from .exact import ExactEngine, rates_of, reach_of
from .ratio_table import has_a_ratio_table
from .results import Characteristics
from .signal_maps import SignalMaps, SimulatedMetric
from .stages import ANY_RATES
from .worst_case import worst_case

if TYPE_CHECKING:
    from .simulation import Plan

#: The most counts on the control, over all looks, that decision tables list.
MAX_TABLE_ROWS = 30_000
#: Starts the name of a point of the curve. No scenario's name can start with a space.
_POINT = " point "
#: A simulated curve's work in seconds, as estimated for one core, and its trials at a point.
_CURVE_SECONDS, _LEAST_AT_A_POINT, _MOST_AT_A_POINT = 60.0, 100, 2000


class Evaluation(Part):
    """Store it with `model_dump(mode="json")`, and read it back with `model_validate`."""

    scenarios: dict[str, Characteristics] = {}
    #: The scenarios that wait for simulation, each with the reason, and then the curve's points.
    to_simulate: dict[str, str] = {}
    boundaries: list[Boundary] = []
    #: For one arm: the checks of harm between looks.
    harm_checks: list[Boundary] = []
    curve: Curve | None = None
    #: What is missing, and why.
    notes: list[str] = []

    def with_simulated(self, name: str, result: Characteristics) -> Self:
        """This evaluation, with the next of the results that it waited for."""
        waiting = dict(self.to_simulate)
        why, found = waiting.pop(name), dict[str, Any](to_simulate=waiting)
        if self.curve and name.startswith(_POINT):
            found["curve"] = self.curve.with_next(result)
        else:
            found["scenarios"] = {**self.scenarios, name: explained(result, why)}
        return self.model_copy(update=found)


def plan_named(protocol: Protocol, name: str, *, trials: int, seed: int) -> "Plan":
    """The run for one of the names in `to_simulate`."""
    from .simulation import plan_of

    if name.startswith(_POINT) and (line := Line.of(protocol)):
        return _plans_along(line, trials, seed)[float(name.removeprefix(_POINT))]
    return plan_of(protocol, protocol.scenarios[name], trials=trials, seed=seed)


def _plans_along(line: Line, trials: int, seed: int) -> "dict[float, Plan]":
    """A run for each point, all on the same random numbers. Empty if they would cost too much."""
    from .simulation import common_plans

    most = min(max(trials // 5, _LEAST_AT_A_POINT), _MOST_AT_A_POINT, trials)
    plans = common_plans(line.protocol, line.points.values(), most, seed, _CURVE_SECONDS)
    if not plans or plans[0].trials < min(most, _LEAST_AT_A_POINT):
        return {}
    return dict(zip(line.points, plans, strict=True))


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
        from .simulation import run

        result = run(plan_named(protocol, name, trials=trials, seed=seed))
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
    """All that is exact. Run each `plan_named` in `to_simulate`, and add it by `with_simulated`."""
    engines = Engines(SignalMaps(protocol), engine)
    _check_size(engines, trials)
    parts: dict[str, Any] = {}
    # The whole tables go first, as the scenarios then find their signals ready.
    try:
        if not (why := _why_no_tables(engines)):
            parts |= _tables(engines.exact)
        if engine != "simulation" and engines.summing:
            parts["curve"] = exact_curve(engines.summing)
    except SimulatedMetric as cause:
        why = f"There is no decision table. {cause}"
    results, reasons = engines.exactly(protocol.scenarios, estimation=estimation)
    if results and engines.summing:
        results = _with_worst_cases(engines.summing, results, protocol.scenarios)
    notes = [why] if why and not has_a_ratio_table(protocol) else []
    if estimation and (reasons or not all(each.estimation for each in results.values())):
        notes.append("Bias and coverage are given for exact scenarios at fixed rates.")
    if reasons and (line := Line.of(protocol)) and line.hoped in reasons:
        if plans := _plans_along(line, trials, 0):
            parts["curve"] = line.curve()
            reasons = reasons | {f"{_POINT}{share}": reasons[line.hoped] for share in plans}
        elif not parts.get("curve"):
            notes.append("There is no curve of power, as it would take too long to simulate.")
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
    protocol, why = engines.protocol, engines.obstacle
    if isinstance(protocol.endpoints[protocol.primary], Followed):
        why = "It takes two arms, a scenario, looks at numbers of events and a rule on their ratio."
    if not why and not engines.exact.fits(ANY_RATES, looks_only=len(protocol.arms) > 1):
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
