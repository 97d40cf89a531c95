"""The boundaries of a trial as it stands: the looks held, this one, and those still planned."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.crossing import Drift, LooksAhead
from trialmon_analyses.inference.spending import AlphaSpending
from trialmon_analyses.monitoring import Context

from .information import planned_information


@lru_cache(maxsize=64)
def _boundaries(spending: AlphaSpending, fractions: tuple[float, ...], final: bool) -> Floats:
    """Cached, as every look of a design that keeps to its plan asks for the same ones."""
    return spending.boundaries(fractions, final=final) if fractions else np.empty(0)


@dataclass(frozen=True)
class Plan:
    spending: AlphaSpending
    context: Context

    @property
    def maximum(self) -> int:
        return planned_information(self.context.question.protocol)

    @property
    def spends_now(self) -> bool:
        return self.context.place.kind == "planned" and self.context.place.count > 0

    @property
    def spends_all(self) -> bool:
        """A trial ended far short does not: else it could be ended whenever the rest would do."""
        return self.context.place.success_index is None

    @property
    def knows_its_past(self) -> bool:
        """A file alone does not say how many outcomes the looks on earlier dates had."""
        place = self.context.place
        return bool(place.earlier) or place.index == place.skipped

    @cached_property
    def held(self) -> list[int]:
        """The counts at which alpha has been spent, this look's among them.

        A look that adds no information takes the place of the one before it.
        """
        place, counts = self.context.place, list[int]()
        for count in [*place.earlier, *[place.count] * self.spends_now]:
            while counts and counts[-1] >= count:
                counts.pop()
            counts += [count] * (count > 0)
        return counts

    @cached_property
    def ahead(self) -> list[int]:
        """The counts of the looks to come. Of looks on dates, only the last is foreseen."""
        place, looks = self.context.place, self.context.question.protocol.looks
        if place.final:
            return []
        planned = looks.counts or (self.maximum,)
        return list(planned[bisect_right(planned, max([place.count, *self.held[-1:]])) :])

    @cached_property
    def fractions(self) -> tuple[float, ...]:
        maximum = self.maximum
        return tuple(count / maximum for count in self.held + self.ahead)

    @cached_property
    def boundaries(self) -> Floats:
        return _boundaries(self.spending, self.fractions, self.spends_all)

    @cached_property
    def spent(self) -> Floats:
        """The alpha spent by each look."""
        if not self.fractions:
            return np.empty(0)
        return np.exp(self.spending.log_spent_at(self.fractions, final=self.spends_all))

    @property
    def spent_so_far(self) -> float:
        return float(self.spent[len(self.held) - 1]) if self.held else 0.0

    @property
    def boundary(self) -> float:
        """This look's, infinite if it spends nothing."""
        return float(self.boundaries[len(self.held) - 1]) if self.spends_now else math.inf

    def power(self, z: Floats, drift: Drift) -> Floats:
        """The chance of crossing a boundary, now or later, for a z that crosses upwards."""
        now, later = self.context.place.count, np.zeros_like(z)
        if not now:
            return later + np.nan
        if self.ahead:
            later = LooksAhead(now, self.ahead, self.boundaries[len(self.held) :]).power(z, drift)
        return np.where(z >= self.boundary, 1.0, later)
