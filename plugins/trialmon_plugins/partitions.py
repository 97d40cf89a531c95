"""Which arms share one rate, or one distribution over the categories (Noël)."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.dirichlet import (
    MAX_GROUPS,
    Partition,
    log_partition_marginals,
    partition_probabilities,
    partitions_of,
)
from trialmon_analyses.monitoring import Block, Context, Estimate, Metric, Question, Sentence, Table
from trialmon_analyses.monitoring.endpoints import Dirichlet
from trialmon_analyses.phrasing import listed, power_of_ten, probability, spoken
from trialmon_analyses.problems import Problem, suggestion
from trialmon_analyses.settings import Label, Name, OneOrMany

from .models import Modelled, types_with

ALIKE, DIFFERENT, FACTOR = "all_alike", "all_different", "log10_bf_"
_MOST_ROWS = 15


def _in_words(partition: Partition, arms: tuple[str, ...]) -> str:
    return " | ".join(" = ".join(arms[index] for index in block) for block in partition)


class Partitions(Modelled):
    title = "Partitions of the arms"
    scope = "all_arms"
    endpoint_types = types_with("table")

    hypotheses: Annotated[dict[Name, tuple[OneOrMany[Label], ...]], Field(max_length=10)] = Field(
        default={},
        title="Hypotheses",
        description="Each lists the groups of arms that are alike, as in low, high; placebo.",
    )
    prior: Dirichlet = Field(
        default_factory=lambda: Dirichlet(dirichlet=(1.0,)),
        title="Prior of each group",
        description="With a rate, two shapes are for the events and then the others.",
    )

    def has_a_better_side(self, question: Question) -> bool:
        """A partition says that arms differ, and never which is better."""
        return False

    def _named(self, question: Question) -> dict[str, Partition]:
        arms, found = question.arms, {}
        for name, groups in {ALIKE: (arms,), DIFFERENT: (), **self.hypotheses}.items():
            blocks = [tuple(sorted(map(arms.index, group))) for group in groups]
            alone = set(range(len(arms))).difference(*blocks)
            found[name] = tuple(sorted([*blocks, *((index,) for index in alone)]))
        return found

    def check(self, question: Question) -> Iterator[Problem]:
        model, arms = self.model(question), question.arms
        yield from model.problems()
        if not 2 <= len(arms) <= MAX_GROUPS:
            yield Problem("plugin", f"From 2 to {MAX_GROUPS} arms can be partitioned.")
        outcomes = 2 if self.categories else len(question.endpoint.outcome_form[0].choices)
        if cause := self.prior.objection(outcomes):
            yield Problem("prior", cause)
        for name, groups in self.hypotheses.items():
            place, named = f"hypotheses.{name}", [arm for group in groups for arm in group]
            if name in {ALIKE, DIFFERENT} or name.startswith(FACTOR):
                yield Problem(place, "This name is taken. Give the hypothesis another.")
            if not any(len(group) > 1 for group in groups):
                yield Problem(place, 'List groups of arms that are alike, as [["A", "B"], ["C"]].')
            for arm in named:
                if arm not in arms:
                    yield Problem(place, f'"{arm}" is not an arm. {suggestion(arm, arms)}')
                elif named.count(arm) > 1:
                    yield Problem(place, f'"{arm}" is listed twice.')

    def describe(self, question: Question) -> str:
        count = len(partitions_of(len(question.arms)))
        return (
            f"which arms have the same {self.model(question).quantity}. All {count:,} partitions"
            f" start equally probable, and each group's prior is {self.prior.describe()}."
        )

    def declares(self, question: Question) -> list[Metric]:
        quantity, metrics = self.model(question).quantity, []
        for name, partition in self._named(question).items():
            groups = [listed(question.arms[i] for i in each) for each in partition if len(each) > 1]
            clause = {
                ALIKE: f"all arms have the same {quantity}",
                DIFFERENT: f"no two arms have the same {quantity}",
            }.get(name, f"the {quantity} is the same only on {', and on '.join(groups)}")
            meaning, label = f"the probability that {clause}", spoken(name)
            metrics.append(Metric(name, "probability", meaning, label, running=True))
            if name != ALIKE:
                meaning = f"the log₁₀ Bayes factor that {clause}, against all being alike,"
                metrics.append(
                    Metric(FACTOR + name, "log10_bayes_factor", meaning, label, running=True)
                )
        return metrics

    def _logs(self, context: Context) -> Floats:
        table = self.model(context.question).table(context)
        return log_partition_marginals(table, self.prior.shapes(table.shape[-1]).tolist())

    def metrics(self, context: Context) -> dict[str, Estimate]:
        logs, found = self._logs(context), {}
        chances, every = partition_probabilities(logs), partitions_of(len(context.totals))
        for name, partition in self._named(context.question).items():
            index = every.index(partition)
            found[name] = Estimate(chances[..., index])
            found[FACTOR + name] = Estimate((logs[..., index] - logs[..., 0]) / math.log(10))
        return found

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        arms, logs = context.question.arms, self._logs(context)
        chances, every = partition_probabilities(logs), partitions_of(len(arms))
        names = {every.index(each): name for name, each in self._named(context.question).items()}
        order = np.argsort(-logs, kind="stable").tolist()
        yield Sentence(
            text=f"The most probable partition is {_in_words(every[order[0]], arms)}, with a"
            f" probability of {probability(chances[order[0]])}. A bar divides arms that differ."
        )
        yield Table(
            title="Every partition"
            if len(every) <= _MOST_ROWS
            else "The leading and named partitions",
            header=["Partition", "Hypothesis", "Bayes factor against all alike", "Probability"],
            rows=[
                [
                    _in_words(every[index], arms),
                    spoken(names.get(index, "")),
                    power_of_ten((logs[index] - logs[0]) / math.log(10)),
                    context.probability(names.get(index, ""), chances[index]),
                ]
                for rank, index in enumerate(order)
                if rank < _MOST_ROWS or index in names
            ],
        )
