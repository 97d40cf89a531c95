"""One arm's hazard, survival at a landmark, and median."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import gammaincinv, ndtr

from ..basics import Counts, Flags, Floats, Side
from .gamma_sum import gamma_sum
from .hazards import Hazards, spans_of
from .posterior import Posterior

_LOG_LOG_2 = math.log(math.log(2))


class Profiled(Posterior):
    """A posterior whose tails and density come from one calculation."""

    @abstractmethod
    def _all(self, x: float | Floats) -> Floats:
        """The mass below x, the mass above it and the density, on the first axis."""

    def _tail(self, x: float, side: Side) -> Floats:
        self._tails[x, "below"], self._tails[x, "above"], _ = map(np.asarray, self._all(x))
        return self._tails[x, side]

    def _density(self, x: Floats) -> Floats:
        return np.asarray(self._all(x)[2])

    def _profile(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        below, above, density = self._all(x).reshape(3, -1)
        return below, above, density


@dataclass(frozen=True, eq=False)
class Summary(Profiled):
    """A function of one arm's hazards, worked with on a log scale v that covers the whole line."""

    hazards: Hazards

    #: Whether the summary rises with v.
    rises: ClassVar[bool] = True

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def _used(self) -> Hazards:
        return self.hazards

    @cached_property
    def proper(self) -> Flags:
        return self._used.proper

    @cached_property
    def _flat(self) -> Hazards:
        """With a stand-in for what is improper, whose results are discarded."""
        flat = self._used.flat(self.shape)
        return Hazards(flat.shapes, np.where(flat.rates > 0, flat.rates, 1), flat.breaks)

    @abstractmethod
    def on_scale(self, entries: Counts, v: Floats) -> Floats:
        """Lower tail, upper tail and density of v, for those entries of the flat batch."""

    @abstractmethod
    def signposts(self, scores: Floats) -> Floats:
        """By (entry, score): roughly, the v at those normal scores."""

    @property
    def kinks(self) -> Floats:
        """Where the density of v jumps."""
        return np.zeros(0)

    def scaled(self, x: Floats) -> tuple[Floats, Floats]:
        """v, and the size of its derivative."""
        return np.log(x), 1 / x

    def unscaled(self, v: Floats) -> Floats:
        return np.exp(np.minimum(v, 690))

    def _all(self, x: Floats | float) -> Floats:
        entries, values, shape = self._entries(x)
        v, slope = self.scaled(values)
        below, above, density = self.on_scale(entries, v)
        found = [below, above, density * slope] if self.rises else [above, below, density * slope]
        return np.where(self.proper.ravel()[entries], found, np.nan).reshape(3, *shape)

    def _rough_quantile(self, p: Floats) -> Floats:
        from_middle = np.sign(p - 0.5) * (1 if self.rises else -1)
        return self.unscaled(self.signposts(2 * from_middle)[0])


def _log_quantiles(hazards: Hazards, weights: Floats, scores: Floats) -> Floats:
    """Of the gamma with the mean and variance of a weighted sum of hazards."""
    scales = weights / hazards.rates
    mean = (hazards.shapes * scales).sum(axis=-1, keepdims=True)
    scale = (hazards.shapes * scales**2).sum(axis=-1, keepdims=True) / mean
    return np.asarray(np.log(np.maximum(gammaincinv(mean / scale, ndtr(scores)), 1e-200) * scale))


@dataclass(frozen=True, eq=False)
class Hazard(Summary):
    """A constant hazard, or a rate of events. For a piecewise model, pass one `piece`."""

    def __post_init__(self) -> None:
        if self.hazards.breaks:
            raise ValueError("A piecewise model has a hazard for each piece, not one for the arm.")

    def on_scale(self, entries: Counts, v: Floats) -> Floats:
        shapes, rates = self._flat.shapes[entries], self._flat.rates[entries]
        return gamma_sum(shapes, np.log(rates) + v[:, None], np.ones_like(shapes))

    def signposts(self, scores: Floats) -> Floats:
        return _log_quantiles(self._flat, np.ones(1), scores)


@dataclass(frozen=True, eq=False)
class Survival(Summary):
    """The chance of being free of the event at a landmark. v is the log cumulative hazard."""

    landmark: float

    rises: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not 0 < self.landmark < math.inf:
            raise ValueError("A landmark is a time above 0.")

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @cached_property
    def _used(self) -> Hazards:
        return self.hazards.until(self.landmark)

    @cached_property
    def _weights(self) -> Floats:
        return np.diff([0, *self._used.breaks, self.landmark])

    def on_scale(self, entries: Counts, v: Floats) -> Floats:
        shapes, rates = self._flat.shapes[entries], self._flat.rates[entries]
        return gamma_sum(shapes, np.log(rates / self._weights) + v[:, None], np.ones_like(shapes))

    def signposts(self, scores: Floats) -> Floats:
        return _log_quantiles(self._flat, self._weights, scores)

    def scaled(self, x: Floats) -> tuple[Floats, Floats]:
        return np.log(-np.log(x)), -1 / (x * np.log(x))

    def unscaled(self, v: Floats) -> Floats:
        return np.exp(-super().unscaled(v))


@dataclass(frozen=True, eq=False)
class Median(Summary):
    """It is above a time when the cumulative hazard by then is below log 2."""

    def on_scale(self, entries: Counts, v: Floats) -> Floats:
        starts, lengths = spans_of(self._flat.breaks)
        # The share of the time that lies past each piece's start, and the log time in the piece.
        past = np.maximum(1 - starts * np.exp(-np.maximum(v, -300))[:, None], 1e-100)
        inside = v[:, None] + np.log(past)
        speeds = np.where((past > 1e-100) & (inside <= np.log(lengths)), 1 / past, 0)
        log_rates = np.log(self._flat.rates[entries]) - np.minimum(inside, np.log(lengths))
        return gamma_sum(self._flat.shapes[entries], log_rates + _LOG_LOG_2, speeds)[[1, 0, 2]]

    def signposts(self, scores: Floats) -> Floats:
        flat, (starts, lengths) = self._flat, spans_of(self._flat.breaks)
        left, time = np.full((len(flat.shapes), len(scores)), math.log(2)), np.zeros(1)
        for piece in range(len(starts)):
            hazard = np.exp(_log_quantiles(flat.piece(piece), np.ones(1), -scores))
            spent = np.minimum(left / hazard, lengths[piece])
            left, time = np.where(spent < lengths[piece], 0, left - spent * hazard), time + spent
        return np.asarray(np.log(time))

    @property
    def kinks(self) -> Floats:
        return np.array([math.log(each) for each in self.hazards.breaks])
