"""The mathematics of each type of endpoint, behind one interface that the plugins share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module

from pydantic import Field

from trialmon_analyses.monitoring import Analysis, Question
from trialmon_analyses.monitoring.contract import Menus
from trialmon_analyses.monitoring.endpoints.categorical import Category
from trialmon_analyses.monitoring.endpoints.followed import Duration
from trialmon_analyses.phrasing import capitalised, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import OneOrMany

from ..parameters import Parameter
from .base import Model

#: Each type's module and class. A trial imports only those of its own endpoints.
MODELS = {
    "binary": ("rates", "Rates"),
    "categorical": ("categories", "Categories"),
    "continuous": ("means", "Means"),
    "events": ("hazards", "EventRates"),
    "time_to_event": ("hazards", "Survival"),
}


@cache
def _model(kind: str) -> type[Model]:
    module, name = MODELS[kind]
    model: type[Model] = getattr(import_module(f"{__name__}.{module}"), name)
    return model


def types_with(method: str) -> tuple[str, ...]:
    """The types of endpoint whose models define one of `Model`'s optional methods."""
    default = getattr(Model, method)
    return tuple(kind for kind in MODELS if getattr(_model(kind), method) is not default)


def model_of(question: Question, categories: tuple[str, ...] = ()) -> Model:
    return _model(question.endpoint.type).of(question, categories)


class Modelled(Analysis):
    """An analysis that reaches its endpoint through the model."""

    categories: OneOrMany[Category] = Field(
        default=(),
        title="Chosen categories",
        description="Of a categorical endpoint: the analysis is then of the rate of these, taken "
        "together.",
    )

    @classmethod
    def choices(cls, question: Question) -> Menus:
        own: Menus = {} if question.endpoint.type == "categorical" else {"categories": {}}
        return super().choices(question) | own

    def model(self, question: Question) -> Model:
        return model_of(question, self.categories)

    def has_a_better_side(self, question: Question) -> bool:
        return bool(self.model(question).direction)


class OfParameter(Modelled):
    endpoint_types = tuple(MODELS)

    parameter: str = Field(
        title="Parameter",
        description="What is analysed; if lower is better, a good difference is negative.",
    )

    landmark: Duration | None = Field(
        default=None,
        title="Landmark time",
        description="For survival: the time from entry at which it is read.",
    )

    @classmethod
    def choices(cls, question: Question) -> Menus:
        shown = question
        if len(question.protocol.arms) > 2:
            shown = replace(question, arms=("each arm", *question.arms[1:]))
        words = {
            each.name: f"{capitalised(spoken(each.name))}: {each.on_a_menu(shown)}"
            for each in model_of(question).fitting_parameters()
        }
        own: Menus = {} if question.endpoint.type == "time_to_event" else {"landmark": {}}
        return super().choices(question) | own | {"parameter": words}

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
