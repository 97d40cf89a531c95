"""How nearly one attribute implies another in a 2×2 table (Lecoutre, section 8)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..inference import SHAPE_LIMITS
from ..inference.implication import ImplicationIndex
from . import checks
from .results import Posterior

Cell: TypeAlias = Literal["top_left", "top_right", "bottom_left", "bottom_right"]


@dataclass(frozen=True)
class Implication:
    #: NaN if the cell's row or column is empty.
    observed: float
    posterior: Posterior


def implication(
    table: ArrayLike,
    empty: Cell = "top_right",
    prior: ArrayLike = ((0.5, 0.5), (0.5, 0.5)),
    cuts: Sequence[float] = (),
    level: float = 0.95,
) -> Implication:
    """The index 1 - cell / (row × column), for the cell that the implication would leave empty.

    The Dirichlet prior is laid out as the table is.
    """
    cells = checks.counts("table", table, two_by_two=True)
    checks.choice("empty", empty, Cell)
    weights = checks.numbers("prior", prior, 2)
    if weights.shape != (2, 2) or weights.min() < 0 or weights.max() > SHAPE_LIMITS[1]:
        checks.refuse("prior", "Give two rows of two weights, each from 0 to 1,000,000.")
    if not (cells + weights).all():
        checks.refuse("prior", "The posterior is improper: an empty cell has a weight of 0.")
    flips = tuple(axis for axis, word in enumerate(["bottom", "left"]) if word in empty)
    cells, weights = np.flip(cells, flips), np.flip(weights, flips)
    with checks.blaming("prior"):
        index = ImplicationIndex(cells, weights.tolist())
    margins = cells[0].sum() * cells[:, 1].sum()
    observed = float(1 - cells[0, 1] * cells.sum() / margins) if margins else math.nan
    return Implication(observed, Posterior.of(index, level, cuts))
