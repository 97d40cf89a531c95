"""The three figures that the Design page opens with."""

from collections.abc import Iterator
from dataclasses import dataclass

from trialmon_analyses.design import Characteristics, Evaluation
from trialmon_analyses.design.report import false_positives
from trialmon_analyses.design.signal_maps import has_non_binding_futility
from trialmon_analyses.monitoring import Protocol

MISSING = "–"
_Named = tuple[str, Characteristics]


@dataclass(frozen=True)
class Headline:
    name: str
    value: str
    meaning: str
    #: The standard error, if it was simulated.
    error: str = ""


def percent(chance: float) -> str:
    """To the same digits as the tables, and never 0% or 100% when it is not."""
    if 0 < chance < 0.0001:
        return "< 0.01%"
    return "> 99.99%" if 0.9999 < chance < 1 else f"{chance:.2%}"


def _shown(result: Characteristics, chance: float, error: float) -> tuple[str, str]:
    """What no simulated trial met, or all did, is a count: it is not known to be certain."""
    if result.trials and chance in {0, 1}:
        return f"{chance * result.trials:,.0f} of {result.trials:,}", ""
    return percent(chance), percent(error) if error else ""


def headlines(protocol: Protocol, evaluation: Evaluation) -> Iterator[Headline]:
    results = [(name, evaluation.scenarios[name]) for name in protocol.scenarios]
    nulls = [each for each in results if protocol.scenarios[each[0]].null]
    hoped = [each for each in results if not protocol.scenarios[each[0]].null]
    if nulls:
        yield _false_positives(protocol, *max(nulls, key=lambda each: false_positives(each[1])))
    else:
        yield Headline("False positives", MISSING, "Add a scenario with null = true.")
    if hoped:
        yield _power(protocol, *hoped[0])
    else:
        yield Headline("Power", MISSING, "Add a scenario with an effect.")
    yield _size(protocol, [*hoped[:1], *nulls[:1]])


def _false_positives(protocol: Protocol, name: str, result: Characteristics) -> Headline:
    where = f'Under "{name}"'
    if worst := result.worst_case:
        low, high = worst.searched
        searched = f" from {low:.0%} to {high:.0%}" * (high - low < 1)
        where = f"At the worst rate on the control{searched}"
    ignored = ", with non-binding futility ignored" * has_non_binding_futility(protocol)
    errors = result.errors
    value, error = _shown(
        result, false_positives(result), errors.success_if_futility_ignored if errors else 0
    )
    return Headline("False positives", value, f"{where}{ignored}.", error)


def _power(protocol: Protocol, name: str, result: Characteristics) -> Headline:
    figure = "Assurance" if protocol.scenarios[name].has_priors else "Power"
    value, error = _shown(result, result.success, result.errors.success if result.errors else 0)
    meaning = f'The chance of success under "{name}", with every signal obeyed.'
    return Headline(figure, value, meaning, error)


def _size(protocol: Protocol, results: list[_Named]) -> Headline:
    (name, result), *others = results
    also = "".join(f', and {each.expected_size:,.0f} under "{other}"' for other, each in others)
    final = protocol.looks.when(protocol.looks.planned[-1])
    meaning = f'Participants under "{name}"{also}. The final look is {final}.'
    error = f"{result.errors.expected_size:,.1f}" if result.errors else ""
    return Headline("Expected size", f"{result.expected_size:,.0f}", meaning, error)


def engine_used(evaluation: Evaluation) -> str:
    trials = {each.trials for each in evaluation.scenarios.values()}
    if not (simulated := max(each or 0 for each in trials)):
        return "Exact"
    return f"{'Partly simulated' if None in trials else 'Simulated'}, {simulated:,} trials"
