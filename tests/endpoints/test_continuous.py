"""Against SciPy's tests, least squares, and trials completed one participant at a time."""

import numpy as np
import pytest
from scipy import integrate, stats

from tests.endpoints.made_up import CONTINUOUS, look_at, predictive, protocol, regions, rule, said
from tests.protocols import example
from trialmon_analyses.inference.best_mean import highest_of_normals, highest_of_students
from trialmon_analyses.inference.mean_forecast import Goal, chance_of_goal, drawn_ending
from trialmon_analyses.inference.normal import REFERENCE
from trialmon_analyses.inference.student import BehrensFisher
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.problems import Refusal

ADJUSTED, UNEQUAL = CONTINUOUS + "baseline = true", CONTINUOUS + 'variances = "unequal"'
RNG = np.random.default_rng(5)
X = [RNG.normal(20, 4, n).round(1) for n in (9, 12, 7)]
Y = [
    (0.7 * x + RNG.normal(shift, 3, len(x))).round(1) for x, shift in zip(X, (2, 0, 1), strict=True)
]
DRAWS = 60_000


def fitted(y, arm, x):
    """The arm's coefficient, its standard error and the degrees of freedom. Batched."""
    design = np.stack(np.broadcast_arrays(arm, 1.0, x), axis=-1)
    inverse = np.linalg.inv(design.swapaxes(-1, -2) @ design)
    beta = (inverse @ (design.swapaxes(-1, -2) @ y[..., None]))[..., 0]
    df = y.shape[-1] - 3
    variance = ((y - (design @ beta[..., None])[..., 0]) ** 2).sum(axis=-1) / df
    return beta, inverse, variance, df


def within_error(look, metric, hits):
    error = np.hypot(look.as_json()["errors"].get(metric, 0), hits.std() / np.sqrt(hits.size))
    assert 0.02 < hits.mean() < 0.98
    assert look.metrics[metric] == pytest.approx(hits.mean(), abs=4 * error)


def completed(rng, y, mean, sd, size):
    future = rng.normal(mean[:, None], sd[:, None], (len(mean), size - len(y)))
    return np.hstack([np.tile(y, (len(mean), 1)), future])


def test_posteriors_and_z_match_the_t_tests():
    spending = 'plugin = "spending"'
    found = look_at(protocol(CONTINUOUS, regions("difference", 1), spending), Y[:2]).metrics
    assert found["a.low"] == pytest.approx(
        stats.ttest_ind(Y[0] - 1, Y[1], alternative="greater").pvalue
    )
    assert stats.norm.sf(found["b.z"]) == pytest.approx(
        stats.ttest_ind(*Y[:2], alternative="greater").pvalue
    )
    found = look_at(protocol(UNEQUAL, regions("difference", 1), spending), Y[:2]).metrics
    welch = stats.ttest_ind(*Y[:2], equal_var=False, alternative="greater")
    assert stats.norm.sf(found["b.z"]) == pytest.approx(welch.pvalue)
    arm, control = (stats.t(len(y) - 1, y.mean(), stats.sem(y)) for y in Y[:2])
    above = integrate.quad(lambda x: control.pdf(x) * arm.sf(x + 1), -30, 60)[0]
    assert found["a.high"] == pytest.approx(above, abs=1e-7)


def test_a_conjugate_prior_is_worth_that_many_outcomes():
    earlier = Y[1]
    prior = f"prior = {{ mean = {earlier.mean()}, n = 12, sd = {earlier.std(ddof=1)}, df = 11 }}"
    analyses = (
        regions("mean", 15),
        regions("standardised_mean", 3),
        predictive("mean", "above = 14", 0.9),
    )
    found = look_at(protocol(CONTINUOUS + prior, *analyses, arms="A", at=30), Y[:1]).metrics
    pooled = look_at(protocol(CONTINUOUS, *analyses, arms="A", at=42), [[*earlier, *Y[0]]]).metrics
    assert found == pytest.approx(pooled)


def test_adjusting_is_least_squares_and_its_forecast_completes_the_trial():
    look = look_at(
        protocol(
            ADJUSTED, regions("difference", 0), predictive("difference", "above = 0.5", 0.95), at=40
        ),
        Y[:2],
        X[:2],
    )
    y, x, arm = np.concatenate(Y[:2]), np.concatenate(X[:2]), np.repeat([1.0, 0], [9, 12])
    beta, inverse, variance, df = fitted(y, arm, x)
    assert look.metrics["a.low"] == pytest.approx(
        stats.t.sf(beta[0] / np.sqrt(variance * inverse[0, 0]), df)
    )

    rng, draws = np.random.default_rng(1), 20_000
    sd = np.sqrt(variance * df / rng.chisquare(df, draws))
    betas = beta + sd[:, None] * rng.multivariate_normal(np.zeros(3), inverse, draws)
    spread = x.std() * np.sqrt(21 / rng.chisquare(20, draws))
    xs = completed(rng, x, rng.normal(x.mean(), spread / np.sqrt(21)), spread, 40)
    arms = np.concatenate([arm, np.repeat([1.0, 0], [11, 8])])
    ys = rng.normal(betas[:, :1] * arms + betas[:, 1:2] + betas[:, 2:] * xs, sd[:, None])
    ys[:, :21] = y
    beta, inverse, variance, df = fitted(ys, arms, xs)
    t = (beta[:, 0] - 0.5) / np.sqrt(variance * inverse[:, 0, 0])
    within_error(look, "b.probability", t >= stats.t.ppf(0.95, df))


@pytest.mark.parametrize(
    ("parameter", "side", "cut", "guarantee", "size"),
    [
        ("difference", "above", 0, 0.975, 30),
        ("difference", "below", 1.5, 0.3, 14),
        ("standardised_difference", "above", 0.1, 0.9, 30),
        ("standardised_difference", "below", 1, 0.9, 20),
    ],
)
def test_the_exact_forecast_matches_completed_trials(parameter, side, cut, guarantee, size):
    forecast = predictive(parameter, f"{side} = {cut}", guarantee)
    look = look_at(protocol(CONTINUOUS, forecast, at=2 * size), Y[:2])
    assert not look.as_json()["errors"]
    rng = np.random.default_rng(2)
    sd = np.sqrt(sum(y.var() * len(y) for y in Y[:2]) / rng.chisquare(19, DRAWS))
    a, b = (completed(rng, y, rng.normal(y.mean(), sd / np.sqrt(len(y))), sd, size) for y in Y[:2])
    if parameter == "difference":
        above = stats.ttest_ind(a - cut, b, axis=1, alternative="less").pvalue
    else:
        t = stats.ttest_ind(a, b, axis=1).statistic.clip(-3, 7)
        above = stats.nct.cdf(t, 2 * size - 2, cut * np.sqrt(size / 2))
    within_error(look, "a.probability", (above if side == "above" else 1 - above) >= guarantee)


@pytest.mark.parametrize(
    ("n", "more", "t"),
    [(2, 1, 3), (2, 2, 5), (3, 40, 1), (10, 5, 2), (400, 3, 2), (5000, 5000, 1.5)],
)
def test_the_forecast_of_one_mean_matches_another_integral(n, more, t):
    """Over the future mean, with the chance that the future squares are few enough."""
    final, mean, critical = n + more, t / np.sqrt(n), stats.t.ppf(0.975, n + more - 1)
    score = stats.t.ppf((np.arange(100_000) + 0.5) / 100_000, n - 1)
    future = mean + score * np.sqrt(1 / n + 1 / more)
    ending, so_far = (n * mean + more * future) / final, n - 1 + score**2
    spare = ending**2 * final * (final - 1) / critical**2 / so_far - 1
    enough = stats.f.cdf(spare * n / (more - 1), more - 1, n) if more > 1 else spare > 0
    for batch in (1, 3):
        now = REFERENCE.updated(n, np.full(batch, mean), n - 1)
        found = chance_of_goal(Goal("above", 0, 0.975), now, final, more)
        assert found == pytest.approx(np.mean(enough * (ending > 0)), abs=1e-5)


def test_the_forecast_with_unequal_variances_matches_completed_trials():
    look = look_at(protocol(UNEQUAL, predictive("difference", "above = 0", 0.95), at=44), Y[:2])
    rng, endings = np.random.default_rng(3), []
    for y in Y[:2]:
        sd = np.sqrt(y.var() * len(y) / rng.chisquare(len(y) - 1, 15_000))
        whole = completed(rng, y, rng.normal(y.mean(), sd / np.sqrt(len(y))), sd, 22)
        endings.append(
            REFERENCE.updated(22, whole.mean(axis=1), 22 * whole.var(axis=1)).posterior()
        )
    within_error(look, "a.probability", BehrensFisher(*endings).above(0) >= 0.95)


@pytest.mark.parametrize("endpoint", [CONTINUOUS, UNEQUAL, ADJUSTED])
def test_the_best_arm(endpoint):
    best = 'plugin = "best_arm"'
    two = look_at(protocol(endpoint, best, regions("difference", 0)), Y[:2], X[:2]).metrics
    assert two["a.A.probability"] == pytest.approx(two["b.high"], abs=1e-7)

    look = look_at(protocol(endpoint.replace("higher", "lower"), best, arms="ABC"), Y, X)
    if endpoint == UNEQUAL:
        means = np.transpose(
            [
                stats.t.rvs(len(y) - 1, y.mean(), stats.sem(y), DRAWS, random_state=i)
                for i, y in enumerate(Y)
            ]
        )
    else:
        design = np.repeat(np.eye(3), [9, 12, 7], axis=0)
        design = np.column_stack([design, np.concatenate(X)]) if endpoint == ADJUSTED else design
        beta, (squares,), rank, _ = np.linalg.lstsq(design, np.concatenate(Y))
        shape = np.linalg.inv(design.T @ design) * squares / (28 - rank)
        means = stats.multivariate_t.rvs(beta, shape, 28 - rank, DRAWS, 4)[:, :3]
    within_error(look, "a.C.probability", means.argmin(axis=1) == 2)


def test_a_batch_ranks_arms_as_a_live_look_does():
    rng = np.random.default_rng(6)
    means, sizes, on = rng.normal(0, 0.3, (4, 8)), rng.integers(9, 60, (4, 8)), [1, 1, 0, 1]
    for rank in (
        lambda m, n: highest_of_normals(list(m), list(n), 35, 35, on, [0.1, -0.05, 0, 0]),
        lambda m, n: highest_of_students(list(m), list(n**-0.5), list(n - 1), on),
    ):
        alone = [rank(m, n) for m, n in zip(means.T, sizes.T, strict=True)]
        np.testing.assert_allclose(rank(means, sizes), alone, rtol=0, atol=3e-4)
        assert not np.array(alone)[:, 2].any()


def test_the_bayes_factor_of_the_sleep_data():
    """17.25888 is BayesFactor's ttestBF."""
    gains = np.array([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]) - 5
    look = look_at(protocol(CONTINUOUS, 'plugin = "bayes_factor"\nnull = -5', arms="A"), [gains])
    assert 10 ** look.metrics["a.log10_bf10"] == pytest.approx(17.25888, rel=1e-5)


EVERY = (
    regions("difference", 0),
    predictive("difference", "above = 0", 0.9),
    'plugin = "best_arm"',
    'plugin = "spending"',
)


@pytest.mark.parametrize("endpoint", [CONTINUOUS, UNEQUAL, ADJUSTED])
def test_large_values_lose_no_precision(endpoint):
    mine, whole = (
        protocol(endpoint, *EVERY),
        [[(10 * v).round() for v in each[:2]] for each in (Y, X)],
    )
    near, far = (
        look_at(mine, *[[v + shift for v in each] for each in whole]) for shift in (0, 1e9)
    )
    simulated = dict.fromkeys(near.as_json()["errors"])
    assert far.metrics | simulated == pytest.approx(near.metrics | simulated, abs=1e-7)


def test_a_large_mean_is_shown_with_its_digits():
    look = look_at(protocol(CONTINUOUS, regions("mean", 1e9), arms="A"), [[1e9 - 1, 1e9, 1e9 + 1]])
    assert "from 999,999,997.5 to 1,000,000,002.5" in said(look)


@pytest.mark.parametrize(
    ("endpoint", "values", "baselines", "why"),
    [
        (CONTINUOUS, [[1, 2, 3], [""]], None, "no outcome yet on B"),
        (CONTINUOUS, [[1], [2]], None, "too few outcomes"),
        (CONTINUOUS, [[0.1] * 3, [0.7] * 6], None, "do not vary"),
        (UNEQUAL, [[1, 2], [3]], None, "too few outcomes"),
        (UNEQUAL, [[1, 2], [3, 3]], None, "on B do not vary"),
        (ADJUSTED, [[1, 2], [3]], [[1, 5], [2]], "too few outcomes"),
        (ADJUSTED, [[1, 2], [3, 5]], [[1, 1], [1, 1]], "baselines do not vary"),
        (
            ADJUSTED,
            [[0.3, 0.6, 2.1], [1.3, 1.9]],
            [[1, 2, 7], [1, 3]],
            "explain the outcomes exactly",
        ),
    ],
)
def test_an_improper_posterior_is_not_evaluated_and_says_why(endpoint, values, baselines, why):
    mine = protocol(endpoint, *EVERY, at=[2, 30], more=rule("success", "a.high", "above = 0.99"))
    look = look_at(mine, values, baselines)
    assert look.conclusion.signal == "not_evaluated"
    assert {name for name, value in look.metrics.items() if value is not None} <= {
        "a.low_or_higher",
        "a.high_or_lower",
        "d.boundary",
        "d.alpha_spent",
    }
    assert said(look).count(why) == len(EVERY)


@pytest.mark.parametrize("endpoint", [CONTINUOUS, UNEQUAL, ADJUSTED])
@pytest.mark.parametrize("metric", ["a.high", "b.probability", "c.A.probability"])
def test_a_backwards_rule_is_refused(endpoint, metric):
    rules = rule("success", metric, "above = 0.9")
    assert protocol(endpoint, *EVERY, at=[42, 60], more=rules).rules
    with pytest.raises(Refusal, match="backwards"):
        protocol(endpoint, *EVERY, at=[42, 60], more=rules.replace("above", "below"))


@pytest.mark.parametrize(
    ("endpoint", "analysis", "cause"),
    [
        (CONTINUOUS + 'lost = "worst"', regions("difference", 0), "no worst value"),
        (CONTINUOUS, regions("ratio", 1), 'has no "ratio"'),
        (CONTINUOUS, regions("mean", 1), '"difference" or "standardised_difference"'),
        (CONTINUOUS, regions("difference", 1, 'categories = "x"'), "Only a categorical"),
        (UNEQUAL, regions("standardised_difference", 0), "no one SD"),
        (CONTINUOUS, 'plugin = "bayes_factor"\nprior = { beta = [1, 1] }', "cauchy"),
        (CONTINUOUS, 'plugin = "partitions"', "does not serve"),
        (
            CONTINUOUS + "prior = { A = { mean = 0, n = 1, sd = 1, df = 1 } }",
            EVERY[0],
            "no prior for B",
        ),
    ],
)
def test_what_does_not_fit_is_refused(endpoint, analysis, cause):
    with pytest.raises(Refusal, match=cause):
        protocol(endpoint, analysis)


def summaries(look):
    return [
        (round(float(a.mean), 4), round(float(a.squares / (a.known - 1)) ** 0.5, 4), a.known)
        for a in look.cut.primary
    ]


def test_beat_the_blues(trial_data):
    """The summaries are those published with the data."""
    path = trial_data / "trials/BtheB.csv"
    look = look_at(read_protocol(example("depression")), path.read_bytes())
    assert summaries(look) == [(14.7115, 10.1234, 52), (19.4667, 11.0754, 45)]
    rows = [row.split(",") for row in path.read_text().splitlines()[1:]]
    arm, x, y = (
        np.array([[row[3] == "BtheB", row[4], row[5]] for row in rows if row[5]], object)
        .astype(float)
        .T
    )
    beta, inverse, variance, df = fitted(y, arm, x)
    assert look.metrics["effect.worse"] == pytest.approx(
        stats.t.cdf(beta[0] / np.sqrt(variance * inverse[0, 0]), df)
    )


def test_anorexia(trial_data):
    look = look_at(
        read_protocol(example("anorexia")), (trial_data / "trials/anorexia.csv").read_bytes()
    )
    assert summaries(look) == [(3.0069, 7.3085, 29), (7.2647, 7.1574, 17), (-0.45, 7.9887, 26)]
    test = stats.ttest_ind_from_stats(7.2647, 7.1574, 17, -0.45, 7.9887, 26, alternative="greater")
    assert look.metrics["effect.family.worse"] == pytest.approx(test.pvalue, rel=1e-3)
    assert look.conclusion.signal == "success"


def test_each_outcome_to_come_adds_one_variance_to_the_squares():
    now = REFERENCE.updated(np.full(50_000, 21), 0, 18)  # the variance has a mean of 18 / (20 - 2)
    ending = drawn_ending(now, now.size + 2, np.full(50_000, 2), np.random.default_rng(7))
    assert ending.squares.mean() == pytest.approx(18 + 2, abs=0.04)
    assert ending.estimate.var() == pytest.approx(1 / 21 - 1 / 23, rel=0.03)


def test_z_is_against_the_null_and_heeds_no_prior():
    prior = "prior = { mean = 0, n = 30, sd = 1, df = 9 }"
    trial = protocol(CONTINUOUS + prior, 'plugin = "spending"\nnull = 15', arms="A")
    expected = stats.ttest_1samp(Y[0], 15, alternative="greater").pvalue
    assert stats.norm.sf(look_at(trial, Y[:1]).metrics["a.z"]) == pytest.approx(expected)


def test_the_bayes_factor_takes_its_side_and_its_scale():
    t, size = stats.ttest_ind(*Y[:2]).statistic, 1 / (1 / 9 + 1 / 12)
    effects = np.linspace(-4, 0, 401)
    marginal = stats.nct.pdf(t, 19, effects * size**0.5) * 2 * stats.cauchy.pdf(effects, scale=0.4)
    expected = integrate.simpson(marginal, x=effects) / stats.t.pdf(t, 19)
    settings = 'plugin = "bayes_factor"\nalternative = "below"\nprior.cauchy = 0.4'
    found = look_at(protocol(CONTINUOUS, settings), Y[:2]).metrics["a.log10_bf10"]
    assert 10**found == pytest.approx(expected, rel=1e-6)


def test_a_prior_that_outweighs_the_data_to_come_settles_an_adjusted_forecast():
    guess = "{{ mean = {}, n = 2000, sd = 3, df = 2000 }}".format
    prior = f"\nprior = {{ A = {guess(1)}, B = {guess(0)} }}"
    # The difference is 1, give or take 3 / √1000, and 19 more outcomes can hardly move it.
    trial = protocol(ADJUSTED + prior, predictive("difference", "above = 0.5", 0.975), at=40)
    assert look_at(trial, Y[:2], X[:2]).metrics["a.probability"] == 1
