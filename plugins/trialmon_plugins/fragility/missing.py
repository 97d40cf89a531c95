"""What each type of endpoint tells the map: what is missing, and the data once it is filled in.

Each arm's missing outcomes can fall in a row of ways, which are numbered as steps from 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring import Context, Metric
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.endpoints import Totals
from trialmon_analyses.phrasing import counted, listed, spoken

#: The most steps of each arm that a map tries, beside the expected one.
MOST_LINES = 31
#: The same where each cell is dear, and where it is dear twice over.
FEWER_LINES, FEWEST_LINES = 11, 5
FEWEST = Metric(
    "fewest_to_change",
    "number",
    "the fewest missing outcomes that would change the signal by falling unexpectedly",
    charted=False,
)


@dataclass(frozen=True)
class Side:
    """One arm, as an axis of the map. With nothing missing it has the one step."""

    arm: str
    #: The participants whose outcome is missing, in whole or in part.
    count: int = 0
    last: int = 0
    #: The step at which they are like the known.
    expected: int = 0

    def tried(self, lines: int) -> Counts:
        spaced = np.linspace(0, self.last, lines).round().astype(np.int64)
        return np.unique(np.append(spaced, self.expected))


@dataclass(frozen=True)
class Missing(ABC):
    """The missing outcomes of a question's arms. An `index` is a position among those arms."""

    context: Context
    #: Of a categorical endpoint: those to vary together, if not the order.
    categories: tuple[str, ...] = ()

    #: How far the nearest change lies from the expected point.
    metric: ClassVar[Metric] = FEWEST

    @property
    @abstractmethod
    def sides(self) -> Sequence[Side]: ...

    @abstractmethod
    def totals(self, index: int, steps: Counts) -> Totals:
        """An arm's totals with nothing missing any more, as a batch."""

    @abstractmethod
    def title(self, index: int) -> str:
        """Of an arm's axis."""

    @abstractmethod
    def falling(self, index: int, step: int) -> str:
        """How an arm's missing outcomes fall at a step, to go before "on ARM"."""

    def assumption(self) -> str:
        """How the missing outcomes are filled in, where the axes do not say it all."""
        return ""

    @property
    def name(self) -> str:
        return spoken(self.context.question.endpoint_name)

    @property
    def lines(self) -> int:
        return MOST_LINES

    @property
    def obstacle(self) -> str:
        """Why there is no map, if there is none."""
        return "" if any(side.count for side in self.sides) else self.nothing_missing

    @property
    def nothing_missing(self) -> str:
        return f"No outcome is pending or lost on {listed(self.context.question.arms, 'or')}."

    def how_many(self, count: int) -> str:
        return f"{counted(count, 'outcome is', 'outcomes are')} pending or lost"

    def like_the_known(self, falls: str) -> str:
        """A sentence on the expected point, with a space before it."""
        return f" Like the known ones, they would show {falls}."

    def value(self, index: int, step: int) -> float:
        """Where a step lies on its axis."""
        return step

    def size(self, steps: int) -> float:
        """A distance, in the metric's unit."""
        return steps

    def departure(self, steps: int) -> str:
        """A distance, to follow "It would take"."""
        return f"{steps:,} falling otherwise"

    def shown(self, falls: str) -> str:
        """What goes round the arms' `falling`."""
        return falls

    def cut(self, steps: Sequence[Counts]) -> Cut:
        """The look's cut as a batch, with the steps of each of the question's arms filled in."""
        arms = zip(self.context.question.arms, steps, strict=True)
        return self._with({arm: self.totals(i, own) for i, (arm, own) in enumerate(arms)})

    def _with(self, filled: Mapping[str, Totals]) -> Cut:
        question, cut = self.context.question, self.context.cut
        name, arms = question.endpoint_name, question.protocol.arms
        totals, at_once = (
            {
                endpoint: tuple(map(filled.get, arms, own)) if endpoint == name else own
                for endpoint, own in each.items()
            }
            for each in (cut.totals, cut.at_once)
        )
        return replace(cut, totals=totals, at_once=at_once)

    def _arms(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.context.question.arms)
