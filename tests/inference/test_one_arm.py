"""Priors, and the posterior of one arm's rate and odds."""

import math

import mpmath
import numpy as np
import pytest

from trialmon_analyses.inference import JEFFREYS, TIE, UNIFORM, BetaPrior, Odds, parameter_of

ROBUST = BetaPrior.mixture([(19, 58), (3.5, 9.5), (1, 1)], [0.48, 0.32, 0.2])


def relatively(expected, tolerance=1e-9):
    return pytest.approx(expected, rel=tolerance, abs=0)


def beta_mass(a, b, low, high):
    with mpmath.workdps(150):
        return float(mpmath.betainc(a, b, low, high, regularized=True))


def test_a_mixture_updates_as_in_rbest():
    rate = ROBUST.updated(np.array([14, 5]), 20)  # RBesT 1.9-0, postmix
    assert rate.weights[0] == pytest.approx(
        [0.006334356187259, 0.145443798583005, 0.848221845229736]
    )
    assert rate.weights[1] == pytest.approx(
        [0.634141265476798, 0.295898483775088, 0.069960250748114]
    )
    assert rate.mean() == relatively([0.6576173505768433, 0.252197276174098])
    assert rate.sd() == relatively([0.11212999966873015, 0.05937156987849611])


def test_mixture_quantiles():
    rate, levels = ROBUST.updated(14, 20), [0.025, 0.5, 0.975]
    quantiles = rate.quantile(levels)
    # RBesT 1.9-0 stops its search at 1e-4, so mpmath checks the remaining digits.
    assert quantiles == pytest.approx([0.41763210, 0.66696116, 0.84921981], abs=2e-4)
    for level, x in zip(levels, quantiles, strict=True):
        masses = [beta_mass(a + 14, b + 6, 0, x) for a, b in ROBUST.shapes]
        assert rate.weights @ masses == pytest.approx(level, abs=1e-11)


def test_a_mixture_matches_phase1b():
    prior = BetaPrior.mixture([(0.6, 0.4), (1, 1)], [0.5, 0.5])
    assert prior.updated(10, 23).above(0.6) == pytest.approx(0.05559802, abs=1e-8)


def test_a_weight_of_zero_is_harmless():
    rate = BetaPrior.mixture([(0.6, 0.4), (1, 1)], [1, 0]).updated(16, 23)
    assert rate.above(0.6) == pytest.approx(0.835980805, abs=1e-9)
    assert rate.weights.tolist() == [1, 0]


def test_lost_participants_left_out_or_counted_as_failures():
    assert UNIFORM.updated(12, np.array([20, 30])).above(0.5) == pytest.approx(
        [0.808345, 0.140521], abs=1e-6
    )


def test_no_responders_or_all():
    none, every = UNIFORM.updated(0, 10).interval(), UNIFORM.updated(10, 10).interval()
    assert (none.low, none.high) == pytest.approx((0.002299, 0.284914), abs=1e-6)
    assert (every.low, every.high) == pytest.approx((1 - none.high, 1 - none.low), abs=1e-14)


def test_rounding_stays_within_a_tie():
    assert abs(UNIFORM.updated(0, 0).above(0.7) - 0.3) < TIE


def test_the_vaccine_trials_tail_is_not_lost():
    share = BetaPrior(0.700102, 1).updated(8, 170)  # Polack et al. (2020); efficacy of 30% or less
    assert share.above(0.7 / 1.7) == relatively(1.9600143722340189e-28)
    assert Odds(share).above(0.7) == relatively(1.9600143722340189e-28)


def test_tails_closer_to_an_end_than_a_double_can_tell():
    assert BetaPrior(0.001, 1).updated(0, 0).above(1e-30) == relatively(1 - 10**-0.03)
    assert Odds(BetaPrior(1, 0.001).updated(0, 0)).below(1e30) == relatively(1 - 10**-0.03)


@pytest.mark.parametrize(
    ("low", "high"), [(0.2, 0.4), (0.01, 0.02), (0.9, 0.95), (0.3, 0.3 + 1e-13)]
)
def test_a_middle_region_keeps_its_digits(low, high):
    assert UNIFORM.updated(30, 100).between(low, high) == relatively(beta_mass(31, 71, low, high))


def test_a_valley_between_two_modes_keeps_its_digits():
    rate = BetaPrior.mixture([(20, 180), (180, 20)], [0.5, 0.5]).updated(0, 0)
    assert rate.between(0.45, 0.55) == relatively(beta_mass(20, 180, 0.45, 0.55))


def test_cuts_at_and_outside_the_support():
    rate = JEFFREYS.updated(3, 10)
    assert [rate.below(x) for x in (-math.inf, 0, 1, 2)] == [0, 0, 1, 1]
    assert [rate.above(x) for x in (-1, 0, 1, math.inf)] == [1, 1, 0, 0]
    assert rate.between(-math.inf, math.inf) == 1
    assert rate.between(0.3, 0.3) == rate.between(2, 3) == 0
    assert rate.quantile([0, 1]).tolist() == [0, 1]


def test_densities_and_odds_in_closed_form():
    rate = UNIFORM.updated(0, 1)  # the density is 2(1 - p)
    assert rate.density([-1, 0, 0.25, 1, 2]) == pytest.approx([0, 2, 1.5, 0, 0])
    assert Odds(rate).density([0, 1, 3]) == pytest.approx([2, 2 / 8, 2 / 64])
    assert Odds(rate).quantile(0.75) == relatively(1)


def test_a_small_predictive_mass_is_not_lost():
    masses = BetaPrior(3, 19).updated(0, 0).predictive(80)
    assert masses[80] == relatively(1.28830e-18, 1e-5)


def test_predictions_and_marginal_at_the_largest_size():
    rate, more = BetaPrior(1e6, 1e6).updated(400, 1000), 99_000
    with mpmath.workdps(40):
        now = mpmath.beta(1_000_400, 1_000_600)
        later = mpmath.beta(1_000_400 + 49_000, 1_000_600 + 50_000)
        mass = mpmath.binomial(more, 49_000) * later / now
        marginal = mpmath.log(now / mpmath.beta(1e6, 1e6))
    assert rate.predictive(more)[49_000] == relatively(float(mass))
    assert rate.log_marginal() == pytest.approx(float(marginal), abs=1e-9)


def test_predictions_of_different_lengths_are_padded():
    masses = UNIFORM.updated(0, 0).predictive(np.array([0, 1, 3]))
    assert masses == pytest.approx(np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0.25] * 4]))


def test_priors_are_values():
    assert {BetaPrior(1, 1), BetaPrior.mixture([[1, 1]], [1]), UNIFORM} == {UNIFORM}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaPrior(3.2e16, 3.1e18), "two shapes"),
        (lambda: BetaPrior(0, 1), "two shapes"),
        (lambda: BetaPrior(math.nan, 1), "two shapes"),
        (lambda: BetaPrior.mixture([(1, 1)], [0.5, 0.5]), "one weight"),
        (lambda: BetaPrior.mixture([(1, 1), (2, 2)], [0.5, 0.4]), "sum to 1"),
        (lambda: BetaPrior.mixture([(1, 1), (2, 2)], [1.5, -0.5]), "negative"),
        (lambda: UNIFORM.updated(3, 2), "more events"),
        (lambda: UNIFORM.updated(-1, 2), "negative"),
        (lambda: UNIFORM.updated(0.5, 2), "whole numbers"),
        (lambda: UNIFORM.updated(1, 2).above(math.nan), "must be a number"),
        (lambda: UNIFORM.updated(1, 2).between(0.6, 0.4), "cannot run"),
        (lambda: UNIFORM.updated(1, 2).quantile(1.5), "between 0 and 1"),
        (lambda: UNIFORM.updated(1, 2).interval(95), "between 0 and 1"),
        (lambda: UNIFORM.updated(np.arange(2), 2).interval(), "not a batch"),
        (lambda: parameter_of("ratio", UNIFORM.updated(1, 2)), "a control"),
        (lambda: parameter_of("risk", UNIFORM.updated(1, 2)), "no parameter"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
