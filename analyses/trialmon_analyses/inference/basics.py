"""The types and argument checks that every module here shares."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Side: TypeAlias = Literal["above", "below"]

TIE = 1e-12
"""A probability this close to a threshold is equal to it."""


def check_side(side: str) -> None:
    if side not in ("above", "below"):
        raise ValueError(f'The side must be "above" or "below", not {side!r}.')


def opposite(side: Side) -> Side:
    return "below" if side == "above" else "above"


def as_counts(values: int | Counts, name: str) -> Counts:
    counts = np.asarray(values)
    if counts.dtype.kind not in "iu":
        raise ValueError(f"{name} must be given in whole numbers.")
    if np.count_nonzero(counts < 0):
        raise ValueError(f"{name} cannot be negative.")
    return counts.astype(np.int64, copy=False)


def as_probability(values: Floats) -> Floats:
    """Sums of masses can round to just outside [0, 1]."""
    return np.asarray(np.minimum(np.maximum(values, 0.0), 1.0))


def standardised(score: ArrayLike, variance: ArrayLike) -> Floats:
    """A z statistic, which is 0 with no variance, as the data then say nothing either way."""
    return np.asarray(score / np.sqrt(np.where(np.greater(variance, 0), variance, np.inf)))


def distinct(*columns: Counts) -> tuple[Counts, Counts]:
    """Where each distinct row of counts first occurs, and which of them each row is."""
    key = columns[0]
    if key.size == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    for place, column in enumerate(columns[1:]):
        if place:  # Renumber, so that the key cannot overflow.
            key = np.unique(key, return_inverse=True)[1]
        key = key * (column.max(initial=0) + 1) + column
    _, first, which = np.unique(key, return_index=True, return_inverse=True)
    return first, which
