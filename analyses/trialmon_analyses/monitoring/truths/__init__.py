"""How a scenario states the truth about each type of endpoint, and what outcomes follow from it."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from ..endpoints import Beta, Endpoint
from .base import Nature
from .binary import BinaryNature

NATURES: dict[str, type[Nature]] = {"binary": BinaryNature}


def nature_of(endpoint: Endpoint) -> Nature:
    return NATURES[endpoint.type](endpoint)


def _value_or_prior(given: Any) -> float | Beta:
    if isinstance(given, dict | Beta):
        return Beta.model_validate(given)
    if isinstance(given, bool) or not isinstance(given, int | float):
        raise ValueError(
            f"Give a number, or a prior such as {{ beta = [3, 7] }}, not {given!r:.40}."
        )
    return float(given)


Truth = Annotated[
    float | Beta, PlainValidator(_value_or_prior), PlainSerializer(lambda truth: truth, Any)
]

__all__ = ["Nature", "Truth", "nature_of"]
