"""`[columns]`: how a data file maps to the trial."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from ...settings import Label, OneOrMany, Settings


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
    yes: Codes | None = None
    no: Codes | None = None
    pending: Codes | None = None
    lost: Codes | None = None
    date: DateColumn | None = None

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

    def outcome(self, endpoint: str) -> OutcomeColumn:
        return self.outcomes.get(endpoint) or OutcomeColumn()
