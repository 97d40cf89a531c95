"""The spending plugin through protocols. Boundaries are those of gsDesign 3.9.0 with r = 60."""

from pathlib import Path

import pytest
from scipy import stats

from tests.plugins.by_protocol import (
    assert_grid_agrees_with_looks,
    look,
    protocol,
    refusal,
    rule,
    said,
)
from trialmon_analyses.inference.crossing import LooksAhead
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.schedule import Place

SPENDING = 'plugin = "spending"\n'
FIVE_LOOKS = "every = 140\nfinal = 700"
SUCCESS = rule("success", "it.margin", "at_least = 0")
ARMS = (53, 145), (36, 145)
Z = 2.1645  # the root of Pearson's chi-square for these arms


def trial(settings="", **parts):
    return protocol(
        SPENDING + settings, **{"arms": 2, "looks": FIVE_LOOKS, "rest": SUCCESS} | parts
    )


@pytest.mark.parametrize(
    ("place", "boundary"),
    [
        (Place("planned", 1, 290, skipped=1), 3.29217942),
        (Place("planned", 2, 430, earlier=(290,)), 2.64567558),
        (Place("planned", 2, 430, skipped=1, earlier=(140,)), 2.63241875),
        (Place("planned", 4, 735, True, skipped=1, earlier=(290, 430)), 1.98655306),
        (Place("planned", 4, 680, True, skipped=1, earlier=(290, 430)), 1.98212454),
        # Declared final with no new outcomes since the last look.
        (Place("planned", 4, 680, True, earlier=(290, 430, 680)), 1.98212454),
        # Ended far short, which must not ease the boundary.
        (Place("planned", 4, 430, True, 2, 2, (290,)), 2.64567558),
    ],
)
def test_the_boundary_follows_the_looks_really_held(place, boundary):
    held = look(trial(), *ARMS, at=place)
    assert held.metrics["it.boundary"] == pytest.approx(boundary, abs=1e-6)
    assert held.metrics["it.margin"] == pytest.approx(Z - boundary, abs=1e-4)
    assert (held.conclusion.signal == "success") == (boundary < Z)
    assert ("which crosses" in said(held)) == (boundary < Z)
    assert (held.metrics["it.alpha_spent"] == pytest.approx(0.025)) == (place.count > 600)


def test_an_unplanned_look_spends_nothing_and_still_has_a_signal():
    harm = trial('side = "below"', rest=rule("harm", "it.margin", "at_least = 0"))
    held = look(harm, (0, 100), (100, 100), at=Place("unplanned", 1, 200, earlier=(140,)))
    assert held.conclusion.signal == "continue"
    assert held.metrics["it.alpha_spent"] == pytest.approx(5.388712629e-07)
    assert "spends no alpha" in said(held)
    assert look(harm, (0, 140), (140, 140), at=1).conclusion.signal == "harm"


def test_z_keeps_its_sign_when_lower_is_better():
    higher = look(trial("assumed = { new = 0.35, standard = 0.25 }"), *ARMS, at=1).metrics
    mirror = trial("assumed = { new = 0.25, standard = 0.35 }", better="lower")
    flipped = higher | {name: -higher[name] for name in ("it.z", "it.boundary")}
    assert look(mirror, *reversed(ARMS), at=1).metrics == pytest.approx(flipped)


def test_conditional_power_of_w7cp():
    one_arm = trial("null = 0.5", arms=1, looks="every = 200\nfinal = 1000")
    metrics = look(one_arm, (215, 400), at=1).metrics
    assert metrics["it.z"] == pytest.approx(1.5)
    assert metrics["it.power_at_null"] == pytest.approx(0.09484856009798759, abs=1e-7)  # rpact
    assert metrics["it.power_at_trend"] == pytest.approx(0.68772348548615, abs=1e-7)


def test_assumed_rates_become_a_drift():
    rate = 0.5 + 0.1 * (80 / 400) ** 0.5  # a theta of 0.2 at an information of 80
    one_arm = trial(f"null = 0.5\nassumed = {rate}", arms=1, looks="every = 200\nfinal = 1000")
    power = look(one_arm, (215, 400), at=1).metrics["it.power_at_assumed"]
    assert power == pytest.approx(0.7993111799731383, abs=1e-7)  # rpact

    unequal = trial(
        "assumed = { new = 0.34, standard = 0.22 }", rest="[allocation]\nratio = [2, 1]"
    )
    metrics = look(unequal, (20, 187), (10, 93), at=1).metrics
    theta = 0.12 / (0.3 * 0.7 * (3 / 2 + 3)) ** 0.5
    ahead = LooksAhead(280, [420, 560, 700], [2.68028007, 2.28981677, 2.03103206])
    expected = ahead.crossed_by(metrics["it.z"], theta)[-1]
    assert metrics["it.power_at_assumed"] == pytest.approx(expected, abs=1e-7)


def test_looks_on_dates_need_their_history():
    dated = trial(looks="at = [2030-01-01, 2030-06-01, 2031-01-01]\nmax_enrolled = 700")
    known = look(dated, *ARMS, at=Place("planned", 1, 430, earlier=(290,)))
    assert known.metrics["it.boundary"] == pytest.approx(2.64567558, abs=1e-6)
    assert look(dated, *ARMS, at=Place("planned", 1, 430)).conclusion.signal == "not_evaluated"
    assert look(dated, (0, 0), (0, 0), at=Place("planned", 0, 0)).conclusion.signal == "continue"


def test_a_grid_agrees_with_live_looks():
    small = trial(
        'function = "pocock"\nassumed = { new = 0.5, standard = 0.2 }', looks="at = [40, 60, 100]"
    )
    assert_grid_agrees_with_looks(small, [20, 20], tolerance=1e-10)  # the quadrature's


def test_many_looks_are_explained_briefly():
    held = look(trial(looks="every = 1\nfinal = 200"), (30, 50), (20, 50), at=99)
    (chart,) = (block for block in held.findings[0].blocks if block.kind == "chart")
    assert len(chart.table.rows) < 25
    assert ["This look", "100"] in [row[:2] for row in chart.table.rows]


def test_the_example_stops_on_a_clear_gain():
    example = read_protocol((Path(__file__).parents[2] / "examples/spending.toml").read_bytes())
    signals = [look(example, (x, 140), (35, 140), at=1).conclusion.signal for x in (28, 50, 65)]
    assert signals == ["futility", "continue", "success"]


@pytest.mark.parametrize(
    ("settings", "looks", "cause"),
    [
        ('function = "hwang_shih_decani"', FIVE_LOOKS, "needs a `gamma`"),
        ("gamma = -4", FIVE_LOOKS, "no other function takes one"),
        ("", "every = 1\nfinal = 2001", "at most 2,000"),
        ("", FIVE_LOOKS + '\ncount = "enrolled"', "not enrolment"),
        ("", "at = [2030-01-01]", "max_enrolled"),
    ],
)
def test_bad_settings_are_refused(settings, looks, cause):
    assert cause in refusal(SPENDING + settings, arms=2, looks=looks)


def test_with_looks_by_events_every_arms_assumed_rate_sets_the_pace():
    rates = "assumed = { new = 0.3, other = 0.7, standard = 0.2 }"
    three = trial(rates, arms=3, looks='count = "events"\nat = [120, 240]')
    metrics = look(three, (30, 100), (70, 100), (20, 100)).metrics
    # 240 events take 200 an arm. With one look to come, the power is a normal tail.
    final = 0.1 / (0.25 * 0.75 * 2 / 200) ** 0.5
    score = (metrics["it.new.z"] * 0.5**0.5 + final / 2 - 1.9685956) / 0.5**0.5
    assert metrics["it.new.power_at_assumed"] == pytest.approx(stats.norm.cdf(score), abs=1e-6)


def test_a_boundary_crossed_now_leaves_no_doubt():
    metrics = look(trial(), (65, 140), (35, 140), at=1).metrics
    assert metrics["it.power_at_null"] == 1


def test_a_rule_on_the_margin_says_z_and_its_boundary():
    [reason] = look(trial(), *ARMS, at=Place("planned", 1, 290, skipped=1)).conclusion.reasons
    assert " is 2.16, and the spending boundary for z is 3.29. The margin " in reason.sentence
