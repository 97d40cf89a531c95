"""The posterior probability that each arm has the highest rate, or the lowest.

That is the integral of an arm's density times the other arms' distribution functions. It is taken
over the log odds, panel by panel from the top down. The densities at a panel's nodes also give the
distribution functions there, through an integration matrix, so no incomplete beta is needed.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from .basics import Counts, Flags, Floats
from .rate import Rate
from .special import log_beta, log_rates, lowest_log_odds

QUICK_ERROR = 1e-4
"""How far a large batch may be from the truth. A small one is right to 1e-8."""
SMALL_BATCH = 64
#: Densities held at once, few enough to stay in the processor's cache.
_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Grade:
    nodes: int
    #: Tails that hold less than exp(-depth) are left out.
    depth: float
    #: A panel's greatest width: in standard deviations of any beta in it, and in log odds.
    deviations: float
    log_odds: float
    precision: type[np.floating[Any]]

    @cached_property
    def rule(self) -> tuple[Floats, Any, Any]:
        """Gauss's nodes and weights on [0, 1], and the matrix that integrates up to each node."""
        nodes, weights = legendre.leggauss(self.nodes)
        series = np.linalg.inv(legendre.legvander(nodes, self.nodes - 1))
        partial = legendre.legvander(nodes, self.nodes) @ legendre.legint(series, lbnd=-1)
        halves = (np.asarray(each / 2, self.precision) for each in (weights, partial))
        return (nodes + 1) / 2, next(halves), next(halves)


_CAREFUL = _Grade(32, 26.0, 6.0, 3.0, np.float64)
_QUICK = _Grade(24, 11.5, 12.0, 5.0, np.float32)


class _Memory:
    """The latest few batches with their answers. Each column is one question."""

    def __init__(self) -> None:
        self._batches: deque[tuple[list[int], Floats, Floats]] = deque(maxlen=4)

    def keep(self, questions: Floats, counts: list[int], answers: Floats) -> None:
        self._batches.appendleft((counts, questions, answers.copy()))

    def recall(self, questions: Floats, counts: list[int], answers: Floats) -> Counts:
        """Fill in the answers that are known, and return the columns that are left."""
        left, keys = np.arange(questions.shape[1]), _keys(questions)
        for old_counts, old, known in self._batches:
            if old_counts == counts and len(left):
                old_keys = _keys(old)
                order = old_keys.argsort()
                match = order[np.minimum(old_keys[order].searchsorted(keys[left]), len(order) - 1)]
                same = old_keys[match] == keys[left]
                same[same] = (old[:, match[same]] == questions[:, left[same]]).all(axis=0)
                answers[:, left[same]] = known[:, match[same]]
                left = left[~same]
        return left


def _keys(questions: Floats) -> Floats:
    """A number that almost always tells columns apart."""
    return np.asarray((questions * np.sin(np.arange(len(questions)) + 1.0)[:, None]).sum(axis=0))


_MEMORY: ContextVar[_Memory | None] = ContextVar("best", default=None)


@contextmanager
def remembering_best() -> Iterator[None]:
    """Within this, a large batch reuses the answers of the few before it.

    At a simulated look, the rules and then the allocator ask about the same trials.
    """
    token = _MEMORY.set(_Memory())
    try:
        yield
    finally:
        _MEMORY.reset(token)


def probability_best(
    rates: Sequence[Rate],
    *,
    highest: bool,
    active: Sequence[Any] | None = None,
    careful: bool = False,
) -> Floats:
    """Each arm's probability of being the best of the active arms. Batched, arms on the last axis.

    `active` has a flag, or an array of them, for each arm; an arm that is not active gets 0.
    `careful` gives a large batch the accuracy of a small one.
    """
    flags = [True] * len(rates) if active is None else active
    shape = np.broadcast_shapes(*(rate.shape for rate in rates), *map(np.shape, flags))

    def rows(values: Sequence[Any]) -> Any:
        return np.array([np.broadcast_to(each, shape).ravel() for each in values])

    parts = [part for rate in rates for part in rate.components]
    a, b = rows([part.a for part in parts]), rows([part.b for part in parts])
    if not highest:
        a, b = b, a
    log_weight, in_trial = rows([part.log_weight for part in parts]), rows(flags).astype(bool)
    counts = [len(rate.components) for rate in rates]
    grade = _CAREFUL if careful or a.shape[1] <= SMALL_BATCH else _QUICK
    best, unknown = np.empty(in_trial.shape), np.arange(a.shape[1])
    memory = _MEMORY.get() if grade is _QUICK else None
    if memory is not None:
        questions = np.concatenate([a, b, log_weight, np.repeat(in_trial, counts, axis=0)])
        unknown = memory.recall(questions, counts, best)
    step = max(_AT_ONCE // (len(parts) * grade.nodes), 1)
    for start in range(0, len(unknown), step):
        some = unknown[start : start + step]
        a_, b_, log_weight_, active_ = (x.take(some, axis=1) for x in (a, b, log_weight, in_trial))
        best[:, some] = _highest(a_, b_, log_weight_, active_, counts, grade)
    if memory is not None:
        memory.keep(questions, counts, best)
    return best.T.reshape(*shape, len(rates))


def _highest(
    a: Floats, b: Floats, log_weight: Floats, active: Flags, counts: list[int], grade: _Grade
) -> Floats:
    """Betas, or arms, are on the first axis. `counts` says how many betas each arm has."""
    firsts = np.cumsum([0, *counts[:-1]])

    def by_arm(combine: np.ufunc, values: Any) -> Any:
        return values if len(a) == len(counts) else combine.reduceat(values, firsts)

    present = np.repeat(active, counts, axis=0)
    log_scale = np.where(present, log_weight - log_beta(a, b), -np.inf)
    low = np.where(present, lowest_log_odds(a, b, grade.depth), -np.inf)
    high = np.where(present, -lowest_log_odds(b, a, grade.depth), -np.inf)
    # Below the highest of the arms' lower ends, that arm beats every other.
    floor, top = by_arm(np.minimum, low).max(axis=0), high.max(axis=0)
    # The more arms there are, the narrower the distribution of their maximum.
    crowd = max(1.0, (len(counts) / 4) ** 0.35)
    reach, summit = grade.deviations / crowd / (2 * np.sqrt(a + b)), _angle(high)
    knee = np.log1p((a + b).max(axis=0))
    nodes, weights, partial = grade.rule
    best, below = np.zeros(active.shape), np.ones(active.shape, grade.precision)
    left = np.flatnonzero(top > floor)
    while len(left):
        edge = top[left]
        # In arcsin √rate, a beta's standard deviation is the same wherever it lies.
        limits = np.minimum(summit[:, left], _angle(edge) - reach[:, left])
        angle = np.where(low[:, left] < edge, limits, 0).max(axis=0)
        bottom = np.maximum(
            np.where(angle > 0, 2 * np.log(np.tan(np.maximum(angle, 1e-300))), -np.inf),
            np.maximum(edge - _stride(edge, knee[left], grade.log_odds / crowd), floor[left]),
        )
        width = edge - bottom
        log_p, log_q = log_rates(edge - nodes[:, None] * width)
        logs = a[:, None, left] * log_p
        logs += b[:, None, left] * log_q
        logs += (log_scale[:, left] + np.log(width))[:, None]
        density = np.maximum(logs, -40.0, dtype=grade.precision)
        density = by_arm(np.add, np.exp(density, out=density))
        under = np.maximum(below[:, None, left] - partial @ density, 1e-12)
        below[:, left] -= weights @ density
        density *= under.prod(axis=0)
        density /= under
        best[:, left] += weights @ density
        top[left] = bottom
        left = left[bottom > floor[left]]
    best *= active
    return np.asarray(best / np.maximum(best.sum(axis=0), 1e-300))


def _angle(log_odds: Floats) -> Floats:
    return np.asarray(np.arctan(np.exp(np.clip(log_odds, -200, 200) / 2)))


def _stride(edge: Floats, knee: Floats, least: float) -> Floats:
    """Past the knee every density is a plain exponential, so panels may grow with the distance."""
    return np.asarray(np.maximum(least, np.maximum(0.6 * (edge - knee), 1.5 * (-knee - edge))))
