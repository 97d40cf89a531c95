"""Linear combinations of means, within participants or between groups (Lecoutre, section 10)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..inference import Floats, Interval
from ..inference.bisection import turning_point
from . import checks
from .means import Mean, mean_from
from .samples import Sample, sample_of, summarised

Layout: TypeAlias = Literal["participants", "groups"]
MAX_MEANS = 50


@dataclass(frozen=True)
class Contrast:
    effect: Mean
    #: At the level: the contrast's absolute value is below `within`; and each one-sided limit.
    within: float
    one_sided: Interval
    coefficients: tuple[float, ...]
    means: tuple[float, ...]
    #: The nearest means at which the contrast is 0.
    fitted: tuple[float, ...]
    #: Each participant's own contrast; empty for groups.
    scores: tuple[float, ...] = field(repr=False)


def polynomial_contrast(x: Sequence[float]) -> tuple[float, ...]:
    """For k means at x, the contrast that is 0 on every polynomial of degree k - 2.

    It is scaled so that its size is the root mean square departure from that polynomial.
    """
    points = checks.numbers("x", x)
    if not 2 <= points.size <= MAX_MEANS or np.unique(points).size < points.size:
        checks.refuse("x", f"Give from 2 to {MAX_MEANS} different values.")
    # The weights of the highest divided difference.
    gaps = points[:, None] - points + np.eye(points.size)
    logs = -np.log(np.abs(gaps)).sum(axis=1)
    signs = np.sign(gaps).prod(axis=1)
    weights = np.exp(logs - logs.max()) * signs * signs[0]
    return tuple((weights / np.sqrt(points.size * weights @ weights)).tolist())


def _weights(coefficients: Sequence[float] | None, x: Sequence[float] | None, count: int) -> Floats:
    if coefficients is not None and x is None:
        name, weights = "coefficients", checks.numbers("coefficients", coefficients)
    elif x is not None and coefficients is None:
        name, weights = "x", np.array(polynomial_contrast(x))
    else:
        checks.refuse("coefficients", "Give either the coefficients or the x of each mean.")
    if weights.size != count or count > MAX_MEANS:
        checks.refuse(name, f"Give one for each of the {count:,} means, up to {MAX_MEANS}.")
    if np.abs(weights).max() < checks.NEAREST:
        checks.refuse(name, "The coefficients cannot all be 0.")
    return weights


def contrast(
    rows: ArrayLike,
    coefficients: Sequence[float] | None = None,
    x: Sequence[float] | None = None,
    layout: Layout = "participants",
    cuts: Sequence[float] = (),
    level: float = 0.95,
) -> Contrast:
    """Each row is a participant's measurements, or an independent group's n, mean and sd.

    Without coefficients, `x` gives those of `polynomial_contrast`.
    """
    table = checks.numbers("rows", rows, 2)
    checks.choice("layout", layout, Layout)
    if not table.size:
        checks.refuse("rows", "There are no values.")
    if layout == "participants":
        weights = _weights(coefficients, x, table.shape[1])
        scores, means = table @ weights, table.mean(axis=0)
        sample = summarised(scores, float(np.abs(table * weights).max()))
        effect = mean_from([sample], [1], [None], "raw", cuts, level, "rows")
    else:
        if table.shape[1] != 3 or (table[:, 0] % 1).any():
            checks.refuse("rows", "Each group's row is its size, its mean and its sd.")
        weights, scores, means = _weights(coefficients, x, len(table)), np.empty(0), table[:, 1]
        groups = [sample_of("rows", Sample(int(n), mean, sd)) for n, mean, sd in table.tolist()]
        effect = mean_from(
            groups, weights.tolist(), [None] * len(groups), "raw", cuts, level, "rows"
        )
    posterior = effect.posterior
    reach = max(abs(posterior.interval.low), abs(posterior.interval.high))
    return Contrast(
        effect,
        turning_point(lambda x: posterior.below(-x) + posterior.above(x) < 1 - level, 0, reach),
        Interval(posterior.quantile(1 - level), posterior.quantile(level)),
        tuple(weights.tolist()),
        tuple(means.tolist()),
        tuple((means - weights * effect.estimate / (weights @ weights)).tolist()),
        tuple(scores.tolist()),
    )
