"""Lan-DeMets boundaries for any z statistic with independent normal increments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import exprel, log_ndtr, ndtr, ndtri, ndtri_exp

from .basics import Floats
from .normal_steps import ROOT_2PI, blurred, nodes_between

Family = Literal["obrien_fleming", "pocock", "hwang_shih_decani"]

MAX_LOOKS = 2_000
MAX_GAMMA = 40
#: Each look must add at least this share of its information, or the nodes grow too many.
LEAST_STEP = 1e-6
_LOWEST_Z = -6.0
_NEGLIGIBLE = -30.0  # the log of a share of alpha that cannot move a boundary


@dataclass(frozen=True)
class AlphaSpending:
    """How a one-sided `alpha` is spent as the information fraction goes from 0 to 1."""

    family: Family = "obrien_fleming"
    alpha: float = 0.025
    #: Hwang-Shih-DeCani only: -4 is much like O'Brien-Fleming, 1 like Pocock, 0 is linear.
    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.family not in get_args(Family):
            raise ValueError(f"The spending function is one of: {', '.join(get_args(Family))}.")
        if not 0 < self.alpha < 0.5:
            raise ValueError("A one-sided level must lie between 0 and 0.5.")
        if (self.gamma is None) == (self.family == "hwang_shih_decani"):
            raise ValueError(
                '"hwang_shih_decani" needs a `gamma`, and no other function takes one.'
            )
        if not abs(self.gamma or 0) <= MAX_GAMMA:
            raise ValueError(f"`gamma` must lie between -{MAX_GAMMA} and {MAX_GAMMA}.")

    def log_spent(self, fractions: Sequence[float] | Floats) -> Floats:
        """The log of the alpha spent by each positive fraction. From 1 on, it is all spent."""
        t = np.minimum(fractions, 1.0)
        if self.family == "obrien_fleming":
            return np.asarray(math.log(2) + log_ndtr(ndtri(self.alpha / 2) / np.sqrt(t)))
        if self.gamma is None:
            return np.asarray(np.log(self.alpha * np.log1p((math.e - 1) * t)))
        return np.asarray(np.log(self.alpha * t * exprel(-self.gamma * t) / exprel(-self.gamma)))

    def log_spent_at(self, fractions: Sequence[float], *, final: bool) -> list[float]:
        """The same for a trial's looks, the last of which spends what is left if it is final."""
        spent: list[float] = self.log_spent([*fractions[:-1], 1.0] if final else fractions).tolist()
        return spent

    def boundaries(self, fractions: Sequence[float], *, final: bool = True) -> Floats:
        """The z to reach at each look, given its information over the planned maximum.

        The final look may fall short of 1 or overrun it. A look with nothing to spend has an
        infinite boundary.
        """
        _check(fractions)
        boundaries = np.full(len(fractions), np.inf)
        # What is carried from look to look is Pr(no crossing yet | z), which cannot underflow.
        held: _Held | None = None
        for look, spent in enumerate(self.log_spent_at(fractions, final=final)):
            if held is None:
                held = _Held(fractions[look], spent, -float(ndtri_exp(spent)))
            elif spent > held.log_spent + 1e-13:
                held = held.followed(fractions[look], spent)
            else:
                continue
            boundaries[look] = held.boundary
        return boundaries


def _check(fractions: Sequence[float]) -> None:
    if not 1 <= len(fractions) <= MAX_LOOKS:
        raise ValueError(f"Spending takes from 1 to {MAX_LOOKS:,} looks.")
    before = 0.0
    for fraction in fractions:
        if not before < fraction * (1 - LEAST_STEP):
            raise ValueError(
                "The information must be positive and rise from each look to the next, by at"
                " least one part in a million."
            )
        before = fraction


@dataclass(frozen=True, eq=False)
class _Held:
    """A look with its boundary, and the paths that reach it."""

    fraction: float
    log_spent: float
    boundary: float
    #: The nodes of the look before, and their weights times Pr(no crossing yet | z).
    earlier: tuple[Floats, Floats] | None = None
    #: The correlation with the z of the look before, and the spread that it leaves.
    rho: float = 0.0
    spread: float = 1.0

    def followed(self, fraction: float, log_spent: float) -> "_Held":
        rho = math.sqrt(self.fraction / fraction)
        spread = math.sqrt((fraction - self.fraction) / fraction)
        if self.log_spent - log_spent < _NEGLIGIBLE:
            return _Held(fraction, log_spent, -float(ndtri_exp(log_spent)))
        nodes, weights = nodes_between(_LOWEST_Z, self.boundary, self.spread, spread)
        if self.earlier:
            weights *= blurred(*self.earlier, self.rho * nodes, self.spread)

        log_share = log_spent + math.log(-math.expm1(self.log_spent - log_spent))
        # Masses as multiples of this look's share. Those that are capped cannot reach it.
        masses = weights * np.exp(np.minimum(-0.5 * nodes * nodes - log_share, 600))
        start = min(-float(ndtri_exp(log_share)), rho * self.boundary + spread)
        boundary = spread * _level(nodes * (rho / spread), masses, start / spread)
        return _Held(fraction, log_spent, boundary, (nodes, weights), rho, spread)


def _level(means: Floats, masses: Floats, level: float) -> float:
    """Where the masses, each spread as a standard normal, have a tail of sqrt(2 pi).

    The log of the tail is concave, so Newton's method on it converges.
    """
    for _ in range(200):
        gaps = means - level
        tail = float(ndtr(gaps).dot(masses))
        density = float(np.exp(-0.5 * gaps * gaps).dot(masses)) / ROOT_2PI
        step = math.log(tail / ROOT_2PI) * tail / density
        level += min(step, 4.0)
        if abs(step) < 3e-5:
            return level
    raise ArithmeticError("a spending boundary did not converge")
