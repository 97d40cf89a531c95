from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from scipy import integrate, stats

from tests.protocols import as_csv, example, one_arm
from tests.server.cast import SITE, Cast
from trialmon.ledger.models import AdverseEventEntry
from trialmon.looks.actions import rerun, unplanned_look
from trialmon.safety import actions
from trialmon_analyses.monitoring.adverse_events import AdverseEvent
from trialmon_analyses.problems import Refusal

HEADER, DAY = "participant,term,grade,serious,date", date(2024, 6, 1)


@pytest.fixture
def cast(workers):
    """Even ids are on the new arm. Those from 30 on are at another site."""
    cast = Cast.of(example("safety"))
    rows = [
        (
            n,
            ["new", "standard"][n % 2],
            "",
            [SITE, "South"][n >= 30],
            date(2024, 1, 1) + timedelta(n),
        )
        for n in range(40)
    ]
    cast.upload(as_csv(rows, "participant,arm,response,site,enrolled"))
    workers()
    return cast


def report(cast, who, term="Sepsis", *, serious=True, role="site", day=DAY):
    event = AdverseEvent(str(who), term, 3, serious, day)
    return actions.report(member=cast.member(role), event=event)


def more_on_new(new, standard):
    arm, control = (stats.beta(0.5 + count, 20.5 - count) for count in (new, standard))
    return integrate.quad(lambda rate: arm.pdf(rate) * control.cdf(rate), 0, 1)[0]


def test_serious_events_bring_on_a_harm_signal_between_looks(cast, workers):
    assert more_on_new(4, 0) < 0.995 < more_on_new(5, 0)
    for who in (0, 2, 4, 6):
        report(cast, who)
    report(cast, 0, "Stroke")
    report(cast, 8, "Rash", serious=False)
    workers()
    assert cast.alerts() == []
    report(cast, 8)
    workers()
    assert [alert.headline for alert in cast.alerts("committee")] == ["Harm check: Harm"]
    assert cast.looks[-1].metrics["safety.more"] == pytest.approx(more_on_new(5, 0), abs=1e-8)
    assert cast.alerts("site") == []
    assert "Stroke" in cast.page("dashboard", role="committee")
    assert "Response by arm" not in cast.page("dashboard", role="committee")


def test_shared_results_do_not_unmask_a_participant_through_a_rare_event(workers):
    cast = Cast.of(example("safety", ("control =", 'results = "shared"\ncontrol =')))
    cast.upload(
        as_csv([(0, "new", 1, SITE), (1, "standard", 0, SITE)], "participant,arm,response,site")
    )
    report(cast, 0, "Anaphylaxis")
    look = unplanned_look(member=cast.member(), reason="Safety review")
    workers()
    for role, sees in [("committee", True), ("site", False), ("sponsor", False)]:
        pages = cast.page("dashboard", role=role), cast.page("look", look.public_id, role=role)
        assert ["Anaphylaxis" in each for each in pages] == [sees, sees]


def test_a_look_counts_participants_by_term_and_arm(cast, workers):
    for who, term, day in [
        (0, "Nausea", DAY),
        (0, "nausea", DAY + timedelta(9)),
        (1, "NAUSEA", DAY),
        (2, "Nausea", DAY),
    ]:
        report(cast, who, term, serious=False, day=day)
    report(cast, 3)
    unplanned_look(member=cast.member(), reason="Safety review")
    workers()
    _, table, serious, forest = cast.looks[-1].findings[-1].blocks
    assert ["Nausea", "2 (10.0%)", "1 (5.0%)"] in table.rows
    assert serious.rows == [["Sepsis", "0 (0.0%)", "1 (5.0%)"]]
    assert [row.spans[0].value > 0 for row in forest.rows[:2]] == [True, False]
    assert "for the commonest adverse events" in cast.page("dashboard", role="committee")


def test_a_rerun_takes_a_withdrawn_event_and_no_new_one(cast, workers):
    report(cast, 0)
    report(cast, 2)
    first = unplanned_look(member=cast.member(), reason="Safety review")
    workers()
    entry = AdverseEventEntry.objects.get(key="0")
    form = {"term": "Sepsis", "grade": 3, "serious": True, "date": DAY, "in_error": "on"}
    url = cast.url("correct-adverse-event", entry.identity)
    cast.client("site").post(url, form | {"reason": "The wrong participant"})
    report(cast, 4)
    first.refresh_from_db()
    again = rerun(member=cast.member(), look=first, reason="Corrected")
    workers()
    again.refresh_from_db()
    assert [look.metrics["adverse_events.new.serious"] for look in (first, again)] == [2, 1]


def test_site_staff_report_on_their_own_participants_and_see_no_arm(cast):
    report(cast, 31, "Fracture", role="statistician")
    report(cast, 0)
    with pytest.raises(Refusal, match="not a participant that you can report on"):
        report(cast, 33)
    with pytest.raises(Refusal, match="in the log already"):
        report(cast, 0, "sepsis")
    with pytest.raises(PermissionDenied):
        report(cast, 0, role="committee")
    page = cast.page("adverse-events", role="site")
    assert ("Sepsis" in page, "Fracture" in page, "standard" in page) == (True, False, False)


def test_a_file_of_events_is_stored_whole_and_once(cast):
    def send(*rows, reason=""):
        file = SimpleUploadedFile("log.csv", as_csv(rows, HEADER))
        given = {"log-file": file, "log-reason": reason}
        return cast.client().post(cast.url("adverse-events"), given, follow=True).text

    good = (1, "Rash", 1, "no", DAY)
    refused = send(
        good,
        (2, "Rash", 6, "no", DAY),
        (99, "Rash", 1, "no", DAY),
        (3, "Rash", 1, "no", "2023-01-01"),
    )
    assert all(f"Row {row}" in refused for row in (3, 4, 5))
    assert not AdverseEventEntry.objects.exists()
    assert "1 new adverse event" in send(good)
    assert "Nothing new" in send(good)
    assert "takes a reason" in send((1, "Rash", 2, "no", DAY))
    assert "1 changed adverse event" in send((1, "Rash", 2, "no", DAY), reason="Regraded")


def test_every_member_is_told_when_the_next_look_will_be(workers):
    cast = Cast.of(one_arm())
    today = cast.trial.protocol.today()
    rows = [(n, today - timedelta(7 * n), n % 2) for n in range(8)]
    cast.upload(as_csv(rows, "participant,enrolled,response"))
    workers()
    page = cast.page("dashboard", role="sponsor")
    assert "When will the next look be?" in page
    assert "look at 10 outcomes" in page


def test_one_arms_events_are_not_given_away_by_the_dates(workers):
    cast = Cast.of(one_arm(looks='count = "events"'))
    today = cast.trial.protocol.today()
    cast.upload(
        as_csv(
            [(n, today - timedelta(n), n % 2) for n in range(8)], "participant,enrolled,response"
        )
    )
    workers()
    assert "When will the next look be?" in cast.page("dashboard")
    assert "When will the next look be?" not in cast.page("dashboard", role="sponsor")
