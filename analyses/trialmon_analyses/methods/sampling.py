"""Binomial and Pascal sampling: predictions and exact coverage (Lecoutre 12, 13 and 16)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..inference import TIE, Floats, Interval
from ..inference.beta import beta_tail
from ..inference.masses import Masses, beta_pascal, binomial, pascal
from . import checks
from .checks import JEFFREYS_SHAPES, Shapes
from .results import Sampling

MAX_FUTURE = 100_000
MAX_WAIT = 1_000_000
MAX_OUTCOMES = 20_000


@dataclass(frozen=True)
class Prediction:
    #: Infinite where they do not exist.
    mean: float
    sd: float
    interval: Interval
    masses: Masses = field(repr=False)


def prediction(
    successes: int,
    total: int,
    future: int,
    sampling: Sampling = "binomial",
    prior: Shapes = JEFFREYS_SHAPES,
    level: float = 0.95,
) -> Prediction:
    """The successes in `future` more trials or, if Pascal, the trials for `future` successes."""
    checks.outcomes(successes, total)
    checks.whole("future", future, 1, MAX_FUTURE)
    checks.choice("sampling", sampling, Sampling)
    checks.fractions(level=level)
    rate = checks.rate_after(successes, total, prior)
    a, b = checks.shapes_of(rate)
    if sampling == "binomial":
        masses, mean = Masses(0, rate.predictive(future)), future * float(rate.mean())
        variance = future * (a + b + future) * float(rate.sd()) ** 2
    else:
        masses = beta_pascal(future, a, b, future + 100)
        wanted = max((1 + level) / 2, 0.995)
        while masses.probabilities.sum() < wanted and masses.counts[-1] < MAX_WAIT:
            masses = beta_pascal(future, a, b, min(4 * int(masses.counts[-1]), MAX_WAIT))
        mean = future * (a + b - 1) / (a - 1) if a > 1 else math.inf
        variance = mean * b * (future + a - 1) / ((a - 1) * (a - 2)) if a > 2 else math.inf
    return Prediction(mean, math.sqrt(variance), masses.interval(level), masses)


@dataclass(frozen=True, eq=False)
class PriorCoverage:
    """How often, in repeated sampling, credible limits at the level hold the true rate."""

    prior: tuple[float, float]
    upper_limit: float
    lower_limit: float
    equal_tailed: float
    #: For each outcome, the posterior probability of a rate below the true one, and above it.
    below: Floats = field(repr=False)
    above: Floats = field(repr=False)


@dataclass(frozen=True)
class Coverage:
    priors: tuple[PriorCoverage, ...]
    #: The successes or, under Pascal sampling, the trials.
    outcomes: Masses = field(repr=False)


def coverage(
    size: int,
    rate: float,
    priors: Sequence[Shapes] = (JEFFREYS_SHAPES,),
    sampling: Sampling = "binomial",
    level: float = 0.95,
) -> Coverage:
    """Exact coverage with `size` trials or, under Pascal sampling, `size` successes."""
    checks.whole("size", size, 1, MAX_OUTCOMES)
    checks.fractions(rate=rate, level=level)
    checks.choice("sampling", sampling, Sampling)
    if sampling == "binomial":
        outcomes = binomial(size, rate)
        yes, no = outcomes.counts * 1.0, size - outcomes.counts * 1.0
    else:
        # A longer wait than this has a chance below 1e-15.
        longest = math.ceil((size + 9 * math.sqrt(size) + 36) / rate)
        if longest > MAX_OUTCOMES:
            checks.refuse("rate", f"So many successes could take over {MAX_OUTCOMES:,} trials.")
        outcomes = pascal(size, rate, longest)
        no = outcomes.counts * 1.0 - size
        yes = no * 0 + size

    def under(a: float, b: float) -> PriorCoverage:
        below = beta_tail(a + yes, b + no, rate, "below")
        above = beta_tail(a + yes, b + no, rate, "above")
        both = (below <= (1 + level) / 2 + TIE) & (above <= (1 + level) / 2 + TIE)
        upper, lower, interval = (
            min(float(outcomes.probabilities @ covers), 1.0)
            for covers in (below <= level + TIE, above <= level + TIE, both)
        )
        return PriorCoverage((a, b), upper, lower, interval, below, above)

    return Coverage(tuple(under(*prior) for prior in checks.priors("priors", priors)), outcomes)
