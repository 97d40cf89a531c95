"""Claims, and the predictive probability that they will hold."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from trialmon_analyses.inference import (
    JEFFREYS,
    UNIFORM,
    BetaPrior,
    Claim,
    parameter_of,
    predictive_probability,
    winning_counts,
)
from trialmon_analyses.inference.edge import Edges

BIMODAL = BetaPrior.mixture([(19, 58), (9, 2), (0.5, 0.5)], [0.5, 0.3, 0.2])
BETTER_THAN_HALF = Claim("rate", "above", 0.5, 0.95)
SUPERIOR = Claim("difference", "above", 0, 0.975)
CLAIMS = [
    Claim("rate", "above", 0.3, 0.9),
    Claim("odds", "below", 0.8, 0.2),
    Claim("difference", "above", -0.1, 0.9),
    Claim("difference", "below", 0, 0.5),
    Claim("ratio", "below", 1.3, 0.8),
    Claim("odds_ratio", "above", 1.5, 0.1),
]


def arms_in(claim):
    return 1 if claim.parameter in ("rate", "odds") else 2


def forecast(claim, prior, *arms):
    """Each arm is (events, total, outcomes to come)."""
    rates = [prior.updated(events, total) for events, total, _ in arms]
    return predictive_probability(claim, rates, [more for *_, more in arms])


def scipy_predictive(prior, events, total, more):
    joint = sum(
        weight
        * stats.betabinom.pmf(events, total, a, b)
        * stats.betabinom.pmf(np.arange(more + 1), more, a + events, b + total - events)
        for (a, b), weight in zip(prior.shapes, prior.weights, strict=True)
    )
    return joint / joint.sum()


@pytest.mark.parametrize(
    ("events", "total", "more", "expected"),
    [
        pytest.param(12, 20, 80, 0.542669, id="not the plug-in 0.636363"),
        pytest.param(12, 20, 10, 0.202034, id="only the pending come in"),
        pytest.param(41, 75, 25, 0.086484, id="close to a futility bound of 0.10"),
    ],
)
def test_forecasts_that_other_tools_get_wrong(events, total, more, expected):
    assert forecast(BETTER_THAN_HALF, UNIFORM, (events, total, more)) == pytest.approx(
        expected, abs=5e-7
    )


# Calculated independently in R, and compared with RBesT 1.9-0.
@pytest.mark.parametrize(
    ("claim", "prior", "arms", "expected"),
    [
        (Claim("rate", "below", 0.7, 0.95), JEFFREYS, [(10, 20, 39)], 0.8731583081906109),
        (Claim("rate", "above", 0.55, 0.975), JEFFREYS, [(120, 200, 800)], 0.7333926879100154),
        (SUPERIOR, JEFFREYS, [(30, 50, 50), (22, 50, 50)], 0.6360913099650328),
        (SUPERIOR, UNIFORM, [(30, 50, 50), (22, 50, 50)], 0.6283380029994954),
        (SUPERIOR, JEFFREYS, [(120, 200, 300), (100, 200, 300)], 0.8442519863320773),
        (SUPERIOR, UNIFORM, [(120, 200, 300), (100, 200, 300)], 0.84234578474319),
        (
            Claim("difference", "above", 0.05, 0.9),
            JEFFREYS,
            [(30, 50, 50), (22, 50, 50)],
            0.5870120460210608,
        ),
        (
            Claim("difference", "above", 0.05, 0.9),
            UNIFORM,
            [(30, 50, 50), (22, 50, 50)],
            0.573535850046563,
        ),
    ],
)
def test_forecasts_match_r(claim, prior, arms, expected):
    assert forecast(claim, prior, *arms) == pytest.approx(expected, abs=1e-12)


def test_lee_and_liu_2008():
    claim, rates = Claim("rate", "above", 0.6, 0.9), [BetaPrior(0.6, 0.4).updated(16, 23)]
    assert predictive_probability(claim, rates, [17]) == pytest.approx(0.565558898, abs=1e-9)
    assert winning_counts(claim, rates, [17]) == range(28 - 16, 18)


def test_a_large_trial_does_not_overflow():
    found = forecast(Claim("rate", "above", 0.55, 0.975), JEFFREYS, (120, 200, 1000))
    assert found == pytest.approx(0.7552676628, abs=1e-10)


def test_a_certain_forecast_is_exactly_one_or_zero():
    for more in range(30):
        assert forecast(BETTER_THAN_HALF, BIMODAL, (190, 200, more)) == 1
        assert forecast(BETTER_THAN_HALF, BIMODAL, (10, 200, more)) == 0
        assert forecast(SUPERIOR, JEFFREYS, (190, 200, more), (10, 200, more)) == 1
        assert forecast(SUPERIOR, JEFFREYS, (10, 200, more), (190, 200, more)) == 0


def test_a_remote_forecast_is_not_lost():
    claim = Claim("rate", "above", 0.8, stats.beta.sf(0.8, 83, 19) - 1e-6)  # needs 82 of 100
    assert forecast(claim, UNIFORM, (2, 20, 80)) == pytest.approx(1.28830e-18, rel=1e-5, abs=0)


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize("prior", [JEFFREYS, BIMODAL])
def test_a_forecast_is_the_sum_over_every_ending(claim, prior):
    arms = [(3, 7, 9), (2, 6, 5)][: arms_in(claim)]
    masses = [scipy_predictive(prior, *arm) for arm in arms]
    expected, winners = 0, []
    for further in itertools.product(*(range(more + 1) for *_, more in arms)):
        ends = [
            prior.updated(x + k, n + more) for (x, n, more), k in zip(arms, further, strict=True)
        ]
        if parameter_of(claim.parameter, *ends).tail(claim.cut, claim.side) >= claim.guarantee:
            expected += math.prod(mass[k] for mass, k in zip(masses, further, strict=True))
            winners.append(further)
    assert 0 < expected < 1
    assert forecast(claim, prior, *arms) == pytest.approx(expected, abs=1e-12)

    rates, to_come = [prior.updated(x, n) for x, n, _ in arms], [more for *_, more in arms]
    given = 2 * (len(arms) - 1)
    wanted = [further[0] for further in winners if sum(further[1:]) == given]
    assert list(winning_counts(claim, rates, to_come, given)) == wanted


@pytest.mark.parametrize(
    ("claim", "to_come"),
    [*itertools.product(CLAIMS[2:], [(700, 550)]), (CLAIMS[2], (6000, 7)), (CLAIMS[4], (7, 6000))],
)
def test_walking_the_edge_equals_filling_the_table(claim, to_come):
    arms = [(1, 3, to_come[0]), (2, 4, to_come[1])]
    counts = np.ix_(*(x + np.arange(more + 1) for x, _, more in arms))
    ends = [JEFFREYS.updated(x, n + more) for x, (_, n, more) in zip(counts, arms, strict=True)]
    masses = [scipy_predictive(JEFFREYS, *arm) for arm in arms]
    expected = masses[0] @ claim.holds(*ends) @ masses[1]
    assert forecast(claim, JEFFREYS, *arms) == pytest.approx(expected, abs=1e-10)


def test_a_forecast_over_100_000_participants():
    # Just over one half is met exactly when the arm ends with more events, so symmetry answers.
    equal = np.sum(scipy_predictive(JEFFREYS, 0, 0, 50_000) ** 2)
    found = forecast(Claim("ratio", "above", 1, 0.5001), JEFFREYS, (0, 0, 50_000), (0, 0, 50_000))
    assert found == pytest.approx((1 - equal) / 2, abs=1e-10)


@pytest.mark.parametrize("claim", CLAIMS)
def test_one_forecast_is_the_mean_of_the_next(claim):
    # Far from any table that could be filled, and with the predictive mass trimmed.
    others = [(5000, 15_000, 5000)][: arms_in(claim) - 1]
    counts = np.arange(0, 20_001, 50)
    ends = [JEFFREYS.updated(counts, 20_000), JEFFREYS.updated(6667, 20_000)][: arms_in(claim)]
    events = int(counts[np.flatnonzero(np.diff(claim.holds(*ends)))[0]] * 0.75)
    now = forecast(claim, JEFFREYS, (events, 15_000, 5000), *others)
    after = forecast(claim, JEFFREYS, (events + np.arange(2), 15_001, 4999), *others)
    assert 0.01 < now < 0.99
    assert now == pytest.approx(scipy_predictive(JEFFREYS, events, 15_000, 1) @ after, abs=1e-10)


@pytest.mark.parametrize("claim", CLAIMS)
def test_grid_paired_and_single_forecasts_agree(claim):
    rng, count = np.random.default_rng(2), arms_in(claim)
    rows, columns = (np.arange(4, 31)[:, None], 30, 20), (np.arange(26)[None], 25, 15)
    grid = forecast(claim, BIMODAL, *[rows, columns][:count])
    for x, y in rng.integers(4, 26, (4, 2)):
        single = forecast(claim, BIMODAL, *[(x, 30, 20), (y, 25, 15)][:count])
        assert grid[x - 4, y * (count - 1)] == pytest.approx(single, abs=1e-13)

    totals = rng.integers(0, 30, (count, 20))
    arms = np.stack(
        [rng.integers(totals + 1), totals, rng.choice([30, 40], totals.shape) - totals], 1
    )
    singles = [forecast(claim, BIMODAL, *arms[..., trial]).item() for trial in range(20)]
    assert forecast(claim, BIMODAL, *arms) == pytest.approx(singles, abs=1e-13)


def test_with_nothing_to_come_the_forecast_is_the_claim():
    rates = [JEFFREYS.updated(counts, 40) for counts in np.ix_(range(41), range(41))]
    assert np.array_equal(predictive_probability(SUPERIOR, rates, [0, 0]), SUPERIOR.holds(*rates))


def test_a_tie_meets_the_guarantee():
    assert Claim("rate", "below", 0.7, 0.7).holds(UNIFORM.updated(0, 0))
    assert Claim("difference", "below", 0.2, 0.68).holds(*[UNIFORM.updated(0, 0)] * 2)
    rates = [JEFFREYS.updated(20_000 + counts, 50_000) for counts in np.ix_(range(30), range(30))]
    assert np.array_equal(Claim("ratio", "above", 1, 0.5).holds(*rates), np.tri(30))


@pytest.mark.parametrize(("excess", "holds"), [(0, True), (3e-12, False)])
def test_a_grid_decides_a_close_table_as_a_live_look_does(excess, holds):
    single = [JEFFREYS.updated(20_110, 50_000), JEFFREYS.updated(19_510, 50_000)]
    exact = parameter_of("difference", *single).above(0.01).item()
    claim = Claim("difference", "above", 0.01, exact + excess)
    grid = [
        JEFFREYS.updated(x, 50_000) for x in np.ix_(range(20_100, 20_130), range(19_500, 19_530))
    ]
    assert claim.holds(*grid)[10, 10] == claim.holds(*single) == holds


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Claim("rate", "over", 0.5, 0.9), "side"),
        (lambda: Claim("rate", "above", 0.5, 95), "guarantee"),
        (lambda: Claim("rate", "above", math.nan, 0.9), "cut"),
        (lambda: forecast(SUPERIOR, UNIFORM, (1, 2, 3)), "a control"),
        (lambda: forecast(BETTER_THAN_HALF, UNIFORM, (1, 2, -1)), "negative"),
        (lambda: predictive_probability(SUPERIOR, [UNIFORM.updated(1, 2)] * 2, [1]), "each arm"),
        (lambda: winning_counts(SUPERIOR, [UNIFORM.updated(1, 2)] * 2, [1, 1], 2), "more further"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_many_paired_tables_that_share_few_states():
    rng = np.random.default_rng(3)
    totals = rng.integers(0, 80, (2, 900))
    arms = np.stack([rng.integers(totals + 1), totals, 80 - totals], 1)
    found = forecast(SUPERIOR, JEFFREYS, *arms)
    for trial in range(0, 900, 50):
        single = forecast(SUPERIOR, JEFFREYS, *arms[..., trial])
        assert found[trial] == pytest.approx(single, abs=1e-13)


def test_a_remembered_edge_serves_only_its_own_claim_prior_and_sizes():
    wide = (np.array([[100], [160]]), 400, 300), (np.array([90, 130]), 400, 300)
    questions = [
        (SUPERIOR, JEFFREYS, *wide),
        (SUPERIOR, JEFFREYS, (130, 400, 300), (110, 400, 300)),
        (SUPERIOR, JEFFREYS, (150, 600, 100), (140, 650, 50)),
        (SUPERIOR, JEFFREYS, (300, 400, 300), (290, 400, 300)),
        (SUPERIOR, JEFFREYS, (130, 400, 300), (110, 400, 299)),
        (SUPERIOR, BetaPrior(40, 40), (130, 400, 300), (110, 400, 300)),
        (CLAIMS[3], JEFFREYS, (130, 400, 300), (110, 400, 300)),
    ]
    with Edges().in_use():
        remembered = [forecast(*each) for each in questions]
    for found, question in zip(remembered, questions, strict=True):
        assert found == pytest.approx(forecast(*question), abs=1e-14)
