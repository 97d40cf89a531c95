"""Planning and monitoring a study of one proportion (Lecoutre 5.2 to 5.4)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from ..inference import (
    BetaPrior,
    Claim,
    Counts,
    Flags,
    Side,
    predictive_probability,
    winning_counts,
)
from ..inference.binomial_test import BinomialTest, first_count
from ..inference.futures import ImproperBeta
from ..inference.masses import Masses
from . import checks
from .checks import JEFFREYS_SHAPES, Shapes
from .results import SampleSizes

MAX_EXACT_SIZE = 10_000
MAX_PILOT_SIZE = 2_000
MAX_RATES = 20


def _test(null: float, alpha: float, side: Side) -> BinomialTest:
    checks.fractions(null=null, alpha=alpha)
    checks.choice("side", side, Side)
    with checks.blaming("alpha"):
        return BinomialTest(null, alpha, side)


def _critical(test: BinomialTest, total: int) -> int | None:
    count = int(test.critical(total))
    return count if 0 <= count <= total else None


@dataclass(frozen=True)
class BinomialDesign:
    total: int
    side: Side
    #: The test rejects at this many successes or beyond. None if it never does.
    critical: int | None
    size: float
    power: float
    search: SampleSizes


def binomial_design(
    null: float,
    alternative: float,
    alpha: float = 0.05,
    power: float = 0.8,
    total: int | None = None,
) -> BinomialDesign:
    """Size and power of the exact one-sided test: at `total`, or the least lasting size."""
    checks.fractions(null=null, alternative=alternative, power=power)
    if alternative == null:
        checks.refuse("alternative", "This must differ from the null rate.")
    test = _test(null, alpha, "above" if alternative > null else "below")
    spreads = (math.sqrt(rate * (1 - rate)) for rate in (null, alternative))
    scores = np.maximum(ndtri([1 - alpha, power]), 0)
    gap = abs(alternative - null)
    rough = (scores @ list(spreads) / gap) ** 2 + 2 / gap
    if rough > MAX_EXACT_SIZE:
        cause = (
            f"Rates this close need about {rough:,.0f} outcomes; the limit is {MAX_EXACT_SIZE:,}."
        )
        checks.refuse("alternative", cause)
    sizes = np.arange(1, max(500, int(1.5 * rough) + 100) + 1)
    search = SampleSizes.of(sizes, test.power(sizes, alternative), power)
    total = search.lasting or int(sizes[-1]) if total is None else total
    checks.whole("total", total, 1)
    size, reached = test.power(total, np.array([null, alternative])).tolist()
    return BinomialDesign(total, test.side, _critical(test, total), size, reached, search)


@dataclass(frozen=True)
class InterimPower:
    critical: int | None
    #: The chance of rejecting at each supposed rate, and averaged over the posterior.
    conditional: tuple[float, ...]
    predictive: float
    #: The final number of successes.
    final_masses: Masses = field(repr=False)


def _check_interim(successes: int, total: int, final: int) -> None:
    checks.outcomes(successes, total)
    checks.whole("final", final, 1)
    if final < total:
        checks.refuse("final", "The final size cannot be below the number of outcomes so far.")


def interim_power(
    successes: int,
    total: int,
    final: int,
    null: float,
    alpha: float = 0.05,
    side: Side = "above",
    rates: Sequence[float] = (),
    prior: Shapes = JEFFREYS_SHAPES,
) -> InterimPower:
    """The chance that the exact test will reject at the final size, given the outcomes so far."""
    _check_interim(successes, total, final)
    test, rate = _test(null, alpha, side), checks.rate_after(successes, total, prior)
    supposed = checks.numbers("rates", rates)
    if supposed.size > MAX_RATES:
        checks.refuse("rates", f"Give at most {MAX_RATES} rates.")
    with checks.blaming("rates"):
        conditional = test.conditional_power(successes, total, final, supposed)
    outlook = BetaPrior(*prior) if min(prior) else ImproperBeta(*prior)
    return InterimPower(
        _critical(test, final),
        tuple(conditional.tolist()),
        float(test.predictive_power(successes, total, final, outlook)),
        Masses(successes, rate.predictive(final - total)),
    )


def _claim(cut: float, side: Side, guarantee: float) -> Claim:
    checks.fractions(cut=cut, guarantee=guarantee)
    checks.choice("side", side, Side)
    return Claim("rate", side, cut, guarantee)


@dataclass(frozen=True)
class ProportionForecast:
    probability: float
    #: The claim holds at this many successes in all, or beyond. None if out of reach.
    boundary: int | None
    final_masses: Masses = field(repr=False)


def proportion_forecast(
    successes: int,
    total: int,
    final: int,
    cut: float,
    side: Side = "above",
    guarantee: float = 0.95,
    prior: Shapes = JEFFREYS_SHAPES,
) -> ProportionForecast:
    """The chance that, at the final size, the rate is on `side` of the cut with the guarantee."""
    _check_interim(successes, total, final)
    rate = checks.rate_after(successes, total, prior)
    question = _claim(cut, side, guarantee), [rate], [final - total]
    winning = winning_counts(*question)
    return ProportionForecast(
        float(predictive_probability(*question)),
        successes + winning[0 if side == "above" else -1] if winning else None,
        Masses(successes, rate.predictive(final - total)),
    )


@dataclass(frozen=True, eq=False)
class PilotSampleSize:
    search: SampleSizes
    #: At each size tried, the claim holds at this many successes or beyond.
    boundaries: Counts = field(repr=False)


def pilot_sample_size(
    successes: int,
    total: int,
    cut: float,
    side: Side = "above",
    guarantee: float = 0.95,
    target: float = 0.8,
    prior: Shapes = JEFFREYS_SHAPES,
    analysis_prior: Shapes = JEFFREYS_SHAPES,
    largest: int = 150,
) -> PilotSampleSize:
    """How large a new study, analysed alone, must be for a pilot to predict its conclusion."""
    checks.outcomes(successes, total)
    checks.fractions(target=target)
    checks.whole("largest", largest, 1, MAX_PILOT_SIZE)
    claim, beta = _claim(cut, side, guarantee), checks.proper("analysis_prior", analysis_prior)
    sizes, below = np.arange(1, largest + 1), side == "below"

    def past(events: Counts) -> Flags:
        return claim.holds(beta.updated(events, sizes)) ^ below

    edges = first_count(past, sizes)
    masses = checks.rate_after(successes, total, prior).predictive(sizes)
    wins = (np.arange(largest + 1) >= edges[:, None]) ^ below
    chances = np.minimum(np.vecdot(masses, wins), 1)
    return PilotSampleSize(SampleSizes.of(sizes, chances, target), edges - below)
