"""Conditional power averaged over the posterior (Lecoutre, section 5.3)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from trialmon_analyses.inference.futures import ImproperBeta, Outlook
from trialmon_analyses.monitoring import Beta, Block, Context, Estimate, Metric, Question, Sentence
from trialmon_analyses.phrasing import as_written

from .final_test import P_VALUE, FinalTest, to_come

POWER = "probability"


def _proper_or_not(prior: Any) -> Any:
    match prior:
        case {"beta": [int() | float() as a, int() | float() as b], **rest} if 0 in (a, b):
            if rest:
                raise ValueError("A beta with a shape of 0 cannot be part of a mixture.")
            return ImproperBeta(a, b)
    return Beta.model_validate(prior)


class PredictivePower(FinalTest):
    title = "Predictive power"

    prior: Annotated[Beta | ImproperBeta, PlainValidator(_proper_or_not)] | None = Field(
        default=None,
        title="Prior of the forecast",
        description="In place of the endpoint's, such as beta = [0, 1]: a shape may be 0.",
    )

    def _priors(self, question: Question) -> Sequence[Outlook]:
        if self.prior is None:
            return [question.prior_of(arm) for arm in question.arms]
        own = self.prior.distribution if isinstance(self.prior, Beta) else self.prior
        return [own] * len(question.arms)

    def describe(self, question: Question) -> str:
        prior = "the endpoint's prior"
        if isinstance(self.prior, Beta):
            prior = f"its own prior, {self.prior.describe()}"
        elif self.prior:
            prior = f"its own prior, Beta({as_written(self.prior.a)}, {as_written(self.prior.b)})"
        return f"the chance that {self.shows(question)}, predicted from the data and {prior}."

    def declares(self, question: Question) -> list[Metric]:
        meaning = f"the predictive power to show that {self.alternative(question)}"
        power = Metric(POWER, "probability", meaning, "predictive power", self.favour(question))
        return [power, self.declared_p_value(question)]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        return {
            name: Estimate(
                self.p_value(context)
                if name == P_VALUE
                else self.power(context, self._priors(context.question))
            )
            for name in context.wanted
        }

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        if to_come(context):
            yield Sentence(
                text=f"The chance that {self.shows(context.question)}, is"
                f" {context.probability(POWER, metrics[POWER].value)}. This allows for what is"
                " still unknown about the effect."
            )
        yield from self.standing(context)
