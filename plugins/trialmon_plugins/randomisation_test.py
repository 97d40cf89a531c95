"""A randomisation test: the trial's own allocator, run again on the outcomes as they were."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Literal

import numpy as np
from pydantic import Field

from trialmon_analyses.allocation.rerun import History, Runs, every_run, first_impossible, some_runs
from trialmon_analyses.inference import TIE, Counts, Flags, Floats
from trialmon_analyses.inference.sampling import sampled_chance
from trialmon_analyses.monitoring import (
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
)
from trialmon_analyses.monitoring.cut import known_and_good
from trialmon_analyses.monitoring.history import history_of, in_order_of_enrolment
from trialmon_analyses.monitoring.records import Participants
from trialmon_analyses.phrasing import counted, listed, number, spoken
from trialmon_analyses.problems import Problem

from .remembering import Remembering

P_VALUE = "p_value"
MOST_PARTICIPANTS = 20_000


@dataclass(frozen=True)
class _Reruns:
    """The trial's runs at one look. They are of all the arms, so every comparison shares them."""

    rows: Participants
    history: History
    rng: np.random.Generator
    _batches: dict[tuple[int, int], Counts] = field(default_factory=dict)

    @cached_property
    def stray(self) -> int | None:
        return first_impossible(self.history, self.rows.arm)

    @cached_property
    def every(self) -> Runs | None:
        return every_run(self.history)

    def sums(self, batch: int, size: int) -> Counts:
        if (batch, size) not in self._batches:
            self._batches[batch, size] = some_runs(self.history, size, self.rng).sums
        return self._batches[batch, size]


class RandomisationTest(Remembering):
    title = "Randomisation test"
    needs = "rows"

    statistic: Literal["successes", "difference"] = Field(
        default="successes",
        title="Test statistic",
        description="The number of good outcomes on the arm, or its rate of them less the "
        "control's.",
    )
    alternative: Literal["better", "worse"] = Field(
        default="better",
        title="Alternative",
        description="The test is one-sided: a small p-value says that the arm is this.",
    )

    def check(self, question: Question) -> Iterator[Problem]:
        protocol = question.protocol
        if len(question.arms) < 2:
            yield Problem("plugin", "This test needs an arm and a control.")
        if question.endpoint.better == "neither":
            yield Problem("plugin", 'This test is one-sided, but `better` is "neither".')
        if factors := protocol.allocator.stratified_by.factors:
            cause = f"A participant's row does not hold {listed(map(spoken, factors))}"
            yield Problem("plugin", f"{cause}, so the strata cannot be run again.")
        if (protocol.looks.final_size or 0) > MOST_PARTICIPANTS:
            yield Problem("plugin", f"This test takes up to {MOST_PARTICIPANTS:,} participants.")

    def _as_extreme(self, question: Question) -> str:
        arm, control = question.arms
        if self.statistic == "successes":
            amount = "many" if self.alternative == "better" else "few"
            return f"as {amount} good outcomes on {arm}"
        side = "ahead of" if self.alternative == "better" else "behind"
        return f"{arm} as far {side} {control}"

    def describe(self, question: Question) -> str:
        return (
            f"the chance of seeing {self._as_extreme(question)} if no treatment made any"
            " difference, found by running the trial's allocation again."
        )

    def declares(self, question: Question) -> list[Metric]:
        meaning = f"the one-sided p-value for {question.arms[0]} being {self.alternative}"
        favour = -1 if self.alternative == "better" else 1
        return [Metric(P_VALUE, "probability", meaning, label="p-value", favour=favour)]

    def _reruns(self, context: Context) -> _Reruns:
        protocol, rows = context.question.protocol, in_order_of_enrolment(context.rows())
        known, good = known_and_good(protocol, rows, context.question.endpoint_name)
        scores = [good] if self.statistic == "successes" else [good, known]
        history = history_of(protocol, rows, np.array(scores, np.int64))
        return _Reruns(rows, history, np.random.default_rng(context.seed))

    def _value(self, question: Question, sums: Counts) -> Floats:
        """The statistic from each arm's sums, signed so that more is more extreme."""
        arm, control = map(question.protocol.arms.index, question.arms)
        value = sums[0, arm].astype(float)
        if self.statistic == "difference":
            rates = sums[0] / np.maximum(sums[1], 1)
            # With nobody on one side there is no difference to see.
            value = (rates[arm] - rates[control]) * (sums[1, arm] > 0) * (sums[1, control] > 0)
        return np.asarray(value if self.alternative == "better" else -value)

    def _obstacle(self, context: Context, reruns: _Reruns) -> str | None:
        if context.cut.active is not None and not all(context.cut.active):
            return (
                "An arm has been dropped, and the rows do not say when it would be in other runs."
            )
        if len(reruns.rows) > MOST_PARTICIPANTS:
            return f"The test takes up to {MOST_PARTICIPANTS:,} participants."
        if reruns.stray is not None:
            return (
                "The protocol's rule cannot have given these assignments: they part from it at"
                f" participant {reruns.rows.ids[reruns.stray]}. Check `[allocation]`, the dates"
                " and the order of the rows."
            )
        return None

    def metrics(self, context: Context) -> dict[str, Estimate]:
        question, reruns = context.question, self.once(self._reruns, context, by_arm=False)
        rows, history = reruns.rows, reruns.history
        if self._obstacle(context, reruns):
            return {P_VALUE: Estimate(np.nan)}
        on_arm = np.equal.outer(rows.arm, np.arange(len(question.protocol.arms)))
        observed = self._value(question, history.scores @ on_arm) - TIE
        if (runs := reruns.every) is not None:
            extreme = self._value(question, runs.sums) >= observed
            share = runs.weight[extreme].sum() / runs.weight.sum()
            return {P_VALUE: Estimate(min(float(share), 1.0))}
        batches = count()

        def is_extreme(draws: Counts) -> Flags:
            return self._value(question, reruns.sums(next(batches), len(draws))) >= observed

        work = history.work_per_run * len(question.protocol.compared_arms)
        found = sampled_chance(is_extreme, 1, context.thresholds.get(P_VALUE, ()), work)
        # The trial itself counts as a run, which keeps the test valid and the p-value above 0.
        p_value = (found.hits.item() + 1) / (found.draws.item() + 1)
        return {P_VALUE: Estimate(p_value, found.error.item())}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, found = context.question, metrics[P_VALUE]
        reruns = self.once(self._reruns, context, by_arm=False)
        rows, history = reruns.rows, reruns.history
        if np.isnan(found.value):
            yield Sentence(text=f"There is no p-value. {self._obstacle(context, reruns)}")
            return
        how = "summed over every way that the assignments could have gone"
        if found.error:
            how = f"simulated, with a standard error of {number(float(found.error))}"
        yield Sentence(
            text="If no treatment made any difference, the chance that the allocation would show"
            f" {self._as_extreme(question)} is {context.probability(P_VALUE, found.value)}."
            f" This one-sided p-value is {how}."
        )
        if history.allocator.foreseeable:
            by_chance = some_runs(history, 1, np.random.default_rng(0)).by_chance
            if by_chance < len(rows):
                yield Sentence(
                    text="Once an outcome is known this rule is deterministic. With"
                    f" {counted(by_chance, 'assignment')} of {len(rows):,} left to chance, the test"
                    f" says {'nothing' if by_chance <= 1 else 'little'} about the treatments."
                )
