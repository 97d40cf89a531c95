"""How long until a count is reached, from data pooled over the arms. Waits run from now."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ..basics import Floats
from .hazards import Hazards
from .kaplan_meier import KaplanMeier

#: Simulated participants in all, and at a time.
_BUDGET, CELLS_AT_ONCE = 3_000_000, 60_000
_FEWEST_DRAWS, _MOST_DRAWS = 200, 4_000


@dataclass(frozen=True)
class Accrual:
    """A Poisson process that enrolled `count` in `span`. Its rate is Gamma(count, span)."""

    count: float
    span: float

    def __post_init__(self) -> None:
        if not (0 < self.count < math.inf and 0 < self.span < math.inf):
            raise ValueError("A rate of accrual needs some participants over some time.")

    def wait(self, more: int, p: ArrayLike) -> Floats:
        """Exact quantiles of the wait for more participants: the span times a beta's odds."""
        if more <= 0:
            return np.zeros(np.shape(p))
        share = betaincinv(more, self.count, np.asarray(p, float))
        return np.asarray(self.span * share / (1 - share))

    def mean_gaps(self, rng: np.random.Generator, draws: int) -> Floats:
        return self.span / np.maximum(rng.standard_gamma(self.count, draws), 1e-100)

    def arrivals(self, rng: np.random.Generator, draws: int, more: int) -> Floats:
        """By (draw, participant)."""
        gaps = rng.standard_exponential((draws, more))
        return np.asarray(gaps.cumsum(axis=1) * self.mean_gaps(rng, draws)[:, None])


class Course(Protocol):
    """What becomes of a participant."""

    def draw(self, rng: np.random.Generator, draws: int, so_far: Floats) -> tuple[Floats, Floats]:
        """By (draw, participant): the time from entry at which each is done, and adds to the count.

        The second is infinite for those who never do. All have been followed `so_far`.
        """


@dataclass(frozen=True)
class UntilEvent:
    """Participants count at their event, unless they are lost or their follow-up ends first."""

    hazards: Hazards
    loss: Hazards | None = None
    follow_up: float = math.inf

    def draw(self, rng: np.random.Generator, draws: int, so_far: Floats) -> tuple[Floats, Floats]:
        event = self.hazards.event_times(rng, draws, so_far)
        end: Floats = np.maximum(self.follow_up, so_far)
        if self.loss:
            end = np.minimum(end, self.loss.event_times(rng, draws, so_far))
        return np.minimum(event, end), np.where(event <= end, event, np.inf)


@dataclass(frozen=True)
class UntilOutcome:
    """Each is done after a delay, and then counts with a Beta(`counted`, `missed`) chance."""

    #: One delay for all, or the curve of those seen so far.
    delay: float | KaplanMeier
    counted: float = 1
    missed: float = 0

    def chances(self, rng: np.random.Generator, draws: int) -> Floats:
        return rng.beta(self.counted, self.missed, draws) if self.missed else np.ones(draws)

    def draw(self, rng: np.random.Generator, draws: int, so_far: Floats) -> tuple[Floats, Floats]:
        size = draws, len(so_far)
        if isinstance(curve := self.delay, KaplanMeier):
            # Those who outlast the curve are given the longest delay yet seen.
            still = np.append(1, curve.survival)[curve.time.searchsorted(so_far, "left")]
            step = np.searchsorted(-curve.survival, -still * rng.random(size))
            done = np.maximum(curve.time[np.minimum(step, len(curve.time) - 1)], so_far)
        else:
            done = np.broadcast_to(np.maximum(curve, so_far), size)
        return done, np.where(rng.random(size) < self.chances(rng, draws)[:, None], done, np.inf)


@dataclass(frozen=True)
class Waits:
    #: By (count, draw). Infinite where the count is never reached.
    counts: Floats
    #: By draw: until all, with those to come, are done.
    all_done: Floats


def simulated_waits(
    more: Sequence[int],
    course: Course,
    so_far: Floats,
    *,
    to_come: int = 0,
    accrual: Accrual | None = None,
    seed: int = 0,
) -> Waits:
    """The waits for the count to rise by each of `more`, from those followed and to come."""
    if to_come and not accrual:
        raise ValueError("Those to come need a rate of accrual.")
    rng, size = np.random.default_rng(seed), len(so_far) + to_come
    draws = min(max(_BUDGET // max(size, 1), _FEWEST_DRAWS), _MOST_DRAWS)
    followed, ranks = np.append(so_far, np.zeros(to_come)), np.clip(more, 0, size + 1).astype(int)
    at_once = max(CELLS_AT_ONCE // max(size, 1), 1)
    counts, all_done = [], []
    for start in range(0, draws, at_once):
        some = min(at_once, draws - start)
        entry = np.tile(-followed, (some, 1))
        if accrual:
            entry[:, len(so_far) :] = accrual.arrivals(rng, some, to_come)
        done, counting = course.draw(rng, some, followed)
        ordered = np.pad(np.sort(entry + counting), [(0, 0), (1, 1)], constant_values=(0, np.inf))
        counts.append(ordered[:, ranks])
        all_done.append((entry + done).max(axis=1, initial=0))
    return Waits(np.concatenate(counts).T, np.concatenate(all_done))
