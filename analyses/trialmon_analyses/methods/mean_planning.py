"""What a study of means predicts of a new one, and how large to make that (Lecoutre 9.7).

With a control, the effect is a difference of means with one variance, and sizes are per group.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..inference import Floats, Side
from ..inference.normal import chance_of_concluding
from ..inference.student import KPrime
from . import checks
from .results import Posterior, SampleSizes
from .samples import Values, effect_of

MAX_SEARCH = 3_000


def _check(cut: float, side: Side, guarantee: float) -> None:
    checks.number("cut", cut)
    checks.choice("side", side, Side)
    checks.fractions(guarantee=guarantee)


def _size_and_df(n: Floats, control: Values | None) -> tuple[Floats, Floats]:
    groups = 1 if control is None else 2
    return n / groups, (n - 1) * groups


@dataclass(frozen=True)
class Replication:
    """Predictions of the new data, analysed alone."""

    #: Their mean or difference, whose t distribution has this scale.
    estimate: Posterior
    scale: float
    #: Their t statistic against the cut, and the chance that they support the claim with the
    #: guarantee. None for a single observation, which has no variance.
    t: Posterior | None
    conclusion: float | None


def replication(
    values: Values,
    future: int,
    cut: float = 0.0,
    side: Side = "above",
    guarantee: float = 0.95,
    control: Values | None = None,
    level: float = 0.95,
) -> Replication:
    """Predict a study of `future` values that claims an effect on `side` of the cut."""
    effect = effect_of(values, control)
    checks.whole("future", future, 1)
    _check(cut, side, guarantee)
    size, df = _size_and_df(np.array(float(future)), control)
    predicted = effect.future_estimate(size)
    estimate = Posterior.of(predicted, level, [cut])
    if future == 1:
        return Replication(estimate, float(predicted.scale), None, None)
    t = effect.future_t(size, df, cut)
    conclusion = float(chance_of_concluding(t, side, guarantee))
    return Replication(estimate, float(predicted.scale), Posterior.of(t, level), conclusion)


@dataclass(frozen=True)
class MeanSampleSize:
    #: Allowing for what is unknown of the effect and the variance.
    predictive: SampleSizes
    #: Classical power, which takes their estimates for the truth.
    classical: SampleSizes
    #: The posterior probability of the claim, which the prediction tends to as the size grows.
    limit: float


def mean_sample_size(
    values: Values,
    cut: float = 0.0,
    side: Side = "above",
    guarantee: float = 0.95,
    target: float = 0.8,
    control: Values | None = None,
    largest: int = 200,
) -> MeanSampleSize:
    """The size at which a new study, analysed alone, has the target chance of its conclusion."""
    effect = effect_of(values, control)
    _check(cut, side, guarantee)
    checks.fractions(target=target)
    checks.whole("largest", largest, 2, MAX_SEARCH)
    sizes = np.arange(2, largest + 1)
    size, df = _size_and_df(sizes.astype(float), control)
    noncentral = KPrime((effect.estimate - cut) / effect.sd * np.sqrt(size), math.inf, df)
    predictive, classical = (
        SampleSizes.of(sizes, chance_of_concluding(t, side, guarantee), target)
        for t in (effect.future_t(size, df, cut), noncentral)
    )
    return MeanSampleSize(predictive, classical, float(effect.posterior().tail(cut, side)))
