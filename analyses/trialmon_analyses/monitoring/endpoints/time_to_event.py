"""A time to an event. The outcome's value is the time from entry, and its extra the status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ...inference import Counts, Flags, Floats
from ...inference.survival import GammaPrior, Hazards, events_and_exposure, log_rank
from ...phrasing import as_written, listed
from ...problems import Problem
from .base import Numbers
from .entry import OutcomeField
from .followed import Duration, EventTotals, Followed

#: How the time ended: in the event, at the latest contact, or at the last contact ever.
EVENT, NO_EVENT, LOST = 1.0, 0.0, -1.0
#: The events that the default prior of a piecewise model is worth, in each piece.
_PIECE_WORTH = 0.1


@dataclass(frozen=True)
class SurvivalTotals(EventTotals):
    #: With the pieces on the last axis. An exponential model has one.
    piece_events: Any
    piece_exposure: Any
    #: Of the log-rank test against the control: observed minus expected events, and its variance.
    #: Both are 0 for the control itself.
    excess: Any = 0.0
    variance: Any = 0.0


class Observed(NamedTuple):
    """Known outcomes as they are analysed: censored at the end of `follow_up`."""

    time: Floats
    event: Flags
    at_risk: Flags
    lost: Flags


class TimeToEvent(Followed):
    title = "Time to an event"

    type: Literal["time_to_event"]
    model: Literal["exponential", "piecewise"] = Field(
        default="exponential",
        title="Hazard model",
        description="Exponential is one constant hazard, and piecewise lets it change at the "
        "breaks.",
    )
    breaks: Annotated[tuple[Duration, ...], Field(max_length=12)] = Field(
        default=(),
        title="Breaks",
        description="Of a piecewise model: the times at which the hazard may change.",
    )

    totals_type: ClassVar[Any] = SurvivalTotals
    column_keys = ("time", "event", "event_date", "last_seen", "decimal")

    @model_validator(mode="after")
    def _pieces_fit(self) -> Self:
        if bool(self.breaks) != (self.model == "piecewise"):
            raise ValueError('Give model = "piecewise" and its `breaks` together, or neither.')
        if any(earlier >= later for earlier, later in pairwise(self.breaks)):
            raise ValueError("Each of the `breaks` must be above the one before it.")
        if self.breaks and self.breaks[-1] >= self.longest:
            raise ValueError("The `breaks` must come before the end of `follow_up`.")
        if self.breaks and not all(each.gamma[1] for each in self.prior.values()):
            raise ValueError(
                "A piece that nobody has reached rests on the prior, so give it a rate above 0."
            )
        return self

    def prior_of(self, arm: str) -> GammaPrior:
        if not self.breaks:
            return super().prior_of(arm)
        # Centred on a mean time to the event as long as the last break, whatever the unit.
        default = _PIECE_WORTH, _PIECE_WORTH * self.breaks[-1]
        return GammaPrior(*self._gamma(arm, default), self.breaks)

    def updated(self, prior: GammaPrior, totals: SurvivalTotals) -> Hazards:
        if not self.breaks:
            return super().updated(prior, totals)
        return prior.updated(totals.piece_events, totals.piece_exposure)

    def observed(self, values: Floats, extra: Floats) -> Observed:
        event, short = (extra == EVENT) & (values <= self.longest), values < self.longest
        time = np.minimum(values, self.longest)
        return Observed(time, event, short & (extra == NO_EVENT), short & (extra == LOST))

    def time_of(self, values: Any, extra: Any) -> Any:
        return values

    def events_of(self, values: Floats, extra: Floats) -> Counts:
        return self.observed(values, extra).event.astype(np.int64)

    def is_follow_up(self, before: Numbers, after: Numbers) -> bool:
        (earlier, status), (later, _) = before, after
        return later >= earlier if status == NO_EVENT else status == LOST and later > earlier

    def as_corrected(self, before: Numbers, after: Numbers) -> Numbers:
        if before[1] == EVENT and after[1] != EVENT and after[0] > before[0]:
            return before[0], NO_EVENT
        return super().as_corrected(before, after)

    @property
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        label = f"{self.unit.capitalize()} from enrolment"
        statuses = {"event": EVENT, "no event so far": NO_EVENT, "lost": LOST}
        return (
            OutcomeField("time", label, least=0, greatest=self.greatest_time),
            OutcomeField("status", "Status", "extra", choices=statuses),
        )

    def tally_problems(self, counts: Mapping[str, float]) -> Iterator[Problem]:
        if problems := list(super().tally_problems(counts)):
            yield from problems
        elif counts["events"] > counts["n"]:
            yield Problem("events", "There are more events than participants followed.")

    def tallied(self, counts: Mapping[str, Any]) -> SurvivalTotals:
        known, events, pending, lost = (int(counts[n]) for n in ("n", "events", "pending", "lost"))
        sums = events, float(counts["exposure"])
        pieces = (np.array([each]) for each in sums)
        enrolled = known + pending + lost
        return SurvivalTotals(enrolled, known, pending, lost, *sums, known - events, *pieces)

    def totals(self, values: Floats, extra: Floats, *, pending: int, lost: int) -> SurvivalTotals:
        seen = self.observed(values, extra)
        # In order, so that the sums do not depend on the order of the rows.
        order = np.argsort(seen.time)
        events, exposure = events_and_exposure(seen.time[order], seen.event[order], self.breaks)
        return SurvivalTotals(
            enrolled=len(values) + pending + lost,
            known=len(values),
            pending=pending,
            lost=lost + int(seen.lost.sum()),
            events=int(events.sum()),
            exposure=float(exposure.sum()),
            at_risk=int(seen.at_risk.sum()),
            piece_events=events,
            piece_exposure=exposure,
        )

    def log_rank(self, arm: Sequence[Floats], control: Sequence[Floats]) -> tuple[float, float]:
        """The arm's observed minus expected events, and the variance, from times and statuses."""
        seen = self.observed(*map(np.concatenate, zip(arm, control, strict=True)))
        test = log_rank(seen.time, seen.event, np.arange(len(seen.time)) < len(arm[0]))
        return float(test.observed - test.expected), float(test.variance)

    def compared(
        self, totals: Any, arm: Sequence[Floats], control: Sequence[Floats]
    ) -> SurvivalTotals:
        excess, variance = self.log_rank(arm, control)
        found: SurvivalTotals = replace(totals, excess=excess, variance=variance)
        return found

    def extreme(self, size: int, *, good: bool) -> Floats:
        """Events at once, or ages away. They differ, as ties would hide them from a rank test."""
        return (1e6 if good == (self.better == "higher") else 1e-6) * np.linspace(1, 2, size)

    def typical_extra(self, size: int) -> Floats:
        return np.full(size, EVENT)

    def describe_type(self) -> str:
        hazard = "a constant hazard"
        if self.breaks:
            times = listed([*map(as_written, self.breaks[:-1]), self.span(self.breaks[-1])])
            hazard = f"a hazard that may change at {times}"
        return f"a time to an event{self._followed_for()}, with {hazard}"

    def describe_better(self) -> str:
        return {"higher": "longer", "lower": "shorter"}.get(self.better, "neither direction")

    def describe_prior(self, arm: str) -> str:
        return super().describe_prior(arm) + " in each piece" * bool(self.breaks)

    def describe_outcome(self, value: float, extra: float) -> str:
        status = {EVENT: "event at", NO_EVENT: "no event by", LOST: "lost after"}[extra]
        return f"{status} {self.span(value)}"
