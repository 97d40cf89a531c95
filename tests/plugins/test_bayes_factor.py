"""Expected values are those of the acceptance cases, which were calculated independently."""

import pytest

from tests.plugins.by_protocol import assert_grid_agrees_with_looks, look, protocol, refusal, said

TWO_ARMS = 'plugin = "bayes_factor"\n'
ONE_ARM = TWO_ARMS + "null = 0.5\n"


def log10_bf(analysis, *arms, **parts):
    return look(protocol(analysis, arms=len(arms), **parts), *arms).metrics["it.log10_bf10"]


@pytest.mark.parametrize(
    ("analysis", "arms", "expected"),
    [
        (ONE_ARM, [(10, 20)], -0.5682179325784225),
        (ONE_ARM, [(18, 20)], 2.4196270175928754),
        (ONE_ARM, [(12, 20, 25)], -0.4018865108118984),
        (ONE_ARM, [(55, 58)], 11.199548111010776),
        (TWO_ARMS, [(74, 94), (35, 56)], 0.2583251002318356),
        (TWO_ARMS, [(27, 295), (52, 307)], 0.5814996282726979),
    ],
)
def test_known_values(analysis, arms, expected):
    assert log10_bf(analysis, *arms) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("alternative", "expected"),
    [("two_sided", 1.667075e20), ("above", 3.334150e20), ("below", 0.0109762)],
)
def test_one_sided_factors_agree_with_the_two_sided(alternative, expected):
    found = log10_bf(f'{ONE_ARM}alternative = "{alternative}"', (95, 100))
    assert 10**found == pytest.approx(expected, rel=5e-6)


def test_the_evidence_points_the_right_way():
    trial = protocol(ONE_ARM)
    held = look(trial, (15, 20))
    assert 10 ** held.metrics["it.log10_bf10"] == pytest.approx(3.220601, abs=1e-6)
    assert "that the response rate is not 0.5" in said(held)
    assert "favour the alternative by a factor of 3.22" in said(held)
    assert "favour the null by a factor of 3.70" in said(look(trial, (10, 20)))


def test_a_factor_too_large_for_a_float_is_still_told():
    held = look(protocol(ONE_ARM), (2000, 2000))  # 2^2000 / 2001
    assert "5.7 × 10⁵⁹⁸" in said(held)


def test_the_endpoints_prior_plays_no_part():
    for prior in ("{ beta = [30, 2] }", '"sequential_jeffreys"'):
        found = log10_bf(ONE_ARM, (10, 20), endpoint=f"prior = {prior}")
        assert found == pytest.approx(-0.5682179325784225, abs=1e-10)


def test_a_grid_agrees_with_live_looks():
    assert_grid_agrees_with_looks(protocol(TWO_ARMS, arms=2), [10, 10])


def test_the_null_must_fit_the_arms():
    assert "give the rate under the null" in refusal(TWO_ARMS)
    assert "the null is equal rates" in refusal(ONE_ARM, arms=2)


def test_two_arms_take_the_side_and_the_prior_of_the_test():
    # Under Beta(2, 1), 1 of 1 against 0 of 1 has a chance of 2/9, and of 1/6 at one rate.
    # Beta(3, 1) then exceeds Beta(2, 2) with a probability of 4/5.
    analysis = f'{TWO_ARMS}alternative = "above"\nprior = {{ beta = [2, 1] }}'
    assert 10 ** log10_bf(analysis, (1, 1), (0, 1)) == pytest.approx(4 / 3 * (4 / 5) / (1 / 2))
