"""A Bayes factor against a null, on Noël's scale of evidence."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field
from scipy.special import expit

from trialmon_analyses.inference import evidence_of, log_bf_equal_rates, log_bf_point_null
from trialmon_analyses.monitoring import (
    Analysis,
    Beta,
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.phrasing import as_written, capitalised, power_of_ten, probability, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Probability

from .parameters import null_problems

METRIC = "log10_bf10"


class BayesFactor(Analysis):
    title = "Bayes factor"

    null: Probability | None = None
    alternative: Literal["two_sided", "above", "below"] = "two_sided"
    prior: Beta = Field(default_factory=lambda: Beta(beta=((1.0, 1.0),)))

    def _hypotheses(self, question: Question) -> tuple[str, str]:
        """The alternative and the null, as clauses."""
        rate = f"the {spoken(question.endpoint_name)} rate"
        if self.null is not None:
            side = {"two_sided": "not", "above": "above", "below": "below"}[self.alternative]
            return f"{rate} is {side} {as_written(self.null)}", f"{rate} is {as_written(self.null)}"
        arm, control = question.arms
        differs = {
            "two_sided": f"differs between {arm} and {control}",
            "above": f"is higher on {arm} than on {control}",
            "below": f"is lower on {arm} than on {control}",
        }[self.alternative]
        return f"{rate} {differs}", f"{rate} is the same on {arm} and {control}"

    def check(self, question: Question) -> Iterator[Problem]:
        return null_problems(self.null, question)

    def describe(self, question: Question) -> str:
        alternative, null = self._hypotheses(question)
        return (
            f"the Bayes factor that {alternative}, against the null that {null}. Its own prior is"
            f" {self.prior.describe()}."
        )

    def declares(self, question: Question) -> list[Metric]:
        meaning = f"the log₁₀ Bayes factor that {self._hypotheses(question)[0]}"
        return [Metric(METRIC, "log10_bayes_factor", meaning, label="Bayes factor", running=True)]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        arm, control = context.totals[0], context.totals[-1]
        prior = self.prior.distribution
        if self.null is not None:
            log_bf = log_bf_point_null(arm.events, arm.known, self.null, prior, self.alternative)
        else:
            counts = (arm.events, arm.known, control.events, control.known)
            log_bf = log_bf_equal_rates(*counts, prior, self.alternative)
        return {METRIC: Estimate(log_bf / math.log(10))}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        log10 = float(metrics[METRIC].value)
        log_bf, (alternative, null) = log10 * math.log(10), self._hypotheses(context.question)
        evidence = evidence_of(log_bf)
        favoured = alternative if evidence.favours == "alternative" else null
        yield Sentence(
            text=f"The evidence that {favoured} is {evidence.strength}: the data favour the"
            f" {evidence.favours} by a factor of {power_of_ten(abs(log10))}."
        )
        yield Table(
            title="The two hypotheses, from equal prior odds",
            header=["Hypothesis", "Bayes factor", "Posterior probability"],
            rows=[
                [capitalised(clause), power_of_ten(sign * log10), probability(expit(sign * log_bf))]
                for clause, sign in [(alternative, 1), (null, -1)]
            ],
        )
