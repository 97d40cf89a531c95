"""A time to an event: the truth is a median, hazards, survival at a landmark or a hazard ratio."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ...inference import Floats
from ...inference.survival.hazards import spans_of
from ...phrasing import as_written
from ...settings import OneOrMany, Probability
from ..endpoints import SurvivalTotals, Totals
from .followed import FollowedNature, Positive, Stated


class Survival(Stated):
    median: Positive | None = Field(
        default=None,
        title="Median time",
        description="To the event, in the endpoint's unit of time.",
    )
    hazard: OneOrMany[Positive] | None = Field(
        default=None, title="Hazard", description="One, or one for each piece between the breaks."
    )
    breaks: Annotated[tuple[Positive, ...], Field(max_length=12)] = Field(
        default=(), title="Breaks", description="The times from entry at which the hazard changes."
    )
    survival: Probability | None = Field(
        default=None, title="Share free of the event", description="At the time given next."
    )
    at: Positive | None = Field(
        default=None, title="At the time", description="When that share is free of the event."
    )
    hazard_ratio: Positive | None = Field(
        default=None,
        title="Hazard ratio",
        description="Against the one arm that is stated outright, usually the control.",
    )

    ways = ("median", "hazard", "survival", "hazard_ratio")

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if (self.survival is None) != (self.at is None):
            raise ValueError("Give `survival` together with the time that it is `at`.")
        if len(self.hazard or [0]) != len(self.breaks) + 1:
            raise ValueError("Give one more `hazard` than there are `breaks`.")
        if any(earlier >= later for earlier, later in pairwise(self.breaks)):
            raise ValueError("Each of the `breaks` must be above the one before it.")
        return self

    @property
    def ratio(self) -> float | None:
        return self.hazard_ratio

    @property
    def pieces(self) -> tuple[Sequence[float], Sequence[float]]:
        time = self.at or self.median or math.nan
        return self.breaks, self.hazard or [-math.log(self.survival or 0.5) / time]

    @classmethod
    def of_pieces(cls, breaks: Sequence[float], hazards: Sequence[float]) -> Stated:
        return cls.model_construct(hazard=tuple(hazards), breaks=tuple(breaks))


def time_to_use_up(allowance: Any, hazards: Sequence[Any], breaks: Sequence[float]) -> Floats:
    """When the cumulative hazard reaches an allowance. An exponential one gives an event's time."""
    time: Any = 0.0
    for hazard, length in zip(hazards[:-1], spans_of(breaks)[1], strict=False):
        time = time + np.minimum(allowance / hazard, length)
        allowance = np.maximum(allowance - hazard * length, 0)
    return np.asarray(time + allowance / hazards[-1])


class SurvivalNature(FollowedNature):
    """Sums are those at risk, those lost, each piece's events and each piece's exposure."""

    measures = ("median", "hazard ratio")
    help = "For each arm, give one of a median, a hazard, a share at a time and a hazard ratio."
    example = "a time to an event, such as { median = 12 } or { hazard_ratio = 0.7 }"

    @staticmethod
    def parsed(given: Any) -> Survival | None:
        return Survival.parsed(given)

    def describe(self, truth: Survival) -> str:
        words = (
            f"hazard {'/'.join(map(as_written, truth.hazard or ()))} a {self.endpoint.unit[:-1]}"
        )
        if truth.median:
            words = f"median {self.endpoint.span(truth.median)}"
        elif truth.survival and truth.at:
            words = f"{as_written(truth.survival)} at {self.endpoint.span(truth.at)}"
        elif truth.hazard_ratio:
            words = f"hazard ratio {as_written(truth.hazard_ratio)}"
        return words + " (uncertain)" * self.is_prior(truth)

    def effect(self, arm: Stated, control: Stated | None = None) -> float | None:
        if control:
            return super().effect(arm, control)
        breaks, hazards = arm.pieces
        return float(time_to_use_up(math.log(2), hazards, breaks))

    @property
    def width(self) -> int:
        return 2 + 2 * (len(self.endpoint.breaks) + 1)

    def totals(self, counts: Totals, sums: Floats) -> SurvivalTotals:
        at_risk, lost = sums[:2].astype(np.int64)
        events, exposure = (np.moveaxis(each, 0, -1) for each in np.split(sums[2:], 2))
        return SurvivalTotals(
            counts.enrolled,
            counts.known,
            counts.pending,
            counts.lost + lost,
            events=events.sum(axis=-1).astype(np.int64),
            exposure=exposure.sum(axis=-1),
            at_risk=at_risk,
            piece_events=events.astype(np.int64),
            piece_exposure=exposure,
        )
