"""What times to an event and counts over exposure share: events in follow-up, and gamma priors."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ...inference import Counts, Floats
from ...inference.survival import GammaPrior, Hazards
from ...phrasing import as_written, counted, number
from ...problems import Problem
from ...settings import ALL_ARMS, Number, Settings
from .base import Count, Endpoint, Numbers, Totals, by_arm_problems, for_each_arm
from .binary import GREATEST_SHAPE, LEAST_SHAPE
from .entry import LARGEST, TallyField

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
LONGEST_YEARS = 150
#: In days. It undoes the rounding of a time that is kept in another unit.
_MARGIN = 1e-6
Duration = Annotated[Number, Field(gt=0, le=1e6)]


class Gamma(Settings):
    """`{ gamma = [shape, rate] }`: worth `shape` events in `rate` units of follow-up."""

    gamma: tuple[
        Annotated[Number, Field(ge=LEAST_SHAPE, le=GREATEST_SHAPE)],
        Annotated[Number, Field(ge=0, le=LARGEST)],
    ] = Field(
        title="Gamma shape and rate",
        description="2, 100 is worth 2 events in 100 units of follow-up.",
    )


@dataclass(frozen=True)
class EventTotals(Totals):
    """`known` are those with follow-up on record, and `pending` those with none yet.

    Whoever was lost after some follow-up is among both the known and the lost.
    """

    events: Count
    #: The follow-up of all of them, in the endpoint's unit.
    exposure: Any
    #: Those of the known who can still add follow-up.
    at_risk: Count

    @property
    def unfinished(self) -> Count:
        return self.pending + self.at_risk

    @property
    def evidence(self) -> Count:
        return self.events


class Followed(Endpoint):
    prior: dict[str, Gamma] = Field(
        default={},
        title="Prior",
        description="What is believed of each arm's hazard or event rate; blank is a vague prior.",
    )
    unit: Literal["days", "weeks", "months", "years"] = Field(
        default="days",
        title="Unit of time",
        description="Of every time and rate: in the data, the prior and the analyses.",
    )
    follow_up: Duration | None = Field(
        default=None,
        title="Length of follow-up",
        description="How long each participant is followed, if not until the trial ends.",
    )

    has_events = True
    evidence_noun = "event"

    _by_arm = field_validator("prior", mode="before")(for_each_arm)

    @model_validator(mode="after")
    def _counts_as_it_comes(self) -> Self:
        if self.window_days:
            raise ValueError("Follow-up counts as it comes, with no window. Give `follow_up`.")
        if self.lost == "worst":
            raise ValueError('The lost count until they were last seen. Remove lost = "worst".')
        return self

    def problems(self, arms: Sequence[str]) -> Iterator[Problem]:
        return by_arm_problems(self.prior, arms)

    @property
    def days_in_unit(self) -> float:
        return DAYS_IN[self.unit]

    @property
    def longest(self) -> float:
        return self.follow_up or math.inf

    @property
    def greatest_time(self) -> int:
        return round(LONGEST_YEARS * DAYS_IN["years"] / self.days_in_unit)

    def whole_days(self, time: Any) -> Any:
        """How many days after entry a time falls."""
        return np.floor(np.multiply(time, self.days_in_unit) + _MARGIN)

    @abstractmethod
    def time_of(self, values: Any, extra: Any) -> Any:
        """How long each known outcome was followed."""

    @abstractmethod
    def events_of(self, values: Floats, extra: Floats) -> Counts:
        """How many events each known outcome adds."""

    def objection_on(self, today: date, enrolled: date, numbers: Numbers) -> str:
        time = self.time_of(*numbers)
        if time * self.days_in_unit + _MARGIN < (today - enrolled).days + 1:
            return ""
        return f"Counted from enrolment on {enrolled}, {self.span(time)} would end in the future."

    def _gamma(self, arm: str, default: tuple[float, float] = (0.5, 0.0)) -> tuple[float, float]:
        stated = self.prior.get(arm) or self.prior.get(ALL_ARMS)
        return stated.gamma if stated else default

    def prior_of(self, arm: str) -> GammaPrior:
        """Jeffreys's, unless one is stated."""
        return GammaPrior(*self._gamma(arm))

    def updated(self, prior: GammaPrior, totals: Any) -> Hazards:
        """An arm's posterior. Batched."""
        return prior.updated(totals.events, totals.exposure)

    @property
    def tally_form(self) -> tuple[TallyField, ...]:
        return (
            TallyField("n", "Followed"),
            TallyField("events", "Events"),
            TallyField("exposure", f"Person-{self.unit}", "number", greatest=LARGEST),
        )

    @property
    def cumulative_fields(self) -> tuple[str, ...]:
        return self.tally_fields

    def tally_problems(self, counts: Mapping[str, float]) -> Iterator[Problem]:
        if problems := list(super().tally_problems(counts)):
            yield from problems
        elif counts["events"] and not counts["exposure"]:
            yield Problem("exposure", "Events need some follow-up in which to happen.")
        elif counts["exposure"] and not counts["n"]:
            yield Problem("n", "There is follow-up, so somebody was followed.")

    def span(self, time: float) -> str:
        """A time with its unit."""
        return f"{as_written(round(time, 2))} {self.unit[:-1] if time == 1 else self.unit}"

    def _followed_for(self) -> str:
        return f", over {self.span(self.follow_up)} of follow-up" if self.follow_up else ""

    def describe_prior(self, arm: str) -> str:
        prior = self.prior_of(arm)
        return f"Gamma({prior.shape:g}, {prior.rate:g}) for the events per person-{self.unit[:-1]}"

    def describe_lost(self) -> str:
        return "Participants lost to follow-up count until they were last seen."

    def describe_totals(self, totals: EventTotals) -> str:
        exposure = f"{totals.exposure:,.0f}" if totals.exposure >= 100 else number(totals.exposure)
        return f"{counted(int(totals.events), 'event')} in {exposure} person-{self.unit}"
