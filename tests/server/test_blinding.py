import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core import mail
from django.core.exceptions import PermissionDenied
from django.test import Client
from pypdf import PdfReader

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.server.cast import SITE, Cast
from trialmon.access.models import User
from trialmon.ledger import actions
from trialmon.trials.membership import add_member, remove_member
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.problems import Refusal

HEADER = "participant,arm,response,site"
OTHER = {"new": "standard", "standard": "new"}
ROWS = alternating(new="1" * 40 + "0" * 10, standard="1" * 10 + "0" * 40)
IDS_AND_TIMES = r'[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{64}|value="\w{64}"|\d\d:\d\d|\d+ \w+ 20\d\d'


def running(workers, *, swapped=False, protocol=None):
    cast = Cast.of(protocol or example("five-looks"))
    rows = [
        (f"P{number}", OTHER[arm] if swapped else arm, result, [SITE, "South"][number % 3 == 0])
        for number, (_, arm, result) in enumerate(ROWS)
    ]
    cast.upload(as_csv(rows, HEADER))
    workers()
    return cast


def text_of(response):
    """A workbook is a zip, whose sheets are compared without the time that it was made."""
    if response.content.startswith(b"%PDF"):
        return "".join(page.extract_text() for page in PdfReader(BytesIO(response.content)).pages)
    if not response.content.startswith(b"PK"):
        return response.text
    with ZipFile(BytesIO(response.content)) as book:
        return "".join(book.read(name).decode() for name in book.namelist() if "xl/" in name)


def crawl(cast, role):
    """Every page of the trial that a role can reach by links, less ids and times."""
    client, pages, to_visit = cast.client(role), {}, [cast.url("dashboard")]
    while to_visit:
        if (url := to_visit.pop()) not in pages:
            text = text_of(client.get(url))
            pages[url] = re.sub(IDS_AND_TIMES, "", text[max(text.find("<main"), 0) :])
            to_visit += re.findall(r'href="(/trials/[^"]+)"', text)
    return list(pages.values())


@pytest.mark.parametrize("role", ["sponsor", "site"])
def test_closed_pages_and_actions_are_refused(workers, role):
    cast = running(workers)
    client, look = cast.client(role), cast.looks[0].public_id
    for url in [cast.url(name) for name in ("looks", "upload", "record-enrolment", "change-state")]:
        assert (client.get(url).status_code, client.post(url).status_code) == (403, 403)
    assert client.get(cast.url("look", look)).status_code == 403
    assert (
        client.post(
            cast.url("members"), {"email": "a@example.org", "role": "committee"}
        ).status_code
        == 403
    )
    assert "Success" not in client.get("/").text + client.get("/alerts/").text


def test_the_committee_reads_and_changes_nothing(workers):
    cast = running(workers)
    client, look = cast.client("committee"), cast.url("look", cast.looks[0].public_id)
    assert "stop for success" in client.get(look).text
    assert client.post(look, {"reason": "Curious"}).status_code == 403
    assert client.post(cast.url("looks"), {"final-reason": "Curious"}).status_code == 403
    assert client.get(cast.url("participants")).status_code == 403


def test_running_the_server_gives_no_sight_of_a_trial(workers):
    cast, client = running(workers), Client()
    assert client.get(cast.url("dashboard")).status_code == 302
    client.force_login(User.objects.create_superuser("operator@example.org"))
    assert client.get(cast.url("dashboard")).status_code == 404
    assert client.get("/admin/").status_code == 404


def test_a_look_is_not_reachable_through_another_trial(workers):
    theirs, mine = running(workers), Cast.of(one_arm())
    assert mine.client().get(mine.url("look", theirs.looks[0].public_id)).status_code == 404


def test_an_email_holds_no_result_unless_results_are_shared(workers):
    running(workers)
    assert not re.search(
        r"(?i)success|0\.9", "".join(each.subject + each.body for each in mail.outbox)
    )
    cast = running(
        workers, protocol=example("five-looks", ("control =", 'results = "shared"\ncontrol ='))
    )
    assert "Look 1: Success" in mail.outbox[-1].subject
    assert "stop for success" in cast.page("dashboard", role="sponsor")


def test_site_staff_see_and_touch_only_their_own_participants(workers):
    cast = running(workers)
    page = cast.page("participants", role="site")
    assert ">P1<" in page
    assert ">P12<" not in page
    assert cast.client("site").get(cast.url("participant"), {"id": "P12"}).status_code == 404
    with pytest.raises(PermissionDenied):
        actions.record_outcome(
            member=cast.member("site"),
            participant="P12",
            endpoint="response",
            state=State.LOST,
            reason="No",
        )


def test_a_corrected_arm_leaves_no_trace_for_a_masked_reader(workers):
    cast = running(workers)
    before = crawl(cast, "site")
    actions.correct_enrolment(
        member=cast.member(),
        participant="P1",
        arm="new",
        site=SITE,
        day=None,
        in_error=False,
        reason="Was given new, not standard",
    )
    workers()
    assert crawl(cast, "site") == before
    assert "Enrolled on standard" in cast.page("participant", id="P1")


def test_with_closed_results_only_the_statistician_enters_totals():
    for results, status in [("closed", 403), ("shared", 200)]:
        cast = Cast.of(one_arm(trial=f'entry = "totals"\nresults = "{results}"'))
        assert cast.client("site").get(cast.url("totals")).status_code == status


def test_a_count_of_events_is_kept_from_blinded_roles(workers):
    cast = Cast.of(one_arm(looks='count = "events"'))
    cast.upload(treated("1" * 7 + "0" * 20))
    workers()
    assert "7 of 40 events" in cast.page("dashboard")
    assert (
        "7 of 40"
        not in cast.page("dashboard", role="sponsor") + cast.client("sponsor").get("/").text
    )


def test_a_member_who_left_sees_nothing_and_cannot_return_blinded(workers):
    cast = running(workers)
    client, leaver = cast.client("committee"), cast.member("committee")
    remove_member(member=cast.member(), leaver=leaver)
    assert client.get(cast.url("dashboard")).status_code == 404
    assert "Success" not in client.get("/alerts/").text
    with pytest.raises(Refusal, match="has been unblinded"):
        add_member(member=cast.member(), email=leaver.user.email, role="sponsor")
