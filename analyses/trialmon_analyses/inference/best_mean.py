"""Each arm's posterior probability of having the highest mean.

Arms with variances of their own are independent Student variables. With a common variance, and
perhaps a common slope on the baseline, they are independent normals once those are given.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss
from scipy.special import gammainccinv, ndtr, stdtr, stdtrit

from .basics import Floats
from .student import t_density

_legendre = cache(leggauss)
_MOST_CELLS = 500_000


@dataclass(frozen=True)
class Grade:
    #: The normal scores of the quantiles at which each arm cuts the line into panels.
    scores: Floats
    nodes: int
    sigmas: int
    slopes: int


ONE_LOOK = Grade(np.linspace(-7, 7, 15), 6, 32, 16)
HEAVY_TAILS = Grade(np.linspace(-7, 7, 57), 8, 0, 0)
BATCH = Grade(np.array([-5, -2.8, -1, 1, 2.8, 5]), 3, 5, 5)


def chances_of_highest(
    location: Floats,
    scale: Floats,
    active: Floats,
    quantiles: Floats,
    family: Callable[[Floats, slice], tuple[Floats, Floats]],
    nodes: int,
) -> Floats:
    """Arrays are by (arm, trial). `family` gives the standard density and lower tail."""
    place, weights = _legendre(nodes)
    arms, trials = location.shape
    edges = np.sort((location + scale * quantiles).reshape(-1, trials), axis=0)
    best, step = np.empty(location.shape), _MOST_CELLS // (len(edges) * nodes * arms) + 1
    for some in (slice(start, start + step) for start in range(0, trials, step)):
        half = np.diff(edges[:, some], axis=0)[:, None, None] / 2
        x = edges[:-1, None, None, some] + half * (1 + place[:, None, None])
        density, below = family((x - location[:, some]) / scale[:, some], some)
        below = np.where(active[:, some], np.maximum(below, 1e-300), 1)
        others = below.prod(axis=2, keepdims=True) / below
        best[:, some] = (half * weights[:, None, None] * density * others).sum(axis=(0, 1))
    best *= active / scale
    return np.asarray(best / np.maximum(best.sum(axis=0), 1e-300))


def flattened(*columns: Sequence[Any]) -> tuple[list[Floats], tuple[int, ...]]:
    """Each list of the arms' values as (arm, trial), and the shape of the batch."""
    shape = np.broadcast_shapes(*(np.shape(each) for column in columns for each in column))
    flat = [[np.broadcast_to(each, shape).ravel() for each in column] for column in columns]
    return [np.array(each, float) for each in flat], shape


def usable(location: Floats, scale: Floats, active: Floats) -> tuple[Floats, Floats, Floats]:
    """With stand-ins where a posterior is improper, and 1 or NaN for each trial."""
    proper = np.isfinite(location + scale)
    origin = np.where(proper, location, 0)[
        (proper * active).argmax(axis=0), np.arange(scale.shape[1])
    ]
    whole = np.where((proper | (active == 0)).all(axis=0), 1, np.nan)
    return np.where(proper, location - origin, 0), np.where(proper, scale, 1), whole


def highest_of_students(
    locations: Sequence[Any], scales: Sequence[Any], dfs: Sequence[Any], active: Sequence[Any]
) -> Floats:
    """Batched, with the arms on the last axis. An arm that is not active gets 0."""
    (location, scale, df, on), shape = flattened(locations, scales, dfs, active)
    location, scale, whole = usable(location, scale, on)
    grade = HEAVY_TAILS if whole.size == 1 else ONE_LOOK if df.min() < 8 else BATCH
    tails = ndtr(-np.abs(grade.scores))[:, None, None]
    quantiles = -np.sign(grade.scores)[:, None, None] * stdtrit(df, tails)

    def family(t: Floats, some: slice) -> tuple[Floats, Floats]:
        return t_density(t, df[:, some]), stdtr(df[:, some], t)

    best = chances_of_highest(location, scale, on, quantiles, family, grade.nodes) * whole
    return best.T.reshape(*shape, -1)


def _normal(z: Floats, some: slice) -> tuple[Floats, Floats]:
    return np.exp(-z * z / 2), ndtr(z)


def highest_of_normals(
    means: Sequence[Any],
    sizes: Sequence[Any],
    squares: Any,
    df: Any,
    active: Sequence[Any],
    leverage: Sequence[Any] | None = None,
) -> Floats:
    """The same with one variance. A mean moves by its `leverage` × sigma × one shared normal."""
    (mean, size, on, lever, (total, q)), shape = flattened(
        means, sizes, active, leverage or [0], [squares, df]
    )
    root = np.sqrt(np.where((total > 0) & (q > 0), total, np.nan))
    mean, scale, whole = usable(mean, root / np.sqrt(np.where(size > 0, size, np.nan)), on)
    grade, q = ONE_LOOK if whole.size == 1 else BATCH, np.where(q > 0, q, 1)
    lever = np.nan_to_num(lever * root)
    sigmas = zip(*hermegauss(grade.sigmas), strict=True)
    slopes = zip(*hermegauss(grade.slopes if leverage else 1), strict=True)
    mixed = list(product(sigmas, slopes))
    # Each pair of nodes joins the batch as trials of its own.
    spread = [np.sqrt(2 * gammainccinv(q / 2, min(ndtr(-z), 1 - 1e-16))) for (z, _), _ in mixed]
    moved = [
        mean * each + lever * slope for each, (_, (slope, _)) in zip(spread, mixed, strict=True)
    ]
    scale, on = np.tile(scale, len(mixed)), np.tile(on, len(mixed))
    given = chances_of_highest(
        np.hstack(moved), scale, on, grade.scores[:, None, None], _normal, grade.nodes
    )
    weights = np.array([first * second for (_, first), (_, second) in mixed])
    best = weights @ given.reshape(len(mean), len(mixed), -1) / weights.sum()
    return np.asarray((best * whole).T.reshape(*shape, -1))
