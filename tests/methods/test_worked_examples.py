"""The 79 worked examples of the two texts, through the public API.

worked_examples.json gives each one's section, inputs and exact values; where the texts misprint a
value (docs/texts.md), it has the right one. Each function here takes an example's inputs.
"""

import json
import math
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from trialmon_analyses import methods as m

EXAMPLES = json.loads(Path(__file__).with_name("worked_examples.json").read_text())
SOLVERS = {}


def solves(*prefixes):
    def register(solver):
        for name in EXAMPLES:
            if name.startswith(prefixes):
                assert SOLVERS.setdefault(name, solver) is solver
        return solver

    return register


def ends(posterior):
    return astuple(posterior.interval)


def three_p(test):
    return {"p_inc": test.p.inclusive, "p_exc": test.p.exclusive, "mid_p": test.p.mid}


def readings(test, priors):
    found = (test.as_inclusive, test.as_exclusive, test.jeffreys)
    return [{each.prior: each.probability for each in found}[tuple(prior)] for prior in priors]


@solves("hypergeometric-test")
def _(N, K, n, x):
    test = m.population_test(x, n, N, K)
    return {"pmf": test.null_masses.probabilities, "p": test.p.inclusive}


@solves("hypergeometric-confidence")
def _(N, n, alpha):
    tests = [m.population_test(x, n, N, 10, level=1 - alpha) for x in range(n + 1)]
    return {
        "one_sided": [astuple(each.one_sided) for each in tests],
        "coverage": tests[0].one_sided_coverage,
        "equal_tailed": [astuple(each.equal_tailed) for each in tests],
    }


@solves("hypergeometric-likelihood")
def _(N, n, x):
    return m.population_posterior(x, n, N).likelihood.probabilities


@solves("hypergeometric-posterior")
def _(N, n, x, prior_binomial_p):
    found = m.population_posterior(x, n, N, prior_binomial_p)
    masses = {"prior": found.prior.probabilities, "posterior": found.posterior.probabilities}
    return {"marginal": found.marginal, **masses}


@solves("design-59")
def _(n, reject_above, p0, p1):
    design = m.binomial_design(p0, p1, total=n)
    assert design.critical == reject_above + 1
    return {"size": design.size, "power": design.power}


@solves("design-sample-size")
def _(p0, p1, alpha, power):
    lasting = m.binomial_design(p0, p1, alpha, power)
    first = m.binomial_design(p0, p1, alpha, power, lasting.search.first)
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
def _(n1, a1, n, reject_above, rates=None, rate=0.5, prior=None):
    found = m.interim_power(a1, n1, n, 0.7, rates=rates or [rate], prior=prior or (1, 1))
    assert found.critical == reject_above + 1
    return found.predictive if prior else found.conditional if rates else found.conditional[0]


@solves("regions-")
def _(prior, n, successes, cuts):
    rate = m.proportion(successes, n, prior, cuts).posterior
    below, between, above = (each.probability for each in rate.regions)
    tails = {"above_lower_cut": rate.above(cuts[0]), "below_upper_cut": rate.below(cuts[1])}
    return {"below": below, "between": between, "above": above, **tails}


@solves("predictive-1")
def _(prior, n1, a1, n, side, cut, guarantee):
    found = m.proportion_forecast(a1, n1, n, cut, side, guarantee, prior)
    name = "min_total_successes" if side == "above" else "max_total_successes"
    return {"probability": found.probability, name: found.boundary}


@solves("pilot-")
def _(design_prior, analysis_prior, cut, guarantee, n, target):
    found = m.pilot_sample_size(0, 0, cut, "above", guarantee, target, design_prior, analysis_prior)
    return {
        "probability": [found.search.at(size) for size in n],
        "successes_above": [found.boundaries[size - 1] - 1 for size in n],
        "first_n": found.search.first,
        "stable_n": found.search.lasting,
    }


@solves("binomial-p-values")
def _(n, successes, p0):
    return three_p(m.binomial_test(successes, n, p0))


@solves("binomial-p-as")
def _(n, successes, cut, priors):
    return readings(m.binomial_test(successes, n, cut), priors)


@solves("five-priors")
def _(n, successes, level, priors):
    assert np.array_equal(priors, m.NON_INFORMATIVE)
    return [ends(each.posterior) for each in m.compare_priors(successes, n, level=level)]


@solves("hpd-")
def _(posterior, level):
    def shortest(shapes, parameter):
        return m.proportion(0, 0, shapes, (), level, parameter, "highest_density")

    found = [shortest(posterior, "rate"), shortest(posterior, "odds")]
    low, high = ends(shortest(posterior[::-1], "odds").posterior)
    rate, odds = ({"interval": ends(each.posterior), "tails": each.tails} for each in found)
    return ByName(rate=rate, odds={**odds, "reciprocal_of_inverse_odds_hpd": [1 / high, 1 / low]})


@solves("odds-equal-tailed")
def _(posterior, level):
    return ends(m.proportion(0, 0, posterior, level=level, parameter="odds").posterior)


@solves("sceptical-prior", "enthusiastic-prior")
def _(prior, n, successes):
    def stated(found):
        rate = found.posterior
        tails = {"below_70": rate.below(0.7), "above_70": rate.above(0.7)}
        return {"mean": found.mean, "above_85": rate.above(0.85), **tails}

    before, after = m.proportion(0, 0, prior), m.proportion(successes, n, prior)
    return {"prior": stated(before), "posterior": stated(after)}


@solves("sceptical-all")
def _(prior, n, successes, cut):
    return m.proportion(successes, n, prior).posterior.below(cut)


@solves("mixture-")
def _(components, weights, n, successes):
    found = m.mixture(successes, n, components, weights)
    return {**vars(found), "components": found.shapes, "interval": ends(found.posterior)}


@solves("jeffreys-", "ppv-prevalence")
def _(prior, n, successes, level=0.95):
    found = m.proportion(successes, n, prior, level=level)
    return {"mean": found.mean, "interval": ends(found.posterior)}


@solves("region-")
def _(prior, n, successes, cut):
    found = m.region_bayes_factor(successes, n, cut, "below", prior)
    before, after = found.prior.below(cut), found.posterior.below(cut)
    odds = {**vars(found), "prior_probability": before, "posterior_probability": after}
    return ByName(odds=odds, factor=found.bf10)


def compared(successes, failures, prior, parameter):
    totals = np.add(successes, failures)
    return m.two_proportions(
        successes[0], totals[0], successes[1], totals[1], parameter, prior=prior
    )


@solves("two-arm-", "ratio-moments")
def _(**counts):
    difference, ratio, odds = (
        compared(**counts, parameter=each) for each in ("difference", "ratio", "odds_ratio")
    )
    joint = difference.joint
    return ByName(
        statement={"each": joint.each, "p1_lower": joint.limit, "p2_upper": joint.control_limit},
        superiority=difference.superiority,
        difference=ends(difference.posterior),
        sample=ends(difference.posterior),
        odds_ratio=ends(odds.posterior),
        ratio=ends(ratio.posterior),
        moments={"mean": ratio.mean, "second": ratio.mean**2 + ratio.sd**2, "sd": ratio.sd},
    )


@solves("ratio-above")
def _(threshold, **counts):
    ratio = compared(**counts, parameter="ratio").posterior
    return {"probability": ratio.above(threshold), "q05": ratio.quantile(0.05)}


@solves("ratio-rectangle")
def _(successes, failures, prior, threshold):
    first, second = (
        m.proportion(yes, yes + no, prior).posterior
        for yes, no in zip(successes, failures, strict=True)
    )
    exact = compared(successes, failures, prior, "ratio").posterior.above(threshold)

    def rectangles(start, count):
        edges = np.linspace(start, 0.8, count + 1)
        strips = np.diff([second.below(x) for x in edges])
        tails = np.array([first.above(threshold * x) for x in edges])
        bounds = [strips @ tails[1:], strips @ tails[:-1]]
        assert bounds[0] < exact < bounds[1]
        return strips, tails, bounds

    strips, tails, bounds = rectangles(0, 10)
    return {
        "strip_mass": strips,
        "edge_tail": tails,
        "bounds_10": bounds,
        "midpoint_10": np.mean(bounds),
        "bounds_1000_truncated": rectangles(0.32, 1000)[2],
        "bounds_1000": rectangles(0, 1000)[2],
        "p2_below_32": second.below(0.32),
    }


@solves("ratio-integer")
def _(p1, p2, threshold):
    found = m.two_proportions(0, 0, 0, 0, "ratio", prior=p1, control_prior=p2)
    return found.posterior.above(threshold)


def counts_behind(shapes):
    """The events and total that take Jeffreys' prior to these shapes."""
    return int(shapes[0]), round(sum(shapes)) - 1


@solves("ppv-fixed", "ppv-beta", "ppv-uniform")
def _(sensitivity_posterior, false_positive_posterior, level, **given):
    def limits(**prevalence):
        counts = *counts_behind(sensitivity_posterior), *counts_behind(false_positive_posterior)
        return ends(m.diagnosis(*counts, level=level, **prevalence).positive)

    if "prevalence" in given:
        return [limits(prevalence=each) for each in given["prevalence"]]
    if "prevalence_uniform" in given:
        return limits(prevalence_range=given["prevalence_uniform"])
    cases, surveyed = counts_behind(given["prevalence_posterior"])
    return limits(cases=cases, surveyed=surveyed)


@solves("infarct-", "death-", "treated-")
def _(table, prior, empty_cell, level):
    cell = f"{['top', 'bottom'][empty_cell[0]]}_{['left', 'right'][empty_cell[1]]}"
    found = m.implication(table, cell, prior, level=level)
    return {"observed": found.observed, "interval": ends(found.posterior)}


@solves("implication-from")
def _(table):
    (a, b), (c, d) = np.divide(table, np.sum(table))
    r, row, column = a * d / (b * c), a + b, a + c
    root = math.sqrt((1 + (row + column) * (r - 1)) ** 2 - 4 * row * column * r * (r - 1))
    top = 1 + (r - 1) * (row + column - 2 * row * column) - root
    observed = m.implication(table).observed
    assert observed == pytest.approx(top / (2 * (r - 1) * row * (1 - column)))
    return observed


@solves("fisher-treated")
def _(table, priors=None):
    test = m.fisher_test(table, "below")
    return readings(test, priors) if priors else three_p(test)


@solves("fisher-tiny")
def _(table, priors):
    test = m.fisher_test(table, "below", "binomial" if priors[0][0] else "pascal")
    masses = test.null_masses.probabilities
    return {"pmf": masses, "posterior": readings(test, priors), **three_p(test)}


def mean_statistics(found):
    return {"mean": found.estimate, "sd": found.sd, "se": found.standard_error, **vars(found.test)}


@solves("sleep-t-test")
def _(data):
    found = m.one_mean(data)
    return {
        **mean_statistics(found),
        "sd_n": math.sqrt(found.samples[0].squares / len(data)),
        "t975": (found.posterior.interval.high - found.estimate) / found.standard_error,
        "interval": ends(found.posterior),
    }


@solves("sleep-regions")
def _(data):
    mean = m.one_mean(data, cuts=[0, 1]).posterior
    negative, between, above = (each.probability for each in mean.regions)
    return {"negative": negative, "positive": mean.above(0), "between": between, "above_1": above}


@solves("sleep-future-mean")
def _(data, future_n):
    found = m.replication(data, future_n)
    tails = {"above_0": found.estimate.above(0), "above_half": found.estimate.above(0.5)}
    return {"scale": found.scale, **tails}


@solves("sleep-future-lower")
def _(data, future_n, guarantee):
    zero, half = (m.replication(data, future_n, cut, guarantee=guarantee) for cut in (0, 0.5))
    return {"above_0": zero.conclusion, "above_half": half.conclusion}


@solves("sleep-predictive")
def _(data, cut, guarantee, target, future_n):
    search = m.mean_sample_size(data, cut, "above", guarantee, target).predictive
    return {"probability": [search.at(n) for n in future_n], "n": search.first}


@solves("sleep-classical")
def _(data, cut, alpha, target):
    search = m.mean_sample_size(data, cut, "above", 1 - alpha, target).classical
    return {"power": [search.at(12), search.at(13)], "n": search.first}


@solves("sleep-conjugate")
def _(data, prior):
    found = m.one_mean(data, prior=m.NormalPrior(**prior))
    student = {"location": found.estimate, "scale": found.standard_error, "df": found.df}
    return {"sd": found.sd, "interval": ends(found.posterior), **student}


@solves("cliff-")
def _(x, rows=None):
    if rows is None:
        return m.polynomial_contrast(x)
    found = m.contrast(rows, x=x)
    return {
        **vars(found),
        **mean_statistics(found.effect),
        "contrasts": found.scores,
        "residuals": np.subtract(found.means, found.fitted),
        "abs_bound": found.within,
        "upper_bound": found.one_sided.high,
    }


@solves("beta-binomial")
def _(n, beta):
    found = m.prediction(0, 0, n, prior=beta)
    return {"mean": found.mean, "second": found.mean**2 + found.sd**2}


@solves("beta-pascal")
def _(successes, beta, n):
    masses = m.prediction(0, 0, successes, "pascal", beta).masses
    return masses.probabilities[np.subtract(n, masses.first)]


@solves("coverage-")
def _(rate, priors, level, n=None, successes=None):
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
def _(n, successes, p0):
    return m.binomial_test(successes, n, p0).p.two_sided


@solves("coin-point", "coin-directional")
def _(n, successes, p0, prior):
    both, above, below = (
        m.proportion_bayes_factor(successes, n, p0, prior, each)
        for each in ("two_sided", "above", "below")
    )
    marginals = {"m0": both.null_marginal, "m1": both.alternative_marginal}
    sides = {"above": above.bf10, "below": below.bf10}
    return {"b01": both.bf01, "posterior": both.probabilities, **marginals, **sides}


@solves("partitions-")
def _(table, partitions):
    found = m.partitions(table, hypothesis="aab")
    assert [list(map(list, each.blocks)) for each in found.models] == partitions
    assert found.named == found.best == found.models[1]
    return {
        "log_marginal": [each.log_marginal for each in found.models],
        "bf_vs_pooled": [each.against_pooled.bf10 for each in found.models],
        "posterior": [each.probability for each in found.models],
    }


class ByName(dict):
    """Answers to examples that share their inputs, by how each one's id ends."""


def assert_close(found, expected, tolerance):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(found[key], value, tolerance)
    else:
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_example(name):
    example = EXAMPLES[name]
    found = SOLVERS[name](**example["inputs"])
    if isinstance(found, ByName):
        found = next(each for end, each in found.items() if name.replace("-", "_").endswith(end))
    assert_close(found, example["value"], example["abs_tol"])
