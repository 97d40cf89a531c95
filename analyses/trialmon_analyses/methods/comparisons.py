"""Two proportions: posterior, joint statement, moments and Fisher's tests (Lecoutre 6, 13, 16)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..inference import Difference, Rate, Side, parameter_of
from ..inference.basics import opposite
from ..inference.masses import Masses, hypergeometric, log_choose, normalised
from . import checks
from .checks import JEFFREYS_SHAPES, Shapes
from .finite_population import p_values
from .one_proportion import ExactTest
from .results import Posterior, Reading, Sampling

Comparison: TypeAlias = Literal["difference", "ratio", "odds_ratio"]


@dataclass(frozen=True)
class JointStatement:
    """The first rate is on `side` of its limit and the control's on the other side of its own."""

    side: Side
    limit: float
    control_limit: float
    #: The probability of either half: the square root of the level.
    each: float


@dataclass(frozen=True)
class TwoProportions:
    posterior: Posterior
    #: Of the parameter; infinite where they do not exist.
    mean: float
    sd: float
    #: The probability that the first rate is the higher.
    superiority: float
    joint: JointStatement


def two_proportions(
    successes: int,
    total: int,
    control_successes: int,
    control_total: int,
    parameter: Comparison = "difference",
    cuts: Sequence[float] = (),
    level: float = 0.95,
    prior: Shapes = JEFFREYS_SHAPES,
    control_prior: Shapes | None = None,
) -> TwoProportions:
    """A first group against a control, which shares its prior unless given one."""
    checks.outcomes(successes, total)
    checks.outcomes(control_successes, control_total, ("control_successes", "control_total"))
    checks.choice("parameter", parameter, Comparison)
    arm = checks.rate_after(successes, total, prior)
    own = (prior, "prior") if control_prior is None else (control_prior, "control_prior")
    control = checks.rate_after(control_successes, control_total, *own)
    posterior = Posterior.of(parameter_of(parameter, arm, control), level, cuts)
    superiority, each = float(Difference(arm, control).above(0)), math.sqrt(level)
    side: Side = "above" if superiority >= 0.5 else "below"
    under = 1 - each if side == "above" else each
    limits = float(arm.quantile(under)), float(control.quantile(1 - under))
    moments = _moments(parameter, arm, control)
    return TwoProportions(posterior, *moments, superiority, JointStatement(side, *limits, each))


def _moments(parameter: Comparison, arm: Rate, control: Rate) -> tuple[float, float]:
    if parameter == "difference":
        return float(arm.mean() - control.mean()), math.hypot(arm.sd(), control.sd())
    (a, b), (c, d) = checks.shapes_of(arm), checks.shapes_of(control)
    # The mean and mean square of each factor. One over a rate is 1 plus its odds against.
    mean, square = _odds_moments(d, c)
    if parameter == "ratio":
        first = a / (a + b), a * (a + 1) / ((a + b) * (a + b + 1))
        mean, square = 1 + mean, 1 + 2 * mean + square
    else:
        first = _odds_moments(a, b)
    mean, square = mean * first[0], square * first[1]
    return mean, math.sqrt(max(square - mean**2, 0)) if square < math.inf else math.inf


def _odds_moments(a: float, b: float) -> tuple[float, float]:
    mean = a / (b - 1) if b > 1 else math.inf
    return mean, mean * (a + 1) / (b - 2) if b > 2 else math.inf


@dataclass(frozen=True)
class FisherTest(ExactTest):
    """A prior lists the shapes of the first row's beta, then the second's."""

    #: The first row's successes or, under Pascal sampling, its trials; and the number observed.
    null_masses: Masses = field(repr=False)
    observed: int


def fisher_test(
    table: ArrayLike, side: Side = "above", sampling: Sampling = "binomial"
) -> FisherTest:
    """Test equal rates against the first row's being on `side`. Rows are (successes, failures)."""
    cells = checks.counts("table", table, two_by_two=True)
    checks.choice("side", side, Side)
    checks.choice("sampling", sampling, Sampling)
    yes, no, other_yes, _ = map(int, cells.flat)
    total = int(cells.sum())
    if not cells.sum(axis=1).all():
        checks.refuse("table", "Each row needs at least one outcome.")
    priors: list[tuple[float, ...]]
    if sampling == "binomial":
        masses, observed, tail = hypergeometric(yes + no, yes + other_yes, total), yes, side
        priors = [(0, 1, 1, 0), (1, 0, 0, 1), (0.5, 0.5, 0.5, 0.5)]
    else:
        if not yes * other_yes:
            checks.refuse("table", "Pascal sampling ends on a success, so each row has one.")
        trials = np.arange(yes, total - other_yes + 1)
        ways = log_choose(trials - 1, yes - 1) + log_choose(total - trials - 1, other_yes - 1)
        masses, observed, tail = normalised(yes, ways), yes + no, opposite(side)
        priors = [(0, 1, 0, 0), (0, 0, 0, 1), (0, 0.5, 0, 0.5)]
    if side == "below":
        priors[:2] = priors[1::-1]
    inclusive, exclusive, jeffreys = (
        Reading(prior, _order(cells.ravel().tolist(), prior, opposite(side))) for prior in priors
    )
    p = p_values(masses, observed, tail)
    return FisherTest(p, inclusive, exclusive, jeffreys, masses, observed)


def _order(cells: list[int], prior: tuple[float, ...], side: Side) -> float:
    """Pr(the first rate is on that side of the second). A shape of 0 pins a rate to 0 or 1."""
    a, b, c, d = (count + shape for count, shape in zip(cells, prior, strict=True))
    if not a * b * c * d:
        return float((b * c == 0) == (side == "above"))
    rates = (checks.rate_after(cells[i], cells[i] + cells[i + 1], prior[i : i + 2]) for i in (0, 2))
    return float(Difference(*rates).tail(0, side))
