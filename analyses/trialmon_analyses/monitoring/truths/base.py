"""What a simulation needs to know of a type of endpoint."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...inference import Counts, Floats
from ..endpoints import Totals


@dataclass(frozen=True)
class Nature(ABC):
    """A `truth` is what a scenario states of one arm: a value, or a prior for it.

    `parameters` are true values as an array that ends in the axes (arm, trial), or in one axis of
    participants. An arm's outcomes come down to `sums`, which lie on the first axis.
    """

    endpoint: Any
    #: What the scenario states of each arm.
    truths: Sequence[Any]

    #: What the editor says above the arms' boxes.
    help: ClassVar[str]
    #: What to write, for a message that follows "Give".
    example: ClassVar[str]
    #: What an `effect` is: of one arm, and of an arm against the control.
    measures: ClassVar[tuple[str, str]]
    #: Roughly what a forecast costs for one trial, if it does not depend on the places left.
    forecast_seconds: ClassVar[float] = 0.0
    #: The type that holds sums of statistics exactly enough.
    sums_type: ClassVar[type] = np.float64

    @staticmethod
    @abstractmethod
    def parsed(given: Any) -> Any:
        """A truth from a scenario or from an earlier call, or None if it has another form."""

    @staticmethod
    @abstractmethod
    def is_prior(truth: Any) -> bool: ...

    @abstractmethod
    def describe(self, truth: Any) -> str:
        """In a few words, for a table."""

    @abstractmethod
    def objection(self, truth: Any, drift: float) -> str:
        """Why an arm cannot have this truth, if it cannot."""

    def outright(self, truth: Any) -> Any:
        """The same truth, stated without reference to another arm."""
        return truth

    @abstractmethod
    def between(self, start: Any, end: Any, share: float) -> Any:
        """That share of the way from one fixed, outright truth to another, or past it."""

    @abstractmethod
    def effect(self, arm: Any, control: Any = None) -> float | None:
        """Fixed, outright truths as one number for an axis, if there is such a number."""

    @abstractmethod
    def parameters(self, truths: Sequence[Any], trials: int, rng: np.random.Generator) -> Floats:
        """Each trial's true values, drawn where they have a prior."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many sums an arm has."""

    @abstractmethod
    def totals(self, counts: Totals, sums: Any) -> Totals:
        """One arm's totals as plugins get them."""

    def event_chance(self, truth: Any, drift: float) -> float:
        """The least chance that a participant has an event, for looks that count events.

        Where there are events, they are the first of the statistics.
        """
        return 0.0

    def failure_chances(self, parameters: Floats) -> Floats | None:
        """The chance of a bad outcome by (arm, trial), if outcomes are either good or bad."""
        return None


class OutcomeNature(Nature):
    """Each participant has one outcome, whose `statistics` add up to the arm's sums."""

    @property
    def width(self) -> int:
        return len(self.statistics(np.zeros(0)))

    @abstractmethod
    def outcomes(
        self, parameters: Floats, drift: Any, rng: np.random.Generator
    ) -> tuple[Floats, Floats | None]:
        """Each participant's value and any `extra`, at a truth that has drifted that far."""

    @abstractmethod
    def statistics(self, outcomes: Floats, extra: Floats | None = None) -> Any:
        """What each outcome adds to its arm's sums."""

    @abstractmethod
    def sums(self, parameters: Floats, sizes: Counts, rng: np.random.Generator) -> Any:
        """The sums of that many outcomes on each arm of each trial, drawn at once."""
