"""One mean, paired values and two groups, with the default Bayes factor (Lecoutre, section 9)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from ..inference import Alternative, Distribution
from ..inference.jzs import DEFAULT_SCALE, SCALE_LIMITS, log_bf_jzs
from ..inference.normal import NormalPrior, combination, welch
from ..inference.student import BehrensFisher, Student
from . import checks
from .results import BayesFactor, Posterior
from .samples import Sample, Values, proper, require_spread, sample_of

MeanParameter: TypeAlias = Literal["raw", "standardised", "sd"]
Variances: TypeAlias = Literal["equal", "unequal"]


@dataclass(frozen=True)
class TTest:
    """The test of no effect, from the data alone."""

    t: float
    df: float
    #: One-sided, in the direction observed.
    p: float
    two_sided: float

    @classmethod
    def of(cls, effect: Student) -> Self:
        p = float(min(effect.below(0), effect.above(0)))
        return cls(float(effect.location / effect.scale), float(effect.df), p, 2 * p)


@dataclass(frozen=True)
class Mean:
    """The raw effect is estimate + standard_error × T(df), unless the variances are unequal."""

    samples: tuple[Sample, ...]
    estimate: float
    standard_error: float
    df: float
    #: Of single values: pooled, with the prior's part. None with unequal variances.
    sd: float | None
    #: Welch's with unequal variances. None if only the prior gives a variance.
    test: TTest | None
    #: Of the parameter asked for.
    posterior: Posterior


def mean_from(
    samples: Sequence[Sample],
    coefficients: Sequence[float],
    priors: Sequence[NormalPrior | None],
    parameter: MeanParameter,
    cuts: Sequence[float],
    level: float,
    name: str = "values",
) -> Mean:
    """A linear combination of the means of groups with one variance."""
    checks.choice("parameter", parameter, MeanParameter)
    effects = [each.effect(prior) for each, prior in zip(samples, priors, strict=True)]
    effect = proper(name, combination(effects, coefficients))
    alone = combination([each.effect() for each in samples], coefficients)
    distributions: dict[str, Distribution] = {
        "raw": effect.posterior(),
        "standardised": effect.standardised(),
        "sd": effect.sigma(),
    }
    return Mean(
        tuple(samples),
        float(effect.estimate),
        float(effect.standard_error),
        float(effect.df),
        float(effect.sd),
        None if np.isnan(alone.proper) else TTest.of(alone.posterior()),
        Posterior.of(distributions[parameter], level, cuts),
    )


def one_mean(
    values: Values,
    minus: Values | None = None,
    parameter: MeanParameter = "raw",
    cuts: Sequence[float] = (),
    level: float = 0.95,
    prior: NormalPrior | None = None,
) -> Mean:
    """The mean of the values, or of values - minus within pairs. The default prior is 1 / sigma."""
    return mean_from([sample_of("values", values, minus)], [1], [prior], parameter, cuts, level)


def two_means(
    values: Values,
    control: Values,
    variances: Variances = "equal",
    parameter: MeanParameter = "raw",
    cuts: Sequence[float] = (),
    level: float = 0.95,
    prior: NormalPrior | None = None,
    control_prior: NormalPrior | None = None,
) -> Mean:
    """One group's mean minus a control's. Each group's default prior is 1 / sigma."""
    checks.choice("variances", variances, Variances)
    samples = sample_of("values", values), sample_of("control", control)
    if variances == "equal":
        return mean_from(samples, [1, -1], [prior, control_prior], parameter, cuts, level)
    if parameter != "raw":
        checks.refuse("parameter", "With unequal variances there is no one standard deviation.")
    effects = (
        proper("values", samples[0].effect(prior)),
        proper("control", samples[1].effect(control_prior)),
    )
    near = welch(*effects)
    return Mean(
        samples,
        float(near.location),
        float(near.scale),
        float(near.df),
        None,
        TTest.of(welch(*(x.effect() for x in samples)))
        if all(x.squares for x in samples)
        else None,
        Posterior.of(BehrensFisher(*(each.posterior() for each in effects)), level, cuts),
    )


@dataclass(frozen=True)
class MeanBayesFactor(BayesFactor):
    t: float
    df: int
    samples: tuple[Sample, ...]


def mean_bayes_factor(
    values: Values,
    control: Values | None = None,
    minus: Values | None = None,
    null: float = 0.0,
    scale: float = DEFAULT_SCALE,
    alternative: Alternative = "two_sided",
) -> MeanBayesFactor:
    """The JZS Bayes factor: a Cauchy(0, scale) standardised effect against an effect of `null`."""
    checks.number("null", null)
    checks.number("scale", scale, *SCALE_LIMITS)
    checks.choice("alternative", alternative, Alternative)
    # In plain floats: for one answer, an Effect's arrays would cost more than the integral.
    first = sample_of("values", values, minus)
    samples: tuple[Sample, ...] = (first,)
    gap, size, squares, df = first.mean - null, float(first.n), first.squares, first.n - 1
    if control is not None:
        if minus is not None:
            checks.refuse("control", "Give a control group or paired values, not both.")
        other = sample_of("control", control)
        samples, gap, size = (first, other), gap - other.mean, 1 / (1 / size + 1 / other.n)
        squares, df = squares + other.squares, df + other.n - 1
    require_spread("values", df, squares)
    t = gap * (size * df / squares) ** 0.5
    return MeanBayesFactor(float(log_bf_jzs(t, size, df, scale, alternative)), t, df, samples)
