"""Averages over the ratio of two independent variance estimates.

Take chi-squares on q and r degrees of freedom, each divided by its degrees of freedom, and let u²
and v² be their ratios to the pooled one. Given u and v, the Behrens-Fisher and K-prime
distributions are both Student's t on q + r degrees of freedom. What is left is one smooth integral
over y = log(u² / v²), on which the trapezoid rule converges geometrically.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .basics import Floats

_DEPTH = 27.0  # the mass left out at each end is about exp(-depth)
_WIDEST = 600.0
_STRETCH = 0.16  # how much each step may outgrow the last, going away from a sharp edge
_MAX_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class VarianceRatio:
    q: Floats
    r: Floats
    #: Where in y the integrand has a sharp edge, and one over the width of that edge.
    edge: Floats | float = 0.0
    steepness: Floats | float = 0.0

    def average(
        self, function: Callable[[Floats, Floats], Floats], shape: Sequence[int], careful: bool
    ) -> Floats:
        """The mean of function(u, v). If careful, a tiny mean keeps its relative accuracy."""
        if not careful:
            return self._sum(function, shape, _DEPTH, 1)
        mean = self._sum(function, shape, _DEPTH + 12, 2)
        least = np.fmin.reduce(mean, axis=None, initial=1.0)
        if least > 1e-5:
            return mean
        return self._sum(function, shape, _DEPTH - math.log(max(least, 1e-300)), 3)

    def _sum(
        self,
        function: Callable[[Floats, Floats], Floats],
        shape: Sequence[int],
        depth: float,
        fineness: int,
    ) -> Floats:
        # y is counted from the side with fewer degrees of freedom, or its density would cancel.
        swapped = self.q > self.r
        a, b = np.minimum(self.q, self.r) / 2, np.maximum(self.q, self.r) / 2
        curvature = a * b / (a + b)
        step = _step(curvature)
        squeeze = np.maximum(_step(curvature + np.square(self.steepness)) / step, 1e-100)
        low, high = _reach(a, b, depth)
        centre = np.clip(np.where(swapped, np.negative(self.edge), self.edge), low, high)
        unit = step / _STRETCH
        first, last = (_warp((end - centre) / unit, 1 / squeeze)[0] for end in (low, high))
        count = math.ceil(np.max(last - first, initial=1) * fineness / _STRETCH) + 1

        total, mass = np.zeros(shape), np.zeros(shape)
        shares = np.linspace(0, 1, count).reshape(-1, *[1] * len(shape))
        for share in np.array_split(shares, min(count, count * total.size // _MAX_CELLS + 1)):
            place, slope = _warp(first + (last - first) * share, squeeze)
            y = centre + unit * place
            shared = np.log1p(a / (a + b) * np.expm1(y))
            weight = np.exp(a * y - (a + b) * shared) * slope
            fewer, more = np.exp((y - shared) / 2), np.exp(-shared / 2)
            values = function(np.where(swapped, more, fewer), np.where(swapped, fewer, more))
            total += (weight * values).sum(axis=0)
            mass += weight.sum(axis=0)
        return np.asarray(total / mass)


def _step(curvature: Floats) -> Floats:
    """A step that integrates a log-gamma density of this shape to about 1e-12."""
    return np.asarray(2 * np.pi / (7.5 * np.sqrt(curvature) + 13))


def _reach(a: Floats, b: Floats, depth: float) -> Floats:
    """Where the log density has fallen by `depth`. It is concave, so Newton errs outwards."""
    normal = np.sqrt(2 * depth * (1 / a + 1 / b))
    y = np.array([-normal, np.log1p(normal + normal**2 / 2)])
    for _ in range(4):
        growth = a / (a + b) * np.expm1(y)
        fall = a * y - (a + b) * np.log1p(growth) + depth
        y = np.clip(y - fall / (a - a * np.exp(y) / (1 + growth)), -_WIDEST, _WIDEST)
    return y


def _warp(x: Floats, squeeze: Floats) -> tuple[Floats, Floats]:
    """asinh(squeeze × sinh x) and its slope, which is `squeeze` at 0 and 1 far from it."""
    near = np.clip(x, -300, 300)
    inner = squeeze * np.sinh(near)
    return np.arcsinh(inner) + (x - near), squeeze * np.cosh(near) / np.hypot(1, inner)
