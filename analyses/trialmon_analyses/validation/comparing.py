"""A reference against what trialmon computes, figure by figure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..monitoring import Estimate
from ..monitoring.finding import why_it_failed
from .reference import Reference

#: How far a simulated figure may be off, in standard errors of the difference.
STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Figure:
    #: Its place in the reference's value, such as `interval[2]`. Empty if it is the whole value.
    name: str
    expected: float
    computed: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return abs(self.computed - self.expected) <= self.tolerance

    @property
    def strain(self) -> float:
        """The share of its tolerance that it uses."""
        if not self.agrees:
            return math.inf
        return abs(self.computed - self.expected) / self.tolerance if self.tolerance else 0.0


@dataclass(frozen=True)
class Result:
    reference: Reference
    figures: tuple[Figure, ...] = ()
    #: Why there are no figures.
    failure: str = ""

    @property
    def agrees(self) -> bool:
        return bool(self.figures) and all(each.agrees for each in self.figures)


def recompute(reference: Reference) -> Result:
    """Whatever goes wrong is a result too, so that the others are still reported."""
    try:
        found = reference.solve()
        parts = reference.value, found, reference.abs_tol, reference.error
        return Result(reference, tuple(_figures("", *parts, reference.rel_tol)))
    except Exception as error:
        return Result(reference, failure=why_it_failed(error))


def _figures(
    name: str, expected: Any, found: Any, abs_tol: Any, error: Any, rel_tol: float
) -> Iterator[Figure]:
    parts: dict[Any, str]
    if isinstance(expected, dict):
        parts = {key: f"{name}.{key}".lstrip(".") for key in expected}
    elif isinstance(expected, list):
        if len(found) != len(expected):
            raise ValueError(f"{name or 'it'} has {len(found)} figures, not {len(expected)}")
        parts = {index: f"{name}[{index + 1}]" for index in range(len(expected))}
    else:
        if expected is not None:
            ours = found if isinstance(found, Estimate) else Estimate(found)
            noise = STANDARD_ERRORS * math.hypot(error, float(ours.error))
            tolerance = abs_tol + rel_tol * abs(expected) + noise
            yield Figure(name, expected, float(ours.value), tolerance)
        return
    for key, place in parts.items():
        own = (each[key] if isinstance(each, dict | list) else each for each in (abs_tol, error))
        yield from _figures(place, expected[key], found[key], next(own), next(own), rel_tol)
