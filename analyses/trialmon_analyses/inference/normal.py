"""Normal outcomes of unknown variance: from sufficient statistics to posteriors and predictions.

Everything takes arrays, which broadcast to the batch. Where too few outcomes or no spread leave a
posterior improper, its probabilities are NaN, and the rest of the batch is unaffected.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincc, gammainccinv, gammaln, stdtrit

from .basics import Floats, Side
from .distribution import Distribution
from .student import KPrime, Student


@dataclass(frozen=True, eq=False)
class Effect:
    """What is known of a mean, or of a linear combination of means that share a variance.

    Given sigma it is Normal(estimate, sigma² / size), and sigma² is squares / χ²(df).
    """

    estimate: Floats
    #: n for one mean, and 1 / (1 / n1 + 1 / n2) for a difference.
    size: Floats
    squares: Floats
    df: Floats

    @cached_property
    def proper(self) -> Floats:
        """1 where the posterior is proper and NaN elsewhere, to multiply by."""
        return np.where((self.size > 0) & (self.df > 0) & (self.squares > 0), 1.0, np.nan)

    @cached_property
    def sd(self) -> Floats:
        return np.asarray(np.sqrt(self.squares * self.proper / self.df))

    @cached_property
    def standard_error(self) -> Floats:
        return np.asarray(self.sd / np.sqrt(self.size))

    @property
    def _df(self) -> Floats:
        """A stand-in where there are none, so that quadrature nodes can be shared."""
        return np.where(self.df > 0, self.df, 1.0)

    def t(self, null: float = 0.0) -> Floats:
        return np.asarray((self.estimate - null) / self.standard_error)

    def posterior(self) -> Student:
        return Student(self.estimate, self.standard_error, self._df)

    def standardised(self, null: float = 0.0) -> KPrime:
        """The posterior of (effect - null) / sigma."""
        return KPrime(self.t(null), self._df, math.inf, self.standard_error / self.sd)

    def sigma(self) -> "Sigma":
        return Sigma(self.squares * self.proper, self._df)

    def future_estimate(self, size: Floats | float) -> Student:
        """The prediction of the estimate from new data alone."""
        scale = np.hypot(self.standard_error, self.sd / np.sqrt(size))
        return Student(self.estimate, scale, self._df)

    def future_t(self, size: Floats | float, df: Floats | float, null: float = 0.0) -> KPrime:
        """The prediction of the t statistic from new data alone."""
        scale = self.future_estimate(size).scale
        return KPrime((self.estimate - null) / scale, self._df, df, scale * np.sqrt(size) / self.sd)


def chance_of_concluding(t: KPrime, side: Side, guarantee: float) -> Floats:
    """The probability that a future t statistic shows that side of its null with the guarantee."""
    # Rescaled so that the critical value, which differs across the batch, is the same cut for all.
    critical = stdtrit(t.r, guarantee)
    centre = t.centre if side == "above" else np.negative(t.centre)
    if guarantee == 0.5:
        return KPrime(centre, t.q, t.r).above(0)
    cut = math.copysign(1, guarantee - 0.5)
    return KPrime(centre, t.q, t.r, t.scale / np.abs(critical)).above(cut)


@dataclass(frozen=True)
class NormalPrior:
    """The conjugate prior: mean ~ Normal(`mean`, sigma² / n), sigma² ~ df × sd² / χ²(df)."""

    mean: float
    n: float
    sd: float
    df: float

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.mean, self.n, self.sd, self.df))):
            raise ValueError("A normal prior is made of four finite numbers.")
        if min(self.n, self.sd, self.df) < 0:
            raise ValueError("The n, sd and df of a normal prior cannot be negative.")

    def updated(self, n: ArrayLike, mean: ArrayLike, squares: ArrayLike) -> Effect:
        """After n outcomes with that mean and that sum of squared deviations from it."""
        n, squares = np.asarray(n, float), np.asarray(squares, float)
        if np.count_nonzero(n < 0) or np.count_nonzero(squares < 0):
            raise ValueError("Neither a count nor a sum of squares can be negative.")
        if self.df:
            squares = squares + self.df * self.sd**2
        if not self.n:  # A flat prior on the mean costs a degree of freedom.
            return Effect(np.asarray(mean, float), n, squares, n + (self.df - 1))
        size, gap = n + self.n, np.where(n > 0, np.asarray(mean, float) - self.mean, 0)
        squares = squares + n * self.n / size * gap**2
        return Effect(self.mean + n / size * gap, size, squares, n + self.df)


#: The non-informative prior, proportional to 1 / sigma.
REFERENCE = NormalPrior(0, 0, 0, 0)


def combination(means: Sequence[Effect], coefficients: Sequence[float]) -> Effect:
    """A linear combination of independent means with one variance, estimated from them all.

    Each mean brings its own prior's degrees of freedom. An empty group brings none.
    """
    estimate, variance, squares, df = (np.array(0.0),) * 4
    for mean, coefficient in zip(means, coefficients, strict=True):
        squares, df = squares + mean.squares, df + np.maximum(mean.df, 0)
        if coefficient:
            estimate = estimate + coefficient * mean.estimate
            variance = variance + coefficient**2 / np.where(mean.size > 0, mean.size, np.nan)
    return Effect(estimate, 1 / variance, squares, df)


def welch(arm: Effect, control: Effect) -> Student:
    """Welch's approximation to a difference of means with variances of their own."""
    one, other = arm.standard_error**2, control.standard_error**2
    df = (one + other) ** 2 / (one**2 / arm.df + other**2 / control.df)
    return Student(arm.estimate - control.estimate, np.sqrt(one + other), df)


@dataclass(frozen=True, eq=False)
class Sigma(Distribution):
    """The posterior of the standard deviation, √(squares / χ²(df))."""

    squares: Floats
    df: Floats

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(self.squares, self.df).shape

    def _half_chi_square(self, x: Floats | float) -> Floats:
        return np.asarray(self.squares / 2 / np.clip(x, 1e-100, 1e100) ** 2)

    def _tail(self, x: float, side: Side) -> Floats:
        tail = gammaincc if side == "below" else gammainc
        return np.asarray(tail(self.df / 2, self._half_chi_square(x)))

    def _density(self, x: Floats) -> Floats:
        half, shape = self._half_chi_square(x), self.df / 2
        return np.asarray(2 / x * np.exp(shape * np.log(half) - half - gammaln(shape)))

    def _rough_quantile(self, p: Floats) -> Floats:
        return np.ravel(np.sqrt(self.squares / 2 / gammainccinv(self.df / 2, p)))
