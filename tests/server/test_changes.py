from datetime import date

import pytest
from django.core.exceptions import PermissionDenied
from scipy import stats

from tests.protocols import alternating, as_csv, edited, example, one_arm, treated
from tests.server.cast import Cast
from tests.server.test_drops import AHEAD, at_first_look
from tests.server.test_follow_up import FIRST, PROTOCOL, export
from trialmon.editor.amending import amend_protocol
from trialmon.ledger.actions import enter_totals
from trialmon.looks import changes
from trialmon.looks.actions import rerun, unplanned_look
from trialmon.looks.changes import changes_since
from trialmon.looks.drops import drop_arm
from trialmon_analyses.monitoring.tallies import Tally


def told(cast, role="committee", look=None, **options):
    """The sentences, and each table's rows by its title."""
    blocks = changes_since(cast.member(role), look or cast.looks[-1], **options)
    text = " ".join(each.text for each in blocks if each.kind == "sentence")
    return text, {each.title: each.rows for each in blocks if each.kind == "table"}


def above_half(events, known):
    return stats.beta(1 + events, 1 + known - events).sf(0.5)


@pytest.fixture
def cast(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1111110000"))
    workers()
    return cast


def test_new_and_corrected_data_and_the_probabilities(cast, workers):
    assert told(cast) == ("", {})
    cast.upload(treated("1111111000" + "1111111000" + ".x"), reason="Misread a form")
    workers()
    text, tables = told(cast)
    assert "against look 1" in text
    assert "Corrected since: 1 changed response outcome." in text
    assert tables["The data, over all arms"] == [
        ["Participants enrolled", "10", "22", "+12"],
        ["Response: outcomes known", "10", "20", "+10"],
        ["Response: lost", "0", "1", "+1"],
    ]
    assert [row[1:] for row in tables["Corrections"]] == [
        ["1 changed response outcome", "Misread a form"]
    ]
    low, high = (row[1:] for row in tables["How the results moved"])
    assert high == [f"{above_half(6, 10):.4f}", f"{above_half(14, 20):.4f}", "rose"]
    assert low[2] == "fell"
    assert "Misread a form" in cast.page("look", cast.looks[-1].public_id, role="chair")
    with pytest.raises(PermissionDenied):
        told(cast, "sponsor")


def test_a_probability_stays_on_its_side_of_a_threshold(workers):
    assert 0.72558 < above_half(6, 10) < 0.72559
    cast = Cast.of(one_arm(("[0.999, 0.99, 0.95]", "[0.72559, 0.99, 0.95]")))
    for outcomes in ("1111110000", "1111110000" * 2):
        cast.upload(treated(outcomes))
        workers()
    assert float(told(cast)[1]["How the results moved"][1][1]) < 0.72559


def test_the_list_is_bounded_and_a_rerun_has_taken_its_corrections(cast, workers, monkeypatch):
    monkeypatch.setattr(changes, "MOST_LISTED", 2)
    for outcomes in ("1111111000", "1111111100", "1111111110"):
        cast.upload(treated(outcomes), reason=outcomes)
    look = unplanned_look(member=cast.member(), reason="Asked for")
    workers()
    text, tables = told(cast)
    assert "3 changed response outcomes" in text
    assert [row[2] for row in tables["Corrections, the latest 2 of 3"]] == [
        "1111111110",
        "1111111100",
    ]
    rerun(member=cast.member(), look=cast.looks[0], reason="Corrected")
    workers()
    assert "No data have been corrected" in told(cast, look=cast.trial.looks.get(pk=look.pk))[0]
    assert "3 changed" in told(cast, since=cast.looks[0])[0]


def test_an_amendment_that_changes_a_meaning_is_not_compared_across(cast, workers):
    amended = edited(one_arm(), ("cuts = [0.5]", "cuts = [0.6]"))
    amend_protocol(member=cast.member(), protocol=amended.encode(), seen=1, reason="A new standard")
    cast.upload(treated("1111110000" * 2))
    workers()
    text, tables = told(cast)
    assert "amended to version 2" in text
    assert "A new standard" in text
    assert {row[1] for row in tables["How the results moved"]} == {"not computed"}


def test_a_dropped_arm(workers):
    cast = at_first_look(workers)
    drop_arm(member=cast.member(), arm="quenmid", reason="As advised")
    workers()
    cast.upload(as_csv(alternating(**AHEAD)))
    workers()
    assert "Dropped since: quenmid." in told(cast)[0]


def test_totals(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    for day, events, known in [(1, 6, 10), (1, 7, 10), (2, 5, 12), (3, 9, 20)]:
        counts = {"yes": events, "no": known - events, "pending": 0, "lost": 0}
        tally = Tally(date(2024, 1, day), "response", "treated", counts)
        enter_totals(member=cast.member(), tallies=[tally], reason="Recounted")
        workers()
    text, tables = told(cast)
    assert "1 falling count and 1 changed total" in text
    assert ["Response: outcomes known", "10", "20", "+10"] in tables["The data, over all arms"]


def test_follow_up_is_counted_in_events_and_is_no_correction(workers):
    cast = Cast.of(PROTOCOL)
    cast.upload(export(FIRST))
    workers()
    cast.upload(export(["10,1", "25,1", "60,1", "70,0"]), reason="A date was wrong")
    unplanned_look(member=cast.member(), reason="Asked for")
    workers()
    text, tables = told(cast)
    assert ["Y: events", "2", "3", "+1"] in tables["The data, over all arms"]
    assert "Corrected since: 1 changed y outcome." in text


def test_a_replay(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("10" * 20), replay=True)
    workers()
    assert told(cast)[1]["The data, over all arms"][0][1:] == ["20", "40", "+20"]
    since_first = told(cast, since=cast.looks[0])[1]
    assert since_first["The data, over all arms"][0][1:] == ["10", "40", "+30"]


def test_shared_results_do_not_tell_a_masked_site_what_was_corrected(workers):
    shared = ('control = "standard"', 'control = "standard"\nresults = "shared"')
    cast = Cast.of(example("five-looks", shared))
    cast.upload(as_csv(alternating(new="10" * 25, standard="10" * 25)))
    workers()
    cast.upload(as_csv(alternating(new="00" + "10" * 49, standard="10" * 50)), reason="new-1 erred")
    workers()
    page = cast.page("look", cast.looks[-1].public_id, role="site")
    assert "Some data have been corrected since." in page
    assert "new-1" not in page
    assert "changed response" not in page
