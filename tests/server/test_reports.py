import re
import statistics
from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.reports import pages_of, text_of
from tests.server import sites
from tests.server.caller import Caller
from tests.server.cast import SITE, Cast
from trialmon.ledger.actions import enter_totals
from trialmon.looks.actions import rerun, safety_look
from trialmon.reports.closed import closed_report, coding_of
from trialmon.reports.open import open_report
from trialmon.reports.pdf import pdf_of
from trialmon.safety.actions import report as report_event
from trialmon.trials.chain import head_for
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Sentence
from trialmon_analyses.monitoring.adverse_events import AdverseEvent
from trialmon_analyses.monitoring.tallies import Tally

ARMS, HEADER = ("zorbamab", "saline"), "participant,arm,response,site,enrolled"
START = date(2024, 1, 1)


def protocol(*changes, arms=ARMS):
    text = example("safety", ("[100, 200, 300]", "[20, 40, 60]"), *changes)
    text = text.partition("[scenarios")[0]
    return text.replace('"new"', f"'{arms[0]}'").replace('"standard"', f"'{arms[1]}'")


def rows(size, arms=ARMS):
    """Even ids are on the first arm, where all respond. On the other, one in five does."""
    return [
        (
            n,
            arms[n % 2],
            int(n % 2 == 0 or n % 10 == 1),
            [SITE, "South"][n >= 30],
            START + timedelta(n),
        )
        for n in range(size)
    ]


def running(workers, text=None, arms=ARMS, term="Sepsis"):
    cast = Cast.of(text or protocol())
    for size in (20, 40):
        cast.upload(as_csv(rows(size, arms), HEADER))
        event = AdverseEvent(str(size - 2), term, 3, True, date(2024, 6, 1))
        report_event(member=cast.member(), event=event)
        workers()
    return cast


def planned(cast):
    return [look for look in cast.looks if look.kind == "planned"]


def closed_text(cast, look, **options):
    return text_of(pdf_of(closed_report(cast.member(), look, **options)))


def test_the_closed_report_has_its_parts_in_order(workers):
    cast = running(workers)
    front = [Section.of("Comments", [Sentence(text="Read with care.")])]
    report = closed_report(cast.member("committee"), planned(cast)[1], front=front)
    assert [chapter.title for chapter in report.chapters] == [
        "Comments",
        "What changed since last time",
        "Participant flow",
        "Baseline by arm",
        "Efficacy",
        "Safety",
        "Methods",
        "Provenance",
    ]
    pages = pages_of(pdf_of(report))
    assert "The advice is to stop for success." in pages[0]
    assert all("CONFIDENTIAL" in page for page in pages)
    expected = ["20 of 20", "4 of 20", "South 5 (25.0%) 5 (25.0%) 10 (25.0%)", "Sepsis"]
    for each in [*expected, head_for(cast.member(), closed=True)]:
        assert each in " ".join(pages)


def test_a_report_holds_nothing_later_than_its_cut(workers):
    cast = Cast.of(protocol())
    cast.upload(as_csv(rows(20), HEADER))
    workers()

    def reported():
        report = closed_report(cast.member(), planned(cast)[0])
        return report.answer, report.facts, report.chapters[:-1]

    before = reported()
    later = rows(40)
    later[0] = (0, ARMS[0], 0, "Elsewhere", START)
    cast.upload(as_csv(later, HEADER), reason="Misread")
    workers()
    assert reported() == before
    second = closed_report(cast.member(), planned(cast)[1]).chapters[:-1]
    rerun(member=cast.member(), look=planned(cast)[0], reason="Corrected")
    workers()
    assert closed_report(cast.member(), planned(cast)[1]).chapters[:-1] == second
    assert "has been superseded" in closed_text(cast, planned(cast)[0])


def test_a_coded_report_names_no_arm_anywhere(workers):
    title = ('title = "A treatment', 'title = "Zorbamab against SALINE')
    cast = running(workers, protocol(title), term="Reaction to zorbamab")
    codes, look = coding_of(cast.trial).codes, planned(cast)[1]
    front = [Section.of("Comments", [Sentence(text="Zorbamab does well.")])]
    text = closed_text(cast, look, coded=True, front=front)
    download = cast.client().get(cast.url("closed-report-pdf", look.public_id), {"coded": "true"})
    page = cast.page("closed-report", look.public_id, coded="true")
    for each in (text, page, download["Content-Disposition"], text_of(download.content)):
        assert not re.search("zorbamab|saline", each, re.IGNORECASE)
    assert f"{codes['zorbamab']} 20 20 of 20" in text
    assert f"{codes['zorbamab']} does well." in text
    assert "Reaction to [withheld]" in text
    assert "Arm A (n = 20) Arm B (n = 20)" in text
    assert "cannot be shown" not in text
    assert f"{codes['zorbamab']} 10 10 of 10" in closed_text(cast, planned(cast)[0], coded=True)


def test_an_analysis_that_now_gives_other_numbers_is_not_explained_in_code(workers):
    cast = running(workers)
    look = planned(cast)[0]
    look.findings[0].values["effect.better"] = 0.5
    assert "cannot be shown with the arms coded" in closed_text(cast, look, coded=True)


@pytest.mark.parametrize("coded", [False, True])
def test_a_report_on_safety_is_the_same_whatever_the_efficacy(workers, coded):
    def reported(flipped):
        cast = Cast.of(protocol())
        data = [(n, arm, good ^ flipped, *rest) for n, arm, good, *rest in rows(40)]
        for size in (20, 40):
            cast.upload(as_csv(data[:size], HEADER))
            workers()
        held = safety_look(member=cast.member(), reason="Asked for")
        workers()
        held.refresh_from_db()
        reports = [
            closed_report(cast.member(), planned(cast)[1], safety_only=True, coded=coded),
            closed_report(cast.member(), held, coded=coded),
        ]
        # Each trial has a code of its own.
        told = repr([(each.answer, each.facts, each.chapters[:-1]) for each in reports])
        return planned(cast)[1].signal, re.sub("Arm [AB]", "Arm", told)

    (signal, one), (other_signal, other) = reported(0), reported(1)
    assert signal != other_signal
    assert sorted(one) == sorted(other) if coded else one == other
    assert "No harm signal" in one
    assert "Efficacy" not in one


def test_a_harm_check_is_reported_with_its_events_and_no_efficacy(workers):
    cast = Cast.of(protocol(("[20, 40, 60]", "[50, 60]")))
    cast.upload(as_csv(rows(40), HEADER))
    for who in range(0, 10, 2):
        event = AdverseEvent(str(who), "Sepsis", 3, True, date(2024, 6, 1))
        report_event(member=cast.member(), event=event)
    workers()
    text = closed_text(cast, cast.looks[-1], coded=True)
    assert "The advice is to stop for harm." in text
    assert "5 of 20" in text
    assert not re.search("20 of 20|Efficacy|cannot be shown", text)


def test_the_dashboard_draws_no_efficacy_from_a_safety_look(workers):
    cast = Cast.of(protocol())
    cast.upload(as_csv(rows(14), HEADER))
    workers()
    safety_look(member=cast.member(), reason="Asked for")
    workers()
    page = cast.page("dashboard")
    assert "Safety look" in page
    assert not re.search("7 of 7|response rate", page)


def test_twins_with_the_arms_exchanged_have_the_same_open_report(workers):
    one, other = running(workers), running(workers, arms=ARMS[::-1])
    assert planned(one)[1].signal != planned(other)[1].signal
    safety_look(member=one.member(), reason="Asked for")
    workers()
    texts = set()
    for cast in (one, other):
        for role in ("sponsor", "site", "statistician"):
            text = text_of(cast.client(role).get(cast.url("open-report-pdf")).content)
            head = head_for(cast.member(role), closed=False)
            assert head in text
            texts.add(text.partition("{'/")[0].replace(head, ""))
    [text] = texts
    assert "North 30 (75.0%) 1 Jan 2024 30 Jan 2024 30 (100.0%)" in text
    assert not re.search("zorbamab|saline|Sepsis|erious", text)


def test_an_outcome_within_its_window_does_not_show_as_recorded(workers):
    """Only an event can be known so soon."""
    cast = Cast.of(one_arm(endpoint="window_days = 30"))
    today = cast.trial.protocol.today()
    old = today - timedelta(60)
    data = [(1, 1, old), (2, "", old), (3, "lost", old), (4, 1, today), (5, "", today)]
    cast.upload(as_csv([(n, "treated", *rest) for n, *rest in data], HEADER.replace(",site", "")))
    table = open_report(cast.member("sponsor")).chapters[2].sections[0].text[0]
    assert table.rows == [["Response", "5", "1 (20.0%)", "2 (40.0%)", "1 (20.0%)", "1 (20.0%)"]]


def test_baseline_values_are_summarised(workers):
    text = """title = "Weight"
arms = ["diet", "usual"]
control = "usual"
endpoints.weight = { type = "continuous", better = "lower", baseline = true }
looks.at = [6, 12]
columns.weight = { column = "after", baseline = "before" }
"""
    before = [70, 81, 75, 90, 62, 88]
    cast = Cast.of(text)
    data = [(n, ["diet", "usual"][n % 2], 60 + n * n, each) for n, each in enumerate(before)]
    cast.upload(as_csv(data, "participant,arm,after,before"))
    workers()
    cells = [
        f"{statistics.mean(each):.1f} ({statistics.stdev(each):.3g})"
        for each in (before[::2], before[1::2], before)
    ]
    assert f"Mean (SD) {' '.join(cells)}" in closed_text(cast, cast.looks[0])
    assert f"Mean (SD) {cells[2]} Median" in text_of(pdf_of(open_report(cast.member("site"))))


@pytest.mark.parametrize(
    ("setting", "readers"),
    [
        ("", {"committee"}),
        ('results = "shared"', {"committee"}),
        ('results = "shared"\ntreatment = "open_label"', {"committee", "sponsor", "site"}),
    ],
)
def test_who_may_read_a_closed_report(workers, setting, readers):
    cast = Cast.of(protocol(("arms =", f"{setting}\narms =")))
    cast.upload(as_csv(rows(20), HEADER))
    workers()
    look = planned(cast)[0]
    for role in ("committee", "sponsor", "site"):
        client, caller = cast.client(role), Caller(cast, role)
        answers = [
            client.get(cast.url("closed-report", look.public_id)),
            client.get(cast.url("closed-report-pdf", look.public_id)),
            caller.get(f"looks/{look.public_id}/report"),
        ]
        assert {each.status_code for each in answers} == {200 if role in readers else 403}
        assert (str(look.public_id) in cast.page("reports", role=role)) == (role in readers)
        assert "Open report" in text_of(caller.get("report").content)
    with pytest.raises(PermissionDenied):
        closed_report(Cast.of(protocol()).member(), look)


def test_users_text_stays_text(workers):
    hostile = '#panic("x") $a$ <script>alert(1)</script> *b* @c \\u{41} ]'
    arms = ("<b>λ & #x</b>", "Плацебо $1")
    title = ('title = "A treatment with its safety monitored"', f"title = '{hostile}'")
    cast = running(workers, protocol(title, arms=arms), arms, term=hostile + "\x07" + "W" * 90)
    look = planned(cast)[1]
    text = closed_text(cast, look)
    assert text.count(hostile) > 3
    assert all(f"on {arm}" in text for arm in arms)
    for page in (cast.page("closed-report", look.public_id), cast.page("open-report")):
        assert not re.search("<script>alert|<b>λ", page)
    assert not re.search("λ &|Плацебо", closed_text(cast, look, coded=True))


def test_a_trial_of_totals_and_one_arm(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    assert "0 participants" in text_of(pdf_of(open_report(cast.member("sponsor"))))
    for month, yes, no in ((1, 3, 2), (2, 6, 4), (3, 7, 5)):
        counts = {"yes": yes, "no": no, "pending": 0, "lost": 0}
        tally = Tally(date(2024, month, 1), "response", "treated", counts)
        enter_totals(member=cast.member(), tallies=[tally])
        workers()
    text = closed_text(cast, cast.looks[0], coded=True)
    assert "6 of 10" in text
    assert "2024-02-01 10" in text
    assert "2024-03-01" not in text
    assert "12 participants" in text_of(pdf_of(open_report(cast.member("sponsor"))))


def test_many_arms_are_coded_after_a_drop(workers):
    arms = {"north": "1" * 30 + "0" * 20, "east": "10" * 25, "west": "01" * 25, "low": "0" * 50}
    text = example("four-arms", ('["A", "B", "C", "D"]', str(list(arms))))
    cast = Cast.of(text.partition("[scenarios")[0].replace('"thompson"', '"simple"'))
    cast.upload(as_csv(alternating(**arms)))
    workers()
    code = coding_of(cast.trial).codes["low"]
    text = closed_text(cast, cast.looks[0], coded=True)
    assert f"Drop {code}" in text
    assert f"{code} has been dropped" in text
    assert not re.search(r"\b(north|east|west|low)\b|cannot be shown", text)


def test_a_draft_and_an_unfinished_look_have_no_report(workers):
    draft = Cast.of(one_arm(), lock=False)
    assert "no data to report" in draft.client().get(draft.url("open-report"), follow=True).text
    cast = Cast.of(protocol())
    assert "0 participants" in cast.page("open-report")
    look = safety_look(member=cast.member(), reason="Asked for")
    address = cast.url("closed-report-pdf", look.public_id)
    assert "still being computed" in cast.client().get(address, follow=True).text


def test_the_dashboard_says_that_the_final_look_is_past(workers):
    cast = Cast.of(one_arm())
    assert "No planned look is left" not in cast.page("dashboard")
    cast.upload(treated("10" * 20))
    workers()
    assert "Stop the trial" in cast.page("dashboard")
    assert "No planned look is left" in cast.page("dashboard", role="sponsor")


def test_an_adaptive_allocation_is_in_the_report_unless_it_would_give_something_away(workers):
    def sections(**terms):
        report = closed_report(cast.member(), cast.looks[0], **terms)
        return [each.title for chapter in report.chapters for each in chapter.sections]

    cast = sites.trial_of(sites.URN, looks="at = [3, 40]")
    for number in range(3):
        sites.enrol(cast, f"P{number}")
        sites.outcome(cast, f"P{number}", number % 2)
    workers()
    assert "Adaptive allocation" in sections()
    assert "Adaptive allocation" not in sections(coded=True) + sections(safety_only=True)
