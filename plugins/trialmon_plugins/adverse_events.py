"""The log of adverse events by arm, as tables and a forest plot."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trialmon_analyses.blocks import Forest, ForestRow, Span
from trialmon_analyses.inference import JEFFREYS, parameter_of
from trialmon_analyses.monitoring import (
    Analysis,
    Axis,
    Block,
    Context,
    Estimate,
    Mark,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.monitoring.adverse_events import SEVERE_FROM_GRADE, Log, Severity
from trialmon_analyses.monitoring.endpoints import ENDPOINT_TYPES
from trialmon_analyses.phrasing import counted, number
from trialmon_analyses.problems import Problem

OVERALL: dict[Severity, str] = {
    "any": "Any adverse event",
    "severe": f"Any of grade {SEVERE_FROM_GRADE} or more",
    "serious": "Any serious event",
}
MOST_TERMS_LISTED = 200


@dataclass(frozen=True)
class _Tally:
    """Participants are counted, so one with the same event twice counts once."""

    #: Each participant's arm, by their id in folded case.
    arm_of: Mapping[str, int]
    enrolled: list[int]

    @classmethod
    def of(cls, context: Context) -> "_Tally":
        rows = context.rows()
        enrolled = np.bincount(rows.arm, minlength=len(context.question.arms)).tolist()
        return cls(dict(zip(map(str.casefold, rows.ids), rows.arm.tolist(), strict=True)), enrolled)

    def by_arm(self, people: Set[str]) -> list[int]:
        counts = Counter(self.arm_of[each] for each in people)
        return [counts[arm] for arm in range(len(self.enrolled))]

    def cells(self, people: Set[str]) -> list[str]:
        pairs = zip(self.by_arm(people), self.enrolled, strict=True)
        return [f"{count:,} ({count / size:.1%})" if size else "–" for count, size in pairs]


def _by_term(log: Log, severity: Severity) -> dict[str, set[str]]:
    """Who had each term, commonest first. A term is shown as it was first spelt."""
    spelling: dict[str, str] = {}
    people: dict[str, set[str]] = {}
    for event in log.events:
        who, term, _ = event.key
        if event.is_at_least(severity):
            people.setdefault(spelling.setdefault(term, event.term), set()).add(who)
    return dict(sorted(people.items(), key=lambda item: (-len(item[1]), item[0])))


class AdverseEvents(Analysis):
    title = "Adverse events"
    endpoint_types = tuple(ENDPOINT_TYPES)
    needs = "rows"
    scope = "all_arms"

    terms: Annotated[int, Field(ge=1, le=30)] = Field(
        default=12,
        title="Terms in the forest plot",
        description="The most kinds of event that are drawn.",
    )

    def check(self, question: Question) -> Iterator[Problem]:
        if not question.endpoint.logged_severity:
            yield Problem("endpoint", "Name an endpoint that has `from_log`.")

    def describe(self, question: Question) -> str:
        return "the participants with each adverse event, by arm."

    def declares(self, question: Question) -> list[Metric]:
        meaning = "the number of participants on {} with a serious adverse event"
        return [
            Metric(f"{arm}.serious", "number", meaning.format(arm), "serious", charted=False)
            for arm in question.arms
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        counts = _Tally.of(context).by_arm(context.rows().adverse_events.affected("serious"))
        pairs = zip(context.question.arms, counts, strict=True)
        return {f"{arm}.serious": Estimate(float(count)) for arm, count in pairs}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        log, tally = context.rows().adverse_events, _Tally.of(context)
        if not log.events:
            yield Sentence(text="No adverse event has been logged.")
            return
        serious = sum(each.serious for each in log.events)
        yield Sentence(
            text=f"The log has {counted(len(log.events), 'adverse event')} in"
            f" {counted(len(log.affected('any')), 'participant')}, of which {serious:,} serious."
        )
        overall = {name: log.affected(severity) for severity, name in OVERALL.items()}
        terms = _by_term(log, "any")
        sizes = zip(context.question.arms, tally.enrolled, strict=True)
        header = ["Event", *(f"{arm} (of {size:,})" for arm, size in sizes)]
        for title, groups in [
            ("Participants with an adverse event", [*overall.items(), *terms.items()]),
            ("Participants with a serious adverse event", [*_by_term(log, "serious").items()]),
        ]:
            rows = [[name, *tally.cells(people)] for name, people in groups[:MOST_TERMS_LISTED]]
            cut_short = f" (the {len(rows)} commonest)" * (len(rows) < len(groups))
            yield from [Table(title=title + cut_short, header=header, rows=rows)] if rows else []
        plotted = [(name, people, False) for name, people in [*terms.items()][: self.terms]]
        yield _forest(context, tally, [*plotted, *((*each, True) for each in overall.items())])


def _forest(context: Context, tally: _Tally, groups: list[tuple[str, set[str], bool]]) -> Forest:
    """Each arm's risk less the control's, or its own risk where there is no control."""
    protocol = context.question.protocol
    arms = [protocol.arms.index(arm) for arm in protocol.compared_arms]
    control = [protocol.arms.index(protocol.control)] if protocol.control else []

    def span(counts: list[int], arm: int) -> Span:
        rates = [JEFFREYS.updated(counts[each], tally.enrolled[each]) for each in [arm, *control]]
        posterior = parameter_of("difference" if control else "rate", *rates)
        low, value, high = (100 * posterior.quantile(np.array([0.025, 0.5, 0.975]))).tolist()
        label = f"{number(value)} ({number(low)} to {number(high)})"
        return Span(value=value, low=low, high=high, label=label)

    rows = [
        ForestRow(name=name, spans=[span(tally.by_arm(people), arm) for arm in arms], overall=whole)
        for name, people, whole in groups
    ]
    what = f"Risk difference from {protocol.control}" if control else "Risk"
    ends = [end for row in rows for each in row.spans if each for end in (each.low, each.high)]
    low, high = min(0, *ends), max(0, *ends)
    title = f"{what}, for the commonest adverse events"
    return Forest(
        title=title,
        x=Axis(title=f"{what}, per 100 participants"),
        series=list(protocol.compared_arms),
        rows=rows,
        view=(low - 0.04 * (high - low), high + 0.04 * (high - low)),
        marks=[Mark(name="no difference", x=0)] if control else [],
        note="Posterior medians and 95% intervals under Jeffreys priors. They describe; with many"
        " terms, some will exclude 0 by chance.",
        table=Table(
            title=title,
            header=["Event", *protocol.compared_arms],
            rows=[[row.name, *(each.label for each in row.spans if each)] for row in rows],
        ),
    )
