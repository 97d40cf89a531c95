"""The public API away from the worked examples: against SciPy, brute force and BayesFactor."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from trialmon_analyses import methods as m
from trialmon_analyses.problems import Refusal

GAINS = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


@pytest.mark.parametrize(
    ("arguments", "expected", "tolerance"),
    [
        # Calculated independently in R, and compared with BayesFactor 0.9.12-4.8.
        ({"values": GAINS}, 17.258880267773954, 1e-9),
        ({"values": SECOND, "minus": FIRST}, 17.258880267773954, 1e-9),
        ({"values": GAINS, "scale": 1}, 18.415209760331773, 1e-9),
        ({"values": FIRST, "control": SECOND}, 1.2659251496469512, 1e-9),
        # From BayesFactor 0.9.12-4.8 itself, whose one-sided factors are approximate.
        ({"values": GAINS, "alternative": "above"}, 34.416936004706294, 1e-3),
        ({"values": GAINS, "alternative": "below"}, 0.10082456432220673, 1e-3),
    ],
)
def test_w8(arguments, expected, tolerance):
    assert m.mean_bayes_factor(**arguments).bf10 == pytest.approx(expected, rel=tolerance)


def test_overwhelming_evidence_keeps_its_logarithm():
    sample = m.Sample(500_000, 3, 1)
    found = m.mean_bayes_factor(sample)
    assert found.bf10 == math.inf
    assert found.log_bf10 == pytest.approx(250_000 * math.log(10), rel=1e-4)
    assert -30 < m.mean_bayes_factor(sample, alternative="below").log_bf10 < -10


@pytest.mark.parametrize("variances", ["equal", "unequal"])
def test_two_means_has_scipys_t_test(variances):
    rng = np.random.default_rng(1)
    one, other = rng.normal(1, 3, 7), rng.normal(0, 1, 19)
    found = m.two_means(one, other, variances)
    expected = stats.ttest_ind(one, other, equal_var=variances == "equal")
    assert (found.test.t, found.test.two_sided) == pytest.approx(tuple(expected))
    if variances == "equal":
        assert astuple(found.posterior.interval) == pytest.approx(expected.confidence_interval())


def test_sd_and_standardised_effect_match_their_confidence_limits():
    sd = m.one_mean(GAINS, parameter="sd").posterior.interval
    assert astuple(sd) == pytest.approx(
        np.sqrt(10 * np.var(GAINS) / stats.chi2.isf([0.025, 0.975], 9))
    )
    found = m.two_means(SECOND, FIRST, parameter="standardised")
    shifts = np.array(astuple(found.posterior.interval)) * math.sqrt(5)
    assert stats.nct.sf(found.test.t, 18, shifts) == pytest.approx([0.025, 0.975])


def test_a_contrast_of_groups_pools_every_variance():
    groups = [np.random.default_rng(n).normal(n / 9, 1, n) for n in (5, 8, 13)]
    found = m.contrast(
        [(x.size, x.mean(), x.std(ddof=1)) for x in groups], [1, 0, -1], layout="groups"
    )
    error = math.sqrt(sum(x.size * x.var() for x in groups) / 23 * (1 / 5 + 1 / 13))
    expected = stats.t(23, groups[0].mean() - groups[2].mean(), error)
    assert astuple(found.effect.posterior.interval) == pytest.approx(expected.interval(0.95))
    assert expected.cdf(found.within) - expected.cdf(-found.within) == pytest.approx(0.95)


def test_a_two_group_replication_matches_simulated_studies():
    rng, draws, n = np.random.default_rng(2), 400_000, 15
    sigma = np.sqrt(10 * (np.var(FIRST) + np.var(SECOND)) / rng.chisquare(18, draws))
    estimate = rng.normal(-1.58, sigma * math.sqrt(2 / 10 + 2 / n))
    t = (estimate + 0.3) / (sigma * np.sqrt(rng.chisquare(28, draws) / 28 * 2 / n))
    found = m.replication(FIRST, n, -0.3, "below", 0.975, SECOND)
    assert found.conclusion == pytest.approx(np.mean(t < stats.t.ppf(0.025, 28)), abs=0.003)
    search = m.mean_sample_size(FIRST, -0.3, "below", 0.975, control=SECOND)
    assert search.predictive.at(n) == pytest.approx(found.conclusion, abs=1e-9)


@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize("sampling", ["binomial", "pascal"])
def test_p_values_are_their_bayesian_readings(side, sampling):
    rng = np.random.default_rng(3)
    for table in rng.integers(0, 5, (40, 2, 2)) ** 2:
        table[:, 0] += (table.sum(axis=1) == 0) | (sampling == "pascal")
        yes, total = table[0, 0], table[0].sum()
        fisher, one = (
            m.fisher_test(table, side, sampling),
            m.binomial_test(yes, total, 0.3, side, sampling),
        )
        for test in (fisher, one):
            readings = test.as_inclusive.probability, test.as_exclusive.probability
            assert readings == pytest.approx((test.p.inclusive, test.p.exclusive), abs=1e-10)
        direction = "greater" if side == "above" else "less"
        if sampling == "binomial":
            expected = (
                stats.fisher_exact(table, direction),
                stats.binomtest(yes, total, 0.3, direction),
            )
            assert [fisher.p.inclusive, one.p.inclusive] == pytest.approx(
                [x.pvalue for x in expected]
            )
        else:
            wait = stats.nbinom(yes, 0.3, loc=yes)
            tail = wait.cdf(total) if side == "above" else wait.sf(total - 1)
            assert one.p.inclusive == pytest.approx(tail)


def test_population_limits_and_prediction_by_enumeration():
    held = np.arange(151)
    law = stats.hypergeom(150, held, 30)
    kept = held[(law.cdf(11) > 0.05) & (law.sf(10) > 0.05)]
    found = m.population_test(11, 30, 150, 40, "above", 0.9)
    assert astuple(found.equal_tailed) == (kept[0] / 150, kept[-1] / 150)
    assert astuple(found.one_sided) == (held[law.sf(10) > 0.1][0] / 150, 131 / 150)
    joint = stats.betabinom.pmf(held, 150, 2, 3) * law.pmf(11)
    after = m.population_posterior(11, 30, 150, prior=(2, 3), future=9)
    assert after.posterior.probabilities == pytest.approx(joint / joint.sum())
    four = stats.hypergeom.pmf(4, 120, held[11:132] - 11, 9) @ joint[11:132] / joint.sum()
    assert after.future.probabilities[4] == pytest.approx(four)


@pytest.mark.parametrize("shapes", [(3, 40), (0.5, 10.5), (10.5, 0.5), (1, 4), (900, 2), (5, 5)])
@pytest.mark.parametrize("parameter", ["rate", "odds"])
def test_no_interval_is_shorter_than_the_highest_density_one(shapes, parameter):
    law = (stats.beta if parameter == "rate" else stats.betaprime)(*shapes)
    low, high = astuple(
        m.proportion(0, 0, shapes, (), 0.9, parameter, "highest_density").posterior.interval
    )
    below = np.linspace(0, 0.1, 400)
    assert law.cdf(high) - law.cdf(low) == pytest.approx(0.9)
    assert high - low <= np.min(law.isf(0.1 - below) - law.ppf(below)) * (1 + 1e-9)


@pytest.mark.parametrize("shapes", [(0.2, 0.3), (2, 900), (5000, 3), (19, 58)])
def test_a_fitted_prior_recovers_the_beta_behind_its_quantiles(shapes):
    low, high = stats.beta.ppf([0.2, 0.7], *shapes)
    assert m.fit_prior(low, high, 0.2, 0.7).shapes == pytest.approx(shapes, rel=1e-6)


def test_pascal_prediction_and_odds_ratio_moments():
    found, law = m.prediction(6, 10, 4, "pascal", (0, 1)), stats.betanbinom(4, 6, 5, loc=4)
    assert (found.mean, found.sd) == pytest.approx((law.mean(), law.std()))
    assert astuple(found.interval) == law.interval(0.95)
    assert found.masses.tail(30, "above") == pytest.approx(law.sf(29), rel=1e-9)
    odds = m.two_proportions(7, 12, 5, 14, "odds_ratio", prior=(1, 1))
    first, second = (
        stats.betaprime(8, 6).moment(k) * stats.betaprime(10, 6).moment(k) for k in (1, 2)
    )
    assert (odds.mean, odds.sd) == pytest.approx((first, math.sqrt(second - first**2)))
    assert m.two_proportions(3, 5, 0, 5, "ratio").mean == math.inf


def test_planning_below_a_cut_mirrors_planning_above_it():
    above, below = m.pilot_sample_size(9, 12, 0.4), m.pilot_sample_size(3, 12, 0.6, "below")
    assert below.search.chances == pytest.approx(above.search.chances)
    assert (below.boundaries + above.boundaries == above.search.sizes).all()
    improper = m.proportion_forecast(5, 9, 40, 0.3, prior=(0, 0))
    future = np.arange(32)
    wins = stats.beta.sf(0.3, 5 + future, 35 - future) >= 0.95
    assert improper.probability == pytest.approx(stats.betabinom.pmf(future, 31, 5, 4) @ wins)
    assert improper.boundary == 5 + future[wins][0]


def test_the_negative_predictive_value_matches_simulated_rates():
    rng = np.random.default_rng(4)
    hit, alarm, ill = (rng.beta(*shapes, 200_000) for shapes in [(19, 4), (3, 40), (9, 24)])
    right = (1 - ill) * (1 - alarm)
    expected = np.quantile(right / (right + ill * (1 - hit)), [0.025, 0.975])
    found = m.diagnosis(17, 20, 1, 40, cases=7, surveyed=30, prior=(2, 1)).negative
    assert astuple(found.interval) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: m.proportion(2.5, 10), "successes"),
        (lambda: m.proportion(True, 10), "successes"),
        (lambda: m.proportion(2, 10, level=math.nan), "level"),
        (lambda: m.proportion(2, 10, parameter="risk"), "parameter"),
        (lambda: m.proportion(0, 0, interval="highest_density"), "interval"),
        (lambda: m.one_mean([1, math.nan, 3]), "values"),
        (lambda: m.one_mean([0.3, 1000.4, 0.7], [0.2, 1000.3, 0.6]), "values"),
        (lambda: m.partitions([[1, 2], [3]]), "table"),
        (lambda: m.fisher_test([[1, 2.5], [3, 4]]), "table"),
        (lambda: m.contrast([[1, 2], [3, 5]], x=[1, 1]), "x"),
    ],
)
def test_impossible_input_names_its_argument(call, place):
    with pytest.raises(Refusal) as refusal:
        call()
    assert [each.place for each in refusal.value.problems] == [place]
