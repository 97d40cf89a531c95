"""`[columns]`: how a data file maps to the trial."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from ...numerals import DecimalMark
from ...phrasing import spoken
from ...problems import Problem, suggestion
from ...settings import Label, OneOrMany, Settings
from ..endpoints import Endpoint


def _as_text(code: Any) -> Any:
    return str(code).lower() if isinstance(code, bool | int | float) else code


Codes = OneOrMany[Annotated[str, BeforeValidator(_as_text)]]


class Column(Settings):
    """A column's name, alone or in a table that says more."""

    column: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"column": data} if isinstance(data, str) else data


class ArmColumn(Column):
    codes: dict[str, Codes] = {}


class DateColumn(Column):
    #: As for `strptime`; needed only where a date could be read two ways.
    format: Label | None = None


class OutcomeColumn(Column):
    pending: Codes | None = None
    lost: Codes | None = None
    date: DateColumn | None = None
    # The rest are for the types of endpoint that name them in `column_keys`.
    yes: Codes | None = None
    no: Codes | None = None
    #: For each choice on the endpoint's form.
    codes: dict[str, Codes] | None = None
    baseline: Label | None = None
    #: A column to subtract, which makes the outcome a change.
    minus: Label | None = None
    decimal: DecimalMark | None = None

    def problems(self, endpoint: Endpoint) -> Iterator[Problem]:
        fields = endpoint.outcome_form
        taken = {"column", "pending", "lost", "date", *endpoint.column_keys}
        for key in sorted(self.model_fields_set - taken):
            yield Problem(key, f"A {spoken(endpoint.type)} endpoint does not take this key.")
        if self.baseline and "baseline" in taken and len(fields) == 1:
            yield Problem("baseline", "To adjust for it, give the endpoint baseline = true.")
        for word in (self.codes or ()) if "codes" in taken else ():
            if word not in fields[0].choices:
                hint = suggestion(word, fields[0].choices)
                yield Problem(f"codes.{word}", f"This is not one of its outcomes. {hint}")

    @model_validator(mode="after")
    def _has_both_codes(self) -> Self:
        if (self.yes is None) != (self.no is None):
            raise ValueError("Give codes for both `yes` and `no`, or for neither.")
        return self


class Columns(Settings):
    """Any other key is an endpoint's name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, OutcomeColumn] = Field(init=False)

    participant: Column = Field(default_factory=Column)
    arm: ArmColumn = Field(default_factory=ArmColumn)
    site: Column = Field(default_factory=Column)
    enrolled: DateColumn = Field(default_factory=DateColumn)

    @property
    def outcomes(self) -> dict[str, OutcomeColumn]:
        return self.__pydantic_extra__

    @property
    def decimal_of_totals(self) -> DecimalMark | None:
        """Endpoints share the columns of a file of totals, and so their decimal mark."""
        return next((each.decimal for each in self.outcomes.values() if each.decimal), None)

    def outcome(self, endpoint: str) -> OutcomeColumn:
        return self.outcomes.get(endpoint) or OutcomeColumn()
