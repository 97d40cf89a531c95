"""Priors for a proportion: compared, mixed, or fitted to stated beliefs (Lecoutre 5.5)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..inference import BetaPrior
from ..inference.beta import shapes_with_quantiles
from ..inference.masses import log_choose
from . import checks
from .checks import Shapes
from .one_proportion import Proportion, proportion
from .results import Posterior

NON_INFORMATIVE = ((0.0, 1.0), (1.0, 1.0), (0.5, 0.5), (0.0, 0.0), (1.0, 0.0))
"""The corners and the centre of the zone of ignorance, in the order of Lecoutre's tables."""


def compare_priors(
    successes: int,
    total: int,
    priors: Sequence[Shapes] = NON_INFORMATIVE,
    cuts: Sequence[float] = (),
    level: float = 0.95,
) -> tuple[Proportion, ...]:
    """The posterior of the rate under each prior."""
    checks.outcomes(successes, total)
    for prior in checks.priors("priors", priors):
        checks.rate_after(successes, total, prior, "priors")
    return tuple(proportion(successes, total, prior, cuts, level) for prior in priors)


@dataclass(frozen=True)
class Mixture:
    #: For each beta: the probability it gave to the count, and its posterior shapes and weight.
    marginals: tuple[float, ...]
    shapes: tuple[tuple[float, float], ...]
    weights: tuple[float, ...]
    mean: float
    posterior: Posterior


def mixture(
    successes: int,
    total: int,
    priors: Sequence[Shapes],
    weights: Sequence[float],
    cuts: Sequence[float] = (),
    level: float = 0.95,
) -> Mixture:
    """The posterior of a rate under a weighted mixture of beta priors."""
    checks.outcomes(successes, total)
    pairs = checks.priors("priors", priors)
    parts = [checks.proper("priors", pair).updated(successes, total) for pair in pairs]
    with checks.blaming("weights"):
        prior = BetaPrior.mixture(pairs, checks.numbers("weights", weights).tolist())
    rate = prior.updated(successes, total)
    return Mixture(
        tuple(math.exp(part.log_marginal() + log_choose(total, successes)) for part in parts),
        tuple(map(checks.shapes_of, parts)),
        tuple(rate.weights.tolist()),
        float(rate.mean()),
        Posterior.of(rate, level, cuts),
    )


def fit_prior(
    low: float, high: float, below_low: float = 0.05, below_high: float = 0.95
) -> Proportion:
    """The beta with probability `below_low` under `low`, and `below_high` under `high`."""
    checks.fractions(low=low, high=high, below_low=below_low, below_high=below_high)
    if low >= high:
        checks.refuse("high", "The higher rate must be above the lower one.")
    if below_low >= below_high:
        checks.refuse("below_high", "The higher rate must have more probability below it.")
    with checks.blaming("high"):
        shapes = shapes_with_quantiles(low, below_low, high, below_high)
    return proportion(0, 0, shapes, cuts=(low, high))
