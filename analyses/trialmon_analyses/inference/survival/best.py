"""Each arm's posterior probability of having the highest constant hazard, or the lowest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv, gammaln, ndtr

from ..basics import Floats
from ..best_mean import BATCH, HEAVY_TAILS, ONE_LOOK, chances_of_highest, flattened, usable
from .hazards import Hazards

#: Below this logarithm, a gamma's lower tail is its leading term to the last digit.
_TINY = -40.0


def _log_quantiles(shape: Floats, scores: Floats) -> Floats:
    """Of the standard gamma, by (score, arm, trial). Shapes repeat, so each is worked out once."""
    shapes, which = np.unique(shape, return_inverse=True)
    tail, lower = ndtr(-np.abs(scores))[:, None], scores[:, None] < 0
    found = np.where(lower, gammaincinv(shapes, tail), gammainccinv(shapes, tail))
    leading = (np.log(np.where(lower, tail, 1 - tail)) + gammaln(shapes + 1)) / shapes
    logs = np.where(leading < _TINY, leading, np.log(np.maximum(found, 1e-300)))
    return logs[:, which.reshape(shape.shape)]


def best_of_hazards(arms: Sequence[Hazards], active: Sequence[Any], sign: int) -> Floats:
    """The highest with a sign of 1, the lowest with -1. Batched, with the arms on the last axis."""
    (shape, rate, on), batch = flattened(
        [arm.shapes[..., 0] for arm in arms], [arm.rates[..., 0] for arm in arms], active
    )
    # The signed log hazard is a standard gamma's, shifted by the log of the rate.
    shift = -sign * np.log(np.where(rate > 0, rate, np.nan))
    location, scale, whole = usable(shift, np.ones(shape.shape), on)
    grade = HEAVY_TAILS if whole.size == 1 else ONE_LOOK if shape.min() < 3 else BATCH

    def family(z: Floats, some: slice) -> tuple[Floats, Floats]:
        a, u = shape[:, some], np.minimum(sign * z, 100)
        x, leading = np.exp(u), np.exp(a * np.minimum(u, _TINY) - gammaln(a + 1))
        if sign > 0:
            below = np.where(u < _TINY, leading, gammainc(a, x))
        else:
            below = np.where(u < _TINY, 1 - leading, gammaincc(a, x))
        return np.exp(a * u - x - gammaln(a)), below

    quantiles = sign * _log_quantiles(shape, grade.scores)
    best = chances_of_highest(location, scale, on, quantiles, family, grade.nodes) * whole
    return best.T.reshape(*batch, -1)
