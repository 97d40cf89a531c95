"""One proportion: its posterior, tests and Bayes factors (Lecoutre 5.4 to 5.6 and 11; Noël)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from ..inference import Alternative, Odds, Side, log_bf_point_null
from ..inference.basics import opposite
from ..inference.beta import beta_tail, highest_density
from ..inference.binomial_test import binomial_tail
from ..inference.masses import log_choose
from . import checks
from .checks import JEFFREYS_SHAPES, UNIFORM_SHAPES, Shapes
from .results import BayesFactor, Posterior, PValues, Reading, Sampling

RateParameter: TypeAlias = Literal["rate", "odds"]
IntervalKind: TypeAlias = Literal["equal_tailed", "highest_density"]


@dataclass(frozen=True)
class Proportion:
    #: The posterior beta of the rate, with its mean and standard deviation.
    shapes: tuple[float, float]
    mean: float
    sd: float
    #: Of the parameter asked for.
    posterior: Posterior
    #: The mass below the interval, and above it.
    tails: tuple[float, float]


def proportion(
    successes: int,
    total: int,
    prior: Shapes = JEFFREYS_SHAPES,
    cuts: Sequence[float] = (),
    level: float = 0.95,
    parameter: RateParameter = "rate",
    interval: IntervalKind = "equal_tailed",
) -> Proportion:
    """The posterior of a rate or its odds. It is the same under binomial and Pascal sampling."""
    checks.outcomes(successes, total)
    checks.choice("parameter", parameter, RateParameter)
    checks.choice("interval", interval, IntervalKind)
    rate = checks.rate_after(successes, total, prior)
    shapes = checks.shapes_of(rate)
    found = Posterior.of(rate if parameter == "rate" else Odds(rate), level, cuts)
    if interval == "highest_density":
        with checks.blaming("interval"):
            shortest = highest_density(*shapes, level, odds=parameter == "odds")
        found = replace(found, interval=shortest)
    tails = found.below(found.interval.low), found.above(found.interval.high)
    return Proportion(shapes, float(rate.mean()), float(rate.sd()), found, tails)


@dataclass(frozen=True)
class ExactTest:
    """Under two priors the posterior probability of the null's side is a p-value, exactly."""

    p: PValues
    as_inclusive: Reading
    as_exclusive: Reading
    #: Lies between the two, as the mid-p does.
    jeffreys: Reading


def binomial_test(
    successes: int, total: int, null: float, side: Side = "above", sampling: Sampling = "binomial"
) -> ExactTest:
    """Test a null rate against a rate on `side` of it."""
    checks.outcomes(successes, total)
    checks.whole("total", total, 1)
    checks.fractions(null=null)
    checks.choice("side", side, Side)
    checks.choice("sampling", sampling, Sampling)
    # Evidence for a high rate, the observed result left out, and the priors that match each tail.
    if sampling == "binomial":
        beyond, priors = (successes + 1, total), [(0.0, 1.0), (1.0, 0.0), JEFFREYS_SHAPES]
    else:
        if not successes:
            checks.refuse(
                "successes", "Pascal sampling ends on a success, so there is at least one."
            )
        beyond, priors = (successes, total - 1), [(0.0, 1.0), (0.0, 0.0), (0.0, 0.5)]
    upper = [binomial_tail(*each, null, "above") for each in [(successes, total), beyond]]
    lower = [binomial_tail(x - 1, n, null, "below") for x, n in [beyond, (successes, total)]]
    if side == "below":
        upper, lower, priors = lower, upper, [priors[1], priors[0], priors[2]]
    failures = total - successes
    readings = (
        Reading((a, b), float(beta_tail(a + successes, b + failures, null, opposite(side))))
        for a, b in priors
    )
    return ExactTest(PValues.of(float(upper[0]), float(upper[1]), float(lower[0])), *readings)


@dataclass(frozen=True)
class RegionBayesFactor(BayesFactor):
    """The alternative is the side asked for, and the null is the other side."""

    prior_odds: float
    posterior_odds: float
    prior: Posterior = field(repr=False)
    posterior: Posterior = field(repr=False)


def region_bayes_factor(
    successes: int, total: int, cut: float, side: Side = "above", prior: Shapes = JEFFREYS_SHAPES
) -> RegionBayesFactor:
    """By how much the data multiply the odds that the rate is on `side` of the cut."""
    checks.outcomes(successes, total)
    checks.fractions(cut=cut)
    checks.choice("side", side, Side)
    beta = checks.proper("prior", prior)
    rates = beta.updated(0, 0), beta.updated(successes, total)
    before, after = (
        BayesFactor(float(rate.log_tail(cut, side) - rate.log_tail(cut, opposite(side))))
        for rate in rates
    )
    summaries = (Posterior.of(rate, 0.95, [cut]) for rate in rates)
    return RegionBayesFactor(after.log_bf10 - before.log_bf10, before.bf10, after.bf10, *summaries)


@dataclass(frozen=True)
class PointNullBayesFactor(BayesFactor):
    #: The probability of the count under each hypothesis.
    null_marginal: float
    alternative_marginal: float


def proportion_bayes_factor(
    successes: int,
    total: int,
    null: float,
    prior: Shapes = UNIFORM_SHAPES,
    alternative: Alternative = "two_sided",
) -> PointNullBayesFactor:
    """The evidence for a rate drawn from the prior, or one side of it, against rate = null."""
    checks.outcomes(successes, total)
    checks.fractions(null=null)
    checks.choice("alternative", alternative, Alternative)
    beta = checks.proper("prior", prior)
    log_bf = float(log_bf_point_null(successes, total, null, beta, alternative))
    log_null = successes * math.log(null) + (total - successes) * math.log1p(-null)
    log_null += float(log_choose(total, successes))
    return PointNullBayesFactor(log_bf, math.exp(log_null), math.exp(log_null + log_bf))
