"""Stop when the estimate is precise enough, whatever it turns out to be."""

from collections.abc import Iterator, Mapping

import numpy as np
from pydantic import Field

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
from trialmon_analyses.settings import Probability


def _subject(question: Question) -> str:
    if len(question.arms) == 1:
        return "the rate"
    return "the difference between {} and {}".format(*question.arms)


class Precision(Analysis):
    title = "Precision of the estimate"

    target: Probability = Field(
        title="Target SD",
        description="The posterior SD that is small enough. 0.05 gives about ±0.1 at 95%.",
    )

    def has_a_better_side(self, question: Question) -> bool:
        # A precise estimate may be good or bad news, so no rule on it can be backwards.
        return False

    def describe(self, question: Question) -> str:
        return f"the posterior SD of {_subject(question)}, against a target of {self.target:g}."

    def declares(self, question: Question) -> list[Metric]:
        share = "the share of the target's information that is in hand"
        return [
            Metric("sd", "number", f"the posterior SD of {_subject(question)}", charted=False),
            Metric("information", "number", share, label="Information in hand", running=True),
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        # The arms' posteriors are independent. In a batch, each SD is an array.
        variance = sum(rate.sd() ** 2 for rate in context.rates)
        return {
            "sd": Estimate(np.sqrt(variance)),
            "information": Estimate(self.target**2 / variance),
        }

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        sd, information = metrics["sd"].value, metrics["information"].value
        verdict = "meets" if information >= 1 else "has not reached"
        yield Sentence(
            text=f"The posterior SD of {_subject(context.question)} is {sd:.4f}, which {verdict}"
            f" the target of {self.target:g}."
        )
        arms = zip(context.question.arms, context.totals, context.rates, strict=True)
        yield Table(
            title="Precision on each arm",
            header=["Arm", "Outcomes", "Posterior mean", "Posterior SD"],
            rows=[
                [arm, f"{totals.known:,}", f"{rate.mean():.3f}", f"{rate.sd():.4f}"]
                for arm, totals, rate in arms
            ],
        )
