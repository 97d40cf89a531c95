"""The exact one-sided binomial test: its power, and the chance of rejecting given interim data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import betainc, betaincc

from .basics import TIE, Counts, Flags, Floats, Side, as_counts, check_side
from .futures import ImproperBeta, Progress
from .rate import BetaPrior


def binomial_tail(
    events: int | Counts, size: int | Counts, rate: float | Floats, side: Side
) -> Floats:
    """Pr(X >= events) if "above", Pr(X <= events) if "below". `events` may be out of range."""
    if np.any((np.asarray(rate) < 0) | (np.asarray(rate) > 1)):
        raise ValueError("A rate must lie between 0 and 1.")
    first = np.asarray(events) + (side == "below")  # the least count of the upper part
    a, b = np.maximum(first, 1), np.maximum(size - first + 1, 1)
    tail = betainc(a, b, rate) if side == "above" else betaincc(a, b, rate)
    return np.where(first <= 0, side == "above", np.where(first > size, side == "below", tail))


def first_count(past: Callable[[Counts], Flags], size: Counts) -> Counts:
    """The least count from 0 to `size` that is past a change, or size + 1. Batched bisection."""
    low, high = np.zeros_like(size), size + 1
    while np.any(low < high):
        middle = np.minimum((low + high) // 2, size)
        beyond = past(middle)
        low, high = np.where(beyond, low, middle + 1), np.where(beyond, middle, high)
    return low


def check_level(alpha: float, side: Side) -> None:
    if not 0 < alpha < 0.5:
        raise ValueError("A one-sided level must lie between 0 and 0.5.")
    check_side(side)


@dataclass(frozen=True)
class BinomialTest:
    """Rejects the null rate, for a rate on `side` of it, when the p-value is at most `alpha`.

    Every count and rate given to a method may be a batch.
    """

    null: float
    alpha: float
    side: Side = "above"

    def __post_init__(self) -> None:
        check_level(self.alpha, self.side)
        if not 0 < self.null < 1:
            raise ValueError("The null rate must lie between 0 and 1.")

    def p_value(self, events: int | Counts, size: int | Counts) -> Floats:
        seen = Progress(events, size, size)
        return binomial_tail(seen.events, seen.known, self.null, self.side)

    def critical(self, size: int | Counts) -> Counts:
        """The least count that rejects if "above", the greatest if "below".

        If none does, it is size + 1, or -1.
        """
        shape, below = np.shape(size), self.side == "below"
        sizes, which = np.unique(as_counts(size, "A size"), return_inverse=True)

        def past(events: Counts) -> Flags:
            rejects = binomial_tail(events, sizes, self.null, self.side) <= self.alpha + TIE
            return ~rejects if below else rejects

        return np.asarray(first_count(past, sizes)[which] - below).reshape(shape)

    def power(self, size: int | Counts, rate: float | Floats) -> Floats:
        """The chance of rejecting. At the null rate it is the test's real size."""
        return binomial_tail(self.critical(size), size, rate, self.side)

    def conditional_power(
        self,
        events: int | Counts,
        known: int | Counts,
        final: int | Counts,
        rate: float | Floats | Literal["trend"],
    ) -> Floats:
        """The chance of rejecting at the final size, if the outcomes to come have this rate."""
        arm = Progress(events, known, final)
        needed = self.critical(arm.final) - arm.events
        supposed = arm.rate_under(rate) if isinstance(rate, str) else rate
        return binomial_tail(needed, arm.final - arm.known, supposed, self.side)

    def predictive_power(
        self,
        events: int | Counts,
        known: int | Counts,
        final: int | Counts,
        prior: BetaPrior | ImproperBeta,
    ) -> Floats:
        """Conditional power averaged over the posterior of the rate."""
        states, which = Progress(events, known, final).states()
        needed = self.critical(states.final) - states.events
        power = np.empty(needed.size)
        for rows, masses in states.futures(prior):
            excess = np.arange(masses.shape[1]) - needed[rows, None]
            rejects = excess >= 0 if self.side == "above" else excess <= 0
            won, lost = np.vecdot(masses, rejects), np.vecdot(masses, ~rejects)
            power[rows] = won / (won + lost)  # so that a certainty is exactly 1
        return np.asarray(power[which])
