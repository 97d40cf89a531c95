import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.server.cast import Cast
from tests.server.uploading import Sent
from trialmon.background.leases import MOST_ATTEMPTS
from trialmon.background.sweeper import sweep
from trialmon.imports import actions, working
from trialmon.imports.models import Content, Upload
from trialmon.ledger import actions as by_hand
from trialmon.ledger import uploads
from trialmon.ledger.models import Enrolment, Outcome
from trialmon.ledger.reading import Ledger
from trialmon_analyses.monitoring.records import State

TWO_ARMS = example("five-looks")
OWN = b"Subject ID;Rx;Rand date;Outcome\n01;A;03/04/2024;R\n02;B;04/04/2024;NR\n03;A;05/04/2024;\n"
ANSWERS = {
    "Arm": ("Rx", {"A": "new", "B": "standard"}),
    "Response": ("Outcome", {"R": "yes", "NR": "no"}),
    "Dates in": "day_first",
}


def recorded(cast):
    people = Ledger(cast.trial).after(cast.trial.batches)
    each = people.outcomes["response"]
    words = [["", f"{v:.0f}", "lost"][s] for s, v in zip(each.state, each.value, strict=True)]
    return list(zip(people.ids, people.arm, people.enrolled.astype(str), words, strict=True))


def test_nothing_is_stored_before_the_preview_and_the_same_file_twice_changes_nothing():
    cast = Cast.of(one_arm())
    sent = Sent(cast, treated("10.x"))
    assert (sent.preview.summary, cast.trial.batches) == (
        "4 new participants and 3 new outcomes.",
        0,
    )
    assert "Recorded." in sent.store().text
    assert not Content.objects.exists()
    again = Sent(cast, treated("10.x"))
    assert "Nothing new" in again.text
    assert "Store the file" not in again.text
    assert cast.trial.batches == 1


def test_problems_are_listed_by_row_and_download_without_formulas():
    cast = Cast.of(one_arm())
    sent = Sent(cast, b'participant,response\na,1\n=1+1,1\n=1+1,0\nb,"x;=cmd()"\n')
    assert "Row 4" in sent.text
    assert (cast.trial.batches, Enrolment.objects.count()) == (0, 0)
    rows = list(csv.reader(io.StringIO(sent.client.get(f"{sent.url}problems.csv").text)))
    assert [row[0] for row in rows[1:]] == ["Row 4", 'Row 5, column "response"']
    assert rows[1][1].startswith("\u00a0=1+1 is also on row 3")
    assert ";=" not in rows[2][1]


def test_a_mapping_is_suggested_asked_about_and_remembered():
    cast = Cast.of(TWO_ARMS)
    sent = Sent(cast, OWN)
    labels = ("Participant id", "Arm", "Date of enrolment", "Response")
    assert [sent.question(each).answer for each in labels] == OWN.decode().split("\n")[0].split(";")
    assert [each.answer for each in sent.question("Arm").values] == ["", ""]
    assert sent.check().text.count("This needs an answer") == 5
    sent.answer(ANSWERS).check().store()
    assert recorded(cast) == [
        ("01", 0, "2024-04-03", "1"),
        ("02", 1, "2024-04-04", "0"),
        ("03", 0, "2024-04-05", ""),
    ]
    assert Sent(cast, OWN + b"04;B;06/04/2024;R\n").store().url == cast.url("dashboard")
    # A new code is asked about, and the old ones are kept.
    sent = Sent(cast, OWN.partition(b"\n")[0] + b"\n05;B;07/04/2024;gone\n")
    assert "Row 2" in sent.text
    sent.answer({"Response": ("Outcome", {"gone": "(lost)"})}).check().store()
    assert recorded(cast)[-1] == ("05", 1, "2024-04-07", "lost")
    assert not cast.upload(OWN).rows
    assert not cast.upload(b"participant,arm,response\n01,new,1\n").rows


def test_codes_are_not_carried_over_to_another_column_and_only_a_preview_is_confirmed():
    cast = Cast.of(TWO_ARMS)
    sent = Sent(cast, OWN).answer(ANSWERS).check().post(clicked="twice")
    assert cast.trial.batches == 0
    sent.store()
    arm = Sent(cast, OWN.replace(b"Rx", b"Group")).question("Arm")
    assert (arm.answer, [each.answer for each in arm.values]) == ("Group", ["", ""])


def test_the_mapping_can_be_changed_from_the_preview():
    cast = Cast.of(one_arm())
    sent = Sent(cast, treated("10")).post(ask="")
    sent.answer({"Response": ("response", {"1": "no", "0": "yes"})}).check().store()
    assert [row[-1] for row in recorded(cast)] == ["0", "1"]


def test_an_ambiguous_number_is_asked_about():
    cast = Cast.of(
        'title = "T"\narms = ["a"]\n[looks]\nat = [9]\n'
        '[endpoints.response]\ntype = "continuous"\nbetter = "higher"'
    )
    sent = Sent(cast, b'participant,response\na,"1,234"\nb,999\nc,ND\n')
    assert "could be 1234 or 1.234" in sent.text
    answers = {"The decimal": ".", "Numbers that": "999"}
    sent.answer(answers | {"Response": ("response", {"ND": "(lost)"})}).check().store()
    assert [row[-1] for row in recorded(cast)] == ["1234", "", "lost"]


def test_totals_are_mapped_too():
    cast = Cast.of(example("five-looks", ("control =", 'entry = "totals"\ncontrol =')))
    sent = Sent(cast, b"As of,rx,yes,no\n01/02/2024,A,5,4\n01/02/2024,B,3,6\n")
    sent.answer({"Arm": ("rx", ANSWERS["Arm"][1]), "Dates in": "month_first"})
    sent.check().store()
    assert {str(each.date) for each in Ledger(cast.trial).tallies(1)} == {"2024-01-02"}


def test_the_preview_says_what_is_new_changed_unchanged_and_gone():
    cast = Cast.of(one_arm())
    cast.upload(b"participant,response\na,1\nb,1\nc,\nd,0\ne,0\n")
    sent = Sent(cast, b"participant,response\na,1\nb,0\nc,1\nd,lost\nf,\ng,1\n")
    counts = {"new": 2, "updated": 1, "changed": 2, "unchanged": 1, "gone": 1}
    assert (dict(sent.preview.counts), sent.preview.gone) == (counts, ["e"])
    assert "1 outcome would be reversed" in sent.text


def test_swapped_arms_are_listed_before_anything_is_stored():
    cast = Cast.of(TWO_ARMS)
    rows = alternating(new="1" * 15 + "0" * 5, standard="1" * 8 + "0" * 12)
    cast.upload(as_csv(rows))
    other = {"new": "standard", "standard": "new"}
    sent = Sent(cast, as_csv([(name, other[arm], result) for name, arm, result in rows]))
    assert "The arm would change for 40 participants" in sent.text
    assert sent.text.count("<td>changed arm</td>") == 40
    for refused in [{"seen": sent.preview.seen}, {"seen": "other changes", "reason": "Swapped"}]:
        sent.post(**refused)
        assert cast.trial.batches == 1
    sent.store("Swapped at export")
    assert Enrolment.objects.current(cast.trial).get(key="new-1").arm == "standard"
    assert Enrolment.objects.count() == 80


def test_a_change_that_arises_after_the_preview_is_shown_before_it_is_stored():
    cast = Cast.of(one_arm())
    sent = Sent(cast, treated("1"))
    cast.upload(treated("0"))
    assert "The ledger changed while you were reading" in sent.store().text
    assert (sent.preview.reversed_outcomes, cast.trial.batches) == (1, 1)


@pytest.mark.parametrize("times", [1, 2])
def test_a_file_that_is_overtaken_while_it_is_staged_is_compared_again(times):
    cast, names = Cast.of(one_arm()), [f"treated-{n + 1}" for n in range(times)]

    def enrol_meanwhile(doing, share):
        if doing == "Storing" and share == 1 and names:
            by_hand.enrol(member=cast.member(), participant=names.pop(), arm="treated")

    file = uploads.File(cast.member(), treated("101"), progress=enrol_meanwhile)
    assert file.read().store(reason="", seen="").additions["new participant"] == 3 - times
    assert (Enrolment.objects.count(), Outcome.objects.count()) == (3, 3)


def test_an_upload_is_its_senders_alone():
    cast, other = Cast.of(one_arm()), Cast.of(one_arm())
    upload = actions.begin(member=cast.member(), data=treated("1"))
    assert other.client().get(other.url("confirm-upload", upload.public_id)).status_code == 404


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(actions, "SMALL_BYTES", 0)


def let_time_pass():
    past = timezone.now() - timedelta(minutes=5)
    Upload.objects.update(queued_at=past, leased_until=past)
    sweep()


def test_a_large_file_shows_progress_and_survives_a_lost_worker(large, workers, monkeypatch):
    cast = Cast.of(one_arm())
    sent = Sent(cast, treated("101"))
    assert "Waiting for a worker" in sent.text
    workers.sent.clear()
    let_time_pass()
    workers()
    sent.reload().store()

    def die(*_, **__):
        raise SystemExit

    # At the last moment: the rows are in, and the transaction has not ended.
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(uploads, "remember", die)
        workers()
    assert (cast.trial.batches, Enrolment.objects.count()) == (0, 0)
    assert sent.client.get(f"{sent.url}progress/").json()["doing"] == "Storing"
    let_time_pass()
    workers()
    working.work_on(Upload.objects.get().pk)
    assert "Recorded. 3 new participants" in sent.reload().text
    assert cast.trial.batches == 1


def test_a_file_that_kills_every_worker_is_given_up(large, workers):
    sent = Sent(Cast.of(one_arm()), treated("1"))
    Upload.objects.update(attempts=MOST_ATTEMPTS)
    workers()
    assert "could not work through this file" in sent.reload().text


def test_a_cancelled_upload_stores_nothing(large, workers):
    cast = Cast.of(one_arm())
    sent = Sent(cast, treated("1"), workers=workers)
    sent.workers = None
    sent.store().client.post(f"{sent.url}discard/")
    workers()
    assert cast.trial.batches == 0


def test_centres_compares_subgroups_from_a_file(workers):
    protocol = one_arm(more='[analyses.sexes]\nplugin = "centres"\nby = "sex"\ncut = 0.5')
    cast = Cast.of(protocol)
    rows = [(n, "F" if n < 6 else "M", int(n < 5 or n == 9)) for n in range(10)]
    sent = Sent(cast, as_csv(rows, "id,SEX,response"))
    sent.answer({"Subgroup": "SEX"}).check().store()
    by_hand.correct_enrolment(
        member=cast.member(),
        participant="0",
        arm="treated",
        site="North",
        day=None,
        in_error=False,
        reason="The site was missing",
    )
    workers()
    assert "".join(Ledger(cast.trial).after(2).groups["sex"]) == "FFFFFFMMMM"
    page = cast.page("look", cast.looks[0].public_id)
    assert "Over 2 groups" in page
    changed = Sent(cast, b"id,SEX,response\n0,M,1\n").preview.changes
    assert [(each.kind, each.before, each.after) for each in changed] == [
        ("changed subgroup", "F", "M")
    ]
    assert Outcome.objects.filter(state=State.KNOWN).count() == 10
