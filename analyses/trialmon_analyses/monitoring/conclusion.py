"""A look's signal, with the reasons for it in plain sentences."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from ..blocks import Part
from ..phrasing import as_written, capitalised, side_of
from .contract import Estimate, Metric
from .cut import Cut
from .finding import Finding
from .protocol import Protocol
from .schedule import Place
from .verdict import TOO_CLOSE, Answer, Hurdle, Signal, judge

_NEEDS = {"above": "above", "at_least": "at least", "below": "below", "at_most": "at most"}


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
    reasons = [_reason(answer, estimates, declared) for answer in verdict.answers if answer.applies]
    return Conclusion(
        signal=verdict.signal,
        reasons=reasons,
        drops=list(verdict.arms_to_drop()),
        automatic_drops=list(verdict.arms_to_drop(automatic_only=True)),
    )


def _reason(
    answer: Answer, estimates: Mapping[str, Estimate], declared: Mapping[str, Metric]
) -> Reason:
    test = answer.test
    clauses = [
        _clause(hurdle, estimates.get(hurdle.metric), declared.get(hurdle.metric))
        for hurdle in test.hurdles
    ]
    return Reason(
        rule=test.number,
        signal=test.rule.signal,
        arm=test.arm,
        outcome="met" if answer.fired else "not_evaluated" if answer.undecided else "not_met",
        sentence=" ".join(f"{capitalised(clause)}." for clause in clauses),
        hurdles=list(test.hurdles),
    )


def _clause(hurdle: Hurdle, estimate: Estimate | None, metric: Metric | None) -> str:
    if estimate is None or metric is None or math.isnan(estimate.value):
        return f'the metric "{hurdle.metric}" could not be computed; its analysis says why'
    value, threshold = float(estimate.value), as_written(hurdle.threshold)
    found = f"{metric.meaning} is {metric.show(value, [hurdle.threshold])}"
    if abs(value - hurdle.threshold) < TOO_CLOSE * float(estimate.error):
        return f"{found} by simulation, too close to the threshold of {threshold} to decide"
    if not hurdle.cleared_by(value):
        return f"{found}; the rule needs it {_NEEDS[hurdle.comparison]} {threshold}"
    side = {1: "above", 0: "exactly at", -1: "below"}[side_of(value, hurdle.threshold)]
    return f"{found}, {side} the threshold of {threshold}"
