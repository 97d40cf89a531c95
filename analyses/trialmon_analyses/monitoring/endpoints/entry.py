"""What people type of an endpoint: one participant's outcome, or one arm's tally."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...phrasing import as_written, listed
from ...settings import MAX_PARTICIPANTS

#: Beyond this a float no longer holds every whole number, and a value is surely a slip.
LARGEST = 1e15


def _outside(number: float, least: float, greatest: float) -> str:
    if least <= number <= greatest:
        return ""
    if not abs(number) <= LARGEST:
        return "This is too large to be a measurement."
    if number < least:
        return f"{as_written(number)} is below the least possible value, {as_written(least)}."
    return f"{as_written(number)} is above the greatest possible value, {as_written(greatest)}."


@dataclass(frozen=True)
class OutcomeField:
    """One box of the form for a known outcome: a choice if it has `choices`, else a number."""

    name: str
    label: str
    #: The column of `Outcomes` that holds it. A blank is held as NaN.
    fills: Literal["value", "extra"] = "value"
    required: bool = True
    #: Each choice in words, and the number that stands for it.
    choices: Mapping[str, float] = field(default_factory=dict)
    least: float = -LARGEST
    greatest: float = LARGEST

    def objection(self, number: float) -> str:
        """Why the field cannot hold this number, if it cannot."""
        if math.isnan(number):
            return "This is needed with a known outcome." if self.required else ""
        if not self.choices:
            return _outside(number, self.least, self.greatest)
        return "" if number in self.choices.values() else f"Choose {listed(self.choices, 'or')}."


@dataclass(frozen=True)
class TallyField:
    """One figure of an arm's totals. A blank one is left out of the tally."""

    name: str
    label: str
    kind: Literal["count", "number"] = "count"
    required: bool = True
    least: float = 0
    greatest: float = MAX_PARTICIPANTS

    def objection(self, number: float | None) -> str:
        if number is None:
            return "This is required." if self.required else ""
        if self.kind == "count" and number % 1:
            return f"{as_written(number)} is not a whole number."
        return _outside(number, self.least, self.greatest)
