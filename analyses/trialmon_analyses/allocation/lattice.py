"""Every table of counts that two arms can reach under an adaptive rule, step by step.

The chance of a path is the allocator's chances along it, times a likelihood that depends on the
last table alone. So one pass, with the allocator's chances only, serves every true rate and every
prior: forwards for a design, and backwards for a forecast.

Tables are numbered so that one step's are the first of the next step's. The count that is left
implicit then needs no move, and the others are the same gathers at every step.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..inference import Counts, Floats
from .contract import Allocator
from .standing import Latest, Results, Standing

#: An arm's chance at each table (None if it is certain), and where a bad and a good outcome lead.
Move = tuple[Floats | None, Counts | slice, Counts]
#: A step's weights grow at most twofold, and must stay within the range of a double.
MOST_STEPS = 900


def _triangle(size: Any) -> Any:
    return size * (size + 1) // 2


def _pairs(most: int) -> tuple[Counts, Counts]:
    """Each sum up to `most` with each second term, by rising sum."""
    sums = np.repeat(np.arange(most + 1), np.arange(1, most + 2))
    return sums, np.arange(len(sums)) - _triangle(sums)


@dataclass(frozen=True, eq=False)
class Lattice(ABC):
    #: Good and bad outcomes at step 0, by arm.
    good: Counts
    bad: Counts
    steps: int

    @abstractmethod
    def size(self, step: int) -> int:
        """How many tables there are after that many more outcomes."""

    @property
    def work(self) -> float:
        """The tables that a whole pass visits."""
        return sum(map(self.size, range(self.steps + 1))) if self.steps <= MOST_STEPS else math.inf

    @abstractmethod
    def results(self, step: int, where: Counts | slice) -> Results: ...

    @abstractmethod
    def locate(self, good: Counts, bad: Counts) -> Counts:
        """The numbers of tables, each within its own step."""

    @abstractmethod
    def _moves(self, step: int) -> Iterator[Move]: ...

    def latest(self, step: int, where: Counts) -> Latest:
        """An outcome that sends the next participant where these tables do, if it matters."""
        return Latest(np.full(len(where), Latest().arm), np.zeros(len(where), bool))

    def forward(self, weights: Floats, step: int) -> Floats:
        """Carry weights from a step to the next."""
        ahead = np.zeros(self.size(step + 1))
        for chance, if_bad, if_good in self._moves(step):
            moved = weights if chance is None else weights * chance
            for target in (if_bad, if_good):
                if isinstance(target, slice):
                    ahead[target] += moved
                else:
                    np.add.at(ahead, target, moved)
        return ahead

    def backward(self, values: Floats, step: int) -> Floats:
        """Carry values from the next step back to this one."""
        found: Any = 0.0
        for chance, if_bad, if_good in self._moves(step):
            both = values[if_bad] + values.take(if_good)
            found = both if chance is None else found + both * chance
        return np.asarray(found)


@dataclass(frozen=True, eq=False)
class SwitchingLattice(Lattice):
    """Zelen's rule. Failures alternate, so the two counts of good outcomes fix the table."""

    first: int

    def size(self, step: int) -> int:
        return int(_triangle(step + 1))

    @cached_property
    def _tables(self) -> tuple[Counts, Counts]:
        return _pairs(self.steps)

    def _next_arm(self, step: int, goods: Counts) -> Counts:
        return (self.first + step - goods) & 1

    @cached_property
    def _if_good(self) -> list[Counts]:
        """For even steps and for odd."""
        goods, second = self._tables
        return [_triangle(goods + 1) + second + self._next_arm(step, goods) for step in (0, 1)]

    def results(self, step: int, where: Counts | slice) -> Results:
        goods, second = (each[: self.size(step)][where] for each in self._tables)
        bad = [(step - goods + (arm == self.first)) >> 1 for arm in (0, 1)]
        return Results([goods - second, second] + self.good[:, None], bad + self.bad[:, None])

    def latest(self, step: int, where: Counts) -> Latest:
        return Latest(self._next_arm(step, self._tables[0][where]), np.ones(len(where), bool))

    def locate(self, good: Counts, bad: Counts) -> Counts:
        more = good - self.good[:, None]
        return np.asarray(_triangle(more[0] + more[1]) + more[1])

    def _moves(self, step: int) -> Iterator[Move]:
        size = self.size(step)
        yield None, slice(size), self._if_good[step & 1][:size]


@dataclass(frozen=True, eq=False)
class CountsLattice(Lattice):
    """A rule that reads the four counts, as the urn does. The last of them is implicit."""

    allocator: Allocator
    #: Any standing of the trial, for its setup.
    standing: Standing

    def size(self, step: int) -> int:
        return (step + 1) * (step + 2) * (step + 3) // 6

    @staticmethod
    def _number(good_0: Counts, bad_0: Counts, good_1: Counts) -> Counts:
        first, all_three = good_0 + bad_0, good_0 + bad_0 + good_1
        return np.asarray(_triangle(all_three) * (all_three + 2) // 3 + _triangle(first) + bad_0)

    @cached_property
    def _added(self) -> tuple[Counts, Counts, Counts]:
        """What each table adds to the first arm's good and bad outcomes, and the second's good."""
        sizes = _triangle(np.arange(1, self.steps + 2))
        all_three = np.repeat(np.arange(self.steps + 1), sizes)
        within = np.arange(len(all_three)) - np.repeat(sizes.cumsum() - sizes, sizes)
        first, bad_0 = (each[within] for each in _pairs(self.steps))
        return first - bad_0, bad_0, all_three - first

    @cached_property
    def _counts(self) -> tuple[Counts, ...]:
        """The four counts; the last, less the step."""
        good_0, bad_0, good_1 = self._added
        bad_1 = self.bad[1] - good_0 - bad_0 - good_1
        return good_0 + self.good[0], good_1 + self.good[1], bad_0 + self.bad[0], bad_1

    @cached_property
    def _targets(self) -> list[Counts]:
        good_0, bad_0, good_1 = (each[: self.size(self.steps - 1)] for each in self._added)
        after_bad_0 = self._number(good_0, bad_0 + 1, good_1)
        return [after_bad_0, after_bad_0 - 1, self._number(good_0, bad_0, good_1 + 1)]

    def results(self, step: int, where: Counts | slice) -> Results:
        good_0, good_1, bad_0, bad_1 = (each[: self.size(step)][where] for each in self._counts)
        return Results([good_0, good_1], [bad_0, bad_1 + step])

    def locate(self, good: Counts, bad: Counts) -> Counts:
        return self._number(good[0] - self.good[0], bad[0] - self.bad[0], good[1] - self.good[1])

    def _moves(self, step: int) -> Iterator[Move]:
        size = self.size(step)
        standing = replace(self.standing, now=self.results(step, slice(size)))
        chances = self.allocator.probabilities(standing)
        bad_0, good_0, good_1 = (each[:size] for each in self._targets)
        yield chances[0], bad_0, good_0
        yield chances[1], slice(size), good_1
