"""The mathematics of each type of endpoint, behind one interface that the plugins share."""

from collections.abc import Iterator

from trialmon_analyses.monitoring import Analysis, Question
from trialmon_analyses.monitoring.endpoints.categorical import Category
from trialmon_analyses.monitoring.endpoints.followed import Duration
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import OneOrMany

from ..parameters import Parameter
from .base import Model
from .categories import Categories
from .hazards import EventRates, Survival
from .means import Means
from .rates import Rates

MODELS: dict[str, type[Model]] = {
    "binary": Rates,
    "categorical": Categories,
    "continuous": Means,
    "events": EventRates,
    "time_to_event": Survival,
}


def types_with(method: str) -> tuple[str, ...]:
    """The types of endpoint whose models define one of `Model`'s optional methods."""
    default = getattr(Model, method)
    return tuple(name for name, model in MODELS.items() if getattr(model, method) is not default)


def model_of(question: Question, categories: tuple[str, ...] = ()) -> Model:
    return MODELS[question.endpoint.type].of(question, categories)


class Modelled(Analysis):
    """An analysis that reaches its endpoint through the model."""

    #: Of a categorical endpoint: the analysis is then of the rate of these, taken together.
    categories: OneOrMany[Category] = ()

    def model(self, question: Question) -> Model:
        return model_of(question, self.categories)

    def has_a_better_side(self, question: Question) -> bool:
        return bool(self.model(question).direction)


class OfParameter(Modelled):
    endpoint_types = tuple(MODELS)

    parameter: str

    #: For survival: the time from entry at which it is read.
    landmark: Duration | None = None

    def parameter_of(self, question: Question) -> Parameter:
        return self.model(question).parameters[self.parameter].at(self.landmark)

    def parameter_problems(
        self, question: Question, key: str, cuts: list[float]
    ) -> Iterator[Problem]:
        model = self.model(question)
        if problems := [*model.problems()] or [*model.parameter_problems(self.parameter)]:
            yield from problems
        else:
            yield from self.parameter_of(question).landmark_problems(question, self.landmark)
            yield from self.parameter_of(question).problems(question, key, cuts)


__all__ = ["Model", "Modelled", "OfParameter", "model_of", "types_with"]
