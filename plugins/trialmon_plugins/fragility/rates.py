"""Missing outcomes that fall in a category: yes or no, or one of several."""

from functools import cached_property
from typing import Any

import numpy as np

from trialmon_analyses.inference import Counts, Flags
from trialmon_analyses.monitoring import BinaryTotals
from trialmon_analyses.monitoring.endpoints.categorical import CategoricalTotals
from trialmon_analyses.phrasing import capitalised, listed, spoken

from ..models.category_parameters import categorical, chosen_of
from .missing import Missing, Side


def _shared_out(count: Any, like: Counts) -> Counts:
    """Whole numbers in proportion, on a new last axis. With nothing to go by, they are even."""
    weights = like if like.any() else np.ones_like(like)
    running = np.multiply.outer(count, weights.cumsum() / weights.sum())
    return np.asarray(np.diff(np.round(running), prepend=0), np.int64)


class MissingEvents(Missing):
    """A step is one more event among the missing."""

    def observed(self, index: int) -> tuple[int, int]:
        """Events and known outcomes, without those imputed for the lost."""
        totals, better = self.context.totals[index], self.context.question.endpoint.better
        known = int(totals.enrolled - totals.pending - totals.lost)
        return int(totals.events - (totals.known - known) * (better == "lower")), known

    @cached_property
    def sides(self) -> list[Side]:
        sides = []
        for index, arm in self._arms():
            events, known = self.observed(index)
            count = int(self.context.totals[index].enrolled) - known
            sides.append(Side(arm, count, count, round(count * (events / known if known else 0.5))))
        return sides

    def totals(self, index: int, steps: Counts) -> BinaryTotals:
        events, known = self.observed(index)
        return BinaryTotals.of(events + steps, known + self.sides[index].count)

    def title(self, index: int) -> str:
        side = self.sides[index]
        return f"{capitalised(self.name)} among the {side.count:,} missing on {side.arm}"

    def falling(self, index: int, step: int) -> str:
        return f"{step:,} of {self.sides[index].count:,}"

    def shown(self, falls: str) -> str:
        return f"{self.name} in {falls}"


class _MissingCategories(Missing):
    def observed(self, index: int) -> Counts:
        """Without those imputed for the lost."""
        endpoint, totals = categorical(self.context.question), self.context.totals[index]
        counts: Counts = np.array(totals.counts)
        if endpoint.lost == "worst":
            counts[endpoint.end(good=False)] -= totals.lost
        return counts

    def _count(self, index: int) -> int:
        return int(self.context.totals[index].pending + self.context.totals[index].lost)

    def _completed(self, index: int, added: Counts) -> CategoricalTotals:
        size = int(self.context.totals[index].enrolled)
        return CategoricalTotals(size, size, 0, 0, self.observed(index) + added)


class MissingInCategories(_MissingCategories):
    """A step is one more of the missing in the chosen categories."""

    @cached_property
    def _chosen(self) -> Flags:
        return chosen_of(self.context.question, self.categories)

    @cached_property
    def sides(self) -> list[Side]:
        sides = []
        for index, arm in self._arms():
            count = self._count(index)
            expected = _shared_out(count, self.observed(index))[self._chosen].sum()
            sides.append(Side(arm, count, count, int(expected)))
        return sides

    def totals(self, index: int, steps: Counts) -> CategoricalTotals:
        known = self.observed(index)
        added = np.zeros((*steps.shape, len(known)), np.int64)
        for some, count in ((self._chosen, steps), (~self._chosen, self._count(index) - steps)):
            added[..., some] = _shared_out(count, known[some])
        return self._completed(index, added)

    @property
    def _which(self) -> str:
        return listed(map(spoken, self.categories), "or")

    def title(self, index: int) -> str:
        side = self.sides[index]
        return f"{capitalised(self._which)} among the {side.count:,} missing on {side.arm}"

    def falling(self, index: int, step: int) -> str:
        return f"{step:,} of {self._count(index):,}"

    def shown(self, falls: str) -> str:
        return f"{self._which} in {falls}"

    def assumption(self) -> str:
        return (
            f"The map varies how many are {self._which}. Otherwise the missing are shared among"
            " the categories like their own arm's known outcomes."
        )


class MissingGrades(_MissingCategories):
    """From the expected step, each step moves one more of the missing to an end of the scale."""

    def _like_the_known(self, index: int) -> Counts:
        return _shared_out(self._count(index), self.observed(index))

    @cached_property
    def sides(self) -> list[Side]:
        sides = []
        for index, arm in self._arms():
            count, like = self._count(index), self._like_the_known(index)
            down, up = count - int(like[0]), count - int(like[-1])
            sides.append(Side(arm, count, down + up, down))
        return sides

    def totals(self, index: int, steps: Counts) -> CategoricalTotals:
        def raised(counts: Counts, moved: Counts) -> Counts:
            """The lowest go to the top."""
            at_or_below = np.maximum(counts.cumsum() - moved[..., None], 0)
            at_or_below[..., -1] = counts.sum()
            return np.asarray(np.diff(at_or_below, prepend=0))

        like, moved = self._like_the_known(index), steps - self.sides[index].expected
        up, down = raised(like, moved), raised(like[::-1], -moved)[..., ::-1]
        return self._completed(index, np.where(moved[..., None] > 0, up, down))

    @property
    def _ends(self) -> tuple[str, str]:
        lowest, *_, highest = map(spoken, categorical(self.context.question).categories)
        return lowest, highest

    def like_the_known(self, falls: str) -> str:
        return " Suppose that none moves."

    def value(self, index: int, step: int) -> float:
        return step - self.sides[index].expected

    def title(self, index: int) -> str:
        side = self.sides[index]
        return f"Of {side.count:,} on {side.arm}, moved down (−) or up (+)"

    def falling(self, index: int, step: int) -> str:
        moved = step - self.sides[index].expected
        where = f"{abs(moved):,} of {self._count(index):,} moved to {self._ends[moved > 0]}"
        return where if moved else "none moved"

    def assumption(self) -> str:
        lowest, highest = self._ends
        return (
            "They start shared among the categories like their own arm's known outcomes."
            f" Each step moves one of them down to {lowest} or up to {highest}, the furthest"
            " first."
        )
