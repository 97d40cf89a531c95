"""What a call may be sent. An unknown key is refused, so a misspelt one is never ignored."""

import datetime as dt
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from trialmon.trials.history import MAX_REASON


def _in_full(day: Any) -> Any:
    if not isinstance(day, str) or not re.fullmatch(r"[12]\d{3}-\d\d-\d\d", day):
        raise ValueError("Write a date as 2024-03-25.")
    return day


def _not_blank(text: str) -> str:
    if not text.split():
        raise ValueError("This is blank.")
    return text


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold the character NUL.")
    return text


NOT_BLANK, STORABLE = AfterValidator(_not_blank), AfterValidator(_storable)
Text = Annotated[str, StringConstraints(max_length=100), STORABLE]
Id = Annotated[Text, Field(examples=["P-001"]), NOT_BLANK]
Reason = Annotated[str, StringConstraints(max_length=MAX_REASON), STORABLE]
Day = Annotated[dt.date, BeforeValidator(_in_full)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]


class Body(BaseModel, extra="forbid"):
    pass
