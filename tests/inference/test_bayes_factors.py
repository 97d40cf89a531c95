"""Bayes factors, and the words for them."""

import math

import mpmath
import numpy as np
import pytest

from trialmon_analyses.inference import (
    JEFFREYS,
    BetaPrior,
    Evidence,
    evidence_of,
    log_bf_equal_rates,
    log_bf_point_null,
)

MIXTURE = BetaPrior.mixture([(19, 58), (1, 1)], [0.8, 0.2])


@pytest.mark.parametrize(
    ("alternative", "expected"),
    [("two_sided", 1.667075e20), ("above", 3.334150e20), ("below", 0.0109762)],
)
def test_one_sided_factors_agree_with_the_two_sided(alternative, expected):
    assert np.exp(log_bf_point_null(95, 100, 0.5, alternative=alternative)) == pytest.approx(
        expected, rel=1e-6
    )


def test_the_label_points_the_right_way():
    log_bf = log_bf_point_null(15, 20, 0.5).item()
    assert math.exp(log_bf) == pytest.approx(3.220601, abs=1e-6)
    assert evidence_of(log_bf) == Evidence("positive", "alternative")
    assert evidence_of(-log_bf) == Evidence("positive", "null")


@pytest.mark.parametrize(
    ("factor", "strength"),
    [
        (1, "negligible"),
        (2.99, "negligible"),
        (3, "positive"),
        (21, "strong"),
        (151, "very strong"),
    ],
)
def test_the_evidence_scale(factor, strength):
    assert (
        evidence_of(math.log(factor)).strength
        == evidence_of(-math.log(factor)).strength
        == strength
    )


@pytest.mark.parametrize(
    ("events", "null"), [(95_000, 0.5), (55_000, 0.5), (100_000, 0.999), (900, 1e-4)]
)
def test_a_directional_factor_whose_tail_underflows(events, null):
    total = 100_000
    with mpmath.workdps(30):
        null = mpmath.mpf(null)

        def likelihood_ratio(p):
            return (p / null) ** events * ((1 - p) / (1 - null)) ** (total - events)

        mean = mpmath.quad(likelihood_ratio, [0, *(null * (1 - 0.1**k) for k in range(1, 7)), null])
        expected = float(mpmath.log(mean / null))
    assert log_bf_point_null(events, total, float(null), alternative="below") == pytest.approx(
        expected, abs=1e-9
    )


def test_a_truncated_mixture_matches_direct_integration():
    def prior(p):
        return 0.8 * p**18 * (1 - p) ** 57 / mpmath.beta(19, 58) + 0.2

    side = np.linspace(0.3, 1, 8)
    mean = mpmath.quad(lambda p: prior(p) * p**9 * (1 - p) ** 11, side) / mpmath.quad(prior, side)
    expected = math.log(mean / (0.3**9 * 0.7**11))
    assert log_bf_point_null(9, 20, 0.3, MIXTURE, "above") == pytest.approx(expected, abs=1e-10)


def test_equal_rates_in_closed_form():
    # With uniform priors every count is equally likely; under the null, every sum of counts.
    null = math.comb(20, 15) * math.comb(20, 8) / math.comb(40, 23) / 41
    assert log_bf_equal_rates(15, 20, 8, 20) == pytest.approx(math.log(1 / 21**2 / null), abs=1e-12)


@pytest.mark.parametrize(("events", "control_events"), [(0, 50_000), (100, 49_000), (300, 24_000)])
def test_directional_equal_rates_when_the_tail_underflows(events, control_events):
    n, c, d = 50_000, control_events + 1, 50_001 - control_events
    b = n - events + 1
    with mpmath.workdps(30):
        # With whole shapes, the probability that one beta exceeds another is a finite sum.
        terms = (
            mpmath.beta(c + i, b + d) / (b + i) / mpmath.beta(1 + i, b) for i in range(events + 1)
        )
        pooled = mpmath.beta(events + c, b + d - 1)
        expected = float(mpmath.log(2 * mpmath.fsum(terms) * mpmath.beta(events + 1, b) / pooled))
    assert log_bf_equal_rates(events, n, control_events, n, alternative="above") == pytest.approx(
        expected, abs=1e-9
    )
    assert log_bf_equal_rates(control_events, n, events, n, alternative="below") == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("prior", [JEFFREYS, MIXTURE, BetaPrior(0.001, 0.001)])
def test_directional_factors_on_a_grid(prior):
    x, y = np.ix_(range(301), range(5, 201))
    above, below, both = (
        log_bf_equal_rates(x, 300, y, 200, prior, side) for side in ("above", "below", "two_sided")
    )
    np.testing.assert_allclose(np.logaddexp(above, below) - math.log(2), both, rtol=0, atol=1e-9)
    for i, j in [(0, 200), (300, 5), (150, 100), (20, 170)]:
        assert above[i, j - 5] == pytest.approx(
            log_bf_equal_rates(i, 300, j, 200, prior, "above"), abs=1e-9
        )


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="strictly between"):
        log_bf_point_null(1, 2, 0)
    with pytest.raises(ValueError, match="alternative"):
        log_bf_equal_rates(1, 2, 1, 2, alternative="greater")
    with pytest.raises(ValueError, match="number"):
        evidence_of(math.nan)
