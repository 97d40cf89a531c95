"""Robust mixtures, effective sample sizes, and the Jeffreys prior of a sequential design."""

import math

import numpy as np
import pytest
from scipy import stats

from trialmon_analyses.inference import BetaPrior
from trialmon_analyses.inference.priors import effective_sample_size, robustified
from trialmon_analyses.inference.sequential_prior import sequential_jeffreys, sizes_at_stopping

MAP = BetaPrior.mixture([(19, 58), (3.5, 9.5)], [0.6, 0.4])
ROBUST = robustified(MAP, 0.2)


def test_robustifying_matches_rbest():
    assert ROBUST.shapes == ((19, 58), (3.5, 9.5), (1, 1))
    assert ROBUST.weights == pytest.approx([0.48, 0.32, 0.2], abs=1e-12)


@pytest.mark.parametrize(
    ("prior", "elir", "moment"),
    [(MAP, 35.7494627939021, 25.538094939923344), (ROBUST, 24.953755361637207, 5.62959076567433)],
)
def test_effective_sample_sizes_match_rbest(prior, elir, moment):
    assert effective_sample_size(prior) == pytest.approx(elir, abs=1e-6)
    assert effective_sample_size(prior, "moment") == pytest.approx(moment, abs=1e-9)


@pytest.mark.parametrize(
    ("events", "expected"),
    [(14, [0.41763210, 0.66696116, 0.84921981]), (5, [0.14611289, 0.24789613, 0.38665668])],
)
def test_robust_posterior_quantiles_match_rbest(events, expected):
    quantiles = ROBUST.updated(events, 20).quantile([0.025, 0.5, 0.975])
    assert quantiles == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("shapes", [[(19, 58), (3.5, 9.5)], [(3000, 900), (1.05, 1.2)]])
def test_elir_grows_on_average_by_the_outcomes_seen(shapes):
    prior = BetaPrior.mixture(shapes, [0.7, 0.3])
    weights = prior.updated(np.arange(13), 12).weights
    sizes = [
        effective_sample_size(BetaPrior.mixture(np.add(shapes, (x, 12 - x)), weights[x]))
        for x in range(13)
    ]
    average = prior.updated(0, 0).predictive(12) @ sizes
    assert average == pytest.approx(effective_sample_size(prior) + 12, abs=1e-6)


def test_one_beta_is_worth_its_shapes_and_some_mixtures_have_no_elir():
    assert effective_sample_size(BetaPrior.mixture([(0.6, 1.4), (9, 9)], [1, 0])) == 2
    assert math.isnan(effective_sample_size(robustified(BetaPrior(0.5, 0.5), 0.1)))


def mean_size(stops, final, rate):
    running, mean = np.ones(1), 0.0
    for size in range(1, final + 1):
        mean += running.sum()
        running = np.convolve(running, [1 - rate, rate]) * ~stops.get(size, np.False_)
    return mean


@pytest.mark.parametrize(("final", "every"), [(12, 1), (59, 20), (200, 1), (2000, 400)])
def test_the_sequential_prior_has_its_density(final, every):
    random = np.random.default_rng(final)
    null = random.uniform(0.05, 0.95)
    stops = {
        size: np.abs(np.arange(size + 1) - null * size) > 2 * math.sqrt(size * null * (1 - null))
        for size in range(every, final, every)
    }
    prior = sequential_jeffreys(sizes_at_stopping(stops, final))
    rates = np.array([1e-9, null, *random.uniform(size=10), 1 - 1e-9])
    density = np.dot(prior.weights, [stats.beta.pdf(rates, *each) for each in prior.shapes])
    root = np.sqrt([mean_size(stops, final, rate) for rate in rates])
    ratio = density / (root * stats.beta.pdf(rates, 0.5, 0.5))
    assert np.ptp(ratio) / ratio.mean() < 1e-8


def test_many_betas_predict_as_their_weighted_sum():
    random = np.random.default_rng(2)
    shapes = random.uniform(0.5, 80, (30, 2))
    prior = BetaPrior.mixture(shapes, random.dirichlet(np.ones(30)))
    events, known = np.array([0, 7, 40]), np.array([0, 20, 40])
    rate = prior.updated(events, known)
    for x, n, weights, found in zip(
        events, known, rate.weights, rate.predictive(50 - known), strict=True
    ):
        each = [stats.betabinom.pmf(np.arange(51), 50 - n, a + x, b + n - x) for a, b in shapes]
        assert found == pytest.approx(weights @ each, abs=1e-13)
