from collections import deque

import pytest
from django.core.exceptions import PermissionDenied

from tests.server.cast import alternating, as_csv
from tests.server.sites import ARMS, draws, enrol, trial_of
from trialmon.audit.verifying import verify as verify_trial
from trialmon.enrolment.verifying import verify
from trialmon.ledger.reading import Ledger
from trialmon.looks.actions import rerun
from trialmon.looks.cuts import cut_for
from trialmon.looks.drops import drop_arm, dropped_arms
from trialmon_analyses.problems import Refusal

RULES = """
[[rules]]
signal = "success"
when = { metric = "best.probability", above = 0.99 }
[[rules]]
signal = "drop"
when = { metric = "best.probability", below = 0.01 }
"""
BEHIND = {"zorblat": "1111111000", "quenmid": "0000000000", "vexilon": "1111110000"}
AHEAD = {"zorblat": BEHIND["zorblat"] + "1" * 20, "vexilon": BEHIND["vexilon"] + "0" * 10}


def at_first_look(workers, more="", outcomes=BEHIND, **options):
    cast = trial_of(arms=3, looks="at = [30, 60, 900]", more=RULES + more)
    enrol(cast, "first")
    cast.upload(as_csv(alternating(**outcomes)), **options)
    workers()
    return cast


def chances_of_the_next(cast, prefix):
    for number in range(6):
        enrol(cast, f"{prefix}{number}")
    return {each["probabilities"][1] for each in draws(cast)[-6:]}


def test_a_drop_is_advice_until_it_is_applied(workers):
    cast = at_first_look(workers)
    page = cast.page("dashboard")
    assert "Drop quenmid" in page
    assert "Apply the drop" in page
    assert "Apply the drop" not in cast.page("dashboard", role="committee")
    assert chances_of_the_next(cast, "before") != {0}
    with pytest.raises(PermissionDenied):
        drop_arm(member=cast.member("committee"), arm="quenmid", reason="Advised.")
    with pytest.raises(Refusal, match="does not advise"):
        drop_arm(member=cast.member(), arm="vexilon", reason="A hunch.")
    cast.client().post(cast.url("allocation"), {"arm": "quenmid", "reason": "Minute 4."})
    assert chances_of_the_next(cast, "after") == {0}
    assert "Dropped quenmid, after look 1." in cast.page("history")
    assert "quenmid" not in cast.page("history", role="site")
    assert "Apply the drop" not in cast.page("dashboard")
    assert not verify(cast.trial).problems


def test_an_automatic_drop_reaches_later_looks_and_no_earlier_one(workers):
    cast = at_first_look(workers, "automatic = true")
    assert chances_of_the_next(cast, "after") == {0}
    assert "quenmid has been dropped, by the protocol." in cast.page("dashboard")
    cast.upload(as_csv(alternating(**BEHIND | AHEAD)))
    workers()
    assert "Success for zorblat" in cast.page("dashboard")
    chart = cast.client().get(cast.url("dashboard")).context["results"].sections[0].charts[0]
    dropped = chart.series[1]
    assert set(dropped.y) == {0}
    assert cast.looks[0].metrics["best.quenmid.probability"] > 0
    for look in cast.looks[1:]:
        rerun(member=cast.member(), look=look, reason="To check.")
    workers()
    assert [look.cut.active for look in cast.looks] == [None, *[(True, False, True)] * 4]
    for look in cast.looks:
        assert cut_for(look, Ledger(cast.trial)).as_json() == look.cut.as_json()
    assert dropped_arms(cast.trial) == ["quenmid"]
    assert not verify(cast.trial).problems


@pytest.mark.parametrize("take", [deque.popleft, deque.pop])
def test_an_automatic_drop_reaches_a_look_that_was_frozen_before_it(workers, take):
    """Whichever look the workers compute first, it ends as if they had kept up."""
    prompt = at_first_look(workers, "automatic = true")
    late = trial_of(arms=3, looks="at = [30, 60, 900]", more=RULES + "automatic = true")
    enrol(late, "first")
    late.upload(as_csv(alternating(**BEHIND)))
    for cast in (prompt, late):
        cast.upload(as_csv(alternating(**BEHIND | AHEAD)))
    while workers.sent:
        take(workers.sent)()
    workers()

    def course(cast):
        looks = cast.trial.looks.in_order()
        return [(each.index, each.signal, each.dropped, each.metrics) for each in looks]

    assert course(late) == course(prompt)
    assert [each[:3] for each in course(late)][-1] == (1, "success", ["quenmid"])
    assert not verify_trial(late.trial).problems


def test_after_a_drop_the_same_look_is_judged_again_as_a_design_does(workers):
    """By quadrature the leader has 0.985, short of winning, and the others 0.007 each."""
    outcomes = {
        "zorblat": "1" * 9 + "0",
        "quenmid": "1" * 4 + "0" * 6,
        "vexilon": "1" * 4 + "0" * 6,
    }
    cast = at_first_look(workers, "automatic = true", outcomes)
    first, again = cast.looks
    assert (first.signal, first.conclusion.drops) == ("drop", ["quenmid", "vexilon"])
    assert (again.signal, again.supersedes, again.known) == ("success", first, 30)
    assert "judged again among the arms that are left" in cast.page("dashboard")


def test_with_no_rule_met_each_is_told_for_the_nearest_arm(workers):
    cast = at_first_look(workers, outcomes=BEHIND | {"quenmid": "1111100000"})
    page = cast.page("dashboard")
    assert f"Success rule, nearest for {ARMS[0]}" in page
    assert f"Drop rule, nearest for {ARMS[1]}" in page
    assert page.count("nearest for") == 2
