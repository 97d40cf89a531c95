"""A 2×2 table of arm by outcome: diagnostic values and the implication index (Lecoutre, 7 and 8).

For a diagnostic test the arm is those with the condition, the control is those without, and a
"yes" is a positive result.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter

from trialmon_analyses.inference import BetaPrior, Distribution, Rate
from trialmon_analyses.inference.implication import ImplicationIndex
from trialmon_analyses.inference.predictive_values import predictive_value
from trialmon_analyses.inference.three_rates import LEAST_SHAPE
from trialmon_analyses.monitoring import (
    Analysis,
    Beta,
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Table,
)
from trialmon_analyses.phrasing import as_written, capitalised, listed, number, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability

from .models import model_of

Value = Literal["sensitivity", "specificity", "positive_value", "negative_value", "implication"]
_PREDICTIVE: tuple[Value, ...] = ("positive_value", "negative_value")
#: The axes to flip, so that the cell which the implication leaves empty is at the top right.
_FLIPS = {
    "arm_implies_yes": (),
    "arm_implies_no": (-1,),
    "yes_implies_arm": (-2, -1),
    "no_implies_arm": (-2,),
}


def _known_or_prior(given: Any) -> Any:
    return TypeAdapter(Beta if isinstance(given, dict | Beta) else Probability).validate_python(
        given
    )


def _complement(rate: Rate) -> Rate:
    prior = BetaPrior.mixture([(b, a) for a, b in rate.prior.shapes], rate.prior.weights)
    return prior.updated(rate.total - rate.events, rate.total)


class TwoByTwo(Analysis):
    title = "The 2×2 table"

    above: Annotated[dict[Value, Annotated[Number, Field(gt=-100, lt=1)]], Field(min_length=1)] = (
        Field(
            title="Values to exceed",
            description="Give a cut for each value that you want to follow.",
        )
    )
    prevalence: Annotated[float | Beta, PlainValidator(_known_or_prior)] | None = Field(
        default=None,
        title="Prevalence",
        description="For predictive values: a number, or beta = [a, b] if it is uncertain.",
    )
    implication: Literal[
        "arm_implies_yes", "arm_implies_no", "yes_implies_arm", "no_implies_arm"
    ] = Field(
        default="arm_implies_yes",
        title="Implication",
        description="What the index measures: it is 1 if this always holds, and 0 under "
        "independence.",
    )
    cell_prior: Annotated[Number, Field(ge=LEAST_SHAPE, le=10_000)] = Field(
        default=0.5,
        title="Prior of each cell",
        description="Its shape in the Dirichlet prior of the implication index.",
    )
    level: Probability = Field(
        default=0.95, title="Credible level", description="Of the intervals that are shown."
    )

    def has_a_better_side(self, question: Question) -> bool:
        """Which way is good for an implication depends on the implication."""
        return "implication" not in self.above and super().has_a_better_side(question)

    def check(self, question: Question) -> Iterator[Problem]:
        if len(question.arms) != 2:
            yield Problem("plugin", "A 2×2 table needs an arm and a control.")
            return
        for value, cut in self.above.items():
            if value != "implication" and cut <= 0:
                yield Problem(f"above.{value}", f"This lies between 0 and 1, and {cut:g} does not.")
            if value in _PREDICTIVE and self.prevalence is None:
                yield Problem("prevalence", "A predictive value needs the prevalence.")
        if isinstance(self.prevalence, Beta):
            priors = [self.prevalence.distribution, *map(question.prior_of, question.arms)]
            if any(len(prior.shapes) > 1 for prior in priors):
                yield Problem("prevalence", "An uncertain prevalence takes no mixture priors.")
            elif min(min(prior.shapes[0]) for prior in priors) < LEAST_SHAPE:
                cause = f"An uncertain prevalence takes no prior with a shape below {LEAST_SHAPE}."
                yield Problem("prevalence", cause)

    def _noun(self, question: Question, value: Value) -> str:
        if value == "implication":
            arm, name = question.arms[0], spoken(question.endpoint_name)
            words = {"arm": arm, "yes": name, "no": f"no {name}"}
            cause, effect = (words[each] for each in self.implication.split("_implies_"))
            return f"the index of {cause} implying {effect}"
        many = len(question.protocol.arms) > 2
        noun = f"the {spoken(value).replace('value', 'predictive value')}"
        return noun + f" for {question.arms[0]}" * many

    def _clause(self, question: Question, value: Value) -> str:
        return f"{self._noun(question, value)} is above {as_written(self.above[value])}"

    def describe(self, question: Question) -> str:
        clauses = listed(f"that {self._clause(question, value)}" for value in self.above)
        table = f"{listed(question.arms)} by {spoken(question.endpoint_name)}"
        text = f"in the table of {table}, the probability {clauses}."
        if isinstance(self.prevalence, Beta):
            return f"{text} The prevalence is {self.prevalence.describe()}."
        return (
            f"{text} The prevalence is {as_written(self.prevalence)}." if self.prevalence else text
        )

    def declares(self, question: Question) -> list[Metric]:
        return [
            Metric(
                value,
                "probability",
                f"the probability that {self._clause(question, value)}",
                f"{spoken(value)} above {as_written(cut)}",
                running=True,
            )
            for value, cut in self.above.items()
        ]

    def _posterior(self, context: Context, value: Value) -> Distribution:
        if value == "implication":
            table = model_of(context.question).table(context)
            return ImplicationIndex(np.flip(table, _FLIPS[self.implication]), self.cell_prior)
        hits, alarms = context.rates
        if value == "sensitivity":
            return hits
        if value == "specificity":
            return _complement(alarms)
        share: Any = self.prevalence
        if isinstance(share, Beta):
            share = share.distribution.updated(0, 0)
        if value == "positive_value":
            return predictive_value(hits, alarms, share)
        rest = _complement(share) if isinstance(share, Rate) else 1 - share
        return predictive_value(_complement(alarms), _complement(hits), rest)

    def metrics(self, context: Context) -> dict[str, Estimate]:
        return {
            value: Estimate(self._posterior(context, value).above(cut))
            for value, cut in self.above.items()
            if value in context.wanted
        }

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, tail = context.question, (1 - self.level) / 2
        counts = zip(question.arms, model_of(question).table(context).tolist(), strict=True)
        yield Table(
            title=f"{capitalised(spoken(question.endpoint_name))} in the 2×2 table",
            header=["", "Yes", "No"],
            rows=[[arm, f"{yes:,}", f"{no:,}"] for arm, (yes, no) in counts],
        )

        def row(value: Value) -> list[str]:
            quantiles = self._posterior(context, value).quantile([tail, 0.5, 1 - tail])
            low, median, high = map(number, quantiles.tolist())
            chance = context.probability(value, metrics[value].value)
            noun = capitalised(self._noun(question, value).removeprefix("the "))
            return [noun, median, f"{low} to {high}", as_written(self.above[value]), chance]

        yield Table(
            title="What the table shows",
            header=[
                "",
                "Median",
                f"{100 * self.level:g}% interval",
                "Cut",
                "Probability above the cut",
            ],
            rows=list(map(row, self.above)),
        )
