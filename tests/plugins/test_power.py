"""Conditional and predictive power through protocols."""

import numpy as np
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

CONDITIONAL, PREDICTIVE = 'plugin = "conditional_power"\n', 'plugin = "predictive_power"\n'
LECOUTRE = "null = 0.7\nalpha = 0.05\n"
RATES = "assumed = { new = 0.5, standard = 0.25 }"


def test_lecoutres_stochastic_curtailment():
    rules = rule("futility", "it.at_assumed", "below = 0.2", "at = [20]")
    rules += rule("success", "it.at_null", "above = 0.8")
    trial = protocol(f"{CONDITIONAL}{LECOUTRE}assumed = 0.85", rest=rules)
    best, poor = look(trial, (20, 20)), look(trial, (12, 20))
    assert best.metrics["it.at_null"] == pytest.approx(0.481579250083, abs=1e-10)
    assert best.metrics["it.at_assumed"] == pytest.approx(0.990327531282, abs=1e-10)
    assert best.metrics["it.at_trend"] == 1
    assert poor.metrics["it.at_assumed"] == pytest.approx(0.143483880251, abs=1e-10)
    assert (best.conclusion.signal, poor.conclusion.signal) == ("continue", "futility")
    assert "at least 48 response outcomes of 59: that takes at least 36 of the 39" in said(poor)
    assert "out of reach" in said(look(trial, (8, 20)))

    short, enough = look(trial, (47, 59), at=1), look(trial, (48, 59), at=1)
    assert short.metrics["it.p_value"] == pytest.approx(0.0661291180358, abs=1e-10)
    assert (short.conclusion.signal, enough.conclusion.signal) == ("inconclusive", "success")


def test_lecoutres_predictive_power_under_an_improper_prior():
    trial = protocol(f"{PREDICTIVE}{LECOUTRE}prior = {{ beta = [0, 1] }}")
    assert look(trial, (20, 20)).metrics["it.probability"] == pytest.approx(0.996506616718, 1e-10)
    assert look(trial, (0, 5)).metrics["it.probability"] == 0


def test_lower_is_better_mirrors_the_test():
    trial = protocol(f"{CONDITIONAL}null = 0.3\nalpha = 0.05\nassumed = 0.15", better="lower")
    held = look(trial, (8, 20))
    assert held.metrics["it.at_assumed"] == pytest.approx(0.143483880251, abs=1e-10)
    assert "at most 11 response outcomes of 59: that takes at most 3 of the 39" in said(held)


def test_pending_outcomes_are_still_to_come():
    trial = protocol(f"{CONDITIONAL}{LECOUTRE}assumed = 0.85")
    assert look(trial, (12, 20, 25)).metrics["it.at_assumed"] == pytest.approx(0.143483880251)


def test_the_two_arm_p_value_is_that_of_r():
    trial = protocol(CONDITIONAL, arms=2, looks="at = [290, 700]")
    p_value = look(trial, (53, 145), (36, 145)).metrics["it.p_value"]
    assert p_value == pytest.approx(0.0152135145, abs=1e-10)  # prop.test, no correction


def test_with_no_outcomes_there_is_no_trend():
    rules = rule("futility", "it.at_trend", "below = 0.1")
    held = look(protocol(CONDITIONAL + RATES, arms=2, rest=rules), (8, 20), (0, 0))
    assert held.metrics["it.at_trend"] is None
    assert held.conclusion.signal == "not_evaluated"


@pytest.mark.parametrize(
    ("analysis", "sizes"),
    [
        (CONDITIONAL + LECOUTRE, [20]),
        (PREDICTIVE + LECOUTRE, [20]),
        (CONDITIONAL + RATES, [10, 10]),
        (PREDICTIVE + "prior = { beta = [2, 6], robust = 0.2 }", [10, 10]),
    ],
)
def test_a_grid_agrees_with_live_looks(analysis, sizes):
    assert_grid_agrees_with_looks(protocol(analysis, arms=len(sizes)), sizes)


@pytest.mark.parametrize(
    ("analysis", "parts", "cause"),
    [
        (CONDITIONAL, {}, "give the rate under the null"),
        (CONDITIONAL + "assumed = 0.3", {"arms": 2}, "none for new and standard"),
        (CONDITIONAL + RATES.replace("new", "neww"), {"arms": 2}, 'Did you mean "new"'),
        (CONDITIONAL, {"arms": 2, "better": "neither"}, "say which to test"),
        (CONDITIONAL + "alpha = 5", {"arms": 2}, "less than 0.5"),
        (PREDICTIVE, {"arms": 2, "looks": 'at = [9]\ncount = "events"'}, "final number"),
        (
            PREDICTIVE,
            {"arms": 2, "rest": '[allocation]\nplugin = "play_the_winner"'},
            "fixed ratio",
        ),
        (PREDICTIVE + "prior = { beta = [0, -1] }", {"arms": 2}, "improper beta"),
        (PREDICTIVE + "prior = { beta = [0, 1], robust = 0.1 }", {"arms": 2}, "mixture"),
        (
            PREDICTIVE,
            {"arms": 2, "rest": rule("futility", "it.probability", "above = 0.9")},
            "back",
        ),
    ],
)
def test_bad_settings_are_refused(analysis, parts, cause):
    assert cause in refusal(analysis, **parts)


def test_each_arms_outcomes_to_come_follow_its_own_prior_or_the_controls_rate():
    more = np.arange(11)
    new, standard = np.ix_(7 + more, 3 + more)
    pooled = (new + standard) / 40
    rejects = new - standard >= stats.norm.isf(0.025) * np.sqrt(40 * pooled * (1 - pooled))
    priors = "prior = { new = { beta = [1, 9] }, standard = { beta = [4, 2] } }"
    for analysis, name, masses in [
        (PREDICTIVE, "probability", stats.betabinom.pmf(more, 10, [[8], [7]], [[12], [9]])),
        (CONDITIONAL + RATES, "at_null", stats.binom.pmf(more, 10, [[0.25], [0.25]])),
    ]:
        trial = protocol(analysis, arms=2, looks="at = [20, 40]", endpoint=priors)
        found = look(trial, (7, 10), (3, 10)).metrics[f"it.{name}"]
        assert found == pytest.approx(masses[0] @ rejects @ masses[1], abs=1e-12)
