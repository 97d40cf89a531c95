"""The posterior of a difference, ratio or odds ratio."""

import math

import numpy as np
import pytest
from scipy.integrate import simpson

from trialmon_analyses.inference import JEFFREYS, UNIFORM, BetaPrior, Difference, OddsRatio, Ratio

ROBUST = BetaPrior.mixture([(19, 58), (3.5, 9.5), (1, 1)], [0.48, 0.32, 0.2])
CUTS = [
    (Difference, 0),
    (Difference, -0.1),
    (Difference, 0.25),
    (Ratio, 0.7),
    (Ratio, 1.5),
    (OddsRatio, 2),
]

# By mpmath at 30 digits: tanh-sinh quadrature over the control's log odds, split at the kinks.
HARD_CASES = [
    (Difference, (0.5, 5.5), (0.5, 100000.5), 1e-06, "below", 5.585484341161e-03),
    (Difference, (100000.5, 0.5), (5.5, 0.5), -1e-05, "below", 1.024554589723e-03),
    (Difference, (0.001, 0.001), (0.001, 0.001), 0.3, "above", 2.504217543085e-01),
    (Difference, (0.001, 10.001), (0.001, 20.001), 1e-12, "above", 2.421277702723e-02),
    (Difference, (25000.5, 25000.5), (24000.5, 26000.5), -0.02, "below", 5.414652193236e-37),
    (Difference, (8.5, 18190.5), (162.5, 18163.5), 0, "above", 2.853490517880e-39),
    (Difference, (0.5, 50.5), (50.5, 0.5), 0.9, "above", 3.286495882270e-133),
    (Difference, (2.5, 797.5), (1000013, 102324), -0.906, "below", 1.381608085730e-01),
    (Ratio, (8.5, 18190.5), (162.5, 18163.5), 0.7, "above", 2.022764752037e-28),
    (Ratio, (5.5, 0.5), (99990.5, 10.5), 1.0001, "above", 6.655420540441e-03),
    (Ratio, (0.001, 1000000.0), (7.001, 292320), 1e-17, "above", 3.484315281833e-02),
    (Ratio, (1000001, 1000003), (0.3, 7.4), 1, "below", 7.251611431379e-04),
    (OddsRatio, (0.5, 100000.5), (5.5, 0.5), 0.001, "above", 1.193914342702e-10),
    (OddsRatio, (3, 18), (1000001, 84057), 0.42, "above", 1.341800883605e-12),
    (OddsRatio, (10.001, 0.001), (0.001, 10.001), 1e30, "below", 1.929707518644e-03),
]


def beta(a, b):
    """A posterior with these shapes, which may lie beyond those of any prior."""
    events, others = (max(math.ceil(shape - 1e6), 0) for shape in (a, b))
    return BetaPrior(a - events, b - others).updated(events, events + others)


@pytest.mark.parametrize(("parameter", "arm", "control", "cut", "side", "expected"), HARD_CASES)
def test_hard_cases_match_mpmath(parameter, arm, control, cut, side, expected):
    found = parameter(beta(*arm), beta(*control)).tail(cut, side)
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_difference_matches_r():
    difference = Difference(beta(74.5, 20.5), beta(35.5, 21.5))  # checked against RBesT 1.9-0
    interval = difference.interval()
    assert difference.above(0.1) == pytest.approx(0.7884667890538324, abs=1e-12)
    assert (interval.low, interval.high) == pytest.approx(
        (0.013298441320411877, 0.3118033380024782), abs=1e-11
    )


@pytest.mark.parametrize(
    ("events", "expected"), [(14, [0.31245346, 0.11934403]), (5, [0.99918685, 0.99101431])]
)
def test_a_mixture_matches_rbest(events, expected):
    difference = Difference(beta(25, 17), ROBUST.updated(events, 20))  # pmixdiff, good to 1e-5
    assert [difference.above(0), difference.above(0.1)] == pytest.approx(expected, abs=1e-5)


def test_two_uniform_rates_in_closed_form():
    flat = UNIFORM.updated(0, 0)
    difference, ratio, odds_ratio = (kind(flat, flat) for kind in (Difference, Ratio, OddsRatio))
    assert difference.above(0.2) == pytest.approx(0.32, abs=1e-14)
    assert difference.below(-1 + 2**-40) == pytest.approx(2**-81, rel=1e-9, abs=0)
    assert difference.between(0.5, 0.5 + 2**-45) == pytest.approx(2**-46, rel=1e-9, abs=0)
    assert difference.density([-2, -0.5, 0, 0.25]) == pytest.approx([0, 0.5, 1, 0.75])
    assert ratio.above(1e100) == pytest.approx(0.5e-100, rel=1e-9, abs=0)
    assert ratio.density([0, 0.5, 1, 2]) == pytest.approx([0.5, 0.5, 0.5, 0.125])
    assert ratio.quantile([0.1, 0.5, 0.9]) == pytest.approx([0.2, 1, 5], abs=1e-10)
    assert odds_ratio.below(2) == pytest.approx(2 - 2 * math.log(2), abs=1e-14)
    assert odds_ratio.density(1) == pytest.approx(1 / 6)


def test_a_ratio_whose_cut_is_below_the_rounding_of_one():
    # For Beta(a, 1) against Beta(c, 1), Pr(ratio < r) = c r^a / (a + c) up to r = 1.
    ratio = Ratio(beta(0.001, 1), beta(2, 1))
    assert ratio.below(1e-50) == pytest.approx(2 / 2.001 * 10**-0.05, abs=1e-12)
    assert ratio.quantile(0.9) == pytest.approx((0.9 * 2.001 / 2) ** 1000, rel=1e-8, abs=0)
    assert ratio.quantile(0.025) == 0  # about 1e-1602
    assert Ratio(ratio.control, ratio.arm).quantile(0.975) == math.inf


def test_the_density_of_no_difference_can_be_infinite():
    assert Difference(JEFFREYS.updated(0, 5), JEFFREYS.updated(0, 9)).density(0) == math.inf


@pytest.mark.parametrize("parameter", [Difference, Ratio, OddsRatio])
def test_density_quantiles_and_tails_agree(parameter):
    posterior = parameter(JEFFREYS.updated(9, 30), ROBUST.updated(14, 20))
    x = np.linspace(*posterior.quantile([0.1, 0.8]), 201)
    assert simpson(posterior.density(x), x=x) == pytest.approx(0.7, abs=1e-8)
    assert posterior.between(x[0], x[-1]) == pytest.approx(0.7, abs=1e-10)


def random_arm(rng):
    total = rng.choice([0, 5, 100, 100_000])
    events = rng.choice([0, total, rng.integers(total + 1)])
    return BetaPrior(*10 ** rng.uniform(-3, rng.choice([1, 6]), 2)).updated(events, total)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CUTS * 3)))
def test_swapping_the_arms_mirrors_the_tails(seed, case):
    parameter, cut = case
    rng = np.random.default_rng(seed)
    arm, control = random_arm(rng), random_arm(rng)
    one, other = parameter(arm, control), parameter(control, arm)
    mirror = -cut if parameter is Difference else 1 / cut
    expected = np.array([other.below(mirror), other.above(mirror)])
    assert [one.above(cut), one.below(cut)] == pytest.approx(expected, rel=1e-8, abs=1e-300)


@pytest.mark.parametrize(
    ("parameter", "cut", "side"),
    [(*case, ["above", "below"][place % 2]) for place, case in enumerate(CUTS)],
)
@pytest.mark.parametrize("prior", [JEFFREYS, ROBUST, BetaPrior(0.001, 0.001)])
def test_grid_paired_and_single_agree(prior, parameter, cut, side):
    def tail(*counts):
        return parameter(prior.updated(*counts[:2]), prior.updated(*counts[2:])).tail(cut, side)

    rng = np.random.default_rng(1)
    grid = tail(np.arange(3, 601)[:, None], 600, np.arange(13)[None], 12)
    x, y = (
        np.append(rng.integers(3, 601, 40), [600, 600]),
        np.append(rng.integers(13, size=40), [0, 12]),
    )
    assert tail(x, 600, y, 12) == pytest.approx(grid[x - 3, y], abs=1e-10)
    varying = tail(np.append(x, 0), np.append(np.full(x.size, 600), 1), np.append(y, 0), 12)
    assert varying[:-1] == pytest.approx(grid[x - 3, y], abs=1e-10)
    assert tail(x[0], 600, y[0], 12) == pytest.approx(grid[x[0] - 3, y[0]], abs=1e-10)
    assert 0 <= grid.min() <= grid.max() <= 1


@pytest.mark.parametrize(
    ("rows", "columns"), [((), ()), ((1, 1), (1, 1)), ((30,), ()), ((1, 30), (30, 1)), ((0,), (0,))]
)
def test_results_have_the_broadcast_shape(rows, columns):
    arm, control = (UNIFORM.updated(np.full(shape, 2), 5) for shape in (rows, columns))
    found = Difference(arm, control).between(0, 1)
    assert found.shape == np.broadcast_shapes(rows, columns)
    assert found == pytest.approx(0.5)


@pytest.mark.parametrize("side", ["above", "below"])
def test_a_map_of_counts_far_apart_agrees_with_live_looks(side):
    x, y = np.ix_(15_000 + 83 * np.arange(20), 15_100 + 79 * np.arange(20))
    grid = Difference(ROBUST.updated(x, 50_000), JEFFREYS.updated(y, 50_000)).tail(0.002, side)
    for i, j in [(0, 0), (3, 0), (10, 9), (12, 16), (19, 17), (0, 19)]:
        alone = Difference(ROBUST.updated(x[i, 0], 50_000), JEFFREYS.updated(y[0, j], 50_000))
        assert grid[i, j] == pytest.approx(alone.tail(0.002, side), rel=1e-8, abs=1e-16)
