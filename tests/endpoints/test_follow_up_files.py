"""Times to an event and counts over exposure, as files and protocols give them."""

import pytest

from tests.endpoints.followed import COUNTS, LOG_RANK, TIMES, as_file, refused
from tests.endpoints.made_up import look_at, predictive, protocol, regions, rule, said
from trialmon_analyses.monitoring import Beta
from trialmon_analyses.monitoring.sentences import describe_protocol

RATIO = regions("hazard_ratio", 1)
BY_DATE = '[columns]\ny = { date = "ended", event = "died" }'
BY_TWO_DATES = '[columns]\ny = { event_date = "died", last_seen = "seen" }'


@pytest.mark.parametrize(
    ("columns", "header", "cells"),
    [
        ("", "y,y_event", ["10,1", "31,0", "5,yes", ","]),
        (BY_DATE, "ended,died", ["2020-01-11,1", "2020-02-01,0", "2020-01-06,1", ","]),
        (BY_TWO_DATES, "died,seen", ["2020-01-11,2020-01-09", ",2020-02-01", "2020-01-06,", ","]),
    ],
)
def test_times_and_dates_give_the_same_totals(columns, header, cells):
    rows = [(arm, "2020-01-01", each) for arm, each in zip("AABB", cells, strict=True)]
    look = look_at(protocol(TIMES, RATIO, more=columns), as_file(rows, f"arm,enrolled,{header}"))
    found = [(a.events, a.exposure, a.at_risk, a.pending) for a in look.cut.primary]
    assert found == [(1, 41, 1, 0), (1, 5, 0, 1)]


def test_the_lost_keep_their_follow_up_and_time_ends_at_follow_up():
    rows = ["A,4,lost", "A,lost,", "A,,lost", "B,13,1", "B,12,1", "B,11,0"]
    trial = protocol(TIMES + 'unit = "months"\nfollow_up = 12', RATIO)
    a, b = look_at(trial, as_file(zip(rows), "arm,y,y_event")).cut.primary
    assert (a.enrolled, a.lost, a.exposure, a.unfinished) == (3, 3, 4, 0)
    assert (b.events, b.exposure, b.at_risk) == (1, 35, 1)


def test_each_impossible_time_is_refused_by_row():
    cells = ["-1,1", "5,2", "5,", ",1", "40000,0", "5,1"]
    found = refused(TIMES, data=as_file([(n, "A,2020-01-01", c) for n, c in enumerate(cells)]))
    assert [each.partition(":")[0] for each in found.split(" | ")] == [
        'Row 2, column "y"',
        'Row 3, column "y_event"',
        'Row 4, column "y_event"',
        'Row 5, column "y"',
        'Row 6, column "y"',
    ]
    assert "below the least" in found
    assert "in the future" in found


@pytest.mark.parametrize("columns", [BY_DATE, BY_TWO_DATES])
def test_each_impossible_date_is_refused_once(columns):
    pairs = ["2020-01-01,2019-12-31", "2020-01-01,2999-01-01", ",2020-02-01", "2020-01-01,soon"]
    rest, header = ("1", "ended,died") if columns == BY_DATE else ("", "died,seen")
    data = as_file([("A", each, rest) for each in pairs], f"arm,enrolled,{header}")
    found = refused(TIMES, more=columns, data=data).split(" | ")
    causes = ["before enrolment", "in the future", "given by its date", "not a date"]
    assert all(cause in each for cause, each in zip(causes, found, strict=True))


def test_each_impossible_count_is_refused_by_row():
    rows = ["A,1.5,10", "A,-1,10", "A,2,", "A,2,0", "A,2,-3", "A,0,0", "A,,"]
    found = refused(COUNTS, data=as_file(zip(rows), "arm,y,y_exposure")).split(" | ")
    assert [each.partition(",")[0] for each in found] == [f"Row {row}" for row in range(2, 7)]


def test_no_events_is_ordinary_data_and_no_follow_up_is_said():
    trial = protocol(TIMES, RATIO, LOG_RANK)
    look = look_at(trial, b"arm,y,y_event\nA,10,0\nB,10,0")
    assert (look.metrics["a.low"], look.metrics["b.z"]) == (pytest.approx(0.5), 0)
    look = look_at(trial, b"arm,y,y_event\nA,10,1\nB,,")
    assert look.metrics["a.low"] is None
    assert "no follow-up yet on B" in said(look)


@pytest.mark.parametrize("kind", [TIMES, COUNTS])
def test_totals_give_what_rows_give(kind):
    ratio = RATIO if kind == TIMES else regions("rate_ratio", 1)
    columns = "y,y_event" if kind == TIMES else "y_exposure,y"
    rows = f"arm,{columns}\nA,10,1\nA,20.5,0\nB,3,1\nB,4,1".encode()
    totals = b"date,arm,n,events,exposure\n2020-01-01,A,2,1,30.5\n2020-01-01,B,2,2,7"
    by_totals = look_at(protocol(kind, ratio, trial='entry = "totals"'), totals)
    assert by_totals.metrics == look_at(protocol(kind, ratio), rows).metrics


PIECES = 'model = "piecewise"\nbreaks = [30, 90]\n'
TOTALS = {"trial": 'entry = "totals"'}


@pytest.mark.parametrize(
    ("endpoint", "analysis", "options", "words"),
    [
        (TIMES + "window_days = 5", RATIO, {}, "no window"),
        (TIMES + "breaks = [5]", RATIO, {}, "together"),
        (TIMES + PIECES + "prior = { gamma = [1, 0] }", RATIO, {}, "a rate above 0"),
        (TIMES + PIECES, RATIO, TOTALS, "totals lack"),
        (TIMES, LOG_RANK, TOTALS, "each participant's time"),
        (TIMES, LOG_RANK, {"at": "[2030-01-01]"}, "spent by events"),
        (TIMES, RATIO, {"at": '9\ncount = "outcomes"'}, 'Count "events"'),
        (TIMES, RATIO, {"at": '9\ncount = "enrolled"'}, "for how long"),
        (TIMES, RATIO, {"at": "9\nmax_enrolled = 8"}, "never be reached"),
        (TIMES, regions("survival_difference", 0), {}, "landmark"),
        (TIMES, regions("efficacy", 1), {}, "lies below 1"),
        (TIMES, predictive("hazard_ratio", "below = 1", 0.9), {}, "max_enrolled"),
        (TIMES, predictive("efficacy", "above = 0", 0.9, 'test = "log_rank"'), {}, "hazard_ratio"),
        (TIMES, RATIO, {"more": rule("success", "a.high", "above = 0.9")}, "backwards"),
        (TIMES, RATIO, {"more": rule("harm", "a.low", "above = 0.9")}, "backwards"),
        (TIMES, LOG_RANK, {"more": rule("success", "a.z", "above = 2")}, "backwards"),
        (COUNTS, regions("efficacy", 0), {"more": rule("success", "a.low", "above = 0.9")}, "back"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(endpoint, analysis, options, words):
    assert words in refused(endpoint, analysis, **options)


@pytest.mark.parametrize(
    ("endpoint", "analysis", "arms", "good"),
    [
        (TIMES + PIECES, regions("median_difference", 0), "AB", "high"),
        (TIMES + "follow_up = 99", regions("survival", 0.5, "landmark = 50"), "A", "high"),
        (TIMES.replace("higher", "lower"), RATIO, "ABC", "high"),
        (COUNTS, regions("rate", 0.001), "A", "low"),
    ],
)
def test_rules_written_the_right_way_are_taken(endpoint, analysis, arms, good):
    bad = {"low": "high", "high": "low"}[good]
    rules = rule("success", f"a.{good}", "above = 0.9") + rule("harm", f"a.{bad}", "above = 0.9")
    assert len(protocol(endpoint, analysis, arms=arms, more=rules).rules) == 2
    swapped = rule("success", f"a.{bad}", "above = 0.9")
    assert "backwards" in refused(endpoint, analysis, arms=arms, more=swapped)


def test_the_protocol_reads_back_in_events():
    trial = protocol(TIMES + PIECES, RATIO, more=rule("harm", "a.high", "above = 0.9", "from = 5"))
    text = str(describe_protocol(trial))
    assert "may change at 30 and 90 days, and longer is better" in text
    assert "Gamma(0.1, 9)" in text
    assert "at 60 events" in text
    assert "from 5 events on" in text


def test_recurrent_events_may_outnumber_participants():
    assert protocol(COUNTS, at="200\nmax_enrolled = 50").looks.count == "events"


def test_a_beta_has_no_thousands_separator():
    assert Beta(beta=[1490, 882]).describe() == "Beta(1490, 882)"
