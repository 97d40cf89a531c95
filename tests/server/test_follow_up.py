"""A time to an event on the server: its ledger, its form, its reruns and what stays closed."""

from datetime import date

import pytest

from tests.endpoints.followed import START, TIMES, as_file, simulated
from tests.server.cast import Cast
from trialmon.ledger.forms import OutcomeForm
from trialmon.ledger.models import Outcome
from trialmon.ledger.uploads import UnseenChanges
from trialmon.looks.actions import rerun
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.records import State

PROTOCOL = f"""
title = "Times"
arms = ["A", "B"]
control = "B"
analyses.a = {{ plugin = "regions", parameter = "hazard_ratio", cuts = [1], names = ["lo", "hi"] }}
looks.at = [2, 77]
[endpoints.y]
{TIMES}
"""
FIRST = ["10,1", "20,1", "30,0", "40,0"]


def export(cells):
    return as_file((f"P{n}", "AB"[n % 2], START, each) for n, each in enumerate(cells))


def test_longer_follow_up_is_no_correction_but_a_shorter_time_or_a_lost_event_is():
    cast = Cast.of(PROTOCOL)
    cast.upload(export(FIRST))
    later = ["10,1", "20,1", "60,1", "70,lost"]
    cast.upload(export(later))
    for row, cell in [(0, "50,0"), (1, "25,1"), (3, "65,0")]:
        with pytest.raises(UnseenChanges):
            cast.upload(export([*later[:row], cell, *later[row + 1 :]]))


def test_a_rerun_takes_corrections_and_no_new_follow_up(workers):
    cast = Cast.of(PROTOCOL)
    cast.upload(export(FIRST))
    workers()
    cast.upload(export(["12,1", "90,0", "60,1", "35,1", "5,1"]), reason="Checked at the site")
    again = rerun(member=cast.member(), look=cast.looks[0], reason="Corrected")
    assert [(arm.events, arm.exposure) for arm in again.cut.primary] == [(1, 12 + 30), (1, 20 + 35)]


def test_the_dashboard_goes_by_events_which_blinded_members_never_see(workers):
    cast = Cast.of(PROTOCOL)
    cast.upload(as_file(simulated(1)))
    workers()
    page, events = cast.page("dashboard"), cast.looks[0].place.count
    assert f"{events} of 77 events" in page
    assert "Kaplan-Meier curves" in page
    assert "Outcomes known" not in page
    blinded = cast.page("dashboard", role="sponsor")
    assert "80 participants enrolled" in blinded
    assert f"{events} of" not in blinded
    assert f">{events}<" not in blinded
    assert "risk" not in blinded


BY_TIME = Outcome(state=State.KNOWN, value=5.0, extra=0.0)
BY_DATE = Outcome(state=State.KNOWN, value=5.0, extra=0.0, date=date(2020, 1, 6))


def form(recorded=None, **typed):
    endpoint = read_protocol(PROTOCOL).endpoints["y"]
    about = {"endpoint": endpoint, "recorded": recorded, "enrolled": START}
    return OutcomeForm({**OutcomeForm(**about).initial, **typed}, **about)


@pytest.mark.parametrize(
    ("recorded", "typed", "expected"),
    [
        (None, {"outcome": "event", "day": "2020-01-11"}, (10, 1, date(2020, 1, 11))),
        (None, {"outcome": "no event so far", "value": 7}, (7, 0, None)),
        (BY_TIME, {"day": "2020-01-11"}, (10, 0, date(2020, 1, 11))),
        (BY_DATE, {"value": 9}, (9, 0, None)),
        (BY_DATE, {"outcome": "lost"}, (5, -1, date(2020, 1, 6))),
    ],
)
def test_the_form_takes_a_date_or_a_time(recorded, typed, expected):
    sent = form(recorded, **typed)
    assert sent.is_valid(), sent.errors
    facts = sent.facts
    assert (facts["state"], facts["value"], facts["extra"], facts["day"]) == (
        State.KNOWN,
        *expected,
    )


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({}, "needed"),
        ({"value": -1}, "below"),
        ({"day": "2019-01-01"}, "before enrolment"),
        ({"day": "2020-01-11", "value": 3}, "only one"),
    ],
)
def test_the_form_says_what_is_wrong(typed, words):
    [[error]] = form(outcome="event", **typed).errors.values()
    assert words in error


def test_an_event_does_not_silently_take_the_date_of_the_last_contact():
    assert "when the event was" in str(form(BY_DATE, outcome="event").errors)
    assert form(BY_DATE, outcome="event", reason="Died that day").is_valid()


def test_lost_without_a_time_has_no_follow_up():
    sent = form(outcome="lost")
    assert sent.is_valid()
    assert sent.facts["state"] == State.LOST


def test_a_participants_page_takes_a_date_and_refuses_a_time_in_the_future():
    cast = Cast.of(PROTOCOL)
    cast.upload(export([","]))
    client, url = cast.client(), cast.url("participant") + "?id=P0"
    assert "in the future" in client.post(url, {"o0-outcome": "event", "o0-value": 40_000}).text
    client.post(url, {"o0-outcome": "event", "o0-day": "2020-01-11"})
    assert "event at 10 days" in client.get(url).text
