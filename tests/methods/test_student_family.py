"""Behrens-Fisher, K-prime and the JZS factor, against integrals over other variables."""

import math
from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, special, stats

from trialmon_analyses.inference.jzs import log_bf_jzs
from trialmon_analyses.inference.normal import (
    REFERENCE,
    NormalPrior,
    chance_of_concluding,
    combination,
)
from trialmon_analyses.inference.student import BehrensFisher, KPrime, Student


def student(*fields):
    return Student(*(np.asarray(each, float) for each in fields))


def integral(function, edges):
    edges = sorted(set(edges))
    return sum(
        integrate.quad(function, low, high, epsabs=0, epsrel=1e-11, limit=200)[0]
        for low, high in pairwise(edges)
    )


@pytest.mark.parametrize(
    ("x", "scale", "q", "r"),
    [
        (1, 1, 9, 9),
        (3, 0.01, 1, 500),
        (3, 50, 2, 3),
        (-2, 1, 1e5, 4),
        (40, 2, 30, 12),
        (15, 1, 2000, 3000),
        (200, 0.5, 4, 60),
    ],
)
def test_behrens_fisher_is_the_convolution_of_two_t(x, scale, q, r):
    def term(t):
        density = math.exp(-(q + 1) / 2 * math.log1p(t * t / q) - special.betaln(q / 2, 0.5))
        return density / math.sqrt(q) * special.stdtr(r, (t - x) / scale)

    edges = [-math.inf, math.inf, x / 2, *(c + d for c in (0, x) for d in (-30, -3, 0, 3, 30))]
    found = BehrensFisher(student(0, 1, q), student(0, scale, r)).above(x)
    assert found == pytest.approx(integral(term, edges), rel=1e-8, abs=0)


def test_two_cauchys_add_to_a_cauchy():
    difference, cauchy = BehrensFisher(student(3, 2, 1), student(1, 5, 1)), stats.cauchy(2, 7)
    for x in (-1e12, -40, 2.5, 900):
        assert difference.below(x) == pytest.approx(cauchy.cdf(x), rel=1e-10, abs=0)
        assert difference.density(x) == pytest.approx(cauchy.pdf(x), rel=1e-10, abs=0)
    assert difference.quantile([1e-6, 0.3]) == pytest.approx(cauchy.ppf([1e-6, 0.3]), rel=1e-9)


def over_chi(function, df, near):
    """The mean of a function of sqrt(chi-square / df)."""
    chi = stats.chi(df, scale=df**-0.5)
    constant = math.log(2) + df / 2 * math.log(df / 2) - math.lgamma(df / 2)
    edges = [0, *chi.ppf([1e-20, 1e-6, 0.5]), *chi.isf([1e-6, 1e-60]), *(u for u in near if u > 0)]
    return integral(
        lambda u: math.exp(constant + (df - 1) * math.log(u) - df * u * u / 2) * function(u), edges
    )


@pytest.mark.parametrize(
    ("x", "centre", "df"),
    [(0, 4, 9), (3, 4, 1), (900, 1000, 3), (-3, 5, 20), (2, 12, 5000), (1e5, 2e5, 40), (9, 0.1, 2)],
)
def test_the_two_limits_of_k_prime(x, centre, df):
    near = [(x + d) / centre for d in (-10, -3, 0, 3, 10)]
    expected = over_chi(lambda u: special.ndtr(x - centre * u), df, near)
    assert KPrime(centre, df, math.inf).below(x) == pytest.approx(expected, rel=1e-8, abs=0)
    assert KPrime(x, math.inf, df).above(centre) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(("x", "centre", "q", "r"), [(2, 3, 4, 7), (30, 25, 2, 50), (-1, 1, 9, 1)])
def test_k_prime_mixes_noncentral_ts(x, centre, q, r):
    def noncentral(u):
        return np.nan_to_num(special.nctdtr(r, centre * u, x))

    found = KPrime(centre, q, r)
    assert found.below(x) == pytest.approx(over_chi(noncentral, q, []), abs=1e-10)
    slope = (found.below(x + 1e-4) - found.below(x - 1e-4)) / 2e-4
    assert found.density(x) == pytest.approx(slope, rel=1e-6)
    assert found.below(float(found.quantile(0.01))) == pytest.approx(0.01, abs=1e-11)


def test_a_batch_agrees_with_its_entries_and_improper_ones_are_nan():
    rng = np.random.default_rng(1)
    n = np.exp(rng.uniform(0.7, 9, (2, 60))).astype(int)
    mean, squares = rng.normal(0, 1, (2, 60)), n * np.exp(rng.normal(0, 3, (2, 60)))
    n[0, 0], squares[0, :2], n[0, 2], mean[0, 2], squares[0, 2] = 1, 0, 0, np.nan, 0

    def answers(rows):
        arm, control = (
            REFERENCE.updated(n[i, rows], mean[i, rows], squares[i, rows]) for i in (0, 1)
        )
        return np.array(
            [
                BehrensFisher(arm.posterior(), control.posterior()).above(0.2),
                arm.standardised().above(0.3),
                chance_of_concluding(arm.future_t(30, 29), "above", 0.95),
                log_bf_jzs(arm.t(), arm.size, arm.df, alternative="below"),
                combination([arm, control], [1, -1]).posterior().above(0),
            ]
        )

    batch = answers(slice(None))
    assert np.isnan(batch[:4, :3]).all()
    assert np.isnan(batch[4]).tolist() == [row == 2 for row in range(60)]
    alone = np.array([answers(row) for row in range(60)]).T
    np.testing.assert_allclose(batch, alone, rtol=1e-10, atol=1e-9)


def test_a_conjugate_prior_is_as_good_as_earlier_data():
    rng = np.random.default_rng(2)
    early, late = rng.normal(size=6), rng.normal(size=9)
    both = np.concatenate([early, late])
    prior = NormalPrior(early.mean(), 6, early.std(ddof=1), 5)
    stepwise = prior.updated(9, late.mean(), 9 * late.var()).posterior()
    expected = stats.t(14, both.mean(), stats.sem(both))
    assert stepwise.above(0.4) == pytest.approx(expected.sf(0.4), rel=1e-12)


def jzs_by_mpmath(t, size, df, scale):
    t, half = mp.mpf(t), mp.mpf(df + 1) / 2

    def term(s):
        inflation = 1 + size * scale**2 * mp.exp(s)
        fit = (1 + t * t / df / inflation) ** -half
        return fit * mp.exp(-s / 2 - mp.exp(-s) / 2) / mp.sqrt(2 * mp.pi * inflation)

    edges = np.arange(-6, 50 + 2 * math.log1p(abs(t)), 4)
    tallest = max(map(term, edges))
    area = mp.quad(lambda s: term(s) / tallest, edges, method="gauss-legendre") * tallest
    return float(mp.log(area) + half * mp.log1p(t * t / df))


@pytest.mark.parametrize(
    ("t", "size", "df", "scale"),
    [(0, 2, 1, 1), (1e8, 2, 1, 0.7), (2, 5e5, 5e5, 0.7), (3000, 1e6, 1e6, 1), (9, 3, 10, 0.01)],
)
def test_jzs_is_right_and_its_sides_average_to_it(t, size, df, scale):
    both = log_bf_jzs(t, size, df, scale)
    assert both == pytest.approx(jzs_by_mpmath(t, size, df, scale), rel=1e-12, abs=1e-9)
    sides = [log_bf_jzs(t, size, df, scale, side) for side in ("above", "below")]
    assert np.isfinite(sides).all()
    assert np.logaddexp(*sides) - math.log(2) == pytest.approx(both, rel=1e-12, abs=1e-9)


@pytest.mark.parametrize("t", [-1.5, 2.5, -60])
def test_one_sided_jzs_averages_the_likelihood_over_the_effect(t):
    size, df = 400, 399

    def likelihood_ratio(effect):
        shift = effect * math.sqrt(size)
        ratio = over_chi(
            lambda u: math.exp(shift * t * u * math.sqrt((df + 1) / (df + t * t)) - shift**2 / 2),
            df + 1,
            [],
        )
        return ratio * 2 / math.pi / (1 + effect**2)

    nodes, weights = special.roots_legendre(40)
    reach = 0.6 if t > -10 else 0.08
    expected = reach / 2 * weights @ [likelihood_ratio(reach * (1 + x) / 2) for x in nodes]
    assert np.exp(log_bf_jzs(t, size, df, 1, "above")) == pytest.approx(expected, rel=1e-8)
