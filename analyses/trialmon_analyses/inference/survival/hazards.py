"""Gamma priors and posteriors of a hazard that is constant within each piece of follow-up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..basics import Counts, Flags, Floats
from ..rate import SHAPE_LIMITS

#: A gamma of small shape can draw exactly 0, which no time could be divided by.
_LEAST_HAZARD = 1e-100


def spans_of(breaks: Sequence[float]) -> tuple[Floats, Floats]:
    """Where each piece starts, and how long it is. The last has no end."""
    edges = np.array([0.0, *breaks, np.inf])
    return edges[:-1], np.diff(edges)


def events_and_exposure(
    time: Floats, event: Flags, breaks: Sequence[float] = ()
) -> tuple[Counts, Floats]:
    """Sums over the last axis, which becomes the pieces. A negative time is nobody.

    An event at a break belongs to the piece that ends there.
    """
    ends = [*breaks, math.inf]
    counted, time = event & (time >= 0), np.maximum(time, 0)
    events = [np.count_nonzero(counted & (time <= end), axis=-1) for end in ends]
    exposure = [
        np.clip(time - start, 0, length).sum(axis=-1)
        for start, length in zip(*spans_of(breaks), strict=True)
    ]
    return np.diff(np.stack(events, axis=-1), prepend=0), np.stack(exposure, axis=-1)


@dataclass(frozen=True)
class GammaPrior:
    """Worth `shape` events in `rate` units of exposure, on the hazard of each piece."""

    shape: float
    rate: float
    #: The times at which the hazard may change. Without any, the model is exponential.
    breaks: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        low, high = SHAPE_LIMITS
        if not low <= self.shape <= high:
            raise ValueError(f"A gamma prior's shape lies between {low} and {high:,.0f}.")
        if not 0 <= self.rate < math.inf:
            raise ValueError("A gamma prior's rate is a number, and cannot be negative.")
        if not all(a < b for a, b in pairwise([0, *self.breaks, math.inf])):
            raise ValueError("Each break must be above 0 and above the one before it.")

    def updated(self, events: ArrayLike, exposure: ArrayLike) -> "Hazards":
        """The posterior. With breaks, the last axis of the statistics is the pieces."""
        events, exposure = np.broadcast_arrays(events, exposure)
        if not np.all((events >= 0) & (exposure >= 0) & np.isfinite(events + exposure)):
            raise ValueError("Events and exposure are numbers, and cannot be negative.")
        if not self.breaks:
            events, exposure = events[..., None], exposure[..., None]
        if events.shape[-1:] != (pieces := len(self.breaks) + 1,):
            raise ValueError(f"Give events and exposure for each of the {pieces} pieces.")
        return Hazards(events + float(self.shape), exposure + float(self.rate), self.breaks)

    def given(self, time: Floats, event: Flags) -> "Hazards":
        """The posterior from participants, who are on the last axis."""
        events, exposure = events_and_exposure(time, event, self.breaks)
        return Hazards(events.astype(float) + self.shape, exposure + float(self.rate), self.breaks)


@dataclass(frozen=True, eq=False)
class Hazards:
    """One arm's posterior: independent gammas, with the pieces on the last axis."""

    shapes: Floats
    rates: Floats
    breaks: tuple[float, ...] = ()

    @property
    def batch(self) -> tuple[int, ...]:
        return self.shapes.shape[:-1]

    @property
    def proper(self) -> Flags:
        """A piece with no exposure, under a prior of rate 0, has no posterior."""
        return np.asarray((self.rates > 0).all(axis=-1))

    def piece(self, index: int) -> Self:
        return type(self)(self.shapes[..., [index]], self.rates[..., [index]])

    def until(self, time: float) -> Self:
        """Only the pieces that start before a time."""
        kept = tuple(each for each in self.breaks if each < time)
        pieces = len(kept) + 1
        return type(self)(self.shapes[..., :pieces], self.rates[..., :pieces], kept)

    def flat(self, batch: tuple[int, ...]) -> Self:
        """Broadcast to a batch, with one row for each entry."""
        pieces = len(self.breaks) + 1
        shapes, rates = (
            np.broadcast_to(each, (*batch, pieces)).reshape(-1, pieces)
            for each in (self.shapes, self.rates)
        )
        return type(self)(shapes, rates, self.breaks)

    def event_times(self, rng: np.random.Generator, draws: int, survived: Floats) -> Floats:
        """Times from entry, by (draw, participant), of those free of the event so far.

        Within a draw all share one set of hazards from the posterior, a batch of one.
        """
        shapes = self.shapes.reshape(-1)
        hazards = rng.standard_gamma(shapes, (draws, len(shapes))) / self.rates.reshape(-1)
        hazards = np.maximum(hazards, _LEAST_HAZARD)
        # Each has the event on using up an exponential allowance of cumulative hazard.
        allowance = rng.standard_exponential((draws, len(survived)))
        time = np.tile(np.asarray(survived, float), (draws, 1))
        for piece, end in enumerate(self.breaks):
            start = self.breaks[piece - 1] if piece else 0.0
            hazard, room = hazards[:, [piece]], np.clip(end - survived, 0, end - start)
            time += np.minimum(allowance / hazard, room)
            allowance = np.maximum(allowance - hazard * room, 0)
        time += allowance / hazards[:, -1:]
        return time
