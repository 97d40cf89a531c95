"""Events in follow-up. The truth is a hazard that is constant within pieces, or a ratio."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ...inference import Floats
from ...phrasing import listed
from ...settings import Number, Settings
from .base import Nature

Positive = Annotated[Number, Field(gt=0, le=1e9)]
#: The parameters of an analysis that come down to the ratio of two arms' hazards.
RATIOS = ("hazard_ratio", "rate_ratio", "efficacy")
#: The least and the greatest hazard, in events a day.
_LEAST, _GREATEST = 1e-9, 1e3


class Stated(Settings):
    """One arm's truth, in the endpoint's unit of time."""

    uncertainty: Annotated[Number, Field(ge=0, le=2)] = Field(
        default=0.0,
        title="Uncertainty",
        description="Makes it a prior: each trial draws its log hazard, or log ratio, with this "
        "SD.",
    )

    #: The keys of which it takes exactly one.
    ways: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _is_stated_once(self) -> Self:
        if sum(getattr(self, way) is not None for way in self.ways) != 1:
            raise ValueError(f"Give exactly one of {listed(f'`{way}`' for way in self.ways)}.")
        return self

    @classmethod
    def parsed(cls, given: Any) -> Self | None:
        own = cls.model_fields.keys() - Stated.model_fields.keys()
        named = isinstance(given, dict) and given.keys() & own
        return cls.model_validate(given) if named or isinstance(given, cls) else None

    @property
    @abstractmethod
    def ratio(self) -> float | None:
        """Set if it is stated against another arm."""

    @property
    @abstractmethod
    def pieces(self) -> tuple[Sequence[float], Sequence[float]]:
        """If it is stated outright: the breaks, and the hazard in each piece."""

    @classmethod
    @abstractmethod
    def of_pieces(cls, breaks: Sequence[float], hazards: Sequence[float]) -> "Stated": ...

    def hazards_on(self, breaks: Sequence[float]) -> Floats:
        """The hazard in each piece, where the breaks include its own."""
        own, hazards = self.pieces
        return np.take(hazards, np.searchsorted(own, [0, *breaks], side="right"))


def _breaks_of(*truths: Stated) -> list[float]:
    return sorted({each for truth in truths for each in truth.pieces[0]})


class FollowedNature(Nature):
    """Parameters are hazards a day, by (piece, arm, trial)."""

    @cached_property
    def _references(self) -> list[Stated]:
        return [each for each in self.truths if self.parsed(each) and each.ratio is None]

    @cached_property
    def break_days(self) -> Floats:
        """When any arm's true hazard changes. The endpoint's model has breaks of its own."""
        return np.array([day * self.endpoint.days_in_unit for day in _breaks_of(*self._references)])

    @staticmethod
    def is_prior(truth: Stated) -> bool:
        return truth.uncertainty > 0

    def objection(self, truth: Stated, drift: float) -> str:
        if drift:
            return "A hazard or a rate of events cannot drift. Give `drift` by endpoint."
        if truth.ratio is not None and len(self._references) != 1:
            return "A ratio is to the one arm that is stated outright, so state just one that way."
        daily = np.divide(self.outright(truth).pieces[1], self.endpoint.days_in_unit)
        if not _LEAST <= daily.min() <= daily.max() <= _GREATEST:
            return f"Times are in {self.endpoint.unit}, so events would be too rare or too common."
        return ""

    def outright(self, truth: Stated) -> Stated:
        if truth.ratio is None:
            return truth.of_pieces(*truth.pieces)
        breaks, hazards = self._references[0].pieces
        return truth.of_pieces(breaks, [each * truth.ratio for each in hazards])

    def between(self, start: Stated, end: Stated, share: float) -> Stated:
        breaks = _breaks_of(start, end)
        first, last = start.hazards_on(breaks), end.hazards_on(breaks)
        return end.of_pieces(breaks, (first * (last / first) ** share).tolist())

    def effect(self, arm: Stated, control: Stated | None = None) -> float | None:
        """Hazards that are not proportional have no one ratio."""
        breaks = _breaks_of(arm, control or arm)
        ratios = arm.hazards_on(breaks) / (control.hazards_on(breaks) if control else 1)
        return float(ratios[0]) if math.isclose(ratios.min(), ratios.max()) else None

    def parameters(self, truths: Sequence[Stated], trials: int, rng: np.random.Generator) -> Floats:
        breaks = _breaks_of(*self._references)
        stated = np.transpose([self.outright(each).hazards_on(breaks) for each in truths])
        spreads = np.array([[each.uncertainty] for each in truths])
        luck = spreads * rng.standard_normal((len(truths), trials))
        relative = np.array([each.ratio is not None for each in truths])
        # An arm that is stated as a ratio moves with the arm that it is stated against.
        luck[relative] += luck[relative.argmin()]
        return np.asarray(stated[..., None] * np.exp(luck) / self.endpoint.days_in_unit)
