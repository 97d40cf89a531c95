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
    Analysis,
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

from .parameters import PARAMETERS, Parameter, ParameterName, direction_of_benefit, region_in_words


class Regions(Analysis):
    title = "Probabilities of the regions"

    parameter: ParameterName
    cuts: Annotated[OneOrMany[Number], Field(max_length=8)]
    names: tuple[Name, ...]
    level: Probability = 0.95

    @model_validator(mode="after")
    def _names_fit_the_cuts(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("Each of the `cuts` must be above the one before it.")
        if len(self.names) != len(self.cuts) + 1:
            raise ValueError(f"These cuts make {len(self.cuts) + 1} regions: give as many `names`.")
        if len(self._bounds) != 3 * len(self.names):
            raise ValueError("Each region needs a name of its own.")
        return self

    @property
    def _parameter(self) -> Parameter:
        return PARAMETERS[self.parameter]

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
        scale = np.linspace(-1, 1, len(self.names)) * (direction_of_benefit(question) or 1)
        return dict(zip(self.names, scale.tolist(), strict=True))

    def check(self, question: Question) -> Iterator[Problem]:
        return self._parameter.problems(question, "cuts", list(self.cuts))

    def describe(self, question: Question) -> str:
        regions = [
            f"{region_in_words(*self._bounds[each])} ({spoken(each)})" for each in self.names
        ]
        noun = self._parameter.noun(question)
        return f"the posterior probability that {noun} is {listed(regions, 'or')}."

    def declares(self, question: Question) -> list[Metric]:
        favours = self._favours(question)

        def meaning(low: float, high: float) -> str:
            if math.isinf(low) and math.isinf(high):
                return "the probability of all the regions together"
            return f"the probability that {self._parameter.statement(question, low, high)}"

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
        posterior = self._parameter.posterior(context)
        distinct = {self._bounds[name] for name in context.wanted}
        found = {bounds: Estimate(posterior.between(*bounds)) for bounds in distinct}
        return {name: found[self._bounds[name]] for name in context.wanted}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, posterior = context.question, self._parameter.posterior(context)
        tail = (1 - self.level) / 2
        quantiles = posterior.quantile(np.array([tail, 0.5, 1 - tail]))
        low, median, high = (number(float(each), self.cuts) for each in quantiles)
        noun = self._parameter.noun(question)
        yield Sentence(
            text=f"{capitalised(noun)} is estimated at {median} (posterior median), with a"
            f" {100 * self.level:g}% credible interval from {low} to {high}."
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
            title=f"Where {noun} lies",
            axis=capitalised(spoken(self.parameter)),
            table=table,
            log=self._parameter.is_ratio,
        )
