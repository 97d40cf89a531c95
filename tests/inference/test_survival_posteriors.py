"""Posteriors of hazards, against mpmath, SciPy's quadrature and plain simulation."""

from itertools import pairwise

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from tests import survival_data
from trialmon_analyses.inference.survival import (
    GammaPrior,
    HazardClaim,
    events_and_exposure,
    forecast_at_events,
    forecast_at_exposure,
    posterior_of,
)

VAGUE, PIECES = GammaPrior(0.1, 0.1), GammaPrior(0.1, 0.1, (3, 9))
ARM, CONTROL = (
    PIECES.updated([4, 0, 9], [150, 240, 170]),
    PIECES.updated([11, 7, 12], [140, 200, 120]),
)


def close(value, rel=1e-8):
    return pytest.approx(float(value), rel=rel, abs=0)


def test_the_lung_trial(trial_data):
    rows = survival_data.veteran(trial_data)
    arms = [VAGUE.given(*survival_data.arrays(rows, arm)[:2]) for arm in ("test", "standard")]
    ratio = posterior_of("hazard_ratio", *arms)
    assert ratio.below(0.8) == close(0.2308794908101549, 1e-11)
    assert ratio.above(1.25) == close(0.03739653083556442, 1e-11)


def test_the_pfizer_vaccine():
    """Polack et al. (2020) print 90.3% to 97.6%. The further digits were recomputed apart."""
    vaccine, placebo = GammaPrior(0.700102, 0), GammaPrior(1, 0)
    found = posterior_of("efficacy", vaccine.updated(8, 2.214), placebo.updated(162, 2.222))
    assert found.quantile([0.025, 0.975]) == pytest.approx([0.90317, 0.97617], abs=6e-6)
    equal = posterior_of("efficacy", vaccine.updated(8, 1), placebo.updated(162, 1))
    assert equal.below(0.3) == close(1.9600143722340189e-28)


def test_an_event_at_a_break_belongs_to_the_piece_before():
    time, event = np.array([0, 3, 5, 20, -1.0]), np.array([1, 1, 0, 1, 1], bool)
    events, exposure = events_and_exposure(time, event, (3, 9))
    assert (events.tolist(), exposure.tolist()) == ([2, 0, 1], [9, 8, 11])


@pytest.mark.parametrize(
    ("events", "shape", "cuts"),
    [
        ([[4, 0, 9], [11, 7, 12]], 0.1, [1e-4, 0.3, 1, 40]),
        ([[0, 0, 0], [300, 700, 1]], 0.01, [1e-30, 1e-3, 0.05]),
        ([[0, 0, 0], [0, 0, 0]], 0.001, [1e-9, 2]),
        ([[900, 1500, 800], [1000, 1500, 700]], 0.5, [0.6, 0.8, 1.1]),
    ],
)
def test_the_common_ratio_against_scipy(events, shape, cuts):
    prior, exposure = GammaPrior(shape, 0.1, (3, 9)), [[150, 240, 170], [140, 200, 120]]
    arm, control = map(prior.updated, events, exposure)

    def height(u):
        pooled = np.logaddexp(np.log(control.rates), u + np.log(arm.rates))
        return arm.shapes.sum() * u - (arm.shapes + control.shapes) @ pooled

    top = max(map(height, np.linspace(-20, 20, 801)))

    def mass(start, way):
        edges = start + way * np.append(0, np.geomspace(0.01, 1e5, 25))
        parts = pairwise(edges)
        whole = (
            integrate.quad(lambda u: np.exp(height(u) - top), *p, epsabs=0, epsrel=1e-10)
            for p in parts
        )
        return abs(sum(each[0] for each in whole))

    ratio = posterior_of("hazard_ratio", arm, control)
    for cut in cuts:
        below, above = mass(np.log(cut), -1), mass(np.log(cut), 1)
        assert ratio.below(cut) == close(below / (below + above))
        assert ratio.above(cut) == close(above / (below + above))


def test_a_piece_that_one_arm_has_not_reached_compares_nothing():
    prior, plain = GammaPrior(0.5, 0, (3,)), GammaPrior(0.5, 0)
    ratio = posterior_of(
        "hazard_ratio", prior.updated([2, 0], [30, 0]), prior.updated([9, 1], [28, 4])
    )
    expected = posterior_of("hazard_ratio", plain.updated(2, 30), plain.updated(9, 28))
    assert ratio.above(3) == close(expected.above(3))


@pytest.mark.parametrize("events", [[4, 0], [0, 0], [60, 150]])
def test_piecewise_survival_against_mpmath(events):
    arm = GammaPrior(0.1, 0.1, (3,)).updated(events, [150, 1240])
    (a, b), (r, s) = arm.shapes, arm.rates / [3, 5]
    for cut in [1e-4, 0.3, 0.9, 0.9999]:
        with mpmath.workdps(15):
            # The density of a sum of two gammas is a confluent hypergeometric function.
            def density(h):
                scale = mpmath.mpf(r) ** a * mpmath.mpf(s) ** b / mpmath.gamma(a + b)
                return (
                    scale
                    * h ** (a + b - 1)
                    * mpmath.exp(-s * h)
                    * mpmath.hyp1f1(a, a + b, (s - r) * h)
                )

            h = -mpmath.log(cut)
            upper = cut < 0.01 or (cut < 0.95 and sum(events) < 9)
            power = 1 / min(a + b, 1)
            if upper:
                tail = density(h) * mpmath.quad(
                    lambda x, h=h: density(h + x) / density(h),
                    [0, 0.05, 0.3, 3],
                    method="gauss-legendre",
                    maxdegree=4,
                )
            else:
                tail = density(h) * mpmath.quad(
                    lambda x, h=h, k=power: density(h * x**k) / density(h) * h * k * x ** (k - 1),
                    [0, 0.7, 0.95, 1],
                    method="gauss-legendre",
                    maxdegree=4,
                )
        found = posterior_of("survival", arm, landmark=8).tail(cut, "below" if upper else "above")
        assert found == close(tail)


@pytest.mark.parametrize(
    ("events", "cuts"), [((14, 24), [-0.6, -0.05, 0.1, 0.8]), ((0, 3), [-0.3, 0.02, 0.6])]
)
def test_exponential_differences_against_scipy(events, cuts):
    arms = VAGUE.updated(events[0], 970), VAGUE.updated(events[1], 910)
    arm, control = (stats.gamma(each.shapes[0], scale=1 / each.rates[0]) for each in arms)

    def over_control(tail, kink):
        edges = np.unique(np.append(np.linspace(-30, 1, 125), np.log(kink) if kink > 0 else 0))
        parts = integrate.tanhsinh(
            lambda v: control.pdf(np.exp(v)) * np.exp(v) * tail(np.exp(v)),
            edges[:-1],
            edges[1:],
            rtol=1e-11,
            atol=1e-200,
            maxlevel=6,
        )
        return parts.integral.sum()

    for cut in cuts:
        side, method = ("above", arm.cdf) if cut > 0 else ("below", arm.sf)

        def by_survival(hazard, cut=cut, method=method):
            return method(-np.log(np.clip(np.exp(-12 * hazard) + cut, 1e-300, 1)) / 12)

        def by_median(hazard, cut=cut, method=method):
            return method(np.log(2) / np.maximum(np.log(2) / hazard + 100 * cut, 1e-100))

        kink = -np.log(1 - cut if cut > 0 else -cut) / 12
        survival = posterior_of("survival_difference", *arms, landmark=12)
        assert survival.tail(cut, side) == close(over_control(by_survival, kink))
        assert survival.below(cut) + survival.above(cut) == close(1)
        median = posterior_of("median_difference", *arms).tail(100 * cut, side)
        assert median == close(over_control(by_median, -np.log(2) / (100 * cut)))


def test_piecewise_summaries_against_simulation():
    rng, drawn = np.random.default_rng(1), {}
    for name, arm in {"arm": ARM, "control": CONTROL}.items():
        hazards = rng.gamma(arm.shapes, 1 / arm.rates, (200_000, 3))
        by_3, by_9 = hazards[:, 0] * 3, hazards[:, :2] @ [3, 6]
        left = np.log(2) - np.array([0 * by_3, by_3, by_9])
        piece = (left[1:] > 0).sum(axis=0)
        median = np.choose(piece, np.array([[0], [3], [9]]) + left / np.maximum(hazards.T, 1e-200))
        drawn[name] = np.exp(-hazards @ [3, 6, 3]), median
    (s1, m1), (s0, m0) = drawn.values()
    cases = {"survival": s1, "median": m1, "survival_difference": s1 - s0}
    for name, draws in (cases | {"median_difference": m1 - m0, "median_ratio": m1 / m0}).items():
        found = posterior_of(name, *[ARM, CONTROL][: 1 + ("_" in name)], landmark=12)
        for level in (0.03, 0.6):
            cut = np.quantile(draws, level)
            assert found.below(cut) == pytest.approx(level, abs=0.004)
        assert found.below(cut) + found.above(cut) == close(1)
        step = 1e-4 * cut
        assert found.density(cut) == close(
            (found.below(cut + step) - found.below(cut - step)) / (2 * step), 1e-4
        )


@pytest.mark.parametrize("events", [(0, 0), (0, 7), (140, 240)])
@pytest.mark.parametrize(
    "name",
    [
        "hazard",
        "survival",
        "median",
        "hazard_ratio",
        "median_ratio",
        "survival_difference",
        "median_difference",
    ],
)
def test_quantiles_invert_the_tails(name, events):
    arms = [GammaPrior(0.5, 0).updated(each, 5000) for each in events]
    found = posterior_of(name, *arms[: 1 + ("_" in name)], landmark=12)
    levels = [0.025, 0.5, 0.975]
    assert [found.below(x) for x in found.quantile(levels)] == pytest.approx(levels, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "cut"), [("hazard_ratio", 0.8), ("survival_difference", -0.1), ("median_ratio", 1.2)]
)
def test_a_batch_agrees_with_its_entries(name, cut):
    events = np.random.default_rng(2).integers(0, 20, (2, 1, 3))
    batch = posterior_of(name, PIECES.updated(events, [150, 240, 170]), CONTROL, landmark=12)
    one = posterior_of(name, PIECES.updated(events[1, 0], [150, 240, 170]), CONTROL, landmark=12)
    assert batch.below(cut)[1, 0] == close(one.below(cut), 1e-12)


@pytest.mark.parametrize(
    "name", ["hazard_ratio", "efficacy", "survival_difference", "median_difference"]
)
def test_no_exposure_under_an_improper_prior_gives_no_number(name):
    prior = GammaPrior(0.5, 0)
    found = posterior_of(name, prior.updated(0, 0), prior.updated(2, 9), landmark=1)
    assert np.isnan([found.below(0.5), found.quantile(0.5)]).all()


def test_the_forecast_at_a_number_of_cases_matches_the_pfizer_design():
    """Success is at most 53 of 164 cases on the vaccine; the chances were recomputed apart."""
    cases, total = np.array([15, 26, 35]), np.array([32, 62, 92])
    arms = GammaPrior(0.700102, 0).updated(cases, 1), GammaPrior(1, 0).updated(total - cases, 1)
    found = forecast_at_events(HazardClaim("efficacy", "above", 0.3, 0.986), *arms, 164 - total)
    assert found == pytest.approx([0.031145, 0.024868, 0.047045], abs=1e-6)


@pytest.mark.parametrize(
    "claim", [("rate_ratio", "below", 1), ("rate_ratio", "above", 0.5), ("efficacy", "above", 0.2)]
)
def test_the_forecast_at_an_exposure_against_a_full_table(claim):
    claim, more = HazardClaim(*claim, 0.9), np.arange(250)
    masses = [
        stats.nbinom.pmf(more, seen + 0.1, 50.1 / (50.1 + extra))
        for seen, extra in [(0, 80), (4, 60)]
    ]
    wins = claim.holds(VAGUE.updated(more[:, None], 130), VAGUE.updated(4 + more, 110))
    found = forecast_at_exposure(claim, [VAGUE.updated([0, 3], 50), VAGUE.updated(4, 50)], [80, 60])
    assert found[0] == close(masses[0] @ wins @ masses[1])


def test_the_forecast_of_one_rate():
    claim, more = HazardClaim("rate", "below", 0.1, 0.9), np.arange(200)
    expected = stats.nbinom.pmf(more, 3.1, 50.1 / 130.1) @ claim.holds(VAGUE.updated(3 + more, 130))
    assert forecast_at_exposure(claim, [VAGUE.updated(3, 50)], [80]) == close(expected)
    assert forecast_at_exposure(claim, [VAGUE.updated([0, 9], 50)], [0]).tolist() == pytest.approx(
        [1, 0]
    )
