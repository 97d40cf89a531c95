"""The parts that results share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import expit

from ..inference import TIE, Counts, Distribution, Evidence, Floats, Interval, evidence_of
from ..phrasing import as_written
from . import checks

#: What was fixed in advance: the number of trials, or the number of successes.
Sampling: TypeAlias = Literal["binomial", "pascal"]
MAX_CUTS = 8


@dataclass(frozen=True)
class Region:
    low: float
    high: float
    probability: float


@dataclass(frozen=True)
class Posterior:
    """What is known of one quantity. `regions` lie between the cuts that were asked for."""

    median: float
    interval: Interval
    level: float
    regions: tuple[Region, ...]
    distribution: Distribution = field(repr=False, compare=False)

    @classmethod
    def of(cls, distribution: Distribution, level: float, cuts: Sequence[float] = ()) -> Self:
        checks.fractions(level=level)
        edges, (least, most) = checks.numbers("cuts", cuts).tolist(), distribution.support
        if len(edges) > MAX_CUTS or any(low >= high for low, high in pairwise(edges)):
            checks.refuse("cuts", f"Give up to {MAX_CUTS} cuts, each above the one before it.")
        for cut in edges:
            if not least < cut < most:
                side, end = ("above", least) if cut <= least else ("below", most)
                checks.refuse(
                    "cuts", f"This quantity lies {side} {end:g}: {as_written(cut)} does not."
                )
        bounds = pairwise([-math.inf, *edges, math.inf]) if edges else ()
        regions = tuple(Region(*each, float(distribution.between(*each))) for each in bounds)
        low, median, high = distribution.quantile([(1 - level) / 2, 0.5, (1 + level) / 2]).tolist()
        return cls(median, Interval(low, high), level, regions, distribution)

    def below(self, cut: float) -> float:
        return float(self.distribution.below(cut))

    def above(self, cut: float) -> float:
        return float(self.distribution.above(cut))

    def quantile(self, probability: float) -> float:
        return float(self.distribution.quantile(probability))


@dataclass(frozen=True)
class PValues:
    """One-sided p-values of a count, with the observed result counted in, out, or by half."""

    inclusive: float
    exclusive: float
    mid: float
    #: Twice the smaller inclusive tail.
    two_sided: float

    @classmethod
    def of(cls, inclusive: float, exclusive: float, opposite: float) -> Self:
        two_sided = min(2 * min(inclusive, opposite), 1.0)
        return cls(inclusive, exclusive, (inclusive + exclusive) / 2, two_sided)


@dataclass(frozen=True)
class Reading:
    """The posterior probability of the null's side under a prior, to set beside a p-value."""

    prior: tuple[float, ...]
    probability: float


@dataclass(frozen=True)
class BayesFactor:
    """The evidence for an alternative (1) against a null (0)."""

    log_bf10: float

    @property
    def bf10(self) -> float:
        """Infinite past the largest float; the logarithm never is."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bf10))

    @property
    def bf01(self) -> float:
        return BayesFactor(-self.log_bf10).bf10

    @property
    def probabilities(self) -> tuple[float, float]:
        """Of the null and of the alternative, from equal prior odds."""
        return float(expit(-self.log_bf10)), float(expit(self.log_bf10))

    @property
    def evidence(self) -> Evidence:
        return evidence_of(self.log_bf10)


@dataclass(frozen=True, eq=False)
class SampleSizes:
    """The chance of success at each size tried. With counts it rises like the teeth of a saw."""

    #: The least size that reaches the target, and the least from which all those tried do.
    first: int | None
    lasting: int | None
    sizes: Counts = field(repr=False)
    chances: Floats = field(repr=False)

    @classmethod
    def of(cls, sizes: Counts, chances: Floats, target: float) -> Self:
        enough = chances >= target - TIE
        from_here = np.logical_and.accumulate(enough[::-1])[::-1]
        first, lasting = (int(sizes[x][0]) if x.any() else None for x in (enough, from_here))
        return cls(first, lasting, sizes, chances)

    def at(self, size: int) -> float:
        checks.whole("size", size, int(self.sizes[0]), int(self.sizes[-1]))
        return float(self.chances[size - self.sizes[0]])
