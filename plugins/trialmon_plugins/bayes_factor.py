"""A Bayes factor against a null, on Noël's scale of evidence."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter
from scipy.special import expit

from trialmon_analyses.inference import evidence_of
from trialmon_analyses.monitoring import (
    Beta,
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.monitoring.contract import Menus
from trialmon_analyses.monitoring.endpoints import Dirichlet
from trialmon_analyses.phrasing import (
    as_written,
    capitalised,
    listed,
    power_of_ten,
    probability,
)
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Settings

from .models import Modelled, types_with
from .models.means import Cauchy

METRIC = "log10_bf10"
_PRIORS: dict[str, type[Settings]] = {"dirichlet": Dirichlet, "cauchy": Cauchy}


def _prior(given: Any) -> Any:
    keys = given if isinstance(given, dict) else ()
    return next((_PRIORS[key] for key in keys if key in _PRIORS), Beta).model_validate(given)


def _null(given: Any) -> Any:
    kind: Any = tuple[Number, ...] if isinstance(given, list | tuple) else Number
    return TypeAdapter(kind).validate_python(given)


class BayesFactor(Modelled):
    title = "Bayes factor"
    endpoint_types = types_with("log_bayes_factor")

    null: Annotated[float | tuple[float, ...], PlainValidator(_null)] | None = Field(
        default=None,
        title="Null value",
        description="With one arm: a rate, a mean, or a probability for each category.",
    )
    alternative: Literal["two_sided", "above", "below"] = Field(
        default="two_sided",
        title="Alternative",
        description="Where the arm lies, against the null value or the control.",
    )
    prior: Annotated[Beta | Dirichlet | Cauchy, PlainValidator(_prior)] | None = Field(
        default=None,
        title="Prior of the test",
        description="Beta for a rate, Cauchy for a mean, Dirichlet for all the categories; the "
        "endpoint's prior plays no part.",
    )

    @classmethod
    def choices(cls, question: Question) -> Menus:
        return super().choices(question) | ({"null": {}} if len(question.arms) > 1 else {})

    def _prior(self, question: Question) -> Any:
        return self.model(question).bayes_factor_prior(self.prior)

    def _hypotheses(self, question: Question) -> tuple[str, str]:
        """The alternative and the null, as clauses."""
        quantity = f"the {self.model(question).quantity}"
        if self.null is not None:
            null = listed(map(as_written, np.ravel(self.null).tolist()))
            side = {"two_sided": "not", "above": "above", "below": "below"}[self.alternative]
            return f"{quantity} is {side} {null}", f"{quantity} is {null}"
        arm, control = question.arms
        differs = {
            "two_sided": f"differs between {arm} and {control}",
            "above": f"is higher on {arm} than on {control}",
            "below": f"is lower on {arm} than on {control}",
        }[self.alternative]
        return f"{quantity} {differs}", f"{quantity} is the same on {arm} and {control}"

    def check(self, question: Question) -> Iterator[Problem]:
        model = self.model(question)
        yield from model.problems()
        yield from model.null_problems(self.null)
        yield from model.bayes_factor_problems(self._prior(question), self.alternative)

    def describe(self, question: Question) -> str:
        alternative, null = self._hypotheses(question)
        return (
            f"the Bayes factor that {alternative}, against the null that {null}. Its own prior is"
            f" {self._prior(question).describe()}."
        )

    def declares(self, question: Question) -> list[Metric]:
        meaning = f"the log₁₀ Bayes factor that {self._hypotheses(question)[0]}"
        return [Metric(METRIC, "log10_bayes_factor", meaning, label="Bayes factor", running=True)]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        model, prior = self.model(context.question), self._prior(context.question)
        log_bf = model.log_bayes_factor(context, self.null, prior, self.alternative)
        return {METRIC: Estimate(log_bf / math.log(10))}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        if math.isnan(log10 := float(metrics[METRIC].value)):
            yield Sentence(text=self.model(context.question).obstacle(context))
            return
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
