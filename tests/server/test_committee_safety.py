"""A safety look, and a look shown on safety alone, keep efficacy from the committee."""

import re
from datetime import date

import pytest
from django.core.exceptions import PermissionDenied

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.server.caller import Caller, ok
from tests.server.cast import Cast
from trialmon.audit.recomputing import looks_that_differ
from trialmon.exports.actions import bundle_look, export_look
from trialmon.ledger.actions import enter_totals
from trialmon.looks.actions import rerun, safety_look
from trialmon.looks.changes import changes_since
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.schedule import safety_analyses, safety_endpoints
from trialmon_analyses.monitoring.tallies import Tally
from trialmon_analyses.problems import Refusal

HARM_ON_EFFICACY = """
[[rules]]
signal = "harm"
when = { metric = "effect.worse", above = 0.99 }
"""
PROTOCOL = example("safety", ("[scenarios.no_effect]", f"{HARM_ON_EFFICACY}[scenarios.no_effect]"))
AHEAD, LEVEL, BEHIND = "1111111110" * 3, "1100010000" * 3, "0" * 30


def held(workers, new, standard=LEVEL):
    cast = Cast.of(PROTOCOL)
    cast.upload(as_csv(alternating(new=new, standard=standard)))
    safety_look(member=cast.member(), reason="The committee asked")
    workers()
    return cast, cast.looks[-1]


def everything(cast, look):
    """What the committee can read of a look, less ids, times and tokens."""
    pages = [cast.page(name, role="committee") for name in ("dashboard", "looks")]
    pages.append(cast.page("look", look.public_id, role="committee"))
    pages.append(Caller(cast, "committee").get(f"looks/{look.public_id}").text)
    pages += [f"{each.headline} {each.text}" for each in cast.alerts("committee")]
    volatile = r"\w{64}|[0-9a-f-]{36}|\d\d:\d\d(:\d\d[.\d]*)?|nonce=\S+|count.>\d+"
    return [re.sub(volatile, "", each) for each in pages]


def test_what_counts_as_safety():
    protocol = read_protocol(PROTOCOL)
    assert safety_endpoints(protocol) == ("serious_event",)
    assert safety_analyses(protocol) == ("effect", "safety", "adverse_events")
    assert safety_analyses(read_protocol(example("safety"))) == ("safety", "adverse_events")
    assert safety_endpoints(read_protocol(one_arm())) == ()


def test_twins_that_differ_only_in_efficacy_look_the_same(workers):
    twins = [held(workers, AHEAD), held(workers, LEVEL)]
    ahead, level = (everything(*twin) for twin in twins)
    assert ahead == level
    assert "Serious event by arm" in ahead[2]
    assert "A harm rule reads response, which also measures efficacy" in ahead[2]
    cast, look = twins[0]
    assert (look.kind, str(look), look.signal) == ("safety", "Safety look", "continue")
    assert cast.alerts("sponsor") == []
    assert list(looks_that_differ(cast.trial)) == []


def test_a_harm_rule_on_efficacy_shows_its_value_once_it_is_met(workers):
    cast, look = held(workers, BEHIND)
    page = cast.page("look", look.public_id, role="committee")
    assert look.signal == "harm"
    assert "above the threshold of 0.99" in page
    assert "Response by arm" not in page
    result = ok(Caller(cast, "committee").get(f"looks/{look.public_id}"))["result"]
    assert list(result["totals"]) == ["serious_event"]
    assert not any(name.startswith("effect") for name in result["metrics"])
    again = rerun(member=cast.member(), look=look, reason="To be sure")
    assert (again.kind, again.place.safety_only) == ("safety", True)


def test_a_planned_look_can_be_shown_on_safety_alone(workers):
    cast = Cast.of(PROTOCOL)
    for times in (5, 10):
        cast.upload(as_csv(alternating(new=AHEAD[:10] * times, standard=LEVEL[:10] * times)))
        workers()
    look = cast.looks[-1]
    seen = look.on_safety_alone()
    assert (look.signal, seen.signal, str(seen)) == ("success", "continue", "Look 2")
    assert {each.signal for each in seen.conclusion.reasons} == {"harm"}
    assert "effect.better" in look.findings[0].values
    assert not any(name.startswith("effect") for name in seen.metrics)
    changes = repr(changes_since(cast.member("committee"), look, safety_only=True))
    assert "serious event" in changes
    assert "response" not in changes.lower()


def test_only_the_statistician_downloads_its_data(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    tally = Tally(
        date(2024, 1, 1), "response", "treated", {"yes": 4, "no": 1, "pending": 0, "lost": 0}
    )
    enter_totals(member=cast.member(), tallies=[tally])
    safety_look(member=cast.member(), reason="Asked for")
    workers()
    look, member = cast.looks[-1], cast.member("committee")
    with pytest.raises(PermissionDenied):
        bundle_look(member=member, look=look)
    with pytest.raises(PermissionDenied):
        export_look(member=member, look=look, format_name="csv")
    assert bundle_look(member=cast.member(), look=look).name.endswith("safety-look.zip")


def test_a_protocol_with_nothing_on_safety_has_no_safety_look():
    harm = 'signal = "harm"'
    cast = Cast.of(one_arm((harm, 'signal = "futility"')))
    cast.upload(treated("101"))
    with pytest.raises(Refusal, match="no harm rule"):
        safety_look(member=cast.member(), reason="Asked for")
