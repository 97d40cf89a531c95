"""A chance found by simulation, with more draws where a rule's threshold is close."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .basics import Counts, Flags, Floats

#: The most work for one answer. A unit is about one simulated assignment from the urn.
MAX_WORK = 60_000_000
_AT_ONCE = 20_000


@dataclass(frozen=True)
class Effort:
    """The draws for one answer: at first, at the fewest if they are dear, and at the most."""

    first: int
    fewest: int
    most: int
    #: In the units of `MAX_WORK`.
    work: int


FULL = Effort(10_000, 100, 1_000_000, MAX_WORK)
#: For each of many made-up looks, such as those of a design.
LIGHT = Effort(100, 25, 1_600, MAX_WORK // 30)

#: Standard errors from a threshold within which more are drawn: a rule needs three to decide.
_NEAR = 4


@dataclass(frozen=True)
class Sampled:
    hits: Counts
    draws: Counts

    @property
    def value(self) -> Floats:
        return self.hits / self.draws

    @property
    def error(self) -> Floats:
        """Never 0, which would pass for exact, even if every draw came out alike."""
        chance = (self.hits + 1) / (self.draws + 2)
        return np.asarray(np.sqrt(chance * (1 - chance) / self.draws))


def sampled_chance(
    hits_in: Callable[[Counts], Flags],
    size: int,
    thresholds: Sequence[float],
    work_per_draw: int,
    *,
    draws: int | None = None,
    effort: Effort = FULL,
) -> Sampled:
    """For each of `size` cases, how often `hits_in` is true of it. That draws once per entry.

    With `draws`, exactly so many are made.
    """
    affordable = effort.work // max(work_per_draw, 1)
    found = Sampled(np.zeros(size, np.int64), np.zeros(size, np.int64))
    cases = np.arange(size)
    more = draws or min(max(affordable // (4 * size), effort.fewest), effort.first)
    while more:
        for start in range(0, len(cases) * more, _AT_ONCE):
            entries = cases[np.arange(start, min(start + _AT_ONCE, len(cases) * more)) // more]
            np.add.at(found.hits, entries[hits_in(entries)], 1)
        found.draws[cases] += more
        gaps = np.abs(np.subtract.outer(found.value[cases], thresholds))
        cases = cases[(gaps < _NEAR * found.error[cases, None]).any(axis=1)]
        if draws or not len(cases):
            break
        drawn, spare = int(found.draws[cases[0]]), affordable - int(found.draws.sum())
        more = min(3 * drawn, spare // len(cases), effort.most - drawn)
        more *= 2 * more >= drawn  # fewer would hardly narrow the error
    return found
