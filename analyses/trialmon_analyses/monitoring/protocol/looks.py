"""`[looks]`: when the data are analysed."""

from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from ...phrasing import as_written
from ...settings import MAX_PARTICIPANTS, OneOrMany, Settings, Size

MAX_LOOKS = 10_000


def _count_or_date(value: Any) -> int | date:
    if type(value) is int and 1 <= value <= MAX_PARTICIPANTS:
        return value
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    raise ValueError(
        f"A look is a count from 1 to {MAX_PARTICIPANTS:,} or a date without quotes,"
        f" such as 2030-06-01, not {value!r:.40}."
    )


Planned = Annotated[int | date, PlainValidator(_count_or_date)]


class Looks(Settings):
    at: OneOrMany[Planned] | None = Field(
        default=None,
        title="Listed looks",
        description="In place of even steps: 100, 250, 400, or dates such as 2030-06-01.",
    )
    every: Size | None = Field(
        default=None, title="A look every", description="So many of what is counted."
    )
    final: Size | None = Field(
        default=None, title="Final look at", description="The count at which the trial ends."
    )
    count: Literal["outcomes", "enrolled", "events"] = Field(
        default="outcomes",
        title="Counting",
        description="Outcomes and events are those of the primary endpoint.",
    )
    max_enrolled: Size | None = Field(
        default=None,
        title="Enrol at most",
        description="With no cap, participants who are lost are replaced.",
    )
    confirm: Annotated[bool, Field(strict=True)] = Field(
        default=False,
        title="Wait for a data lock",
        description="A look that is due waits for the statistician.",
    )

    @model_validator(mode="after")
    def _is_one_schedule(self) -> Self:
        given = (self.at is not None, self.every is not None, self.final is not None)
        if given not in {(True, False, False), (False, True, True)}:
            raise ValueError("Give either `at`, or `every` together with `final`.")
        if len(self.planned) > MAX_LOOKS:
            raise ValueError(f"There are {len(self.planned):,} looks; the limit is {MAX_LOOKS:,}.")
        if len(self.counts) + len(self.dates) != len(self.planned):
            raise ValueError("The looks are all counts or all dates, not a mix.")
        steps = self.counts or [day.toordinal() for day in self.dates]
        if any(earlier >= later for earlier, later in pairwise(steps)):
            raise ValueError("Each look must come after the one before it.")
        if self.max_enrolled and self.counts and self.max_enrolled < (self.final_size or 0):
            raise ValueError(
                f"`max_enrolled` is {self.max_enrolled:,}, so the final look at"
                f" {self.counts[-1]:,} could never be reached."
            )
        return self

    @cached_property
    def planned(self) -> tuple[int | date, ...]:
        """Every planned look; the last is the final analysis."""
        if self.every and self.final:
            return (*range(self.every, self.final, self.every), self.final)
        return self.at or ()

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The planned looks, if they are counts."""
        counts = tuple(each for each in self.planned if isinstance(each, int))
        return counts if len(counts) == len(self.planned) else ()

    @cached_property
    def dates(self) -> tuple[date, ...]:
        """The planned looks, if they are dates."""
        dates = tuple(each for each in self.planned if isinstance(each, date))
        return dates if len(dates) == len(self.planned) else ()

    @property
    def last(self) -> int:
        """The index of the final look."""
        return len(self.planned) - 1

    @property
    def final_size(self) -> int | None:
        """The planned number of participants, unless events or dates leave it open."""
        if self.dates:
            return self.max_enrolled
        return None if self.count == "events" else self.counts[-1]

    def unit(self, count: int = 2) -> str:
        nouns = {"outcomes": "outcome", "enrolled": "participant", "events": "event"}
        return nouns[self.count] + "s" * (count != 1)

    def when(self, planned: int | date) -> str:
        if isinstance(planned, date):
            return f"on {as_written(planned)}"
        return f"at {planned:,} {self.unit(planned)}"
