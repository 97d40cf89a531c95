import math

import pytest

from tests.endpoints.made_up import CONTINUOUS, GRADES, protocol, regions, rule
from trialmon_analyses.monitoring.sentences import describe_protocol
from trialmon_analyses.problems import Refusal


def test_an_outcome_is_checked_and_put_in_words():
    score = protocol(CONTINUOUS + "baseline = true\nrange = [0, 63]").endpoints["y"]
    assert score.describe_outcome(12.4, 15) == "12.4 (baseline 15)"
    assert [each.place for each in score.outcome_problems(64, math.nan)] == ["value", "baseline"]
    grade = protocol(GRADES).endpoints["y"]
    assert grade.describe_outcome(2, math.nan) == "high"
    assert [each.cause for each in grade.outcome_problems(3, 0)] == ["Choose low, mid or high."]


def test_an_automatic_drop_is_described_by_an_arm_on_trial():
    dropping = rule("drop", "a.probability", "below = 0.01", "automatic = true")
    mine = protocol(CONTINUOUS, 'plugin = "best_arm"', arms="ABC", more=dropping)
    (sentence,) = describe_protocol(mine.changed(control="A"))["Rules"]
    assert "drop an arm if the probability that B has the highest mean y" in sentence


def test_a_prior_that_cannot_be_worked_out_is_reported_once():
    endpoint = 'type = "binary"\nbetter = "higher"\nprior = "sequential_jeffreys"'
    with pytest.raises(Refusal) as refusal:
        protocol(endpoint, *[regions("rate", 0.5)] * 2, arms="A", at='60\ncount = "enrolled"')
    assert [each.place for each in refusal.value.problems] == ["endpoints.y.prior"]


def test_only_events_are_counted_as_events():
    with pytest.raises(Refusal, match="no events to count"):
        protocol(CONTINUOUS, at='60\ncount = "events"')
