"""Distributions of a count: binomial, Pascal and hypergeometric, and their beta mixtures."""

import math
from dataclasses import dataclass

import numpy as np

from .basics import TIE, Counts, Floats, Side
from .distribution import Interval
from .futures import Progress
from .special import log_beta


@dataclass(frozen=True, eq=False)
class Masses:
    """The probabilities of `first`, `first` + 1, and so on."""

    first: int
    probabilities: Floats
    #: The list is cut short, and the rest of the probability lies past it.
    endless: bool = False

    @property
    def counts(self) -> Counts:
        return self.first + np.arange(self.probabilities.size)

    def tail(self, count: int, side: Side) -> float:
        """The probability of that count or one beyond it."""
        beyond = self.counts >= count if side == "above" else self.counts <= count
        if self.endless and count > self.counts[-1]:
            raise ValueError(f"The probabilities are listed only as far as {self.counts[-1]:,}.")
        rest = max(1 - self.probabilities.sum(), 0) if self.endless and side == "above" else 0
        return min(float(self.probabilities[beyond].sum() + rest), 1.0)

    def interval(self, level: float) -> Interval:
        """At most half of 1 - level lies beyond each end. An end past the list is infinite."""
        wanted = [(1 - level) / 2 + TIE, (1 + level) / 2 - TIE]
        places = self.probabilities.cumsum().searchsorted(wanted).tolist()
        size = self.probabilities.size
        return Interval(*(self.first + place if place < size else math.inf for place in places))


def log_choose(n: Counts | int, k: Counts | int) -> Floats:
    """Minus infinity where k is out of range."""
    rest = np.subtract(n, k)
    a, b = np.maximum(k, 0) + 1.0, np.maximum(rest, 0) + 1.0
    return np.where(
        (np.asarray(k) >= 0) & (rest >= 0), -np.log(a + b - 1) - log_beta(a, b), -np.inf
    )


def normalised(first: int, logs: Floats) -> Masses:
    masses = np.exp(logs - logs.max())
    return Masses(first, masses / masses.sum())


def binomial(size: int, rate: float) -> Masses:
    _, masses = next(Progress(*np.array([[0], [0], [size]])).futures(rate))
    return Masses(0, masses[0])


def log_hypergeometric(
    found: Counts | int, sample: int, successes: Counts | int, population: int
) -> Floats:
    """The log probability of finding so many of a population's successes in a sample."""
    ways = log_choose(successes, found) + log_choose(population - successes, sample - found)
    return ways - log_choose(population, sample)


def hypergeometric(sample: int, successes: int, population: int) -> Masses:
    found = np.arange(min(sample, successes) + 1)
    return normalised(0, log_hypergeometric(found, sample, successes, population))


def pascal(successes: int, rate: float, longest: int) -> Masses:
    """The number of trials that it takes to reach so many successes."""
    failures = np.arange(longest - successes + 1)
    logs = successes * math.log(rate) + failures * math.log1p(-rate)
    orders = log_choose(failures + successes - 1, failures)
    return Masses(successes, np.exp(logs + orders), endless=True)


def beta_pascal(successes: int, a: float, b: float, longest: int) -> Masses:
    """The same when the rate is Beta(a, b)."""
    failures = np.arange(longest - successes + 1)
    logs = log_beta(np.array(a + successes), np.asarray(b + failures, float)) - log_beta(
        np.array(a), np.array(b)
    )
    orders = log_choose(failures + successes - 1, failures)
    return Masses(successes, np.exp(logs + orders), endless=True)
