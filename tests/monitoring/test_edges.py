"""The rules, the schedule and the cuts, each tried on both sides of its edges."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from tests.protocols import as_csv, one_arm
from trialmon_analyses.monitoring import BinaryTotals, Estimate, read_protocol, replay_looks
from trialmon_analyses.monitoring.adverse_events import AdverseEvent, Log
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.schedule import (
    Place,
    as_planned,
    between_looks,
    declared_final,
    due_look,
    placed_again,
)
from trialmon_analyses.monitoring.verdict import Hurdle, judge
from trialmon_analyses.tables import read_records

START = date(2024, 1, 1)
#: Success above 0.999, 0.99, 0.95 on `rate.high`, and harm above 0.999, 0.99, 0.98 on `rate.low`.
PLAIN = read_protocol(one_arm())
FUTILITY = """
[[rules]]
signal = "futility"
at = [20, 40]
when = { metric = "rate.low", above = [0.6, 0.3] }
"""
FUTILE = read_protocol(one_arm(more=FUTILITY))


def day(number):
    return START + timedelta(number)


def counted(known, pending=0):
    return Cut({"response": (BinaryTotals(known + pending, known, pending, 0, 0),)})


def verdict(protocol, place, high=0.5, low=0.0):
    """A metric is a value, or a simulated value and its standard error."""
    given = {"rate.high": high, "rate.low": low}
    metrics = {name: Estimate(*np.ravel(each)) for name, each in given.items()}
    return judge(protocol, counted(place.count), place, metrics)


@pytest.mark.parametrize(
    ("comparison", "cleared"),
    [("above", "...x"), ("at_least", ".xxx"), ("below", "x..."), ("at_most", "xxx.")],
)
def test_a_tie_within_rounding_clears_only_an_inclusive_hurdle(comparison, cleared):
    values = 0.3 + np.array([-1e-9, -1e-15, 1e-15, 1e-9])
    found = Hurdle("metric", comparison, 0.3).cleared_by(values)
    assert found.tolist() == [each == "x" for each in cleared]


@pytest.mark.parametrize(
    ("high", "low", "signal"),
    [
        (0.995, 0.7, "success"),
        (0.995, np.nan, "not_evaluated"),
        (np.nan, 0.995, "harm"),
        (np.nan, 0.7, "not_evaluated"),
        ((0.9929, 0.001), 0, "not_evaluated"),
        ((0.9931, 0.001), 0, "success"),
        ((0.9869, 0.001), 0, "continue"),
    ],
)
def test_the_precedence_of_signals_and_a_simulated_value_near_its_threshold(high, low, signal):
    assert verdict(FUTILE, as_planned(FUTILE, 1), high, low).signal == signal


def test_a_close_call_does_not_matter_once_another_condition_is_missed():
    both = '[{ metric = "rate.low", above = 0.6 }, { metric = "rate.high", below = 0.2 }]'
    protocol = read_protocol(one_arm(more=f'[[rules]]\nsignal = "futility"\nwhen = {both}'))
    place = as_planned(protocol, 0)
    assert verdict(protocol, place, 0.4, (0.6, 0.01)).signal == "continue"
    assert verdict(protocol, place, 0.1, (0.6, 0.01)).signal == "not_evaluated"


def test_a_rule_for_some_looks_takes_its_thresholds_in_their_order():
    signals = [verdict(FUTILE, as_planned(FUTILE, index), low=0.5).signal for index in range(3)]
    assert signals == ["continue", "continue", "futility"]


def test_an_early_end_moves_the_success_threshold_alone():
    place = declared_final(PLAIN, counted(25), START, None)
    assert verdict(PLAIN, place, high=0.98).signal == "inconclusive"
    assert verdict(PLAIN, place, low=0.985).signal == "harm"


def test_a_harm_rule_without_from_waits_for_a_look():
    assert verdict(PLAIN, Place("harm_check", 1, 15), low=1.0).signal == "continue"
    assert verdict(PLAIN, Place("unplanned", 1, 15), low=1.0).signal == "harm"


@pytest.mark.parametrize(("binding", "signal"), [("true", "futility"), ("false", "continue")])
def test_only_a_binding_rule_is_kept_when_futility_is_ignored(binding, signal):
    protocol = read_protocol(one_arm(more=f"{FUTILITY}binding = {binding}"))
    assert verdict(protocol, as_planned(protocol, 1), low=0.7).binding_only().signal == signal


def test_a_look_knows_those_held_and_those_skipped():
    first = due_look(PLAIN, counted(11), START, None)
    assert due_look(PLAIN, counted(19), START, first) is None
    second = due_look(PLAIN, counted(20), START, first)
    finals = [due_look(PLAIN, counted(40), START, each) for each in (second, first, None)]
    assert [(x.skipped, x.earlier) for x in finals] == [(0, (11, 20)), (1, (11,)), (2, ())]


def test_between_looks_the_next_thresholds_apply():
    held = [None, *(as_planned(PLAIN, index) for index in range(3))]
    places = [between_looks(PLAIN, counted(15), each, "unplanned") for each in held]
    assert [each.index for each in places] == [0, 1, 2, 2]


def test_the_pending_do_not_bring_an_early_end_nearer_to_the_plan():
    protocol = read_protocol(one_arm(looks='count = "enrolled"'))
    assert declared_final(protocol, counted(38, 2), START, None).success_index is None
    assert declared_final(protocol, counted(37, 3), START, None).success_index == 1


@pytest.mark.parametrize(
    ("left", "kind", "index"), [(19, "planned", 1), (18, "planned", 0), (9, "unplanned", 0)]
)
def test_a_corrected_look_keeps_its_place_from_95_percent(left, kind, index):
    place = placed_again(PLAIN, counted(left), START, as_planned(PLAIN, 1), None)
    assert (place.kind, place.index, place.count) == (kind, index, left)


@pytest.mark.parametrize(
    ("policy", "on", "expected"),
    [
        ("excluded", 29, (0, 1)),
        ("excluded", 30, (1, 0)),
        ("worst", 29, (0, 2)),
        ("worst", 30, (2, 0)),
    ],
)
def test_a_window_ends_on_its_last_day_and_the_lost_wait_only_if_they_count(policy, on, expected):
    protocol = read_protocol(one_arm(endpoint=f'window_days = 30\nlost = "{policy}"'))
    data = as_csv([("a", START, 1), ("b", START, "lost")], "participant,enrolled,response")
    [arm] = cut_of(protocol, read_records(protocol, data), day(on)).primary
    assert (arm.known, arm.pending) == expected


def test_totals_count_from_their_own_date_in_a_cut_and_in_a_replay():
    protocol = read_protocol(one_arm(trial='entry = "totals"'))
    records = read_records(protocol, as_csv([(day(0), 5, 5), (day(9), 12, 8)], "date,yes,no"))
    assert [cut_of(protocol, records, day(on)).overall("known") for on in (8, 9)] == [10, 20]
    assert [len(replay_looks(protocol, records, on=day(on))) for on in (8, 9)] == [1, 2]


def test_an_adverse_event_counts_from_its_own_date():
    log = Log((AdverseEvent("a", "Rash", 1, False, day(5)),))
    assert [len(log.of(["A"], day(on)).events) for on in (4, 5)] == [0, 1]


@pytest.mark.parametrize(("window", "enrolled"), [("", [10, 20]), ("window_days = 5", [25, 25])])
def test_a_replay_takes_one_days_outcomes_in_row_order_up_to_the_count(window, enrolled):
    protocol = read_protocol(one_arm(endpoint=window))
    rows = [(each, START, int(each < 10)) for each in range(25)]
    records = read_records(protocol, as_csv(rows, "participant,enrolled,response"))
    first, second = replay_looks(protocol, records)
    assert [(x.place.count, x.cut.overall("events")) for x in (first, second)] == [
        (10, 10),
        (20, 10),
    ]
    assert [len(first.cut.rows()), len(second.cut.rows())] == enrolled
    assert second.findings[0].blocks


def test_a_replay_counts_the_lost_where_they_are_imputed():
    protocol = read_protocol(one_arm(endpoint='lost = "worst"'))
    rows = [(each, "lost" if each < 3 else 1) for each in range(15)]
    [look] = replay_looks(protocol, read_records(protocol, as_csv(rows, "participant,response")))
    assert (look.place.count, look.cut.overall("events")) == (10, 7)


def test_a_look_on_a_date_is_replayed_from_that_day():
    protocol = read_protocol(one_arm(("[10, 20, 40]", f"[{day(1)}, {day(5)}, {day(9)}]")))
    records = read_records(protocol, as_csv([("a", START, 1)], "participant,enrolled,response"))
    assert [len(replay_looks(protocol, records, on=day(on))) for on in (4, 5)] == [1, 2]


def test_a_replay_counts_all_of_a_days_events_and_one_on_the_last_day_of_follow_up():
    protocol = read_protocol(
        'title = "T"\narms = ["A"]\nlooks.at = [1, 3]\n'
        'endpoints.y = { type = "time_to_event", better = "higher", follow_up = 30 }'
    )
    rows = [(START, 4, 1), (day(4), 0, 1), (START, 30, 1), (START, 31, 1)]
    looks = replay_looks(protocol, read_records(protocol, as_csv(rows, "enrolled,y,y_event")))
    assert [(each.cut.on, each.place.count) for each in looks] == [(day(4), 2), (day(30), 3)]


def test_of_outcomes_on_one_day_the_last_recorded_is_the_latest():
    data = as_csv([("a", START, 1), ("b", START, 0)], "participant,enrolled,response")
    rows = read_records(PLAIN, data)
    swapped = {"response": replace(rows.outcomes["response"], order=np.array([1, 0]))}
    assert not cut_of(PLAIN, rows, START).latest.good
    assert cut_of(PLAIN, replace(rows, outcomes=swapped), START).latest.good
