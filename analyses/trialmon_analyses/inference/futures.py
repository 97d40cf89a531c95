"""The outcomes still to come on one arm: at a supposed rate, at the trend, or under a prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from .basics import Counts, Floats, as_counts, distinct
from .rate import SHAPE_LIMITS, BetaPrior

_MAX_CELLS = 2_000_000  # masses held at once


@dataclass(frozen=True)
class ImproperBeta:
    """Beta(a, b) with a shape of 0, such as Lecoutre's Beta(0, 1): the limit of proper priors."""

    a: float
    b: float

    def __post_init__(self) -> None:
        low, high = SHAPE_LIMITS
        if min(self.a, self.b) != 0 or not all(x == 0 or low <= x <= high for x in self.shapes):
            raise ValueError(
                f"An improper beta has a shape of 0, and another that is 0 or from {low} to"
                f" {high:,.0f}."
            )

    @property
    def shapes(self) -> tuple[float, float]:
        return self.a, self.b

    def predictive(self, events: Counts, known: Counts, more: Counts) -> Floats:
        # A shape of 0 is a shape of 1 with one outcome of its kind taken away.
        yes, no = events - (self.a == 0), known - events - (self.b == 0)
        proper = BetaPrior(self.a or 1, self.b or 1)
        kept = np.maximum(yes, 0)
        masses = proper.updated(kept, kept + np.maximum(no, 0)).predictive(more)
        # Until such an outcome is seen, the posterior is sure that none will come.
        stuck = (yes < 0) | (no < 0)
        sure = np.where(yes < 0, np.where(no < 0, np.nan, 0.0), 1.0)
        return np.where(stuck[:, None], _binomial_masses(more, sure), masses)


Outlook: TypeAlias = float | Literal["trend"] | BetaPrior | ImproperBeta
"""What the outcomes to come follow: a rate, the rate so far, or the posterior from a prior."""


def _binomial_masses(more: Counts, rate: Floats) -> Floats:
    """NaN where the rate is NaN, unless nothing is to come."""
    count = np.arange(more.max(initial=0) + 1)
    rate = np.where(more > 0, rate, 0.0)[:, None]
    rest = np.maximum(more[:, None] - count, 0)
    log_factorial = gammaln(count + 1.0)
    logs = xlogy(count, rate) + xlog1py(rest, -rate) - log_factorial - log_factorial[rest]
    masses = np.exp(logs + log_factorial[more, None]) * (count <= more[:, None])
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False, init=False)
class Progress:
    """An arm's events among its known outcomes, and how many it will end with. May be a batch."""

    events: Counts
    known: Counts
    final: Counts

    def __init__(self, events: int | Counts, known: int | Counts, final: int | Counts) -> None:
        object.__setattr__(self, "events", as_counts(events, "Events"))
        object.__setattr__(self, "known", as_counts(known, "A total"))
        object.__setattr__(self, "final", as_counts(final, "A final size"))
        if np.any(self.events > self.known):
            raise ValueError("There cannot be more events than outcomes.")
        if np.any(self.known > self.final):
            raise ValueError("The final size cannot be below the number of known outcomes.")

    def trend(self) -> Floats:
        """The rate so far: NaN with no outcomes."""
        return np.where(self.known > 0, self.events / np.maximum(self.known, 1), np.nan)

    def states(self) -> tuple["Progress", Counts]:
        """The distinct entries as a flat batch, and which of them each entry is."""
        columns = np.broadcast_arrays(self.events, self.known, self.final)
        flat = [column.ravel() for column in columns]
        first, which = distinct(*flat)
        return Progress(*(column[first] for column in flat)), which.reshape(columns[0].shape)

    def futures(self, outlook: Outlook) -> Iterator[tuple[slice, Floats]]:
        """For a flat batch, some rows at a time: the masses of 0, 1, ... further events."""
        step = _MAX_CELLS // (int(self.final.max(initial=0)) + 1) + 1
        for start in range(0, self.events.size, step):
            rows = slice(start, start + step)
            part = Progress(self.events[rows], self.known[rows], self.final[rows])
            more = part.final - part.known
            if isinstance(outlook, BetaPrior):
                yield rows, outlook.updated(part.events, part.known).predictive(more)
            elif isinstance(outlook, ImproperBeta):
                yield rows, outlook.predictive(part.events, part.known, more)
            else:
                yield rows, _binomial_masses(more, part.rate_under(outlook))

    def rate_under(self, outlook: float | Literal["trend"]) -> Floats:
        if outlook == "trend":
            return self.trend()
        if not 0 <= outlook <= 1:
            raise ValueError("A rate must lie between 0 and 1.")
        return np.asarray(outlook, float)
