"""The posterior probability that each arm is the best of those still in the trial."""

from collections.abc import Iterator, Mapping

import numpy as np

from trialmon_analyses.monitoring import (
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.phrasing import capitalised, listed, spoken
from trialmon_analyses.problems import Problem

from .models import Modelled, types_with


def _metric(arm: str) -> str:
    return f"{arm}.probability"


class BestArm(Modelled):
    title = "The best arm"
    scope = "all_arms"
    endpoint_types = types_with("best")

    def _best(self, question: Question) -> str:
        model = self.model(question)
        return f"the {'highest' if model.direction > 0 else 'lowest'} {model.quantity}"

    def check(self, question: Question) -> Iterator[Problem]:
        model = self.model(question)
        if len(question.arms) < 2:
            yield Problem("plugin", "Finding the best arm takes at least two arms.")
        if question.endpoint.better == "neither":
            yield Problem("plugin", 'With better = "neither", no arm is the best.')
        else:
            yield from [*model.problems()] or model.best_problems()

    def describe(self, question: Question) -> str:
        return (
            f"the posterior probability that each arm has {self._best(question)} of those still"
            " in the trial."
        )

    def declares(self, question: Question) -> list[Metric]:
        return [
            Metric(
                _metric(arm),
                "region",
                f"the probability that {arm} has {self._best(question)}",
                label=arm,
                running=True,
            )
            for arm in question.arms
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        arms = context.question.arms
        thresholds = [context.thresholds.get(_metric(arm), ()) for arm in arms]
        best = self.model(context.question).best(context, thresholds)
        return {_metric(arm): Estimate(best[..., index]) for index, arm in enumerate(arms)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, arms = context.question, context.question.arms
        dropped = [arm for index, arm in enumerate(arms) if not context.cut.is_active(index)]
        values = {arm: float(metrics[_metric(arm)].value) for arm in arms}
        if np.isnan(values[arms[0]]):
            yield Sentence(text=self.model(question).obstacle(context))
            return
        shown = {arm: context.probability(_metric(arm), values[arm]) for arm in arms}
        leaders = [arm for arm in arms if values[arm] > max(values.values()) - 1e-8]
        among = f"Leaving out {listed(dropped)}, the" if dropped else "The"
        verb, each = ("arms", " each") if len(leaders) > 1 else ("arm", "")
        yield Sentence(
            text=f"{among} {verb} most likely to have {self._best(question)}"
            f" {'are' if each else 'is'} {listed(leaders)},"
            f" with a probability of {shown[leaders[0]]}{each}."
        )
        yield Table(
            title="Probability that each arm is best",
            header=["Arm", capitalised(spoken(question.endpoint_name)), "Probability"],
            rows=[
                [
                    arm,
                    question.endpoint.describe_totals(totals),
                    "dropped" if arm in dropped else shown[arm],
                ]
                for arm, totals in zip(arms, context.totals, strict=True)
            ],
        )
