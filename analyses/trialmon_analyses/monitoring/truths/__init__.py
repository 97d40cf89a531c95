"""How a scenario states the truth about each type of endpoint, and what outcomes follow from it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from ..endpoints import Endpoint
from .base import Nature, OutcomeNature
from .binary import BinaryNature
from .categorical import CategoricalNature
from .continuous import ContinuousNature
from .events import EventsNature
from .time_to_event import SurvivalNature

NATURES: dict[str, type[Nature]] = {
    "binary": BinaryNature,
    "categorical": CategoricalNature,
    "time_to_event": SurvivalNature,
    "events": EventsNature,
    # Last, as it takes any table with an `uncertainty` for its own.
    "continuous": ContinuousNature,
}


def nature_of(endpoint: Endpoint, truths: Mapping[str, Any]) -> Nature:
    """The endpoint under what a scenario states of each arm."""
    return NATURES[endpoint.type](endpoint, tuple(truths.values()))


def is_prior(truth: Any) -> bool:
    return any(each.parsed(truth) is not None and each.is_prior(truth) for each in NATURES.values())


def _of_any_form(given: Any) -> Any:
    """Whether the form suits the endpoint is checked once the whole protocol is read."""
    for nature in NATURES.values():
        if (truth := nature.parsed(given)) is not None:
            return truth
    forms = "; or ".join(nature.example for nature in NATURES.values())
    raise ValueError(f"Give {forms}; not {given!r:.40}.")


Truth = Annotated[Any, PlainValidator(_of_any_form), PlainSerializer(lambda truth: truth, Any)]

__all__ = ["Nature", "OutcomeNature", "SurvivalNature", "Truth", "is_prior", "nature_of"]
