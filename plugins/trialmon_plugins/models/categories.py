"""A categorical endpoint: as a whole, or as the rate of some of its categories."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from trialmon_analyses.inference import Alternative, Counts, Floats
from trialmon_analyses.inference.dirichlet import log_marginal
from trialmon_analyses.inference.superiority import rank_z
from trialmon_analyses.monitoring import Context, Question
from trialmon_analyses.monitoring.endpoints import Dirichlet
from trialmon_analyses.problems import Problem, suggestion

from ..parameters import Parameter
from .base import Model
from .category_parameters import SUPERIORITY, InCategories, categorical
from .rate_parameters import PARAMETERS, Events
from .rates import Rates

_NAME_THEM = "Name the `categories` whose rate is meant."


class CategoryRates(Rates):
    @property
    def events(self) -> Events:
        return InCategories(self.categories)

    def problems(self) -> Iterator[Problem]:
        choices = categorical(self.question).categories
        for name in self.categories:
            if name not in choices:
                cause = f'"{name}" is not a category. {suggestion(name, choices)}'
                yield Problem("categories", cause)
        if set(choices) <= set(self.categories):
            yield Problem("categories", "These are all the categories, so their rate is 1.")

    def parameter_problems(self, name: str) -> Iterator[Problem]:
        if name == SUPERIORITY.name:
            yield Problem("categories", "Superiority is over all the categories. Remove this key.")
        else:
            yield from super().parameter_problems(name)

    def best_problems(self) -> Iterator[Problem]:
        if not self.direction:
            yield Problem("categories", "Include the lowest category or the highest, not both.")


class Categories(Model):
    unit = "distribution"

    @classmethod
    def of(cls, question: Question, categories: tuple[str, ...]) -> Model:
        return CategoryRates(question, categories) if categories else cls(question)

    @property
    def _size(self) -> int:
        return len(categorical(self.question).categories)

    @property
    def _is_ranked(self) -> bool:
        return categorical(self.question).ordered and len(self.question.arms) == 2

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """Rates are here to be suggested. `parameter_problems` asks for their categories."""
        return {**PARAMETERS, SUPERIORITY.name: SUPERIORITY}

    @property
    def quantity(self) -> str:
        return f"distribution of {self.name}"

    def parameter_problems(self, name: str) -> Iterator[Problem]:
        if name in PARAMETERS:
            yield Problem("categories", _NAME_THEM)
        elif name == SUPERIORITY.name and not self._is_ranked:
            yield Problem("parameter", "Superiority needs ordered categories and a control.")
        else:
            yield from super().parameter_problems(name)

    def obstacle(self, context: Context) -> str:
        return "By simulation, the posterior probability is too close to the guarantee to decide."

    def _null_objection(self, null: Any) -> str:
        fits = isinstance(null, tuple) and len(null) == self._size and min(null) > 0
        if fits and math.isclose(sum(null), 1, abs_tol=1e-6):
            return ""
        return f"Give {self._size} probabilities above 0 that add up to 1, one for each category."

    def bayes_factor_problems(self, prior: Any, alternative: Alternative) -> Iterator[Problem]:
        if not isinstance(prior, Dirichlet):
            yield Problem("prior", "Categories take a prior such as { dirichlet = 1 }.")
        elif cause := prior.objection(self._size):
            yield Problem("prior", cause)
        if alternative != "two_sided":
            yield Problem("alternative", f"A whole distribution has no sides. {_NAME_THEM}")

    def bayes_factor_prior(self, stated: Any) -> Any:
        return stated or Dirichlet(dirichlet=(1.0,))

    def log_bayes_factor(
        self, context: Context, null: Any, prior: Dirichlet, alternative: Alternative
    ) -> Floats:
        table, shapes = self.table(context), prior.shapes(self._size).tolist()
        apart, pooled = log_marginal(table, shapes).sum(axis=-1), table.sum(axis=-2)
        under_null = (
            pooled @ np.log(np.divide(null, sum(null))) if null else log_marginal(pooled, shapes)
        )
        return np.asarray(apart - under_null)

    def best_problems(self) -> Iterator[Problem]:
        yield Problem("categories", f"Arms are ranked by a rate. {_NAME_THEM}")

    def best(self, context: Context, thresholds: Sequence[Sequence[float]]) -> Floats:
        raise TypeError("arms are ranked by the rate of some categories")

    def z_problems(self) -> Iterator[Problem]:
        if not self._is_ranked:
            cause = "A test of all the categories needs their order and a control."
            yield Problem("categories", f"{cause} {_NAME_THEM}")

    def name_of_z(self) -> str:
        return "Wilcoxon-Mann-Whitney z statistic"

    def z(self, context: Context, null: float | None) -> Floats:
        return rank_z(*(arm.counts for arm in context.totals))

    def table(self, context: Context) -> Counts:
        return np.stack(np.broadcast_arrays(*(arm.counts for arm in context.totals)), axis=-2)
