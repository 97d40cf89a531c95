"""Counts drawn by inversion, so that runs on one seed differ only as their truths do."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import bdtr

from ...inference import Counts, Floats


def least_reaching(cdf: Callable[[Counts], Any], chances: Floats, most: Any) -> Counts:
    """The quantiles of a count from 0 to `most`, by bisection."""
    low = np.zeros(chances.shape, np.int64)
    high = low + most
    while (low < high).any():
        middle = (low + high) // 2
        short = (cdf(middle) < chances) & (low < high)
        low, high = np.where(short, middle + 1, low), np.where(short, high, middle)
    return low


class Inverting(np.random.Generator):
    """NumPy's own counts use up a stream at a pace that depends on their parameters."""

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        n, p = np.broadcast_arrays(n, p)
        return least_reaching(lambda count: bdtr(count, n, p), self.random(n.shape), n)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        chances, counts = np.moveaxis(pvals, -1, 0), []
        for chance, left in zip(chances, chances[::-1].cumsum(axis=0)[::-1], strict=True):
            counts.append(self.binomial(n, chance / np.where(left > 0, left, 1)))
            n = n - counts[-1]
        return np.stack(counts, axis=-1)
