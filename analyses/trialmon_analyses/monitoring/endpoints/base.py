"""What every type of endpoint has.

An outcome is two numbers, `value` and `extra` (NaN where unused). Forms and files are built from
`outcome_form` and `tally_form`, checked by `outcome_problems` and `tally_problems`, whose places
are the fields' names, and read back by `describe_outcome`. So neither needs to know a type.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...inference import Counts, Floats
from ...phrasing import listed, spoken
from ...problems import Problem, suggestion
from ...settings import ALL_ARMS, Settings
from ..adverse_events import Severity
from .entry import OutcomeField, TallyField

Count = int | Counts
#: A known outcome: its value and its extra.
Numbers = tuple[float, float]


@dataclass(frozen=True)
class Totals:
    """One arm's sufficient statistics. In a batch, any field may be an array."""

    enrolled: Count
    #: Outcomes in the analysis, with those imputed for the lost where the protocol says so.
    known: Count
    pending: Count
    lost: Count

    @property
    def unfinished(self) -> Count:
        """Those of whom more is still to be learnt."""
        return self.pending

    @property
    def evidence(self) -> Count:
        """How much is known, in the endpoint's `evidence_noun`."""
        return self.known

    def as_json(self) -> dict[str, Any]:
        return {each.name: np.asarray(getattr(self, each.name)).tolist() for each in fields(self)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        values: dict[str, Any] = {
            key: np.array(value) if isinstance(value, list) else value
            for key, value in data.items()
        }
        return cls(**values)

    @classmethod
    def stack(cls, batch: Sequence[Self]) -> Self:
        names = [each.name for each in fields(cls)]
        return cls.from_json({name: [getattr(each, name) for each in batch] for name in names})


def for_each_arm(prior: Any) -> Any:
    """A table of tables has a prior for each arm. Anything else is one prior for all."""
    by_arm = isinstance(prior, dict) and all(isinstance(each, dict) for each in prior.values())
    return prior if by_arm and prior else {ALL_ARMS: prior}


def by_arm_problems(priors: Mapping[str, Any], arms: Sequence[str]) -> Iterator[Problem]:
    if set(priors) <= {ALL_ARMS}:
        return
    for name in priors:
        if name not in arms:
            yield Problem(f"prior.{name}", f"This is not an arm. {suggestion(name, arms)}")
    if missing := [arm for arm in arms if arm not in priors]:
        yield Problem("prior", f"There is no prior for {listed(missing)}.")


class Endpoint(Settings):
    type: str = Field(title="Type", description="What kind of outcome each participant gives.")
    better: Literal["higher", "lower", "neither"] = Field(
        title="Better is", description="Neither makes the question two-sided."
    )
    window_days: Annotated[int, Field(strict=True, ge=1, le=36_500)] | None = Field(
        default=None,
        title="Outcome window, in days",
        description="An outcome counts only this many days after enrolment.",
    )
    lost: Literal["excluded", "worst"] = Field(
        default="excluded",
        title="Lost participants",
        description="Left out, or counted as having the worst outcome.",
    )

    title: ClassVar[str]
    totals_type: ClassVar[Any] = Totals
    #: Whether its totals count `events`, which looks can go by and harm rules can read at once.
    has_events: ClassVar[bool] = False
    #: What its information grows with, and a harm rule's `from` counts.
    evidence_noun: ClassVar[str] = "outcome"
    #: The keys that it takes under `[columns]`, beside those that every type takes.
    column_keys: ClassVar[tuple[str, ...]] = ()

    @property
    def logged_severity(self) -> Severity | None:
        """Set if its outcomes come from the log of adverse events, and so are never entered."""
        return None

    def is_follow_up(self, before: Numbers, after: Numbers) -> bool:
        """Whether a known outcome's new numbers add to the old ones, and correct nothing."""
        return False

    def as_corrected(self, before: Numbers, after: Numbers) -> Numbers:
        """An old outcome with any correction made since, and no follow-up added since."""
        return before if self.is_follow_up(before, after) else after

    @property
    def counts_at_once(self) -> bool:
        """Whether harm rules with `from` count its events before their window ends."""
        return self.has_events and bool(self.window_days)

    @property
    def knows_the_rules(self) -> bool:
        """Whether the prior follows from the stopping rules, and so from the whole protocol."""
        return False

    @property
    @abstractmethod
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        """What is entered of one participant's known outcome."""

    @property
    @abstractmethod
    def tally_form(self) -> tuple[TallyField, ...]:
        """What is reported of an arm's known outcomes when a trial takes totals."""

    @property
    def tally_fields(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.tally_form)

    @property
    def cumulative_fields(self) -> tuple[str, ...]:
        """Those of the tally's fields that only a correction can lower."""
        return tuple(each.name for each in self.tally_form if each.kind == "count")

    @model_validator(mode="after")
    def _worst_has_a_direction(self) -> Self:
        if self.lost == "worst" and self.better == "neither":
            raise ValueError('With better = "neither" no outcome is the worst, as `lost` asks.')
        return self

    def outcome_problems(self, value: float, extra: float) -> Iterator[Problem]:
        """What is wrong with a known outcome."""
        for each in self.outcome_form:
            if cause := each.objection(value if each.fills == "value" else extra):
                yield Problem(each.name, cause)

    def objection_on(self, today: date, enrolled: date, numbers: Numbers) -> str:
        """Why a known outcome cannot be so by today, if it cannot."""
        return ""

    def tally_problems(self, counts: Mapping[str, float]) -> Iterator[Problem]:
        """What is wrong with one arm's tally."""
        for each in self.tally_form:
            if cause := each.objection(counts.get(each.name)):
                yield Problem(each.name, cause)

    def describe_outcome(self, value: float, extra: float) -> str:
        """A known outcome, in words."""
        choices = self.outcome_form[0].choices
        return next(word for word, number in choices.items() if number == value)

    @abstractmethod
    def problems(self, arms: Sequence[str]) -> Iterator[Problem]:
        """What does not fit the trial's arms."""

    @abstractmethod
    def totals(self, values: Floats, extra: Floats, *, pending: int, lost: int) -> Totals:
        """Summarise one arm's known outcomes, under the policy for the lost."""

    def compared(self, totals: Any, arm: Sequence[Floats], control: Sequence[Floats]) -> Totals:
        """An arm's totals, with whatever takes its values and extras beside the control's."""
        unchanged: Totals = totals
        return unchanged

    @abstractmethod
    def tallied(self, counts: Mapping[str, Any]) -> Totals:
        """The same, from the tally's fields with `pending` and `lost`."""

    @abstractmethod
    def extreme(self, size: int, *, good: bool) -> Floats:
        """Outcomes as good, or as bad, as they can be."""

    def typical_extra(self, size: int) -> Floats:
        """What goes with `extreme` outcomes."""
        return np.full(size, np.nan)

    def describe_type(self) -> str:
        """What follows "It is"."""
        return spoken(self.type)

    def describe_better(self) -> str:
        """What comes before "is better"."""
        return "neither direction" if self.better == "neither" else self.better

    def describe_lost(self) -> str:
        if self.lost == "worst":
            return "Participants lost to follow-up count as having the worst outcome."
        return "Participants lost to follow-up are left out of the analysis."

    @abstractmethod
    def describe_prior(self, arm: str) -> str:
        """An arm's prior, in words."""

    @abstractmethod
    def describe_totals(self, totals: Any) -> str:
        """An arm's known outcomes, for a table."""
