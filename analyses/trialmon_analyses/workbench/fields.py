"""The kinds of field that a question may have, and the fields that many questions share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from pydantic import Field
from pydantic.fields import FieldInfo

from ..methods.checks import JEFFREYS_SHAPES, MAX_MAGNITUDE
from ..settings import MAX_PARTICIPANTS
from . import pasted

Kind: TypeAlias = Literal[
    "integer", "number", "choice", "beta", "list", "column", "counts", "table"
]
"""The first five fit on a line, and the last three need a text area."""

Numbers: TypeAlias = tuple[float, ...]
Rows: TypeAlias = tuple[tuple[float, ...], ...]
CountRows: TypeAlias = tuple[tuple[int, ...], ...]

_READERS: dict[Kind, Callable[[str], object]] = {
    "integer": pasted.integer,
    "number": pasted.number,
    "choice": str,
    "beta": pasted.beta,
    "list": pasted.column,
    "column": pasted.measurements,
    "counts": pasted.counts,
    "table": pasted.table,
}


@dataclass(frozen=True)
class FormField:
    """All that a page needs to draw one field."""

    name: str
    kind: Kind
    title: str
    help: str
    #: The text that the field opens with.
    example: str
    #: Whether it may be left blank.
    optional: bool
    #: Value and label.
    choices: tuple[tuple[str, str], ...]
    least: float | None
    most: float | None

    @classmethod
    def of(cls, name: str, info: FieldInfo) -> "FormField":
        extra: Any = info.json_schema_extra
        return cls(
            name,
            extra["kind"],
            info.title or name,
            info.description or "",
            _written(info.default, "\n" if extra["kind"] == "column" else ", "),
            type(None) in get_args(info.annotation),
            tuple(extra["choices"].items()),
            *extra["limits"],
        )

    @property
    def multiline(self) -> bool:
        return self.kind in ("column", "counts", "table")

    def read(self, text: str) -> object:
        if text := pasted.tidied(text):
            return _READERS[self.kind](text)
        if not self.optional:
            raise ValueError("This is required.")
        return None


def _written(value: object, separator: str) -> str:
    if isinstance(value, tuple):
        if isinstance(value[0], tuple):
            return "\n".join(_written(row, "  ") for row in value)
        return separator.join(_written(each, separator) for each in value)
    return "" if value is None else str(value).removesuffix(".0")


def field(kind: Kind, title: str, example: object, help: str, **bounds: Any) -> Any:
    """`bounds` are pydantic's, or the labels of a choice."""
    choices, bounds = (bounds, {}) if kind == "choice" else ({}, bounds)
    limits = [bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))]
    extra: Any = {"kind": kind, "choices": choices, "limits": limits}
    return Field(example, title=title, description=help, json_schema_extra=extra, **bounds)


def integer(
    title: str, example: int | None, help: str, least: int = 0, most: int = MAX_PARTICIPANTS
) -> Any:
    return field("integer", title, example, help, ge=least, le=most)


def number(
    title: str,
    example: float,
    help: str,
    least: float = -MAX_MAGNITUDE,
    most: float = MAX_MAGNITUDE,
) -> Any:
    return field("number", title, example, help, ge=least, le=most)


def fraction(title: str, example: float | None, help: str, below: float = 1) -> Any:
    return field("number", title, example, help, gt=0, lt=below)


def successes(example: int) -> Any:
    return integer("Successes", example, "The outcomes of the kind that you are counting.")


def total(example: int) -> Any:
    return integer("Out of", example, "All the outcomes observed.")


def prior(example: Numbers = JEFFREYS_SHAPES, title: str = "Prior") -> Any:
    help = "The shapes a and b of a beta, which weigh like a successes and b failures."
    return field("beta", title, example, help)


def priors(example: Rows) -> Any:
    return field("table", "Priors", example, "Up to eight betas: the shapes a and b on each line.")


def cuts(*example: float) -> Any:
    help = "Rising values that divide the regions. Leave blank to shade the interval."
    return field("list", "Cuts", example or None, help)


def level(example: float = 0.95) -> Any:
    return fraction("Level", example, "The probability of an interval, such as 0.95 or 95%.")


def side(example: str, help: str) -> Any:
    return field("choice", "Direction", example, help, above="Above", below="Below")


def claimed_side() -> Any:
    return side("above", "The side of the cut that you hope to conclude.")


def guarantee() -> Any:
    return fraction("Guarantee", 0.95, "The posterior probability that a conclusion needs.")


def target(example: float) -> Any:
    return fraction("Target", example, "The chance of reaching the conclusion that you want.")


def sampling(help: str = "What was fixed in advance.") -> Any:
    labels = {"binomial": "Number of trials (binomial)", "pascal": "Number of successes (Pascal)"}
    return field("choice", "Sampling", "binomial", help, **labels)


def alternative() -> Any:
    labels = {"two_sided": "Either side", "above": "Above", "below": "Below"}
    return field("choice", "Alternative", "two_sided", "Where it lies from the null.", **labels)
