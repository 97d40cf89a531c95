"""The posterior probability of named regions of a parameter (Lecoutre, sections 5.4 and 6.3)."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from trialmon_analyses.densities import Shaded, density_chart
from trialmon_analyses.monitoring import (
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.phrasing import capitalised, listed, number, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Name, Number, OneOrMany, Probability

from .models import OfParameter
from .parameters import region_in_words


class Regions(OfParameter):
    title = "Probabilities of the regions"

    cuts: Annotated[OneOrMany[Number], Field(max_length=8)] = Field(
        title="Cut points",
        description="One to eight rising values of the parameter, such as 0, 0.05.",
    )
    names: tuple[Name, ...] = Field(
        title="Names of the regions",
        description="One more than the cut points, from the lowest region to the highest.",
    )
    level: Probability = Field(
        default=0.95,
        title="Credible level",
        description="Of the equal-tailed interval that is shown.",
    )

    @model_validator(mode="after")
    def _names_fit_the_cuts(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("Each of the `cuts` must be above the one before it.")
        if len(self.names) != len(self.cuts) + 1:
            raise ValueError(f"These cuts make {len(self.cuts) + 1} regions: give as many `names`.")
        if len(self._bounds) != 3 * len(self.names):
            raise ValueError("Each region needs a name of its own.")
        return self

    @cached_property
    def _bounds(self) -> dict[str, tuple[float, float]]:
        """The range of the parameter that each metric is the probability of."""
        bounds = {}
        edges = pairwise([-math.inf, *self.cuts, math.inf])
        for name, (low, high) in zip(self.names, edges, strict=True):
            bounds[name] = (low, high)
            bounds[f"{name}_or_lower"] = (-math.inf, high)
            bounds[f"{name}_or_higher"] = (low, math.inf)
        return bounds

    def _favours(self, question: Question) -> dict[str, float]:
        scale = np.linspace(-1, 1, len(self.names)) * (
            self.parameter_of(question).direction(question) or 1
        )
        return dict(zip(self.names, scale.tolist(), strict=True))

    def check(self, question: Question) -> Iterator[Problem]:
        return self.parameter_problems(question, "cuts", list(self.cuts))

    def describe(self, question: Question) -> str:
        regions = [
            f"{region_in_words(*self._bounds[each])} ({spoken(each)})" for each in self.names
        ]
        noun = self.parameter_of(question).noun(question)
        return f"the posterior probability that {noun} is {listed(regions, 'or')}."

    def declares(self, question: Question) -> list[Metric]:
        favours, parameter = self._favours(question), self.parameter_of(question)

        def meaning(low: float, high: float) -> str:
            if math.isinf(low) and math.isinf(high):
                return "the probability of all the regions together"
            return f"the probability that {parameter.statement(question, low, high)}"

        return [
            Metric(
                name,
                "region" if name in favours else "probability",
                meaning(*bounds),
                label=f"{spoken(name)} ({region_in_words(*bounds)})"
                if name in favours
                else spoken(name),
                favour=favours.get(name),
                charted=name in favours,
                running=name in favours,
            )
            for name, bounds in self._bounds.items()
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        regions: dict[tuple[float, float], list[float]] = {}
        for name in context.wanted:
            regions.setdefault(self._bounds[name], []).extend(context.thresholds.get(name, ()))
        found = self.parameter_of(context.question).chances(context, regions)
        return {name: found[self._bounds[name]] for name in context.wanted}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, parameter = context.question, self.parameter_of(context.question)
        if np.isnan(metrics[self.names[0]].value):
            yield Sentence(text=self.model(question).obstacle(context))
            return
        posterior, tail = parameter.posterior(context), (1 - self.level) / 2
        quantiles = posterior.quantile(np.array([tail, 0.5, 1 - tail])).tolist()
        # A measurement may be far larger than its uncertainty.
        spread = (quantiles[2] - quantiles[0]) / 2 if math.isinf(parameter.low) else 0.0
        low, median, high = (number(each, self.cuts, spread) for each in quantiles)
        noun = parameter.noun(question)
        yield Sentence(
            text=f"{capitalised(noun)} is estimated at {median} (posterior median), with a"
            f" {100 * self.level:g}% credible interval from {low} to {high}."
        )
        if error := max(float(metrics[name].error) for name in self.names):
            yield Sentence(
                text="These figures are simulated. Each region's probability has a standard error"
                f" of at most {number(error)}."
            )
        shown = {name: context.probability(name, metrics[name].value) for name in self.names}
        table = Table(
            title="Posterior probability of each region",
            header=["Region", capitalised(spoken(self.parameter)), "Probability"],
            rows=[[spoken(n), region_in_words(*self._bounds[n]), shown[n]] for n in self.names],
        )
        shaded = [
            Shaded(f"{spoken(name)}: {shown[name]}", *self._bounds[name], favour)
            for name, favour in self._favours(question).items()
        ]
        yield density_chart(
            posterior,
            shaded,
            title=f"The posterior for {noun}".rstrip(","),
            axis=capitalised(spoken(self.parameter)),
            table=table,
            log=parameter.is_ratio,
        )
