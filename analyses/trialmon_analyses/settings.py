"""The base of everything a user writes in a protocol, and its errors in plain words."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from .problems import Problem, suggestion

MAX_PARTICIPANTS = 500_000
#: The key of a setting that was given once for all arms.
ALL_ARMS = "*"
UNKNOWN_KEY = "plain_unknown_key"
T = TypeVar("T")


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(min_length=1)]
# Strict, or `true` would pass for the number 1.
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Probability = Annotated[Number, Field(gt=0, lt=1)]
Size = Annotated[int, Field(strict=True, ge=1, le=MAX_PARTICIPANTS)]
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$", max_length=60)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Settings(BaseModel):
    """Frozen, and an unknown key is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def changed(self, **changes: Any) -> Self:
        """An unchecked copy. Unlike `model_copy`, it forgets cached properties."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        construct: Callable[..., Any] = self.model_construct
        copy: Self = construct(**{**fields, **(self.model_extra or {}), **changes})
        return copy

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(data)
        except ValidationError as error:
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            details = [_reworded(each, keys) for each in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, details) from None


def _reworded(error: ErrorDetails, keys: list[str]) -> InitErrorDetails:
    kind, cause = error["type"], _cause(error)
    if kind == "extra_forbidden":
        kind, cause = UNKNOWN_KEY, f"This key is unknown. {suggestion(str(error['loc'][-1]), keys)}"
    # The prefix marks a cause as finished, since each enclosing model passes over it again.
    finished = kind if kind.startswith("plain_") else f"plain_{kind}"
    reason = PydanticCustomError(finished, "{cause}", {"cause": cause})
    return {"type": reason, "loc": error["loc"], "input": error["input"]}


def _cause(error: ErrorDetails) -> str:
    kind, given = error["type"], error["input"]
    if kind.startswith("plain_"):
        return error["msg"]
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return "This is required."
    expected = {
        "string_pattern_mismatch": "Use only letters, digits, hyphens and underscores",
        "model_type": "This should be a table of keys",
        "dict_type": "This should be a table of keys",
        "tuple_type": "This should be a list",
        "int_type": "This should be a whole number, without quotes",
        "float_type": "This should be a number, without quotes",
        "string_type": "This should be text, in quotes",
        "string_too_short": "This should have some text",
        "too_short": "This list is too short",
    }.get(kind, error["msg"].replace("Input should", "This should").replace("a valid", "a"))
    shown = f", not {given!r:.60}" if isinstance(given, str | int | float) else ""
    return f"{expected}{shown}."


def problems_of(error: ValidationError) -> Iterator[Problem]:
    """Places read as in the file, with entries of a list numbered from 1."""
    errors = error.errors()
    inner = {each["loc"][:depth] for each in errors for depth in range(len(each["loc"]))}
    for each in errors:
        # A list whose entries were refused is not also too short.
        if each["type"].endswith("too_short") and each["loc"] in inner:
            continue
        parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in each["loc"]]
        place = "".join(part for part in parts if part not in {".[key]", f".{ALL_ARMS}"})
        yield Problem(place.lstrip("."), each["msg"])
