"""The posterior probability that each arm is the best of those still in the trial."""

from collections.abc import Iterator, Mapping

import numpy as np

from trialmon_analyses.inference import Floats, probability_best
from trialmon_analyses.inference.best import QUICK_ERROR, SMALL_BATCH
from trialmon_analyses.monitoring import (
    Analysis,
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


def _metric(arm: str) -> str:
    return f"{arm}.probability"


def _best_rate(question: Question) -> str:
    end = "highest" if question.endpoint.better == "higher" else "lowest"
    return f"the {end} {spoken(question.endpoint_name)} rate"


class BestArm(Analysis):
    title = "The best arm"
    scope = "all_arms"

    def check(self, question: Question) -> Iterator[Problem]:
        if len(question.arms) < 2:
            yield Problem("plugin", "Finding the best arm takes at least two arms.")
        if question.endpoint.better == "neither":
            yield Problem("plugin", 'With better = "neither", no arm is the best.')

    def describe(self, question: Question) -> str:
        return (
            f"the posterior probability that each arm has {_best_rate(question)} of those still"
            " in the trial."
        )

    def declares(self, question: Question) -> list[Metric]:
        return [
            Metric(
                _metric(arm),
                "region",
                f"the probability that {arm} has {_best_rate(question)}",
                label=arm,
                running=True,
            )
            for arm in question.arms
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        highest = context.question.endpoint.better == "higher"
        best = probability_best(context.rates, highest=highest, active=context.cut.active)
        if best[..., 0].size > SMALL_BATCH:
            _settle_close_calls(context, best, highest=highest)
        arms = context.question.arms
        return {_metric(arm): Estimate(best[..., index]) for index, arm in enumerate(arms)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, arms = context.question, context.question.arms
        dropped = [arm for index, arm in enumerate(arms) if not context.cut.is_active(index)]
        values = {arm: float(metrics[_metric(arm)].value) for arm in arms}
        shown = {arm: context.probability(_metric(arm), values[arm]) for arm in arms}
        leaders = [arm for arm in arms if values[arm] > max(values.values()) - 1e-8]
        among = f"Leaving out {listed(dropped)}, the" if dropped else "The"
        verb, each = ("arms", " each") if len(leaders) > 1 else ("arm", "")
        yield Sentence(
            text=f"{among} {verb} most likely to have {_best_rate(question)}"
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


def _settle_close_calls(context: Context, best: Floats, *, highest: bool) -> None:
    """Recompute with care wherever a large batch could decide otherwise than a live look."""
    arms, shape = context.question.arms, best.shape[:-1]
    active = [np.broadcast_to(context.cut.is_active(index), shape) for index in range(len(arms))]
    close = np.zeros(shape, bool)
    for index, arm in enumerate(arms):
        for threshold in context.thresholds.get(_metric(arm), ()):
            close |= active[index] & (np.abs(best[..., index] - threshold) < QUICK_ERROR)
    if close.any():
        rates = [
            rate.prior.updated(
                *(np.broadcast_to(x, shape)[close] for x in (rate.events, rate.total))
            )
            for rate in context.rates
        ]
        flags = [each[close] for each in active]
        best[close] = probability_best(rates, highest=highest, active=flags, careful=True)
