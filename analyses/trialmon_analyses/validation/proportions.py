"""The texts' worked examples on one proportion. Inputs have the names that the texts use."""

from dataclasses import astuple
from typing import Any

import numpy as np

from .. import methods as m
from .reference import ByName, require, solves


def ends(posterior: Any) -> Any:
    return astuple(posterior.interval)


def three_p(test: Any) -> Any:
    return {"p_inc": test.p.inclusive, "p_exc": test.p.exclusive, "mid_p": test.p.mid}


def readings(test: Any, priors: Any) -> Any:
    found = (test.as_inclusive, test.as_exclusive, test.jeffreys)
    return [{each.prior: each.probability for each in found}[tuple(prior)] for prior in priors]


@solves("hypergeometric-test")
def _(N: Any, K: Any, n: Any, x: Any) -> Any:
    test = m.population_test(x, n, N, K)
    return {"pmf": test.null_masses.probabilities, "p": test.p.inclusive}


@solves("hypergeometric-confidence")
def _(N: Any, n: Any, alpha: Any) -> Any:
    tests = [m.population_test(x, n, N, 10, level=1 - alpha) for x in range(n + 1)]
    return {
        "one_sided": [astuple(each.one_sided) for each in tests],
        "coverage": tests[0].one_sided_coverage,
        "equal_tailed": [astuple(each.equal_tailed) for each in tests],
    }


@solves("hypergeometric-likelihood")
def _(N: Any, n: Any, x: Any) -> Any:
    return m.population_posterior(x, n, N).likelihood.probabilities


@solves("hypergeometric-posterior")
def _(N: Any, n: Any, x: Any, prior_binomial_p: Any) -> Any:
    found = m.population_posterior(x, n, N, prior_binomial_p)
    masses = {"prior": found.prior.probabilities, "posterior": found.posterior.probabilities}
    return {"marginal": found.marginal, **masses}


@solves("design-59")
def _(n: Any, reject_above: Any, p0: Any, p1: Any) -> Any:
    design = m.binomial_design(p0, p1, total=n)
    require(design.critical == reject_above + 1, "the critical count is the text's")
    return {"size": design.size, "power": design.power}


@solves("design-sample-size")
def _(p0: Any, p1: Any, alpha: Any, power: Any) -> Any:
    lasting: Any = m.binomial_design(p0, p1, alpha, power)
    first: Any = m.binomial_design(p0, p1, alpha, power, lasting.search.first)
    return {
        "first_n": first.total,
        "first_reject_above": first.critical - 1,
        "first_size": first.size,
        "first_power": first.power,
        "stable_n": lasting.total,
        "stable_reject_above": lasting.critical - 1,
        "adequate_n_to_65": [n for n in range(1, 66) if lasting.search.at(n) >= power],
    }


@solves("conditional-power", "predictive-power")
def _(
    n1: Any,
    a1: Any,
    n: Any,
    reject_above: Any,
    rates: Any = None,
    rate: Any = 0.5,
    prior: Any = None,
) -> Any:
    found = m.interim_power(a1, n1, n, 0.7, rates=rates or [rate], prior=prior or (1, 1))
    require(found.critical == reject_above + 1, "the critical count is the text's")
    return found.predictive if prior else found.conditional if rates else found.conditional[0]


@solves("regions-")
def _(prior: Any, n: Any, successes: Any, cuts: Any) -> Any:
    rate = m.proportion(successes, n, prior, cuts).posterior
    below, between, above = (each.probability for each in rate.regions)
    tails = {"above_lower_cut": rate.above(cuts[0]), "below_upper_cut": rate.below(cuts[1])}
    return {"below": below, "between": between, "above": above, **tails}


@solves("predictive-1")
def _(prior: Any, n1: Any, a1: Any, n: Any, side: Any, cut: Any, guarantee: Any) -> Any:
    found = m.proportion_forecast(a1, n1, n, cut, side, guarantee, prior)
    name = "min_total_successes" if side == "above" else "max_total_successes"
    return {"probability": found.probability, name: found.boundary}


@solves("pilot-")
def _(design_prior: Any, analysis_prior: Any, cut: Any, guarantee: Any, n: Any, target: Any) -> Any:
    found = m.pilot_sample_size(0, 0, cut, "above", guarantee, target, design_prior, analysis_prior)
    return {
        "probability": [found.search.at(size) for size in n],
        "successes_above": [found.boundaries[size - 1] - 1 for size in n],
        "first_n": found.search.first,
        "stable_n": found.search.lasting,
    }


@solves("binomial-p-values")
def _(n: Any, successes: Any, p0: Any) -> Any:
    return three_p(m.binomial_test(successes, n, p0))


@solves("binomial-p-as")
def _(n: Any, successes: Any, cut: Any, priors: Any) -> Any:
    return readings(m.binomial_test(successes, n, cut), priors)


@solves("five-priors")
def _(n: Any, successes: Any, level: Any, priors: Any) -> Any:
    require(np.array_equal(priors, m.NON_INFORMATIVE), "the priors are the text's")
    return [ends(each.posterior) for each in m.compare_priors(successes, n, level=level)]


@solves("hpd-")
def _(posterior: Any, level: Any) -> Any:
    def shortest(shapes: Any, parameter: Any) -> Any:
        return m.proportion(0, 0, shapes, (), level, parameter, "highest_density")

    found = [shortest(posterior, "rate"), shortest(posterior, "odds")]
    low, high = ends(shortest(posterior[::-1], "odds").posterior)
    rate, odds = ({"interval": ends(each.posterior), "tails": each.tails} for each in found)
    return ByName(rate=rate, odds={**odds, "reciprocal_of_inverse_odds_hpd": [1 / high, 1 / low]})


@solves("odds-equal-tailed")
def _(posterior: Any, level: Any) -> Any:
    return ends(m.proportion(0, 0, posterior, level=level, parameter="odds").posterior)


@solves("sceptical-prior", "enthusiastic-prior")
def _(prior: Any, n: Any, successes: Any) -> Any:
    def stated(found: Any) -> Any:
        rate = found.posterior
        tails = {"below_70": rate.below(0.7), "above_70": rate.above(0.7)}
        return {"mean": found.mean, "above_85": rate.above(0.85), **tails}

    before, after = m.proportion(0, 0, prior), m.proportion(successes, n, prior)
    return {"prior": stated(before), "posterior": stated(after)}


@solves("sceptical-all")
def _(prior: Any, n: Any, successes: Any, cut: Any) -> Any:
    return m.proportion(successes, n, prior).posterior.below(cut)


@solves("mixture-")
def _(components: Any, weights: Any, n: Any, successes: Any) -> Any:
    found = m.mixture(successes, n, components, weights)
    return {**vars(found), "components": found.shapes, "interval": ends(found.posterior)}


@solves("jeffreys-", "ppv-prevalence")
def _(prior: Any, n: Any, successes: Any, level: Any = 0.95) -> Any:
    found = m.proportion(successes, n, prior, level=level)
    return {"mean": found.mean, "interval": ends(found.posterior)}


@solves("region-")
def _(prior: Any, n: Any, successes: Any, cut: Any) -> Any:
    found = m.region_bayes_factor(successes, n, cut, "below", prior)
    before, after = found.prior.below(cut), found.posterior.below(cut)
    odds = {**vars(found), "prior_probability": before, "posterior_probability": after}
    return ByName(odds=odds, factor=found.bf10)


@solves("beta-binomial")
def _(n: Any, beta: Any) -> Any:
    found = m.prediction(0, 0, n, prior=beta)
    return {"mean": found.mean, "second": found.mean**2 + found.sd**2}


@solves("beta-pascal")
def _(successes: Any, beta: Any, n: Any) -> Any:
    masses = m.prediction(0, 0, successes, "pascal", beta).masses
    return masses.probabilities[np.subtract(n, masses.first)]


@solves("coverage-")
def _(rate: Any, priors: Any, level: Any, n: Any = None, successes: Any = None) -> Any:
    found = m.coverage(n or successes, rate, priors, "binomial" if n else "pascal", level)
    masses = found.outcomes.probabilities[:20]
    return {
        "pmf": masses,
        "cdf": masses.cumsum(),
        "posterior_below": [each.below for each in found.priors],
        "posterior_above": [each.above[:20] for each in found.priors],
        "coverage": [each.upper_limit if n else each.lower_limit for each in found.priors],
    }


@solves("coin-two-sided")
def _(n: Any, successes: Any, p0: Any) -> Any:
    return m.binomial_test(successes, n, p0).p.two_sided


@solves("coin-point", "coin-directional")
def _(n: Any, successes: Any, p0: Any, prior: Any) -> Any:
    both, above, below = (
        m.proportion_bayes_factor(successes, n, p0, prior, each)
        for each in ("two_sided", "above", "below")
    )
    marginals = {"m0": both.null_marginal, "m1": both.alternative_marginal}
    sides = {"above": above.bf10, "below": below.bf10}
    return {"b01": both.bf01, "posterior": both.probabilities, **marginals, **sides}
