"""Counts over exposure. The outcome's value is the count, and its extra the time at risk."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from ...inference import Counts, Floats
from ...phrasing import as_written, counted
from ...problems import Problem
from ...settings import MAX_PARTICIPANTS
from .base import Numbers
from .entry import OutcomeField
from .followed import EventTotals, Followed


class Events(Followed):
    title = "Counts over exposure"

    type: Literal["events"]

    totals_type: ClassVar[Any] = EventTotals
    column_keys = ("exposure", "decimal")

    def time_of(self, values: Any, extra: Any) -> Any:
        return extra

    def events_of(self, values: Floats, extra: Floats) -> Counts:
        return values.astype(np.int64)

    def is_follow_up(self, before: Numbers, after: Numbers) -> bool:
        return after[0] >= before[0] and after[1] > before[1]

    def as_corrected(self, before: Numbers, after: Numbers) -> Numbers:
        count, exposure = super().as_corrected(before, after)
        return count, min(exposure, before[1])

    @property
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        label = f"{self.unit.capitalize()} at risk"
        return (
            OutcomeField("events", "Events", least=0, greatest=MAX_PARTICIPANTS),
            OutcomeField("exposure", label, "extra", least=0, greatest=self.greatest_time),
        )

    def outcome_problems(self, value: float, extra: float) -> Iterator[Problem]:
        if problems := list(super().outcome_problems(value, extra)):
            yield from problems
        elif value % 1:
            yield Problem("events", f"{as_written(value)} is not a whole number.")
        elif value and not extra:
            yield Problem("exposure", "Events need some time at risk in which to happen.")

    def tallied(self, counts: Mapping[str, Any]) -> EventTotals:
        known, events, pending, lost = (int(counts[n]) for n in ("n", "events", "pending", "lost"))
        exposure = float(counts["exposure"])
        at_risk = known if exposure / max(known, 1) < self.longest else 0
        return EventTotals(known + pending + lost, known, pending, lost, events, exposure, at_risk)

    def totals(self, values: Floats, extra: Floats, *, pending: int, lost: int) -> EventTotals:
        known, sums = len(values), (int(values.sum()), float(np.sort(extra).sum()))
        at_risk = int(np.count_nonzero(extra < self.longest))
        return EventTotals(known + pending + lost, known, pending, lost, *sums, at_risk)

    def extreme(self, size: int, *, good: bool) -> Floats:
        return np.full(size, 1e5 * (good == (self.better == "higher")))

    def typical_extra(self, size: int) -> Floats:
        """Long enough that no events at all mean a rate below any cut."""
        return np.full(size, 1e4)

    def describe_type(self) -> str:
        return f"a count of events at a constant rate{self._followed_for()}"

    def describe_lost(self) -> str:
        return "Participants marked as lost are left out of the analysis."

    def describe_outcome(self, value: float, extra: float) -> str:
        return f"{counted(int(value), 'event')} in {self.span(extra)}"
