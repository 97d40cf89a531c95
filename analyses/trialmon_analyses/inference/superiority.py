"""Ordered categories: the probability that one arm's outcome is higher, with ties counted half.

Under Dirichlet posteriors its moments have closed forms, and its distribution has none. It can be
drawn, or approximated by the beta distribution of the same mean and variance, corrected for skew.
Shapes and counts have the categories on the last axis, from the lowest to the highest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from .basics import Counts, Floats, Side, standardised
from .distribution import Distribution

_QUANTILE_DRAWS = 100_000
_STEP = 1e-3  # in standard deviations, to differentiate the tail


def _net_below(weights: Floats) -> Floats:
    """For each category, half the weight below it less half the weight above."""
    running = weights.cumsum(axis=-1)
    return np.asarray(running - (weights + running[..., -1:]) / 2)


def _dot(first: Any, second: Any) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", first, second))


def drawn_probabilities(shapes: Floats, rng: np.random.Generator) -> Floats:
    """One draw from each Dirichlet distribution."""
    if shapes.max(axis=-1).min() < 0.1:  # every gamma variable could underflow
        logs = (
            np.log(rng.standard_gamma(shapes + 1)) - rng.standard_exponential(shapes.shape) / shapes
        )
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    else:
        weights = rng.standard_gamma(shapes)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def drawn_superiority(arm: Floats, control: Floats, rng: np.random.Generator) -> Floats:
    return 0.5 + _dot(drawn_probabilities(arm, rng), _net_below(drawn_probabilities(control, rng)))


@dataclass(frozen=True, eq=False)
class Superiority(Distribution):
    """Its tails and density are the approximation. Its quantiles are drawn."""

    arm: Floats
    control: Floats
    seed: int = 0

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.arm.shape, self.control.shape)[:-1]

    @property
    def _keeps_small_tails(self) -> bool:
        return False

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The exact mean, variance and third central moment."""
        a, b = self.arm, self.control
        size = np.arange(a.shape[-1])
        wins = np.sign(np.subtract.outer(size, size)) / 2  # by (the arm's, the control's) category
        pooled = a @ wins
        # Sums over the control's shapes of products of `wins` rows, and of those with `pooled`.
        row, row2, row3 = b @ wins.T, b @ wins.T**2, b @ wins.T**3
        cross, cross2 = (b * pooled) @ wins.T, (b * pooled) @ wins.T**2
        sum1, sum2, sum3 = _dot(b, pooled), _dot(b, pooled**2), _dot(b * pooled, pooled**2)
        second = sum1**2 + sum2 + _dot(a, row**2 + row2)
        mixed = sum1 * _dot(a, row**2 + row2) + 2 * _dot(a, cross * row + cross2)
        alone = _dot(a, row * (row**2 + 3 * row2) + 2 * row3)
        third = sum1**3 + 3 * sum1 * sum2 + 2 * sum3 + 3 * mixed + 2 * alone
        n, m = a.sum(axis=-1), b.sum(axis=-1)
        mean, pairs = sum1 / (n * m), n * (n + 1) * m * (m + 1)
        variance = np.maximum(second / pairs - mean**2, 1e-18)
        third = third / (pairs * (n + 2) * (m + 2)) - 3 * mean * variance - mean**3
        return mean + 0.5, variance, third

    def _score(self, x: Floats | float) -> Floats:
        """The normal score of the lower tail."""
        mean, variance, third = self.moments
        worth = np.maximum(mean * (1 - mean) / variance - 1, 1e-6)
        a, b, low = mean * worth, (1 - mean) * worth, x < mean
        tail = betainc(np.where(low, a, b), np.where(low, b, a), np.where(low, x, 1 - x))
        score = np.where(low, 1, -1) * ndtri(np.clip(tail, 1e-300, 1 - 1e-16))
        skew = third / variance**1.5 - 2 * (1 - 2 * mean) * np.sqrt(worth + 1) / (
            (worth + 2) * np.sqrt(mean * (1 - mean))
        )
        # The first Cornish-Fisher term, bounded so that the tail keeps rising.
        return np.asarray(score - np.clip(skew, -0.5, 0.5) * (np.minimum(score**2, 25) - 1) / 6)

    def _tail(self, x: float, side: Side) -> Floats:
        return np.asarray(ndtr(self._score(x) * (1 if side == "below" else -1)))

    def _density(self, x: Floats) -> Floats:
        step = np.minimum(_STEP * np.sqrt(self.moments[1]), np.minimum(x, 1 - x) / 2)
        return np.asarray((ndtr(self._score(x + step)) - ndtr(self._score(x - step))) / (2 * step))

    @cached_property
    def _draws(self) -> Floats:
        shapes = (np.tile(each, (_QUANTILE_DRAWS, 1)) for each in (self.arm, self.control))
        return drawn_superiority(next(shapes), next(shapes), np.random.default_rng(self.seed))

    def _rough_quantile(self, p: Floats) -> Floats:
        return np.asarray(np.quantile(self._draws, p))

    def _solve(self, p: Floats) -> Floats:
        return self._rough_quantile(p)


def rank_z(arm: Counts, control: Counts) -> Floats:
    """The Wilcoxon-Mann-Whitney z, corrected for ties. Positive if the arm lies higher."""
    both = np.add(arm, control, dtype=float)
    ranks, n, m = _net_below(both), arm.sum(axis=-1), control.sum(axis=-1)
    variance = _dot(both, ranks**2) * (n / np.maximum(n + m, 1)) * (m / np.maximum(n + m - 1, 1))
    return standardised(_dot(arm, ranks), variance)
