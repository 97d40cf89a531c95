import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

from trialmon_analyses.inference import JEFFREYS, UNIFORM, BetaPrior, Difference
from trialmon_analyses.inference.best import probability_best, remembering_best

MIXTURE = BetaPrior.mixture([[19, 58], [1, 1]], [0.8, 0.2])
PRIORS = [UNIFORM, JEFFREYS, BetaPrior(0.001, 0.001), BetaPrior(0.05, 3), MIXTURE]


def by_quadrature(shapes, arm):
    """SciPy's adaptive quadrature, over the arm's own quantiles."""
    a, b = np.array(shapes[:arm] + shapes[arm + 1 :]).T

    def others_below(u):
        return stats.beta.cdf(stats.beta.ppf(u, *shapes[arm]), a, b).prod()

    return integrate.quad(others_below, 0, 1, epsabs=1e-10, epsrel=0, limit=200)[0]


def random_tables(rng, arms, size):
    largest = np.exp(rng.uniform(0, math.log(1e5), size))
    totals = (largest * np.exp(-5 * rng.random((arms, size)) * (rng.random(size) < 0.5))).astype(
        int
    )
    return rng.binomial(totals, rng.choice([0, 0.001, 0.02, 0.3, 0.5, 0.999, 1], size)), totals


def test_powers_of_a_uniform_have_a_closed_form():
    # With densities a x^(a - 1), an arm is highest with probability a over the sum of the a.
    events = [0, 1, 4, 30, 99_999]
    found = probability_best([UNIFORM.updated(n, n) for n in events], highest=True)
    expected = [float(Fraction(n + 1, sum(events) + 5)) for n in events]
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("events", "totals"),
    [
        ([12, 299, 4], [51, 1098, 12]),
        ([0, 0, 1, 0], [0, 40, 900, 3]),
        ([1480 + 3 * arm for arm in range(20)], [5000] * 20),
        ([30_000, 29, 3], [99_890, 100, 10]),
    ],
)
def test_one_look_agrees_with_quadrature(events, totals):
    rates = [JEFFREYS.updated(*each) for each in zip(events, totals, strict=True)]
    shapes = [(x + 0.5, n - x + 0.5) for x, n in zip(events, totals, strict=True)]
    found = probability_best(rates, highest=True)
    assert found[-1] == pytest.approx(by_quadrature(shapes, len(shapes) - 1), abs=1e-8)
    lowest = probability_best(rates, highest=False)
    mirrored = [(b, a) for a, b in shapes]
    assert lowest[-1] == pytest.approx(by_quadrature(mirrored, len(shapes) - 1), abs=1e-8)


@pytest.mark.parametrize("prior", PRIORS)
def test_two_arms_agree_with_the_difference(prior):
    events, totals = random_tables(np.random.default_rng(1), 2, 60)
    rates = [prior.updated(*each) for each in zip(events, totals, strict=True)]
    found = probability_best(rates, highest=True)[:, 0]
    assert found == pytest.approx(Difference(*rates).above(0), abs=1e-8)


def test_a_mixture_is_the_average_over_its_betas():
    tables = [(9, 20), (4, 20), (30, 70)]
    rates = [MIXTURE.updated(*table) for table in tables]
    expected = 0
    for picks in product(range(2), repeat=3):
        chosen = list(zip(picks, rates, tables, strict=True))
        betas = [BetaPrior(*MIXTURE.shapes[pick]).updated(*table) for pick, _, table in chosen]
        weight = math.prod(rate.weights[pick] for pick, rate, _ in chosen)
        expected += weight * probability_best(betas, highest=True)
    assert probability_best(rates, highest=True) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("arms", [2, 4, 20])
@pytest.mark.parametrize("prior", PRIORS)
def test_a_large_batch_is_right_to_four_places(prior, arms):
    rng = np.random.default_rng(arms)
    events, totals = random_tables(rng, arms, 120)
    rates = [prior.updated(*each) for each in zip(events, totals, strict=True)]
    active = list(rng.random(totals.shape) < 0.9)
    careful = probability_best(rates, highest=True, active=active, careful=True)
    assert np.abs(probability_best(rates, highest=True, active=active) - careful).max() < 1e-4


def test_a_dropped_arm_is_as_if_absent():
    rates = [UNIFORM.updated(events, 50) for events in (20, 45, 24)]
    first, last = probability_best(rates[::2], highest=True)
    found = probability_best(rates, highest=True, active=[True, False, True])
    assert found == pytest.approx([first, 0, last], abs=1e-9)
    assert probability_best(rates, highest=True, active=[True, False, False]).tolist() == [1, 0, 0]


def test_batches_broadcast():
    counts = np.arange(4)
    rates = [UNIFORM.updated(counts[:, None], 3), UNIFORM.updated(counts, 3), UNIFORM.updated(1, 2)]
    found = probability_best(rates, highest=True)
    one = [UNIFORM.updated(3, 3), UNIFORM.updated(1, 3), rates[2]]
    assert found.shape == (4, 4, 3)
    assert found[3, 1] == pytest.approx(probability_best(one, highest=True), abs=1e-9)


def test_remembered_answers_go_only_to_the_same_question():
    rng = np.random.default_rng(2)
    events = rng.binomial(40, 0.3, (3, 300))
    questions = [
        (events, True, None),
        (events[:, ::-2], True, None),
        (events, False, None),
        (events, True, list(rng.random((3, 300)) < 0.8)),
        (events[::-1], True, None),
        (events[:2], True, None),
    ]

    def answers():
        return [
            probability_best([UNIFORM.updated(x, 40) for x in each], highest=high, active=active)
            for each, high, active in questions
        ]

    with remembering_best():
        remembered = answers()
    for found, expected in zip(remembered, answers(), strict=True):
        assert np.abs(found - expected).max() < 1e-6
