"""The dates to come, from pooled data only."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from scipy import stats

from tests.plugins.by_protocol import protocol
from trialmon_analyses.monitoring import BinaryTotals
from trialmon_analyses.monitoring.calendar_forecast import calendar_forecast
from trialmon_analyses.monitoring.records import DatedTotals, Participants, State

TODAY = date(2030, 6, 1)


def trial(looks, endpoint="window_days = 30"):
    return protocol('plugin = "bayes_factor"', arms=2, looks=looks, endpoint=endpoint)


def daily(size=101, pending=30, lost=0, delay=None):
    """One participant a day until today, of whom every fifth has the event."""
    place = np.arange(size)
    rows = Participants.numbered(place % 2, {"response": (place % 5 == 0) * 1.0})
    entry = np.datetime64(TODAY) - place[::-1]
    state = np.where(
        place >= size - pending, State.PENDING, np.where(place < lost, State.LOST, State.KNOWN)
    )
    outcomes = replace(rows.outcomes["response"], state=state)
    if delay:
        outcomes = replace(
            outcomes, dated=np.where(state == State.KNOWN, entry + delay, outcomes.dated)
        )
    return replace(rows, enrolled=entry, outcomes={"response": outcomes})


def table(trial, records):
    (found,) = (each for each in calendar_forecast(trial, records, TODAY) if each.kind == "table")
    return {name: cells for name, *cells in found.rows}


def days(cells):
    return [(datetime.strptime(each, "%d %B %Y").date() - TODAY).days for each in cells[:3]]


def wait_for(more, delay=0):
    return np.ceil(delay + 100 * stats.betaprime.ppf([0.5, 0.05, 0.95], more, 100))


def test_enrolment_is_exact_and_the_final_look_waits_for_outcomes():
    found = table(trial('count = "enrolled"\nat = [150, 300]'), daily())
    assert days(found["The look at 150 participants"]) == wait_for(49).tolist()
    assert days(found["The end of accrual"]) == wait_for(199).tolist()
    assert days(found["The final look at 300 participants"]) == pytest.approx(
        wait_for(199, 30), abs=3
    )


@pytest.mark.parametrize(("endpoint", "delay"), [("window_days = 30", None), ("", 30), ("", None)])
def test_outcomes_follow_enrolment_by_their_delay(endpoint, delay):
    found = table(trial("at = [81, 200]", endpoint), daily(delay=delay))
    assert days(found["The look at 81 outcomes"]) == pytest.approx([10] * 3, abs=1)
    assert days(found["The final look at 200 outcomes"]) == pytest.approx(wait_for(99, 30), abs=3)


def test_the_lost_are_replaced_unless_enrolment_is_capped():
    replaced = table(trial("at = [200]"), daily(lost=14))
    assert days(replaced["The end of accrual"])[0] == pytest.approx(143 / 0.805 - 30, abs=5)
    assert len(replaced["The final look at 200 outcomes"]) == 3
    capped = table(trial("at = [200]\nmax_enrolled = 200"), daily(lost=14))
    assert capped["The final look at 200 outcomes"] == ["never"] * 3 + ["over 99%"]
    assert days(capped["The last outcome, which brings the final look"]) == pytest.approx(
        wait_for(99, 30), abs=3
    )


def test_the_chance_that_the_events_never_come():
    found = table(trial('count = "events"\nat = [45]\nmax_enrolled = 200'), daily())
    never = int(found["The final look at 45 events"][3].rstrip("%")) / 100
    assert never == pytest.approx(stats.betabinom.cdf(29, 129, 15.5, 56.5), abs=0.025)


@pytest.mark.parametrize("count", ["outcomes", "enrolled", "events"])
def test_it_reads_no_arm_and_no_value_that_the_looks_do_not_count(count):
    counted, rows = trial(f'count = "{count}"\nat = [120, 200]'), daily(lost=3)
    blind = replace(rows, arm=None)
    if count != "events":
        hidden = replace(rows.outcomes["response"], value=np.full(101, None))
        blind = replace(blind, outcomes={"response": hidden})
    assert table(counted, blind) == table(counted, rows)


def test_totals():
    reports = tuple(
        DatedTotals(TODAY - timedelta(ago), {"response": (BinaryTotals.of(1, known, 15),) * 2})
        for ago, known in [(100, 5), (40, 35), (0, 55)]
    )
    found = table(trial("at = [200]"), reports)
    assert days(found["The end of accrual"]) == wait_for(60).tolist()
    assert days(found["The final look at 200 outcomes"]) == pytest.approx(wait_for(60, 30), abs=3)


@pytest.mark.parametrize(
    ("looks", "records", "words"),
    [
        ("at = [200]", (), "totals on two dates"),
        ("at = [200]", daily(0, 0), "too few participants"),
        ("at = [200]", daily(20, 20), "too few outcomes"),
        ("at = [20]", daily(), "Every planned look"),
        ("at = [2031-01-01]", daily(), "planned for 1 January 2031"),
        (
            "at = [200]",
            replace(daily(), enrolled=np.full(101, "NaT", "M8[D]")),
            "date of enrolment",
        ),
    ],
)
def test_it_says_why_there_is_no_forecast(looks, records, words):
    assert words in calendar_forecast(trial(looks, ""), records, TODAY)[0].text


@pytest.mark.parametrize("final", [120, 150, 400, 1000])
def test_accrual_never_ends_after_the_final_look(final):
    dates = table(trial(f"at = [{final}]", ""), daily(pending=0, delay=None))
    look, end = ([datetime.strptime(d, "%d %B %Y") for d in each] for each in dates.values())
    assert all(ended <= held for ended, held in zip(end, look, strict=True))
