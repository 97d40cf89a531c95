"""Counts over exposure: the truth is a rate, a rate ratio or an efficacy."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...inference import Floats
from ...phrasing import as_written, spoken
from ...settings import Number
from ..endpoints import EventTotals, Totals
from .followed import FollowedNature, Positive, Stated


class EventRate(Stated):
    rate: Positive | None = Field(
        default=None, title="Event rate", description="For each participant, per unit of time."
    )
    rate_ratio: Positive | None = Field(
        default=None,
        title="Rate ratio",
        description="Against the one arm that is stated outright, usually the control.",
    )
    efficacy: Annotated[Number, Field(ge=-1e9, lt=1)] | None = Field(
        default=None, title="Efficacy", description="One minus the rate ratio."
    )

    ways = ("rate", "rate_ratio", "efficacy")

    @property
    def ratio(self) -> float | None:
        return self.rate_ratio if self.efficacy is None else 1 - self.efficacy

    @property
    def pieces(self) -> tuple[Sequence[float], Sequence[float]]:
        return (), [self.rate or math.nan]

    @classmethod
    def of_pieces(cls, breaks: Sequence[float], hazards: Sequence[float]) -> Stated:
        return cls.model_construct(rate=hazards[0])


class EventsNature(FollowedNature):
    """Sums are those at risk, the events and the exposure."""

    measures = ("rate", "rate ratio")
    help = "For each arm, give one of a rate, a rate ratio and an efficacy."
    example = "a rate of events, such as { rate = 0.2 } or { rate_ratio = 0.7 }"

    @staticmethod
    def parsed(given: Any) -> EventRate | None:
        return EventRate.parsed(given)

    def describe(self, truth: EventRate) -> str:
        way = next(each for each in truth.ways if getattr(truth, each) is not None)
        words = f"{spoken(way)} {as_written(getattr(truth, way))}"
        words += f" a {self.endpoint.unit[:-1]}" * (way == "rate")
        return words + " (uncertain)" * self.is_prior(truth)

    @property
    def width(self) -> int:
        return 3

    def totals(self, counts: Totals, sums: Floats) -> EventTotals:
        at_risk, events = sums[:2].astype(np.int64)
        return EventTotals(
            counts.enrolled, counts.known, counts.pending, counts.lost, events, sums[2], at_risk
        )
