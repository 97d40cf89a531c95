"""One arm: a beta or beta-mixture prior, and the posterior of its rate and odds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Self

import numpy as np
from scipy.special import betaincinv, gammaln

from .basics import Counts, Floats, Side, as_counts
from .distribution import Distribution
from .special import log_beta, log_lower_tail, lower_tail

SHAPE_LIMITS = (0.001, 1e6)
"""The prior shapes over which the numbers are known to be right."""
_MANY = 12  # more betas than a protocol can list


@dataclass(frozen=True, init=False)
class BetaPrior:
    """Beta(a, b), or a weighted mixture of betas."""

    shapes: tuple[tuple[float, float], ...]
    weights: tuple[float, ...]

    def __init__(self, a: float, b: float) -> None:
        self._set([(a, b)], [1.0])

    @classmethod
    def mixture(cls, shapes: Sequence[Sequence[float]], weights: Sequence[float]) -> Self:
        prior = cls.__new__(cls)
        prior._set(shapes, weights)
        return prior

    def _set(self, shapes: Sequence[Sequence[float]], weights: Sequence[float]) -> None:
        low, high = SHAPE_LIMITS
        if not all(len(pair) == 2 and all(low <= x <= high for x in pair) for pair in shapes):
            raise ValueError(f"A beta prior has two shapes, each from {low} to {high:,.0f}.")
        if len(shapes) != len(weights):
            raise ValueError("A mixture needs one weight for each beta.")
        if not all(weight >= 0 for weight in weights) or abs(sum(weights) - 1) > 1e-6:
            raise ValueError("The weights of a mixture cannot be negative, and must sum to 1.")
        total = math.fsum(weights)
        object.__setattr__(self, "shapes", tuple((float(a), float(b)) for a, b in shapes))
        object.__setattr__(self, "weights", tuple(float(weight) / total for weight in weights))

    @property
    def in_use(self) -> list[tuple[tuple[float, float], float]]:
        """The shapes and weight of each beta whose weight is not zero."""
        return [beta for beta in zip(self.shapes, self.weights, strict=True) if beta[1]]

    def updated(self, events: int | Counts, total: int | Counts) -> "Rate":
        """The posterior after that many events among that many known outcomes."""
        events, total = as_counts(events, "Events"), as_counts(total, "A total")
        if np.count_nonzero(events > total):
            raise ValueError("There cannot be more events than outcomes.")
        return Rate(self, events, total)


JEFFREYS = BetaPrior(0.5, 0.5)
UNIFORM = BetaPrior(1, 1)


@dataclass(frozen=True, eq=False)
class Component:
    """One beta of a posterior, for the whole batch."""

    log_weight: Floats | float
    a: Floats
    b: Floats

    @property
    def weight(self) -> Floats:
        return np.exp(self.log_weight)


class Rate(Distribution):
    """The posterior of an arm's event rate. `BetaPrior.updated` checks the counts and makes one."""

    def __init__(self, prior: BetaPrior, events: Counts, total: Counts) -> None:
        self.prior, self.events, self.total = prior, events, total
        others = total - events
        self.components = [
            Component(math.log(weight), np.add(a, events), np.add(b, others))
            for (a, b), weight in prior.in_use
        ]
        if len(self.components) > 1:
            joints = self._log_joints()
            marginal = reduce(np.logaddexp, joints)
            self.components = [
                Component(joint - marginal, part.a, part.b)
                for joint, part in zip(joints, self.components, strict=True)
            ]

    def __repr__(self) -> str:
        return f"Rate({self.prior}, events={self.events}, total={self.total})"

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.components[0].b.shape

    @property
    def weights(self) -> Floats:
        """The posterior weight of each of the prior's betas, on the last axis."""
        weights = np.zeros((*self.shape, len(self.prior.weights)))
        for place, part in zip(np.flatnonzero(self.prior.weights), self.components, strict=True):
            weights[..., place] = part.weight
        return weights

    def mean(self) -> Floats:
        return self._mixed([part.a / (part.a + part.b) for part in self.components])

    def sd(self) -> Floats:
        mean, squares = self.mean(), []
        for part in self.components:
            size = part.a + part.b
            squares.append(part.a * part.b / (size**2 * (size + 1)) + (part.a / size - mean) ** 2)
        return np.asarray(np.sqrt(self._mixed(squares)))

    def log_marginal(self) -> Floats:
        """The log prior probability of the outcomes in their order: no binomial coefficient."""
        return np.asarray(reduce(np.logaddexp, self._log_joints()))

    def predictive(self, more: int | Counts) -> Floats:
        """The masses of 0, 1, ... events among `more` further outcomes, on the last axis."""
        more = as_counts(more, "The number of outcomes to come")
        if len(self.components) > _MANY and (finals := np.unique(self.total + more)).size == 1:
            return self._predictive_by_marginals(more, int(finals[0]))
        longest = int(more.max(initial=0) if more.ndim else more)
        count = np.arange(float(longest))
        left = more[..., None] - count
        possible = left > 0 if more.ndim else None
        if possible is not None:
            left = np.maximum(left, 1)
        masses = []
        for part in self.components:
            # Each mass from its neighbour: quicker than log-gammas, and loses fewer digits.
            a, b = part.a[..., None], part.b[..., None]
            steps = np.log(left * (a + count) / ((count + 1) * (left - 1 + b)))
            if possible is not None:
                steps = np.where(possible, steps, -np.inf)
            logs = np.zeros((*steps.shape[:-1], longest + 1))
            np.add.accumulate(steps, axis=-1, out=logs[..., 1:])
            mass = np.exp(logs - np.maximum.reduce(logs, axis=-1, keepdims=True))
            masses.append(mass * (part.weight[..., None] / np.add.reduce(mass, -1, keepdims=True)))
        return np.asarray(reduce(np.add, masses))

    def log_tail(self, x: float, side: Side) -> Floats:
        """The logarithm of a tail at an x inside (0, 1), finite however small the tail."""
        logs = []
        for part in self.components:
            a, b, log_p, log_q = map(
                np.ravel, np.broadcast_arrays(part.a, part.b, math.log(x), math.log1p(-x))
            )
            tail = (a, b, log_p, log_q) if side == "below" else (b, a, log_q, log_p)
            logs.append(part.log_weight + log_lower_tail(*tail).reshape(self.shape))
        return np.asarray(reduce(np.logaddexp, logs))

    def _predictive_by_marginals(self, more: Counts, final: int) -> Floats:
        """For a mixture of many betas: one table of final marginals serves the whole batch."""
        count = np.arange(more.max() + 1)
        left = more[..., None] - count
        orders = -gammaln(count + 1.0) - gammaln(np.maximum(left, 0) + 1.0)
        ends = _final_marginals(self.prior, final)[
            np.minimum(self.events[..., None] + count, final)
        ]
        logs = np.where(left >= 0, orders + ends, -np.inf)
        masses = np.exp(logs - logs.max(axis=-1, keepdims=True))
        masses /= masses.sum(axis=-1, keepdims=True)
        return np.broadcast_to(masses, np.broadcast_shapes((*self.shape, 1), masses.shape)).copy()

    def _log_joints(self) -> Floats:
        """For each beta, on the first axis."""
        shapes, weights = zip(*self.prior.in_use, strict=True)
        a, b = np.reshape(np.transpose(shapes), (2, -1, *[1] * len(self.shape)))
        before = np.log(weights).reshape(a.shape) - log_beta(a, b)
        return np.asarray(before + log_beta(a + self.events, b + (self.total - self.events)))

    def _mixed(self, values: list[Floats]) -> Floats:
        if len(values) == 1:
            return np.asarray(values[0])
        weights = [part.weight for part in self.components]
        # Dividing by the weights' sum keeps their rounding out of a probability near 1.
        return np.asarray(sum(w * x for w, x in zip(weights, values, strict=True)) / sum(weights))

    def _tail(self, x: float, side: Side) -> Floats:
        return self._tail_at(x, 1 - x, side)

    def _tail_at(self, p: float, q: float, side: Side) -> Floats:
        if side == "below":
            return self._mixed([lower_tail(part.a, part.b, p, q) for part in self.components])
        return self._mixed([lower_tail(part.b, part.a, q, p) for part in self.components])

    def _density(self, x: Floats) -> Floats:
        return self._density_at(np.log(x), np.log1p(-x), 0.0)

    def _density_at(self, log_p: Floats, log_q: Floats, log_slope: Floats | float) -> Floats:
        heights: list[Floats] = []
        for part in self.components:
            log_kernel = (part.a - 1) * log_p + (part.b - 1) * log_q + log_slope
            heights.append(np.asarray(np.exp(log_kernel - log_beta(part.a, part.b))))
        return self._mixed(heights)

    def _rough_quantile(self, p: Floats) -> Floats:
        quantiles = [np.asarray(betaincinv(part.a, part.b, p), float) for part in self.components]
        return np.nan_to_num(self._mixed(quantiles).ravel(), nan=0.5)

    def _parts(self) -> list[tuple[Floats, "Rate"]]:
        return [
            (part.weight, Rate(BetaPrior(*shapes), self.events, self.total))
            for (shapes, _), part in zip(self.prior.in_use, self.components, strict=True)
        ]


@lru_cache(maxsize=16)
def _final_marginals(prior: BetaPrior, final: int) -> Floats:
    return prior.updated(np.arange(final + 1), final).log_marginal()


@dataclass(frozen=True, eq=False)
class Odds(Distribution):
    """The posterior of rate / (1 - rate)."""

    rate: Rate

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rate.shape

    def _tail(self, x: float, side: Side) -> Floats:
        return self.rate._tail_at(x / (1 + x), 1 / (1 + x), side)

    def _density(self, x: Floats) -> Floats:
        log_q = -np.log1p(x)
        return self.rate._density_at(np.log(x) + log_q, log_q, 2 * log_q)

    def _rough_quantile(self, p: Floats) -> Floats:
        rate = self.rate._inside(self.rate._rough_quantile(p))
        return rate / (1 - rate)

    def _parts(self) -> list[tuple[Floats, "Odds"]]:
        return [(weight, Odds(rate)) for weight, rate in self.rate._parts()]
