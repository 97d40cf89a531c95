"""A sample drawn without replacement from a finite population (Lecoutre, section 2)."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from ..inference import TIE, Interval, Side
from ..inference.basics import opposite
from ..inference.masses import Masses, binomial, hypergeometric, log_hypergeometric
from . import checks
from .checks import UNIFORM_SHAPES, Shapes
from .results import PValues

MAX_POPULATION = 100_000


@dataclass(frozen=True)
class PopulationTest:
    p: PValues
    #: Confidence limits for the population's proportion: one on the side tested, or two.
    one_sided: Interval
    equal_tailed: Interval
    #: The chance that each kind of limits holds the null proportion, when that is true.
    one_sided_coverage: float
    equal_tailed_coverage: float
    #: The successes in a sample under the null.
    null_masses: Masses = field(repr=False)


@dataclass(frozen=True)
class PopulationPosterior:
    """Counts are of the successes in the whole population, but for those of `future`."""

    mean: float
    interval: Interval
    #: The prior probability of the data.
    marginal: float
    prior: Masses = field(repr=False)
    likelihood: Masses = field(repr=False)
    posterior: Masses = field(repr=False)
    future: Masses = field(repr=False)


def _check(successes: int, total: int, population: int) -> None:
    checks.outcomes(successes, total)
    checks.whole("population", population, 1, MAX_POPULATION)
    if total > population:
        checks.refuse("total", "The sample cannot be larger than the population.")


def population_test(
    successes: int,
    total: int,
    population: int,
    null: int,
    side: Side = "below",
    level: float = 0.95,
) -> PopulationTest:
    """Test that the population holds `null` successes, against a number on `side` of that."""
    _check(successes, total, population)
    checks.whole("null", null, 0, population)
    checks.choice("side", side, Side)
    checks.fractions(level=level)
    masses = hypergeometric(total, null, population)
    possible = range(successes, population - (total - successes) + 1)

    def limits(sides: list[Side]) -> tuple[Interval, float]:
        alpha = (1 - level) / len(sides) + TIE

        def kept(held: int, side: Side) -> bool:
            return hypergeometric(total, held, population).tail(successes, side) > alpha

        low, high = possible[0], possible[-1]
        covers = np.ones(masses.probabilities.size, bool)
        if "above" in sides:
            low += bisect_left(possible[:-1], True, key=lambda held: kept(held, "above"))
            covers &= masses.probabilities[::-1].cumsum()[::-1] > alpha
        if "below" in sides:
            high -= bisect_left(possible[:0:-1], True, key=lambda held: kept(held, "below"))
            covers &= masses.probabilities.cumsum() > alpha
        coverage = min(float(masses.probabilities[covers].sum()), 1.0)
        return Interval(low / population, high / population), coverage

    one, one_coverage = limits([side])
    two, two_coverage = limits(["above", "below"])
    return PopulationTest(
        p_values(masses, successes, side), one, two, one_coverage, two_coverage, masses
    )


def p_values(null: Masses, observed: int, side: Side) -> PValues:
    further = observed + (1 if side == "above" else -1)
    tails = null.tail(observed, side), null.tail(further, side)
    return PValues.of(*tails, null.tail(observed, opposite(side)))


def population_posterior(
    successes: int,
    total: int,
    population: int,
    prior_rate: float | None = None,
    prior: Shapes = UNIFORM_SHAPES,
    future: int = 0,
    level: float = 0.95,
) -> PopulationPosterior:
    """How many successes the population holds, and how many `future` more draws will bring.

    Beforehand each unit is a success at `prior_rate` or, without one, at a rate drawn from the beta
    `prior`. The uniform beta makes every number of successes equally probable.
    """
    _check(successes, total, population)
    checks.whole("future", future, 0, population - total)
    checks.fractions(level=level)
    beta = checks.proper("prior", prior)
    if prior_rate is not None:
        checks.fractions(prior_rate=prior_rate)

    def among(size: int, seen: tuple[int, int]) -> Masses:
        if prior_rate is not None:
            return binomial(size, prior_rate)
        return Masses(0, beta.updated(*seen).predictive(size))

    unseen = among(population - total, (successes, total))
    posterior = Masses(0, np.pad(unseen.probabilities, (successes, total - successes)))
    likelihood = np.exp(log_hypergeometric(successes, total, posterior.counts, population))
    return PopulationPosterior(
        mean=float(posterior.counts @ posterior.probabilities),
        interval=posterior.interval(level),
        marginal=float(among(total, (0, 0)).probabilities[successes]),
        prior=among(population, (0, 0)),
        likelihood=Masses(0, likelihood),
        posterior=posterior,
        future=among(future, (successes, total)),
    )
