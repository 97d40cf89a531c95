"""Lan-DeMets boundaries, and the chance of crossing them."""

import numpy as np
import pytest

from trialmon_analyses.inference.crossing import LooksAhead
from trialmon_analyses.inference.spending import AlphaSpending

SCHEDULES = {
    "5eq": [0.2, 0.4, 0.6, 0.8, 1],
    "5uneq": [0.15, 0.4, 0.55, 0.85, 1],
    "10eq": [look / 10 for look in range(1, 11)],
    "10uneq": [0.1, 0.15, 0.3, 0.35, 0.5, 0.6, 0.75, 0.8, 0.95, 1],
}
W7 = [  # rpact 4.4.0
    (
        "obrien_fleming",
        "10eq",
        "6.991352 4.876885 3.929682 3.367079 2.989330 2.714809 2.504077 2.335829 2.197503 2.081176",
    ),
    (
        "obrien_fleming",
        "10uneq",
        "6.991352 5.669685 3.928588 3.636826 2.973330 2.713143 2.390954 2.360242 2.112332 2.103237",
    ),
    ("obrien_fleming", "5eq", "4.876885 3.357012 2.680280 2.289817 2.031032"),
    ("obrien_fleming", "5uneq", "5.669670 3.356871 2.822713 2.190802 2.044628"),
    (
        "pocock",
        "10eq",
        "2.655110 2.623242 2.589637 2.562079 2.539747 2.521404 2.506086 2.493097 2.481934 2.472227",
    ),
    (
        "pocock",
        "10uneq",
        "2.655110 2.756675 2.522873 2.624720 2.487571 2.511098 2.455115 2.518727 2.439274 2.494923",
    ),
    ("pocock", "5eq", "2.437977 2.426814 2.410194 2.396649 2.386000"),
    ("pocock", "5uneq", "2.528169 2.383380 2.447868 2.336225 2.400331"),
]


@pytest.mark.parametrize(("family", "schedule", "expected"), W7)
def test_boundaries_match_rpact(family, schedule, expected):
    found = AlphaSpending(family).boundaries(SCHEDULES[schedule])
    assert found == pytest.approx(list(map(float, expected.split())), abs=5e-5)


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [  # gsDesign 3.9.0, r = 60
        (-4, [3.06669955, 2.83659390, 2.34768651, 2.02211700]),
        (1, [2.31705058, 2.38752231, 2.32071884, 2.37768315]),
        (0, [2.43237906, 2.43483968, 2.28027432, 2.26253249]),
    ],
)
def test_hwang_shih_decani_matches_gsdesign(gamma, expected):
    found = AlphaSpending("hwang_shih_decani", gamma=gamma).boundaries([0.3, 0.5, 0.8, 1])
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("drift", "expected"),
    [  # rpact 4.4.0
        (0.2, [0.1045308231772244, 0.5249050238812132, 0.7993111799731383]),
        (0, [0.005850079844544442, 0.0431748970617829, 0.09484856009798759]),
        ("trend", [0.07208998487094276, 0.41088063335027436, 0.68772348548615]),
    ],
)
def test_conditional_power_matches_rpact(drift, expected):
    ahead = LooksAhead(80, [120, 160, 200], AlphaSpending().boundaries(SCHEDULES["5eq"])[2:])
    assert ahead.crossed_by(1.5, drift) == pytest.approx(expected, abs=1e-7)


def random_design(seed):
    """Gaps between looks that differ by up to five orders of magnitude."""
    random = np.random.default_rng(seed)
    gaps = 10 ** random.uniform(-5, 0, random.integers(2, 12))
    family = ["obrien_fleming", "pocock", "hwang_shih_decani"][seed % 3]
    gamma = random.uniform(-10, 10) if seed % 3 == 2 else None
    spending = AlphaSpending(family, random.uniform(0.001, 0.3), gamma)
    return spending, (gaps.cumsum() / gaps.sum()).tolist()


MANY = [look / 2000 for look in range(1, 2001)]


@pytest.mark.parametrize(
    ("spending", "fractions"), [(AlphaSpending(), MANY[3::4]), *map(random_design, range(9))]
)
def test_paths_from_the_start_cross_as_alpha_is_spent(spending, fractions):
    # The crossing is found by another recursion than the boundaries are.
    ahead = LooksAhead(1e-18, fractions, spending.boundaries(fractions))
    assert ahead.crossed_by(0, 0) == pytest.approx(np.exp(spending.log_spent(fractions)), abs=1e-8)


def test_simulated_paths_cross_a_hundred_looks_as_alpha_is_spent():
    fractions, spending = MANY[19::20], AlphaSpending("pocock", 0.2)
    steps = np.random.default_rng(5).standard_normal((20_000, 100), np.float32)
    z = steps.cumsum(axis=1) / np.sqrt(np.arange(1, 101))
    crossed = np.logical_or.accumulate(z >= spending.boundaries(fractions), axis=1).mean(axis=0)
    assert crossed == pytest.approx(np.exp(spending.log_spent(fractions)), abs=0.008)  # 3 errors


@pytest.mark.parametrize("seed", range(6))
def test_a_batch_of_powers_agrees_with_each_alone(seed):
    spending, fractions = random_design(seed)
    look, z = (len(fractions) - 1) // 2, np.linspace(-25, 25, 401)
    ahead = LooksAhead(
        fractions[look], fractions[look + 1 :], spending.boundaries(fractions)[look + 1 :]
    )
    for drift in ("trend", 0, 3):
        power = ahead.power(z, drift)
        assert np.diff(power).min() > -1e-9
        alone = [ahead.crossed_by(each, drift)[-1] for each in z[180:240:9]]
        assert power[180:240:9] == pytest.approx(alone, abs=1e-9)


def test_the_last_of_the_most_looks_is_near_its_limit():
    # Watched without a break, O'Brien and Fleming's boundary is flat at 2.2414 on the score's
    # scale. Looks at intervals lower it by 0.5826 standard deviations of a step (Siegmund),
    # and what that leaves out is of the order of a step.
    last = AlphaSpending().boundaries(MANY)[-1]
    assert last == pytest.approx(2.2414027 - 0.5826 / len(MANY) ** 0.5, abs=0.5 / len(MANY))


def test_later_looks_never_move_an_earlier_boundary():
    spending = AlphaSpending()
    so_far = spending.boundaries([0.3, 0.45], final=False).tolist()
    assert spending.boundaries([0.3, 0.45, 0.46, 1.2])[:2].tolist() == so_far


def test_nothing_is_left_after_full_information():
    assert AlphaSpending().boundaries([1, 1.1]) == pytest.approx([1.959963985, np.inf])


@pytest.mark.parametrize("fractions", [[], [0, 1], [0.5, 0.5, 1], [0.5, np.nan], [*MANY, 1.1]])
def test_impossible_schedules_are_refused(fractions):
    with pytest.raises(ValueError, match="look"):
        AlphaSpending().boundaries(fractions)
