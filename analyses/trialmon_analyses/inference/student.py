"""Student's t, and two distributions that are averages of it: Behrens-Fisher and K-prime.

Every field is an array, and together they broadcast to the batch. An entry with NaN in its
location or scale stands for an improper posterior, and all its probabilities are NaN.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from .basics import Floats, Side
from .distribution import Distribution
from .special import log_beta, log_lower_tail
from .variance_ratio import VarianceRatio

_FEW = 16  # a batch this small keeps the relative accuracy of its small tails
_ENDLESS = 1e30  # degrees of freedom that a double cannot tell from infinity
_FAR = 1e150


def t_tail(t: Floats, df: Floats, side: Side) -> Floats:
    return np.asarray(stdtr(df, t if side == "below" else -t))


def log_t_below(t: Floats, df: Floats) -> Floats:
    """log Pr(T < t), finite however small."""
    tail = stdtr(df, t)
    logs = np.asarray(np.log(np.maximum(tail, 1e-200)))
    if np.count_nonzero(far := tail < 1e-200):
        t, df = (np.broadcast_to(each, far.shape)[far] for each in (t, df))
        log_p, log_q = -np.log1p(t * t / df), -np.log1p(df / (t * t))
        logs[far] = log_lower_tail(df / 2, np.full(df.shape, 0.5), log_p, log_q) - math.log(2)
    return logs


def t_density(t: Floats, df: Floats) -> Floats:
    log_kernel = -(df + 1) / 2 * np.log1p(np.minimum(np.abs(t), _FAR) ** 2 / df)
    return np.asarray(np.exp(log_kernel - log_beta(df / 2, np.array(0.5))) / np.sqrt(df))


class OnTheLine(Distribution):
    """A distribution of a parameter that can take any value."""

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


@dataclass(frozen=True, eq=False)
class Student(OnTheLine):
    """location + scale × T(df)."""

    location: Floats
    scale: Floats
    df: Floats

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(self.location, self.scale, self.df).shape

    def _score(self, x: Floats | float) -> Floats:
        return np.asarray((np.clip(x, -_FAR, _FAR) - self.location) / self.scale)

    def _tail(self, x: float, side: Side) -> Floats:
        return t_tail(self._score(x), self.df, side)

    def _density(self, x: Floats) -> Floats:
        return t_density(self._score(x), self.df) / self.scale

    def _rough_quantile(self, p: Floats) -> Floats:
        return np.ravel(self.location + self.scale * stdtrit(self.df, p))


class _AverageOfStudents(OnTheLine):
    @property
    @abstractmethod
    def _dfs(self) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _given(self, x: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
        """The t score of x once the ratio of the variances is known, and its slope in x."""

    def _ratio(self, x: Floats) -> VarianceRatio:
        return VarianceRatio(*self._dfs)

    @property
    def _keeps_small_tails(self) -> bool:
        return math.prod(self.shape) <= _FEW

    def _average(self, x: Floats, side: Side | None) -> Floats:
        """A tail, or with no side the density."""
        x, df = np.clip(x, -_FAR, _FAR), np.add(*self._dfs)

        def value(u: Floats, v: Floats) -> Floats:
            with np.errstate(over="ignore"):  # an infinite score has the right tails
                score, slope = self._given(x, u, v)
            return t_tail(score, df, side) if side else t_density(score, df) * slope

        shape = np.broadcast_shapes(self.shape, x.shape)
        return self._ratio(x).average(value, shape, careful=math.prod(shape) <= _FEW)

    def _tail(self, x: float, side: Side) -> Floats:
        return self._average(np.array(x), side)

    def _density(self, x: Floats) -> Floats:
        return self._average(x, None)

    def _profile(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        below, above = self._average(x, "below"), self._average(x, "above")
        return below.ravel(), above.ravel(), self._density(x).ravel()


@dataclass(frozen=True, eq=False)
class BehrensFisher(_AverageOfStudents):
    """The arm's mean minus the control's, each with a variance of its own."""

    arm: Student
    control: Student

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.arm.shape, self.control.shape)

    @property
    def location(self) -> Floats:
        return self.arm.location - self.control.location

    @property
    def _dfs(self) -> tuple[Floats, Floats]:
        return self.arm.df, self.control.df

    def _given(self, x: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
        slope = 1 / np.sqrt((self.arm.scale / u) ** 2 + (self.control.scale / v) ** 2)
        return (x - self.location) * slope, slope

    def _rough_quantile(self, p: Floats) -> Floats:
        spreads = [each.scale * stdtrit(each.df, p) for each in (self.arm, self.control)]
        return np.ravel(self.location + np.copysign(np.hypot(*spreads), p - 0.5))


@dataclass(frozen=True, eq=False)
class KPrime(_AverageOfStudents):
    """scale × (Z + centre × √(χ²(q) / q)) / √(χ²(r) / r), Lecoutre's K-prime distribution.

    With q infinite it is the noncentral t, and with r infinite the lambda-prime.
    """

    centre: Floats | float
    q: Floats | float
    r: Floats | float
    scale: Floats | float = 1.0

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(self.centre, self.q, self.r, self.scale).shape

    @property
    def _dfs(self) -> tuple[Floats, Floats]:
        return np.minimum(self.q, _ENDLESS), np.minimum(self.r, _ENDLESS)

    def _given(self, x: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
        return x / self.scale * v - self.centre * u, v / self.scale

    def _ratio(self, x: Floats) -> VarianceRatio:
        # The score changes sign where u / v = x / centre, abruptly if both are large.
        (q, r), x = self._dfs, x / self.scale
        crosses = np.sign(x) * np.sign(self.centre) > 0
        x, centre = (np.where(crosses, np.abs(each), 1).clip(1e-9) for each in (x, self.centre))
        height = np.sqrt(q + r) / np.hypot(np.sqrt(q) / centre, np.sqrt(r) / x)
        return VarianceRatio(q, r, 2 * np.log(x / centre), crosses * height / 2)

    def _rough_quantile(self, p: Floats) -> Floats:
        q, r = self._dfs
        spread = np.sqrt(1 + np.square(self.centre) * (1 / q + 1 / r) / 2)
        return np.ravel(self.scale * (self.centre + spread * stdtrit(r, p)))
