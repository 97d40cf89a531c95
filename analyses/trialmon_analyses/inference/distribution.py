"""What every posterior distribution offers, whatever its family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtri

from .basics import Floats, Side, as_probability, check_side

_SMALLEST = 1e-300
_REACH = 690.0  # exp(690) is near the largest double


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


class Distribution(ABC):
    """A batch of continuous distributions of one parameter, one for each table of counts."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The lowest and highest values of the parameter."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch: () for a live look."""

    @abstractmethod
    def _tail(self, x: float, side: Side) -> Floats:
        """One tail for the whole batch, at an x inside the support."""

    @abstractmethod
    def _density(self, x: Floats) -> Floats:
        """The density inside the support, with x broadcast against the batch."""

    @abstractmethod
    def _rough_quantile(self, p: Floats) -> Floats:
        """Where the search for a quantile starts."""

    def _profile(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Lower tail, upper tail and density of a batch of one, at each x."""
        below = np.array([self.below(cut).item() for cut in x])
        above = np.array([self.above(cut).item() for cut in x])
        return below, above, self.density(x)

    def _parts(self) -> Sequence[tuple[Floats | float, "Distribution"]]:
        """The components of a mixture, with their weights."""
        return [(1.0, self)]

    @property
    def _keeps_small_tails(self) -> bool:
        return True

    @cached_property
    def _tails(self) -> dict[tuple[float, Side], Floats]:
        """Those found so far, as neighbouring regions ask for the same ones."""
        return {}

    def tail(self, x: float, side: Side) -> Floats:
        """The probability that the parameter is on that side of x."""
        if math.isnan(x):
            raise ValueError("A cut must be a number.")
        check_side(side)
        low, high = self.support
        if low < x < high:
            if (key := (float(x), side)) not in self._tails:
                self._tails[key] = self._tail(x, side)
            return as_probability(self._tails[key])
        return np.full(self.shape, float((x <= low) == (side == "above")))

    def below(self, x: float) -> Floats:
        return self.tail(x, "below")

    def above(self, x: float) -> Floats:
        return self.tail(x, "above")

    def between(self, low: float, high: float) -> Floats:
        if not low <= high:
            raise ValueError(f"A region cannot run from {low} to {high}.")
        if low <= self.support[0]:
            return self.below(high)
        if high >= self.support[1]:
            return self.above(low)
        if len(parts := self._parts()) == 1:
            return as_probability(self._middle(low, high))
        # Part by part, or a valley between two modes would be lost in the rounding of the tails.
        masses = [weight * part._middle(low, high) for weight, part in parts]
        return as_probability(np.sum(masses, axis=0))

    def _middle(self, low: float, high: float) -> Floats:
        under, over = self.below(high), self.above(low)
        mass = np.where(under < over, under - self.below(low), over - self.above(high))
        cancelled = mass < 1e-5 * np.minimum(under, over)
        if self._keeps_small_tails and cancelled.any():
            half = (high - low) / 2
            sliver = sum(
                half * weight * self._density(np.array(low + half * (1 + node)))
                for node, weight in zip(*leggauss(4), strict=True)
            )
            mass = np.where(cancelled, sliver, mass)
        return mass

    def density(self, x: Floats | Sequence[float] | float) -> Floats:
        """The density of a batch of one. At an end of the support it is taken just inside."""
        self._require_one("A density")
        points = np.asarray(x, dtype=float)
        if np.isnan(points).any():
            raise ValueError("A density is taken at numbers.")
        low, high = self.support
        heights = self._density(self._inside(points.ravel())).reshape(points.shape)
        return np.where((points >= low) & (points <= high) & np.isfinite(points), heights, 0.0)

    def quantile(self, p: Floats | Sequence[float] | float) -> Floats:
        """The values with probability p below them, for a batch of one."""
        self._require_one("A quantile")
        levels = np.asarray(p, dtype=float)
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError("A quantile needs a probability between 0 and 1.")
        values = np.where(levels == 0, *self.support)
        inner = (levels > 0) & (levels < 1)
        if inner.any():
            values[inner] = self._solve(levels[inner])
        return values

    def interval(self, level: float = 0.95) -> Interval:
        """The equal-tailed credible interval."""
        if not 0 < level < 1:
            raise ValueError("The level of an interval must lie between 0 and 1.")
        low, high = self.quantile([(1 - level) / 2, (1 + level) / 2])
        return Interval(float(low), float(high))

    def _solve(self, p: Floats) -> Floats:
        """Newton's method on the normal score of the tail, which is nearly a straight line.

        It runs on an unbounded scale, and bisects when a step leaves the bracket or gains little.
        """
        scale = _Unbounded(*self.support)
        target = ndtri(p)
        low, high = np.full(p.shape, -_REACH), np.full(p.shape, _REACH)
        place = scale.place_of(self._inside(self._rough_quantile(p)))
        last_miss = np.full(p.shape, np.inf)
        done = np.zeros(p.shape, bool)
        for _ in range(200):
            x, slope = scale.value_at(place)
            below, above, density = self._profile(self._inside(x))
            smaller = np.maximum(np.minimum(below, above), _SMALLEST)
            score = np.copysign(ndtri(smaller), below - above)
            miss = score - target
            low, high = np.where(miss < 0, place, low), np.where(miss < 0, high, place)
            with np.errstate(all="ignore"):  # a step that is not finite fails the tests below
                step = miss * np.exp(-score * score / 2) / (density * slope * np.sqrt(2 * np.pi))
            newton = place - step
            miss = np.abs(miss)
            good = (newton >= low) & (newton <= high) & (miss < 0.7 * last_miss)
            # Halving asinh(place) finds the order of magnitude first.
            middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
            arrived = miss < np.where(good, 1e-6, 1e-12)
            place = np.where(done | (arrived & ~good), place, np.where(good, newton, middle))
            done |= arrived | (high - low < 1e-14 * np.abs(place) + 1e-18)
            if done.all():
                return scale.value_at(np.where(abs(place) > _REACH - 1e-6, place * 2, place))[0]
            last_miss = np.where(good, miss, np.inf)
        raise ArithmeticError("The search for a quantile did not converge.")

    def _inside(self, x: Floats) -> Floats:
        low, high = self.support
        lowest = max(math.nextafter(low, high), -1 / _SMALLEST) if low else _SMALLEST
        return np.minimum(np.maximum(x, lowest), min(math.nextafter(high, low), 1 / _SMALLEST))

    def _require_one(self, what: str) -> None:
        if math.prod(self.shape) != 1:
            raise ValueError(f"{what} is for one table of counts, not a batch.")


@dataclass(frozen=True)
class _Unbounded:
    """A support stretched over the whole line: by a logit, a logarithm or asinh."""

    low: float
    high: float

    def place_of(self, x: Floats) -> Floats:
        if math.isinf(self.low):
            return np.arcsinh(x)
        place = np.log(x - self.low) - (0 if math.isinf(self.high) else np.log(self.high - x))
        return np.minimum(np.maximum(place, -_REACH), _REACH)

    def value_at(self, place: Floats) -> tuple[Floats, Floats]:
        """The parameter and its derivative. Past the range of a double they are 0 or infinite."""
        with np.errstate(over="ignore"):
            if math.isinf(self.low):
                return np.sinh(place), np.cosh(place)
            if math.isinf(self.high):
                return self.low + np.exp(place), np.exp(place)
            covered = (self.high - self.low) / (1 + np.exp(-place))
            return self.low + covered, covered / (1 + np.exp(place))
