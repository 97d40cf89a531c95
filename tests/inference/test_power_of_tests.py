"""The exact binomial test and the pooled z test, against Lecoutre and against plain sums."""

import numpy as np
import pytest
from scipy import stats

from trialmon_analyses.inference import JEFFREYS, BetaPrior
from trialmon_analyses.inference.binomial_test import BinomialTest
from trialmon_analyses.inference.futures import ImproperBeta, Progress
from trialmon_analyses.inference.z_test import TwoRateTest, z_of_difference

LECOUTRE = BinomialTest(0.7, 0.05)


def test_lecoutres_design():
    assert LECOUTRE.critical(np.array([49, 57, 59])).tolist() == [40, 46, 48]
    power = LECOUTRE.power(59, np.array([0.7, 0.85]))
    assert power == pytest.approx([0.0349343312576, 0.834294310869], abs=1e-10)
    conditional = LECOUTRE.conditional_power(20, 20, 59, np.array([0.7, 0.85, 0.95, 1]))
    assert conditional == pytest.approx([0.481579250083, 0.990327531282, 0.99999973205, 1], 1e-10)


def test_a_size_too_small_never_rejects():
    assert (LECOUTRE.critical(5), LECOUTRE.power(5, 1.0)) == (6, 0)
    below = BinomialTest(0.3, 0.05, "below")
    assert (below.critical(5), below.power(5, 0.0)) == (-1, 0)


@pytest.mark.parametrize("side", ["above", "below"])
def test_one_arm_powers_are_plain_sums(side):
    random = np.random.default_rng(3)
    known = random.integers(2, 30, 20)
    events, final = random.integers(1, known), known + random.integers(0, 30, 20)
    test = BinomialTest(0.4, 0.1, side)
    found = [
        test.conditional_power(events, known, final, "trend"),
        test.predictive_power(events, known, final, BetaPrior(2, 3)),
        test.predictive_power(events, known, final, ImproperBeta(0, 0)),
    ]
    for x, n, end, *powers in zip(events, known, final, *found, strict=True):
        further = np.arange(end - n + 1)
        tail = stats.binom.sf(x + further - 1, end, 0.4), stats.binom.cdf(x + further, end, 0.4)
        rejects = tail[side == "below"] <= 0.1
        masses = [
            stats.binom.pmf(further, end - n, x / n),
            stats.betabinom.pmf(further, end - n, x + 2, n - x + 3),
            stats.betabinom.pmf(further, end - n, x, n - x),
        ]
        assert powers == pytest.approx(np.dot(masses, rejects), abs=1e-12)


def test_an_improper_posterior_is_its_limit():
    test, events = BinomialTest(0.5, 0.05), np.array([0, 3])
    assert test.predictive_power(events, 3, 30, ImproperBeta(0, 0)).tolist() == [0, 1]
    assert np.isnan(test.predictive_power(0, 0, 30, ImproperBeta(0, 0)))


def test_the_pooled_z_is_the_root_of_chi_square():
    chi_square = stats.chi2_contingency([[27, 268], [52, 255]], correction=False).statistic
    assert z_of_difference(27, 295, 52, 307) == pytest.approx(-np.sqrt(chi_square))
    assert z_of_difference([0, 9, 0], [9, 9, 0], [0, 4, 2], 4).tolist() == [0, 0, 0]


@pytest.mark.parametrize("side", ["above", "below"])
def test_two_arm_powers_are_plain_sums(side):
    random = np.random.default_rng(4)
    known = random.integers(1, 15, (2, 25))
    events, final = random.integers(0, known + 1), known + random.integers(0, 25, (2, 25))
    test = TwoRateTest(0.1, side)
    arms = [Progress(*each) for each in zip(events, known, final, strict=True)]
    found = test.power(*arms, [0.45, "trend"]), test.power(*arms, [JEFFREYS, JEFFREYS])
    for (x, y), (n, m), ends, *powers in zip(events.T, known.T, final.T, *found, strict=True):
        more = ends - (n, m)
        i, j = np.ix_(np.arange(more[0] + 1), np.arange(more[1] + 1))
        rejects = test.p_value(x + i, ends[0], y + j, ends[1]) <= 0.1
        fixed = stats.binom.pmf(i, more[0], 0.45) * stats.binom.pmf(j, more[1], y / m)
        mixed = stats.betabinom.pmf(i, more[0], x + 0.5, n - x + 0.5)
        mixed = mixed * stats.betabinom.pmf(j, more[1], y + 0.5, m - y + 0.5)
        assert powers == pytest.approx([fixed[rejects].sum(), mixed[rejects].sum()], abs=1e-12)


def test_a_very_large_trial_holds_its_level():
    nobody = Progress(0, 0, 100_000)
    assert TwoRateTest(0.025).power(nobody, nobody, [0.3, 0.3]) == pytest.approx(0.025, abs=1e-4)


def test_impossible_counts_are_refused():
    with pytest.raises(ValueError, match="more events than outcomes"):
        LECOUTRE.p_value(21, 20)
    with pytest.raises(ValueError, match="final size"):
        LECOUTRE.conditional_power(5, 20, 10, 0.5)
    with pytest.raises(ValueError, match="between 0 and 1"):
        LECOUTRE.power(59, 85)


def test_a_p_value_equal_to_the_level_rejects():
    assert BinomialTest(0.5, 1 / 32).critical(5) == 5
    assert BinomialTest(0.5, 1 / 32, "below").critical(5) == 0
