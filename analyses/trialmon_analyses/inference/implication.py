"""The implication index of a 2×2 table under a Dirichlet prior (Lecoutre, section 8).

For the claim that the first row implies the first column, the index is 1 - cell / (row × column)
of the cell that the claim says is empty, in proportions. Let V be the share of the second row, and
R the second column's rate in that row over its rate in the first. These are independent, and
index / (1 - index) = V (R - 1).
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .basics import Counts, Floats, as_counts
from .three_rates import OfThreeRates

_NEAR_ZERO = 1e-13


class ImplicationIndex(OfThreeRates):
    """1 if the first row always implies the first column, and 0 under independence.

    The table is on the last two axes of `counts`. Flip or transpose it for another implication.
    """

    def __init__(self, counts: Counts, prior: Sequence[Sequence[float]] | float = 0.5) -> None:
        cells = as_counts(counts, "Counts") + np.asarray(prior, float)
        if cells.shape[-2:] != (2, 2):
            raise ValueError("The implication index is for a table of two rows and two columns.")
        (agree, exception), (other, neither) = np.moveaxis(cells, (-2, -1), (0, 1))
        super().__init__([neither, other, exception, agree, other + neither, agree + exception])

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, 1.0

    def _rises_with_third(self, x: float) -> bool:
        return x >= 0

    def _threshold(self, x: Floats, log_ratio: Floats) -> tuple[Floats, Floats]:
        odds = _odds(x)
        # Where the ratio falls short of the cut, no share is enough.
        reach = np.maximum(np.sign(odds) * np.expm1(log_ratio), np.abs(odds))
        return np.abs(odds) / reach, (1 + odds) ** 2 / reach

    def _log_ratio_at(self, x: Floats, third: Floats) -> Floats:
        excess = _odds(x) / third
        return np.asarray(np.log(np.maximum(1 + excess, 1e-300)))

    def _rough_quantile(self, p: Floats) -> Floats:
        ratio, third = self._single
        excess = np.expm1(ratio.mean + ratio.sd * ndtri(p))
        return np.asarray(1 - 1 / (1 + min(np.median(third.landmarks), 0.999) * excess))


def _odds(x: Floats) -> Floats:
    return np.where(np.abs(x) < _NEAR_ZERO, np.where(x < 0, -1, 1) * _NEAR_ZERO, x / (1 - x))
