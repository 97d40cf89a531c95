"""The chance that a claim about a normal mean holds once more outcomes are in.

Let S be the sum of squares now. With m more outcomes the estimate moves by T √(S d), where d is
the fall in 1 / size, and S grows by the factor (1 + T²)(1 + W). T √df is Student's t, and W is an
independent ratio of chi-squares on m - 1 and df + 1 degrees of freedom. Given W the claim holds
on an interval of T, which leaves one integral. Where the final size of the effect or its critical
value depends on the data to come, endings are drawn instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.legendre import leggauss
from scipy.special import betaincinv, nctdtrit, stdtr, stdtrit

from .basics import TIE, Flags, Floats, Side, as_probability
from .covariance import Paired, adjusted_size
from .distribution import Distribution
from .normal import Effect
from .special import log_beta
from .student import BehrensFisher, Student

_LEFT_OUT = 1e-14
_NODES, _BATCH_NODES = 64, 20


@dataclass(frozen=True)
class Goal:
    """The posterior probability of that side of the cut is at least the guarantee."""

    side: Side
    cut: float
    guarantee: float

    @property
    def sign(self) -> int:
        return 1 if self.side == "above" else -1

    def met_by(self, posterior: Distribution) -> Floats:
        """1 or 0, and NaN where the posterior is improper."""
        return np.asarray(
            np.heaviside(posterior.tail(self.cut, self.side) - self.guarantee + TIE, 1)
        )


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    """On (0, 1), crowded towards 0, where the integrand may have a square root."""
    nodes, weights = leggauss(count)
    return ((nodes + 1) / 2) ** 2, weights * (nodes + 1) / 2


def _chance_of_arc(lead: Floats, reach: Floats, bar: Floats, df: Floats) -> Floats:
    """Pr(lead + reach T ≥ bar √(1 + T²)), which is an arc of the angle whose tangent is T."""
    centre = np.arctan2(reach, lead)
    half = np.arccos(np.minimum(bar / np.hypot(lead, reach), 1))
    start, end = (-np.tan(np.minimum(centre + way * half, np.pi / 2)) for way in (-1, 1))
    chance, closed = stdtr(df, np.sqrt(df) * start), centre + half < np.pi / 2
    beyond = np.zeros(chance.shape)
    stdtr(df, np.sqrt(df) * end, out=beyond, where=closed)
    return np.asarray(chance - beyond)


def _chance(lead: Floats, reach: Floats, bar: Floats, df: Floats, more: Floats) -> Floats:
    """The arc's chance with its bar raised by √(1 + W), averaged over log W. All are flat."""
    a, b = np.maximum(more - 1, 1) / 2, (df + 1) / 2
    lowest, highest = betaincinv(a, b, _LEFT_OUT), betaincinv(b, a, _LEFT_OUT)
    low, high = np.log(lowest / (1 - lowest)), np.log((1 - highest) / highest)

    def where_bar_is(height: Floats) -> Floats:
        excess = np.square(height / np.maximum(bar, 1e-100)) - 1
        return np.asarray(np.clip(np.log(np.maximum(excess, 1e-300)), low, high))

    # The arc vanishes at the top, and has a kink where it first reaches an infinite T.
    top = where_bar_is(np.hypot(lead, reach))
    edges = np.sort([low, where_bar_is(reach), np.minimum(np.log(a / b), top), top], axis=0)
    nodes, weights = _rule(_NODES if lead.size == 1 else _BATCH_NODES)
    total = np.zeros(lead.shape)
    for start, end in pairwise(edges):
        if len(rows := np.flatnonzero(end > start)):
            width = (end - start)[rows]
            y = end[rows] - width * nodes[:, None]
            growth = np.logaddexp(0, y)
            logs = a[rows] * y - (a + b)[rows] * growth - log_beta(a[rows], b[rows])
            arcs = _chance_of_arc(lead[rows], reach[rows], bar[rows] * np.exp(growth / 2), df[rows])
            total[rows] += width * (weights @ (np.exp(logs) * arcs))
    return np.where(more > 1, total, _chance_of_arc(lead, reach, bar, df))


def chance_of_goal(
    goal: Goal, now: Effect, final_size: Any, more: Any, *, standardised: bool = False
) -> Floats:
    """After `more` outcomes, which bring the effect's `size` to `final_size`."""
    columns = np.broadcast_arrays(
        now.proper, now.estimate, now.size, now.squares, now.df, final_size, more
    )
    settled = goal.met_by(now.standardised() if standardised else now.posterior())
    chance = np.array(np.broadcast_to(settled, columns[0].shape))
    if not (is_open := (columns[0] == 1) & (columns[-1] > 0)).any():
        return chance
    estimate, size, squares, df, final, added = (each[is_open] for each in columns[1:])
    if standardised:  # the claim is that the final t passes a quantile of the noncentral t
        shifts = np.array([df + added, goal.sign * goal.cut * np.sqrt(final)])
        distinct, which = np.unique(shifts, axis=1, return_inverse=True)
        critical = nctdtrit(distinct[0], distinct[1], goal.guarantee)[which.ravel()]
    else:
        estimate, critical = estimate - goal.cut, stdtrit(df + added, goal.guarantee)
    lead, bar = goal.sign * estimate / np.sqrt(squares), critical / np.sqrt((df + added) * final)
    # Under a negative bar, the claim fails just when its mirror image holds.
    way = np.where(bar < 0, -1, 1)
    found = _chance(way * lead, np.sqrt(1 / size - 1 / final), np.abs(bar), df, added)
    chance[is_open] = np.where(np.isnan(bar), np.nan, np.where(bar < 0, 1 - found, found))
    return as_probability(chance)


def _chi_square(df: Any, rng: np.random.Generator) -> Floats:
    return np.asarray(2 * rng.standard_gamma(np.maximum(df, 0) / 2))


def drawn_ending(now: Effect, final_size: Floats, more: Any, rng: np.random.Generator) -> Effect:
    """One draw of the final effect for each entry of a flat, proper batch."""
    variance = now.squares / _chi_square(now.df, rng)
    score = rng.standard_normal(len(variance)) * (more > 0)
    shift = score * np.sqrt(variance * np.maximum(1 / now.size - 1 / final_size, 0))
    squares = now.squares + variance * (score**2 + _chi_square(more - 1, rng))
    return Effect(now.estimate + shift, final_size, squares, now.df + more)


def drawn_adjusted_size(
    arms: Sequence[Paired], to_come: Sequence[Any], rng: np.random.Generator
) -> Floats:
    """One draw of the final size of an adjusted difference.

    Allocation was random, so both arms' baselines to come follow one normal distribution.
    """
    (arm, control), known = arms, sum(each.known for each in arms)
    imbalance = arm.baseline_mean - control.baseline_mean
    squares = arm.baseline_squares + control.baseline_squares
    overall = squares + arm.known * control.known / known * imbalance**2
    sd = np.sqrt(overall / _chi_square(known - 1, rng))
    # Baselines are measured from the control's mean.
    centre = rng.normal(imbalance * arm.known / known, sd / np.sqrt(known))
    means, sizes = [], []
    for mean, each, more in zip((imbalance, 0), arms, to_come, strict=True):
        gap = rng.normal(centre, sd / np.sqrt(np.maximum(more, 1))) - mean
        sizes.append(each.known + more)
        means.append(mean + gap * more / sizes[-1])
        squares = (
            squares + sd**2 * _chi_square(more - 1, rng) + gap**2 * each.known * more / sizes[-1]
        )
    return adjusted_size(sizes, means[0] - means[1], squares)


@lru_cache(maxsize=4096)
def _critical_values(df: float, control_df: float, guarantee: float) -> Chebyshev:
    """Behrens-Fisher quantiles, by the angle whose tangent is the ratio of the two scales."""

    def quantile(angle: float) -> float:
        sides = ((np.sin(angle), df), (np.cos(angle), control_df))
        students = (Student(np.zeros(()), np.array(scale), np.array(q)) for scale, q in sides)
        return float(BehrensFisher(*students).quantile(guarantee))

    degree = 10 if min(df, control_df) >= 20 else 32
    return Chebyshev.interpolate(np.vectorize(quantile), degree, domain=[0, np.pi / 2])


def met_with_own_variances(goal: Goal, arm: Effect, control: Effect) -> Flags:
    """Whether the difference meets the goal, for a flat batch with few distinct sizes."""
    scales = arm.standard_error, control.standard_error
    angle, critical = np.arctan2(*scales), np.empty(len(arm.df))
    pairs, which = np.unique(arm.df + 1j * control.df, return_inverse=True)
    for index, pair in enumerate(pairs.tolist()):
        here = which == index
        critical[here] = _critical_values(pair.real, pair.imag, goal.guarantee)(angle[here])
    return np.asarray(
        goal.sign * (arm.estimate - control.estimate - goal.cut) >= critical * np.hypot(*scales)
    )
