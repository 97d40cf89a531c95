"""`[columns]`: how a data file maps to the trial."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ...numerals import DecimalMark
from ...phrasing import spoken
from ...problems import Problem, suggestion
from ...settings import Flag, Label, OneOrMany, Settings
from ..endpoints import Endpoint


def _as_text(code: Any) -> Any:
    return str(code).lower() if isinstance(code, bool | int | float) else code


Codes = OneOrMany[Annotated[str, BeforeValidator(_as_text)]]
#: A labelled export is headed by whole questions.
Heading = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
MAX_GROUPINGS = 10


def _require_both(yes: object, no: object) -> None:
    if (yes is None) != (no is None):
        raise ValueError("Give codes for both `yes` and `no`, or for neither.")


class Column(Settings):
    """A column's name, alone or in a table that says more."""

    column: Heading | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"column": data} if isinstance(data, str) else data


class ArmColumn(Column):
    codes: dict[str, Codes] = {}


class DateColumn(Column):
    #: Needed only where a date could be read two ways.
    order: Literal["day_first", "month_first"] | None = None
    #: As for `strptime`, for any other way of writing dates.
    format: Label | None = None


class RandomisationList(Settings):
    """Arms come from a list, joined by id. `columns.arm` then describes the list."""

    #: For `trialmon analyse`, from the protocol's folder. On the server, the list is uploaded.
    file: Heading | None = None
    #: Its column of ids, if that is not headed as in the data.
    participant: Heading | None = None
    sheet: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data


class StatusColumn(Column):
    """Whether a time ended in the event."""

    yes: Codes | None = None
    no: Codes | None = None
    #: No event, and no more follow-up to come.
    lost: Codes | None = None

    @model_validator(mode="after")
    def _has_both_codes(self) -> Self:
        _require_both(self.yes, self.no)
        return self


class OutcomeColumn(Column):
    pending: Codes | None = None
    lost: Codes | None = None
    date: DateColumn | None = None
    #: Which of a record's rows in a REDCap export gives the outcome.
    redcap_event: Codes | None = None
    redcap_instance: Literal["first", "last"] | None = None
    # The rest are for the types of endpoint that name them in `column_keys`.
    yes: Codes | None = None
    no: Codes | None = None
    #: For each choice on the endpoint's form.
    codes: dict[str, Codes] | None = None
    baseline: Heading | None = None
    #: A column to subtract, which makes the outcome a change.
    minus: Heading | None = None
    decimal: DecimalMark | None = None
    #: A time to an event is a `time` or a `date` with an `event`; or `event_date` and `last_seen`.
    time: Heading | None = None
    event: StatusColumn | None = None
    event_date: DateColumn | None = None
    last_seen: DateColumn | None = None
    #: The time at risk that goes with a count of events.
    exposure: Heading | None = None

    def problems(self, endpoint: Endpoint) -> Iterator[Problem]:
        fields = endpoint.outcome_form
        taken = {"column", "pending", "lost", "date", *endpoint.column_keys}
        taken |= {"redcap_event", "redcap_instance"}
        for key in sorted(self.model_fields_set - taken):
            yield Problem(key, f"A {spoken(endpoint.type)} endpoint does not take this key.")
        if self.baseline and "baseline" in taken and len(fields) == 1:
            yield Problem("baseline", "To adjust for it, give the endpoint baseline = true.")
        if "time" in taken:
            yield from self._time_problems()
        for word in (self.codes or ()) if "codes" in taken else ():
            if word not in fields[0].choices:
                hint = suggestion(word, fields[0].choices)
                yield Problem(f"codes.{word}", f"This is not one of its outcomes. {hint}")

    @model_validator(mode="after")
    def _has_both_codes(self) -> Self:
        _require_both(self.yes, self.no)
        return self

    def _time_problems(self) -> Iterator[Problem]:
        ways = [self.time, self.column, self.date, self.event_date or self.last_seen]
        if sum(each is not None for each in ways) > 1:
            yield Problem("", "Give the time in one way: as `time`, `date` or `event_date`.")
        elif (self.event_date is None) != (self.last_seen is None):
            yield Problem("", "Give `event_date` and `last_seen` together.")
        elif self.event_date and self.event:
            yield Problem("event", "An `event_date` already says who had the event.")
        for key in ("date", "event_date", "last_seen"):
            if (dates := getattr(self, key)) and not dates.column:
                yield Problem(key, "Name its `column`.")


class Columns(Settings):
    """Any other key is an endpoint's name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, OutcomeColumn] = Field(init=False)

    participant: Column = Field(default_factory=Column)
    arm: ArmColumn = Field(default_factory=ArmColumn)
    site: Column = Field(default_factory=Column)
    enrolled: DateColumn = Field(default_factory=DateColumn)
    #: The date of a row of totals.
    date: DateColumn = Field(default_factory=DateColumn)
    #: Subgroups: each one's name, and its column.
    groups: Annotated[dict[Label, Heading], Field(max_length=MAX_GROUPINGS)] = {}
    sheet: Label | None = None
    #: Only rows with one of these values in each of these columns are read.
    filter: dict[Heading, Codes] = {}
    randomisation_list: RandomisationList | None = None
    #: Whom an id stands for when it is on rows that differ only in columns that are not read.
    repeated_ids: Literal["one_person", "different_people"] | None = None
    #: Whether a labelled value of Stata or SPSS is read as its label.
    value_labels: Flag = True
    #: What to make of an outcome on a form that REDCap calls incomplete.
    incomplete_forms: Literal["pending", "read"] = "pending"

    @property
    def outcomes(self) -> dict[str, OutcomeColumn]:
        return self.__pydantic_extra__

    @property
    def decimal_of_totals(self) -> DecimalMark | None:
        """Endpoints share the columns of a file of totals, and so their decimal mark."""
        return next((each.decimal for each in self.outcomes.values() if each.decimal), None)

    def outcome(self, endpoint: str) -> OutcomeColumn:
        return self.outcomes.get(endpoint) or OutcomeColumn()
