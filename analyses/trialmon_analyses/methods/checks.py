"""Checks of arguments. Each refusal names the argument at fault, and a form's field after it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..inference import SHAPE_LIMITS, BetaPrior, Counts, Floats, Rate
from ..phrasing import as_written, listed
from ..problems import Problem, Refusal
from ..settings import MAX_PARTICIPANTS

#: The a and b of a beta prior. Either may be 0 if the data make the posterior proper.
Shapes: TypeAlias = Sequence[float]

JEFFREYS_SHAPES, UNIFORM_SHAPES = (0.5, 0.5), (1.0, 1.0)
MAX_MAGNITUDE = 1e15
MAX_PRIORS = 8
#: How close to 0 or 1 a stated rate or probability may be.
NEAREST = 1e-9


def refuse(name: str, cause: str) -> NoReturn:
    raise Refusal(Problem(name, cause))


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Lay an error from `inference` at the door of one argument."""
    try:
        yield
    except ValueError as error:
        raise Refusal(Problem(name, str(error))) from None


def whole(name: str, value: int, least: int = 0, most: int = MAX_PARTICIPANTS) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        refuse(
            name, f"This should be a whole number from {least:,} to {most:,}, not {value!r:.40}."
        )


def number(
    name: str, value: float, least: float = -MAX_MAGNITUDE, most: float = MAX_MAGNITUDE
) -> None:
    if not isinstance(value, float | int | Real) or not least <= value <= most:
        span = f"from {as_written(least)} to {as_written(most)}"
        refuse(name, f"This should be a number {span}, not {value!r:.40}.")


def fractions(**values: float) -> None:
    for name, value in values.items():
        if not isinstance(value, Real) or not NEAREST <= value <= 1 - NEAREST:
            refuse(name, f"This should lie between 0 and 1, clear of both, not {value!r:.40}.")


def choice(name: str, value: str, literal: Any) -> None:
    if value not in get_args(literal):
        choices = listed((f'"{each}"' for each in get_args(literal)), "or")
        refuse(name, f"This should be {choices}, not {value!r:.40}.")


def outcomes(successes: int, total: int, names: tuple[str, str] = ("successes", "total")) -> None:
    whole(names[0], successes)
    whole(names[1], total)
    if successes > total:
        refuse(names[0], f"There cannot be {successes:,} out of only {total:,}.")


def numbers(name: str, values: ArrayLike, dimensions: int = 1) -> Floats:
    kind = "a list of numbers" if dimensions == 1 else "a table of numbers in rows of one length"
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError, OverflowError):
        refuse(name, f"This should be {kind}.")
    if array.ndim != dimensions:
        refuse(name, f"This should be {kind}.")
    if not np.maximum.reduce(np.abs(array), axis=None, initial=0) <= MAX_MAGNITUDE:
        refuse(name, "Every number must be present, and no larger than 10¹⁵.")
    return array


def counts(name: str, table: ArrayLike, *, two_by_two: bool = False) -> Counts:
    cells = numbers(name, table, 2)
    if (cells < 0).any() or (cells % 1).any():
        refuse(name, "Counts are whole numbers, and cannot be negative.")
    if two_by_two and cells.shape != (2, 2):
        refuse(name, "This should have two rows and two columns, without totals.")
    if cells.sum() > MAX_PARTICIPANTS:
        refuse(name, f"The counts may add up to {MAX_PARTICIPANTS:,} at most.")
    return cells.astype(np.int64)


def shapes(name: str, prior: Shapes) -> tuple[float, float]:
    pair, (least, most) = numbers(name, prior).tolist(), SHAPE_LIMITS
    if len(pair) != 2 or not all(x == 0 or least <= x <= most for x in pair):
        refuse(name, f"A beta prior has two shapes, each 0 or from {least} to {most:,.0f}.")
    return pair[0], pair[1]


def priors(name: str, several: Sequence[Shapes]) -> list[tuple[float, float]]:
    if not 1 <= len(numbers(name, several, 2)) <= MAX_PRIORS:
        refuse(name, f"Give from 1 to {MAX_PRIORS} priors.")
    return [shapes(name, each) for each in several]


def proper(name: str, prior: Shapes) -> BetaPrior:
    a, b = shapes(name, prior)
    if not a * b:
        refuse(name, "This prior must be proper: neither shape can be 0.")
    return BetaPrior(a, b)


def rate_after(successes: int, total: int, prior: Shapes, name: str = "prior") -> Rate:
    """The posterior of a rate from checked counts, refused if it is improper."""
    a, b = shapes(name, prior)
    # A shape of 0 is a shape of 1 with one outcome of its kind taken away.
    yes, no = successes - (a == 0), total - successes - (b == 0)
    if min(yes, no) < 0:
        missing = "success" if yes < 0 else "failure"
        refuse(name, f"The posterior is improper: Beta({a:g}, {b:g}) needs at least one {missing}.")
    return BetaPrior(a or 1, b or 1).updated(yes, yes + no)


def shapes_of(rate: Rate) -> tuple[float, float]:
    (beta,) = rate.components
    return float(beta.a), float(beta.b)
