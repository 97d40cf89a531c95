"""A look's signal, with the reasons for it in plain sentences."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from ..blocks import Part, Sentence
from ..phrasing import as_written, capitalised, side_of
from .contract import Estimate, Metric
from .cut import Cut
from .finding import Finding
from .protocol import Protocol
from .schedule import Place, is_of_safety, safety_analyses
from .verdict import TOO_CLOSE, Answer, Hurdle, Signal, judge

_NEEDS = {"above": "above", "at_least": "at least", "below": "below", "at_most": "at most"}
WITHHELD = Sentence(
    text="This analysis measures efficacy. It served the harm rules, and is not shown."
)


class Reason(Part):
    """How one rule came out."""

    rule: int
    signal: str
    arm: str | None
    outcome: Literal["met", "not_met", "not_evaluated"]
    sentence: str
    hurdles: list[Hurdle]


class Conclusion(Part):
    signal: Signal
    reasons: list[Reason]
    #: The arms that the look advises dropping, and those of them that the protocol drops itself.
    drops: list[str] = []
    automatic_drops: list[str] = []

    @property
    def fired(self) -> list[Reason]:
        return [reason for reason in self.reasons if reason.outcome == "met"]

    @property
    def decisive(self) -> list[Reason]:
        """The reasons behind the signal: the rules that fired, or else all that were tried."""
        if self.signal == Signal.NOT_EVALUATED:
            return [reason for reason in self.reasons if reason.outcome != "not_met"]
        return sorted(self.fired, key=lambda each: each.signal != self.signal) or self.reasons


def conclude(protocol: Protocol, cut: Cut, place: Place, findings: Sequence[Finding]) -> Conclusion:
    estimates = {name: each for finding in findings for name, each in finding.estimates.items()}
    declared = {metric.name: metric for finding in findings for metric in finding.declared}
    verdict = judge(protocol, cut, place, estimates)
    closed = set[str]()
    if place.safety_only:
        harm = tuple(each for each in verdict.answers if each.test.rule.signal == "harm")
        verdict = replace(verdict, answers=harm, final=False)
        closed = {name for name in declared if not is_of_safety(protocol, name.split(".")[0])}
    answers = [each for each in verdict.answers if each.applies]
    reasons = [_reason(answer, estimates, declared, closed) for answer in answers]
    return Conclusion(
        signal=verdict.signal,
        reasons=reasons,
        drops=list(verdict.arms_to_drop()),
        automatic_drops=list(verdict.arms_to_drop(automatic_only=True)),
    )


def without_efficacy(protocol: Protocol, findings: Sequence[Finding]) -> list[Finding]:
    """The findings on safety. Of any other that a harm rule reads, only that it was run."""

    def emptied(finding: Finding) -> Finding:
        kept = finding.model_dump(include={"analysis", "plugin", "release", "title", "failure"})
        return Finding(**kept, blocks=[WITHHELD])

    return [
        each if is_of_safety(protocol, each.analysis) else emptied(each)
        for each in findings
        if each.analysis in safety_analyses(protocol)
    ]


def _reason(
    answer: Answer,
    estimates: Mapping[str, Estimate],
    declared: Mapping[str, Metric],
    closed: Collection[str],
) -> Reason:
    """The `closed` metrics measure efficacy: a low chance of harm is a high one of benefit."""
    test = answer.test
    clauses = []
    for hurdle in test.hurdles:
        if hurdle.metric in closed and not answer.fired:
            clauses.append(_withheld(hurdle, declared[hurdle.metric]))
            continue
        clauses += _parts(hurdle.metric, estimates, declared)
        clauses.append(_clause(hurdle, estimates.get(hurdle.metric), declared.get(hurdle.metric)))
    return Reason(
        rule=test.number,
        signal=test.rule.signal,
        arm=test.arm,
        outcome="met" if answer.fired else "not_evaluated" if answer.undecided else "not_met",
        sentence=" ".join(f"{capitalised(clause)}." for clause in clauses),
        hurdles=list(test.hurdles),
    )


def _parts(
    name: str, estimates: Mapping[str, Estimate], declared: Mapping[str, Metric]
) -> list[str]:
    """What a metric is made of, with digits enough to tell the parts apart."""
    stem = name.rpartition(".")[0]
    names = [f"{stem}.{each}" for each in (declared[name].made_of if name in declared else ())]
    values = {each: float(estimates[each].value) for each in names if each in estimates}
    if not values or not all(map(math.isfinite, values.values())):
        return []
    middle = [sum(values.values()) / len(values)] * (len(values) > 1)
    told = (f"{declared[n].meaning} is {declared[n].show(v, middle)}" for n, v in values.items())
    return [", and ".join(told)]


def _withheld(hurdle: Hurdle, metric: Metric) -> str:
    needs = f"{_NEEDS[hurdle.comparison]} {as_written(hurdle.threshold)}"
    return f"{metric.meaning} is withheld, as it would show efficacy; the rule needs it {needs}"


def _clause(hurdle: Hurdle, estimate: Estimate | None, metric: Metric | None) -> str:
    if estimate is None or metric is None or math.isnan(estimate.value):
        return f'the metric "{hurdle.metric}" could not be computed'
    value, threshold = float(estimate.value), as_written(hurdle.threshold)
    found = f"{metric.meaning} is {metric.show(value, [hurdle.threshold])}"
    if abs(value - hurdle.threshold) < TOO_CLOSE * float(estimate.error):
        return f"{found} by simulation, too close to the threshold of {threshold} to decide"
    if not hurdle.cleared_by(value):
        return f"{found}; the rule needs it {_NEEDS[hurdle.comparison]} {threshold}"
    side = {1: "above", 0: "exactly at", -1: "below"}[side_of(value, hurdle.threshold)]
    return f"{found}, {side} the threshold of {threshold}"
