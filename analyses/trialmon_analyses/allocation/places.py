"""Where future participants go under a fixed ratio."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..inference import Counts


def fill_places(
    sizes: Sequence[ArrayLike], ratio: Sequence[ArrayLike], places: ArrayLike
) -> Counts:
    """How many of `places` each arm gets, arms on the first axis. Batched.

    Places go one by one to the arm furthest below its share, ties to the first listed.
    An arm whose `ratio` is 0 gets none.
    """
    arms = len(sizes)
    *columns, left = np.broadcast_arrays(*sizes, *ratio, places)
    size, weight = np.array(columns[:arms], np.int64), np.array(columns[arms:], np.int64)
    size = size * (weight > 0)
    whole = np.maximum(weight.sum(axis=0), 1)
    # Shortfalls are scaled by `whole` to stay in integers, so that ties are exact.
    shortfall = weight * (size.sum(axis=0) + left) - size * whole
    given = np.maximum(-(-shortfall // whole), 0)
    # That covers every shortfall. Take back the excess, which is what one by one gives out last.
    while (excess := given.sum(axis=0) - left).max(initial=0) > 0:
        holders = np.maximum((given > 0).sum(axis=0), 1)
        fewest = np.where(given > 0, given, np.iinfo(np.int64).max).min(axis=0)
        rounds = np.minimum(np.maximum(excess, 0) // holders, fewest)
        given -= rounds * (given > 0)
        last_claim = np.where(given > 0, shortfall - given * whole, np.iinfo(np.int64).max)
        loser = arms - 1 - last_claim[::-1].argmin(axis=0)
        given -= np.equal.outer(np.arange(arms), loser) & (rounds == 0) & (excess > 0)
    return np.asarray(given, np.int64)
