import pytest
from scipy import stats

from tests.protocols import one_arm, treated
from tests.server.cast import Cast
from trialmon.background.sweeper import sweep
from trialmon.ledger.actions import correct_enrolment
from trialmon.looks import actions
from trialmon_analyses.problems import Refusal


def high(yes, no):
    return pytest.approx(stats.beta.sf(0.5, 1 + yes, 1 + no))


@pytest.mark.parametrize(("outcome", "signal"), [("1", "continue"), ("0", "harm")])
def test_an_unplanned_look_applies_harm_rules_at_the_next_thresholds(workers, outcome, signal):
    """Seven of one kind give 0.996: short of the first threshold, and past the second."""
    cast = Cast.of(one_arm(("[10, 20, 40]", "[2, 20, 40]")))
    cast.upload(treated(outcome * 2))
    cast.upload(treated(outcome * 7))
    cast.client().post(cast.url("looks"), {"unplanned-reason": "A report from another trial"})
    workers()
    look = cast.looks[-1]
    assert (look.kind, look.signal) == ("unplanned", signal)
    assert "A report from another trial" in cast.page("look", look.public_id)
    assert "Unplanned look" in cast.page("history")
    assert len(cast.alerts("sponsor")) == 1


def test_a_look_declared_final_shows_its_reason_for_good(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 19 + "0" * 8))
    with pytest.raises(Refusal, match="Give a reason"):
        actions.declare_final(member=cast.member(), reason=" ")
    actions.declare_final(member=cast.member(), reason="Funding ended")
    workers()
    final = cast.looks[-1]
    assert 0.95 < final.metrics["rate.high"] < 0.99
    assert final.signal == "inconclusive"
    again = actions.rerun(member=cast.member(), look=final, reason="Checking")
    cast.upload(treated("1" * 19 + "0" * 30))
    workers()
    assert cast.looks[-1] == again
    assert "Funding ended" in cast.page("dashboard")
    with pytest.raises(Refusal, match="already been held"):
        actions.declare_final(member=cast.member(), reason="Again")


def test_a_rerun_takes_corrections_and_no_new_outcomes(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10 + "."))
    workers()
    cast.upload(treated("00" + "1" * 12), reason="Two were misread")
    workers()
    [first] = cast.looks
    assert first.metrics["rate.high"] == high(10, 0)
    cast.client().post(cast.url("look", first.public_id), {"reason": "After the audit"})
    workers()
    first, second = cast.looks
    assert second.metrics["rate.high"] == high(8, 2)
    assert (first.signal, second.signal, second.supersedes) == ("success", "continue", first)
    assert "superseded" in cast.page("look", first.public_id)
    assert "gave another signal" not in cast.page("dashboard")
    with pytest.raises(Refusal, match="already been run again"):
        actions.rerun(member=cast.member(), look=first, reason="Once more")


def test_in_a_replays_rerun_nobody_takes_the_place_of_one_removed(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10 + "0" * 10), replay=True)
    workers()
    correct_enrolment(
        member=cast.member(),
        participant="treated-3",
        arm="treated",
        site="",
        day=None,
        in_error=True,
        reason="Never consented",
    )
    actions.rerun(member=cast.member(), look=cast.looks[0], reason="One was removed")
    workers()
    assert cast.looks[-1].metrics["rate.high"] == high(9, 0)
    assert "Look 2 ·" in cast.page("dashboard")


def test_a_mistyped_total_earns_no_final_threshold_and_does_not_end_the_trial(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    cast.upload(b"date,yes,no\n2024-01-01,100,3\n")
    cast.upload(b"date,yes,no\n2024-01-01,10,3\n", reason="A typing slip")
    workers()
    assert "corrected since this cut" in cast.page("dashboard")
    cast.upload(b"date,yes,no\n2024-02-01,28,12\n")
    actions.rerun(member=cast.member(), look=cast.looks[0], reason="Corrected")
    sweep()
    workers()
    assert 0.95 < cast.looks[1].metrics["rate.high"] < 0.99
    assert [(str(look), look.place.count, look.signal) for look in cast.looks] == [
        ("Final look", 103, "success"),
        ("Look 1", 13, "continue"),
        ("Final look", 40, "success"),
    ]


def test_an_unplanned_look_does_not_displace_a_standing_signal(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10))
    actions.unplanned_look(member=cast.member(), reason="A safety review")
    workers()
    assert "stop for success" in cast.page("dashboard")
    assert "Look 1: Success" in cast.client().get("/").text.partition('class="tiles"')[2]
    assert "to continue" not in cast.page("dashboard") + cast.alerts()[-1].text


def test_a_rerun_of_totals_takes_that_dates_correction_and_no_later_date(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    cast.upload(b"date,yes,no\n2024-01-01,10,0\n")
    cast.upload(b"date,yes,no\n2024-01-01,9,1\n2024-02-01,12,3\n", reason="A typing slip")
    workers()
    actions.rerun(member=cast.member(), look=cast.looks[0], reason="Corrected")
    workers()
    assert [look.metrics["rate.high"] for look in cast.looks] == [high(10, 0), high(9, 1)]
