"""An evaluation as blocks, for the Design page and the terminal."""

from collections.abc import Callable, Iterator, Mapping

from ..blocks import Block, Chart, Sentence, Table
from ..monitoring.endpoints import Followed
from ..monitoring.protocol import Protocol
from ..monitoring.protocol.scenarios import DAYS_A_MONTH
from ..monitoring.truths import nature_of
from ..phrasing import as_written, listed, number, probability
from .calibration import Calibration, Option
from .charter import NONE, decision_summary
from .charts import chance, curve_charts, mean, size_chart, stopping_chart, with_error
from .evaluation import Evaluation
from .path import boundaries_chart
from .ratio_table import ratio_table
from .results import Characteristics, Figures, WorstCase
from .signal_maps import has_non_binding_futility
from .variants import resized

_Getter = Callable[[Figures], float | None]
_Show = Callable[[float], str]
#: A lower chance than this of a look that cannot be evaluated is not worth a warning.
_NOTICEABLE = 1e-9


def _figures(protocol: Protocol) -> Iterator[tuple[str, _Getter, _Show]]:
    """Each figure's name, how to get it from a result or its errors, and how to show it."""
    signals = {rule.signal for rule in protocol.rules}
    yield "Success", lambda each: each.success, chance
    if has_non_binding_futility(protocol):
        yield (
            "Success if futility is ignored",
            lambda each: each.success_if_futility_ignored,
            chance,
        )
    if "futility" in signals:
        yield "Futility", lambda each: each.futility, chance
    if "harm" in signals:
        yield "Harm", lambda each: each.harm, chance
    yield "Inconclusive", lambda each: each.inconclusive, chance
    yield "Not evaluated", lambda each: each.not_evaluated or None, chance
    yield "Expected size", lambda each: each.expected_size, mean
    yield "Expected events", lambda each: each.expected_events, mean
    yield "Expected duration, months", _months, mean
    if protocol.allocator.adaptive or "drop" in signals:
        yield "Failures avoided against equal arms", lambda each: each.failures_avoided, number
        yield "The worse arm gets more", lambda each: each.worse_arm_gets_more, chance
    by_arm = [
        ("expected_share", "Share on {}"),
        ("winner", "{} wins"),
        ("dropped", "{} is dropped"),
    ]
    for field, name in by_arm[: {1: 0, 2: 1}.get(len(protocol.arms), 3)]:
        for arm in protocol.arms:
            yield name.format(arm), _of_arm(field, arm), chance
    yield "Bias of the observed estimate", _of_estimate("bias"), _bias
    yield "Bias of the posterior mean", _of_estimate("posterior_mean_bias"), _bias
    yield "Coverage of the 95% interval", _of_estimate("coverage"), chance


def _months(figures: Figures) -> float | None:
    days = figures.expected_duration_days
    return None if days is None else days / DAYS_A_MONTH


def _bias(value: float) -> str:
    return number(round(value, 6))


def _of_arm(field: str, arm: str) -> _Getter:
    return lambda each: getattr(each, field).get(arm)


def _of_estimate(field: str) -> _Getter:
    return lambda each: getattr(each.estimation, field, None)


def _cell(result: Characteristics, get: _Getter, show: _Show) -> str:
    if (value := get(result)) is None:
        return NONE
    return with_error(value, get(result.errors) if result.errors else None, show)


def _column(protocol: Protocol, result: Characteristics) -> dict[str, str]:
    cells = {name: _cell(result, get, show) for name, get, show in _figures(protocol)}
    worst = result.worst_case
    cells["Worst false positives"] = chance(worst.false_positives) if worst else NONE
    cells["Method"] = "exact" if result.trials is None else f"{result.trials:,} simulated"
    return cells


def _side_by_side(title: str, columns: Mapping[str, Mapping[str, str]]) -> Table:
    names = sorted(
        dict.fromkeys(name for each in columns.values() for name in each), key="Method".__eq__
    )
    rows = [[name, *(each.get(name, NONE) for each in columns.values())] for name in names]
    used = [row for row in rows if set(row[1:]) != {NONE}]
    return Table(title=title, header=["", *columns], rows=used)


def _in_order(protocol: Protocol, evaluation: Evaluation) -> dict[str, Characteristics]:
    return {name: found for name in protocol.scenarios if (found := evaluation.scenarios.get(name))}


def summary(protocol: Protocol, evaluation: Evaluation) -> Iterator[Block]:
    """The figures by scenario, and how they were found."""
    yield from _by_scenario(protocol, evaluation)
    yield from how_found(protocol, evaluation)


def _by_scenario(protocol: Protocol, evaluation: Evaluation) -> Iterator[Block]:
    results = _in_order(protocol, evaluation)
    columns = [
        (name, _truths(protocol, name) | _column(protocol, each)) for name, each in results.items()
    ]
    for start in range(0, len(columns), 4):  # as many as fit across a page
        yield _side_by_side("How the design behaves", dict(columns[start : start + 4]))
    for name, result in results.items():
        if result.worst_case:
            yield Sentence(text=f'Under "{name}", {_worst(protocol, result.worst_case)}')
        if result.not_evaluated > _NOTICEABLE:
            yield Sentence(
                text=f'Under "{name}", a rule cannot be evaluated in a share of'
                f" {number(result.not_evaluated)} of trials. Those are followed no further, so"
                " the other signals are understated by at most that much."
            )


def how_found(protocol: Protocol, evaluation: Evaluation) -> Iterator[Sentence]:
    """Which engine gave the figures, and why."""
    results = _in_order(protocol, evaluation)
    reasons: dict[str, list[str]] = {}
    for name, result in results.items():
        reasons.setdefault(result.why, []).append(f'"{name}"')
    for why, names in reasons.items():
        yield Sentence(text=why if len(reasons) == 1 else f"For {listed(names)}: {why}")
    if any(each.errors for each in results.values()):
        yield Sentence(text="A simulated figure is followed by its standard error.")


def false_positives(result: Characteristics) -> float:
    """The rate to quote for a null scenario: futility ignored, at the worst control rate."""
    worst = result.worst_case.false_positives if result.worst_case else 0.0
    return max(worst, result.success_if_futility_ignored)


def _worst(protocol: Protocol, worst: WorstCase) -> str:
    rates = listed(f"{number(round(rate, 6))} on {arm}" for arm, rate in worst.rates.items())
    low, high = (as_written(round(each, 3)) for each in worst.searched)
    ignored = ", with non-binding futility ignored" * has_non_binding_futility(protocol)
    return (
        f"as the control's rate runs from {low} to {high}, false positives peak at"
        f" {chance(worst.false_positives)}{ignored}. That is at rates of {rates}."
    )


def design_sections(protocol: Protocol, evaluation: Evaluation) -> dict[str, list[Block]]:
    """The Design page's blocks, by heading."""
    results = _in_order(protocol, evaluation)
    stopping: list[Block] = []
    if len(protocol.looks.planned) > 1 and protocol.rules:
        stopping += [stopping_chart(protocol, name, each) for name, each in results.items()]
    if any(len(each.sizes) > 1 for each in results.values()):
        stopping.append(size_chart(results))
    boundaries = boundaries_chart(protocol, evaluation)
    notes = [Sentence(text=note) for note in evaluation.notes]
    sections: dict[str, list[Block]] = {
        "Power and size": [*curve_charts({"": (protocol, evaluation)})],
        "When the trial ends": stopping,
        "Boundaries": [boundaries] if boundaries else [*ratio_table(protocol)],
        "Every figure": [*_by_scenario(protocol, evaluation), *notes] * bool(results),
    }
    return {title: blocks for title, blocks in sections.items() if blocks}


def design_blocks(protocol: Protocol, evaluation: Evaluation) -> Iterator[Block]:
    """The same in one stream, for the terminal, with the decision table in brief."""
    yield from summary(protocol, evaluation)
    if not protocol.scenarios:
        yield Sentence(text="Add a [scenarios.NAME] section to see how often each signal is given.")
    for blocks in design_sections(protocol, evaluation).values():
        yield from (each for each in blocks if isinstance(each, Chart))
    yield from decision_summary(protocol, evaluation)
    yield from (Sentence(text=note) for note in evaluation.notes)


def as_run_blocks(protocol: Protocol, planned: Evaluation, as_run: Evaluation) -> Iterator[Block]:
    """False positives and power at the planned sizes, beside those at the real ones."""
    rows = []
    for name, real in _in_order(protocol, as_run).items():
        scenario, both = protocol.scenarios[name], (planned.scenarios[name], real)
        figure = "Assurance" if scenario.has_priors else "Power"
        if scenario.null:
            figure = "Worst false positives" if real.worst_case else "False positives"
        values = (false_positives(each) if scenario.null else each.success for each in both)
        rows.append([f'{figure} under "{name}"', *map(chance, values)])
    yield Table(title="Error rates", header=["", "As planned", "As the looks fell"], rows=rows)
    ignored = " False positives ignore non-binding futility." * has_non_binding_futility(protocol)
    yield Sentence(
        text="The looks held are taken at each arm's real size, and those to come as planned."
        f" The outcomes seen so far play no part.{ignored}"
    )


def comparison_blocks(designs: Mapping[str, tuple[Protocol, Evaluation]]) -> Iterator[Block]:
    """Several designs side by side, by their names. Scenarios are matched by name."""
    for scenario in dict.fromkeys(name for each in designs.values() for name in _in_order(*each)):
        columns = {
            name: {
                **_truths(protocol, scenario),
                "Final look": protocol.looks.when(protocol.looks.planned[-1]),
                "Looks": f"{len(protocol.looks.planned):,}",
                **_column(protocol, evaluation.scenarios[scenario]),
            }
            for name, (protocol, evaluation) in designs.items()
            if scenario in evaluation.scenarios
        }
        yield _side_by_side(f'The designs under "{scenario}"', columns)
    yield from curve_charts(designs)


def _truths(protocol: Protocol, scenario: str) -> dict[str, str]:
    truths = protocol.scenarios[scenario].truths[protocol.primary]
    nature = nature_of(protocol.endpoints[protocol.primary], truths)
    words = {f"Truth on {arm}": nature.describe(truths[arm]) for arm in protocol.arms}
    return (
        words
        if isinstance(nature.endpoint, Followed)
        else {"True values": ", ".join(words.values())}
    )


def calibration_blocks(protocol: Protocol, calibration: Calibration) -> Iterator[Block]:
    first, steady = calibration.first, calibration.steady
    by_events = protocol.looks.count == "events"
    size_name = "Events at the final look" if by_events else "Final size"

    def column(option: Option) -> dict[str, str]:
        level = [calibration.false_positives] if calibration.false_positives else []
        power = [calibration.power] if calibration.power else []
        cap = by_events and option.size and resized(protocol, option.size).looks.max_enrolled
        return {
            size_name: f"{option.size:,}" if option.size else NONE,
            "Most enrolled": f"{cap:,}" if cap else NONE,
            f"Threshold on {option.metric}": as_written(option.threshold),
            "False positives": NONE
            if option.false_positives is None
            else probability(option.false_positives, level),
            f'Power under "{calibration.scenario}"': NONE
            if option.power is None
            else probability(option.power, power),
        }

    columns = {"Smallest size" if calibration.power else "Calibrated": column(first)}
    if steady and steady.size == first.size:
        columns = {"Smallest size, and steady": column(first)}
    elif steady:
        columns["Steady size"] = column(steady)
    yield _side_by_side("Calibration", columns)
    if first.worst_case:
        yield Sentence(text=f"At {first.size:,}, {_worst(protocol, first.worst_case)}")
    elif first.false_positives is not None:
        yield Sentence(
            text="False positives are the highest among the null scenarios, at their stated values"
            " and with non-binding futility ignored."
        )
    if steady:
        own = ", each with its own threshold," * (calibration.false_positives is not None)
        yield Sentence(
            text=f"Power is a saw-tooth in the size. The sizes from {steady.size:,} to"
            f" {calibration.checked_to:,}{own} all reach it; larger ones were not tried."
        )
    if first.simulated:
        yield Sentence(
            text="These figures are simulated, and were chosen on the same simulated trials."
            " Evaluate the calibrated design with another seed, to see them with their errors."
        )
