import random
import tomllib
from collections import Counter
from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.server.cast import Cast, as_csv
from tests.server.sites import ARMS, URN, arm_of, draws, enrol, outcome, protocol, trial_of
from trialmon.alerts.models import Email
from trialmon.enrolment.models import Assignment, Desk
from trialmon.enrolment.verifying import verify
from trialmon.ledger import actions as ledger
from trialmon.ledger.models import Enrolment
from trialmon.ledger.uploads import upload
from trialmon.trials.actions import change_state
from trialmon.trials.membership import add_member, remove_member
from trialmon.trials.starters import starters
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.problems import Refusal

ZELEN = 'plugin = "play_the_winner"'
SHARED = 'results = "shared"'


def send(cast, name, role="site", **fields):
    fields = {"participant": name, "eligible": "on"} | fields
    return cast.client(role).post(cast.url("enrol"), fields, follow=True).text


def correct(cast, name, **changes):
    row = Enrolment.objects.current(cast.trial).get(participant=name)
    facts = {"arm": row.arm, "site": row.site, "day": row.date, "in_error": row.in_error}
    ledger.correct_enrolment(
        member=cast.member(), participant=name, reason="A slip.", **facts | changes
    )


def test_a_masked_site_gets_a_kit_code_and_the_same_one_twice():
    cast = trial_of(URN, looks="at = [1]\nmax_enrolled = 1")
    first, second = send(cast, "P1"), send(cast, " p1")
    [made] = Assignment.objects.all()
    assert made.kit in first
    assert made.kit in second
    assert "the same assignment" in second
    assert "the cap of 1 has been reached" in send(cast, "P2")
    pages = [cast.page(name, role="site") for name in ("history", "participants", "dashboard")]
    pages += [first, second, cast.page("participant", role="site", id="P1")]
    assert not any(arm in page for arm in ARMS for page in pages)


def test_an_open_label_site_is_told_the_arm_and_cannot_choose_it():
    cast = trial_of(top=f'treatment = "open_label"\n{SHARED}')
    told = send(cast, "P1", arm=ARMS[0])
    assert f'id="arm">{arm_of(cast, "P1")}<' in told
    site = cast.member("site")
    with pytest.raises(PermissionDenied):
        ledger.enrol(member=site, participant="P2", arm=ARMS[0])
    with pytest.raises(Refusal, match="P2: Enrol this participant first"):
        upload(member=site, data=as_csv([("P2", ARMS[0], 1)]))
    assert upload(member=site, data=as_csv([("P1", arm_of(cast, "P1"), 1)])).rows


def test_nothing_is_assigned_without_eligibility_or_while_closed():
    cast = trial_of()
    assert "Confirm this before" in send(cast, "P1", eligible="")
    for change, state in (("pause", "paused"), ("stop", "stopped")):
        change_state(member=cast.member(), change=change, reason="Advised.")
        assert f"as the trial is {state}" in send(cast, "P1")
    assert (cast.trial.batches, draws(cast)) == (0, [])


def test_an_id_in_use_elsewhere_or_with_other_answers_is_refused():
    cast = trial_of('factors = { age = ["young", "old"] }')
    enrol(cast, "P1", "statistician", site="South", answers={"age": "old"})
    enrol(cast, "P2", answers={"age": "old"})
    assert "already enrolled, so nothing" in send(cast, "P1", **{"factor-age": "old"})
    assert "already enrolled, so nothing" in send(cast, "P2", **{"factor-age": "young"})
    assert cast.client("site").get(cast.url("treatment"), {"id": "P1"}).status_code == 404


def test_blocks_balance_within_each_stratum():
    cast = trial_of('sizes = [2]\nby_site = true\nfactors = { age = ["young", "old"] }')
    strata = [(site, age) for site in ("North", "South") for age in ("young", "old")] * 4
    random.Random(1).shuffle(strata)
    counts = Counter()
    for number, (site, age) in enumerate(strata):
        typed = site.upper() if number % 2 else site
        enrol(cast, f"P{number}", "statistician", site=typed, answers={"age": age})
        counts[site, age, arm_of(cast, f"P{number}")] += 1
    assert list(counts.values()) == [2] * 8
    assert not verify(cast.trial).problems


def test_the_urn_waits_for_a_window_and_follows_corrections(monkeypatch):
    today = date(2026, 3, 1)
    monkeypatch.setattr(Protocol, "today", lambda _: today)
    cast = trial_of(URN, endpoint="window_days = 7")
    enrol(cast, "P0")
    first = ARMS.index(arm_of(cast, "P0"))
    outcome(cast, "P0", 1)
    enrol(cast, "P1")
    today += timedelta(7)
    enrol(cast, "P2")
    outcome(cast, "P0", 0, reason="A slip.")
    enrol(cast, "P3")
    correct(cast, "P0", in_error=True)
    enrol(cast, "P4")
    chances = [each["probabilities"][first] for each in draws(cast)]
    assert chances == pytest.approx([1 / 2, 1 / 2, 2 / 3, 1 / 3, 1 / 2])


@pytest.mark.parametrize(
    ("allocation", "endpoint"),
    [
        (ZELEN, ""),
        (ZELEN, "window_days = 3\nlost = 'worst'\nbetter = 'lower'"),
        ('plugin = "thompson"', "window_days = 2"),
    ],
)
def test_the_desk_agrees_with_the_ledger_whatever_happens(
    monkeypatch, workers, allocation, endpoint
):
    today, chance, names = date.today(), random.Random(4), []
    monkeypatch.setattr(Protocol, "today", lambda _: today)
    cast = trial_of(allocation, endpoint=endpoint, looks="every = 6\nfinal = 600")
    header = "participant,arm,response,enrolled"
    cast.upload(as_csv([("U", ARMS[0], 1, today - timedelta(9))], header))
    for step in range(45):
        enrol(cast, f"P{step}")
        names.append(f"P{step}")
        today += timedelta(chance.random() < 0.4)
        name, act = chance.choice(names), chance.random()
        if act < 0.75:
            state = chance.choice([*State, State.KNOWN, State.KNOWN])
            enrolled = Enrolment.objects.current(cast.trial).get(participant=name).date
            day = chance.choice([None, today, enrolled])
            outcome(cast, name, chance.randrange(2), state, day=day, reason="Late.")
        elif act < 0.85:
            correct(cast, name, in_error=True)
            names.remove(name)
        else:
            day = "" if step > 25 and not endpoint else today - timedelta(chance.randrange(6))
            cast.upload(as_csv([(f"U{step}", chance.choice(ARMS[:2]), step % 2, day)], header))
        workers()
    found = verify(cast.trial)
    assert (found.assignments, found.problems) == (45, [])
    assert sum(draws(cast)[-1]["standing"]["at_look"]["good"]) > 0


@pytest.mark.sqlite
def test_an_assignment_reads_no_more_rows_in_a_large_trial():
    """SQLite counts the steps of its virtual machine, which no noise can change."""
    cast = trial_of(URN, looks="at = [9000]\nmax_enrolled = 9000")

    def steps(name):
        taken, client = [], cast.client("site")
        connection.connection.set_progress_handler(lambda: taken.append(1), 10)
        client.post(cast.url("enrol"), {"participant": name, "eligible": "on"}, follow=True)
        connection.connection.set_progress_handler(None, 0)
        return len(taken)

    for size, header in (
        (0, "participant,arm,response,enrolled"),
        (1, "participant,arm,response,x"),
    ):
        enrol(cast, f"first{size}")
        cast.upload(as_csv([(f"F{size}", ARMS[0], 1, "2020-01-01")], header))
        few = steps(f"early{size}")
        rows = [(f"U{size}-{n}", ARMS[n % 2], n % 2, "2020-01-01") for n in range(1000)]
        cast.upload(as_csv(rows, header))
        for number in range(40):
            enrol(cast, f"P{size}-{number}")
        assert steps(f"late{size}") < 1.1 * few


def test_an_assignment_is_never_overwritten():
    cast = trial_of()
    enrol(cast, "P1")
    [other] = set(ARMS[:2]) - {arm_of(cast, "P1")}
    with pytest.raises(Refusal, match="P1: This participant was randomised here"):
        cast.upload(as_csv([("P1", other, 1), ("U1", other, 1)]))
    correct(cast, "P1", site="South")
    with pytest.raises(Refusal, match="P1: This participant was randomised here"):
        correct(cast, "P1", arm=other)
    cast.upload(as_csv([("U1", ARMS[0], 1)]))
    correct(cast, "U1", arm=ARMS[1])
    assert Desk.objects.get().enrolled[ARMS.index(other)] == (other == ARMS[1])


def test_locking_zelens_rule_takes_an_acknowledgement():
    cast = Cast.of(protocol(ZELEN), lock=False)
    assert "Acknowledge that" in cast.client().post(cast.url("protocol"), {"seen": 1}).text
    assert cast.trial.is_draft
    cast.client().post(cast.url("protocol"), {"seen": 1, "acknowledged": "on"})
    assert "Acknowledged: Under this allocation rule" in cast.page("history")


def test_a_trial_randomised_elsewhere_assigns_nobody():
    cast = Cast.of(protocol(), lock=False)
    cast.client().post(cast.url("protocol"), {"seen": 1, "randomises": "elsewhere"})
    assert cast.client("site").get(cast.url("enrol")).status_code == 403


@pytest.mark.parametrize("name", ["urn", "many-arms"])
def test_the_starters_enrol(name):
    assert enrol(Cast.of(starters()[name].text), "P1").kit


@pytest.mark.parametrize("role", ["site", "sponsor", "pharmacist"])
def test_block_sizes_are_withheld(role):
    cast = trial_of("sizes = [146, 158]  # or 146\nby_site = true", top=SHARED)
    file = cast.page("download-protocol", role=role)
    assert "146" not in file
    assert "or 146" not in (page := cast.page("protocol", role=role))
    assert "[146" not in page
    assert tomllib.loads(file)["arms"] == ARMS[:2]
    assert "sizes = [146, 158]" in cast.page("download-protocol", role="committee")


def test_a_pharmacist_sees_kits_and_arms_but_no_outcome_or_result(workers):
    cast = trial_of(top=SHARED, looks="at = [1, 9]")
    kit = enrol(cast, "P1").kit
    other = enrol(cast, "P2", "statistician", site="South").kit
    outcome(cast, "P1", 1)
    workers()
    found = cast.page("pharmacy", role="pharmacist", q=kit.lower())
    assert (kit in found, arm_of(cast, "P1") in found, other in found) == (True, True, False)
    assert "Results are closed" in cast.page("dashboard", role="pharmacist")
    assert not any(alert.signal for alert in cast.alerts("pharmacist"))
    for name in ("participants", "participant", "looks", "allocation", "enrol", "treatment"):
        assert cast.client("pharmacist").get(cast.url(name)).status_code == 403
    for role in ("site", "sponsor", "committee"):
        assert cast.client(role).get(cast.url("pharmacy")).status_code == 403
    remove_member(member=cast.member(), leaver=cast.member("pharmacist"))
    again = {"member": cast.member(), "email": "pharmacist@example.org", "site": "South"}
    with pytest.raises(Refusal, match="A pharmacist knows arms"):
        add_member(role="site", **again)
    add_member(role="pharmacist", **again)
    listed = cast.page("pharmacy", role="pharmacist")
    assert (kit in listed, other in listed) == (False, True)


def test_a_code_break_shows_one_arm_to_one_person_and_is_on_record():
    cast = trial_of()
    enrol(cast, "P1")
    enrol(cast, "P2")
    site, path = cast.client("site"), cast.url("treatment") + "?id=P1"
    arm = arm_of(cast, "P1")
    assert arm not in site.post(path, {"reason": " "}, follow=True).text
    change_state(member=cast.member(), change="stop", reason="Advised.")
    for _ in range(2):
        assert arm in site.post(path, {"reason": "Anaphylaxis"}, follow=True).text
    assert 'id="arm"' not in cast.page("treatment", role="site", id="P2")
    [alert] = cast.alerts()
    assert "P1" in alert.headline
    assert "Anaphylaxis" in alert.text
    assert not Email.objects.filter(body__contains="Anaphylaxis").exists()
    assert "Broke the code of P1" in cast.page("history")
    assert "Anaphylaxis" in cast.page("allocation", role="committee")
    assert "Broke the code" not in cast.page("history", role="sponsor")
    colleague = add_member(member=cast.member(), email="b@example.org", role="site", site="North")
    site.force_login(colleague.user)
    assert "code broken" in site.get(path).text
    assert arm not in site.get(path).text


def test_the_panel_is_closed_bounded_and_ends_at_the_cut(workers):
    cast = trial_of(URN, top=SHARED, looks="at = [3, 160, 900]")

    def dashboard_after(numbers):
        for number in numbers:
            enrol(cast, f"P{number}")
        cast.upload(as_csv([(f"P{n}", arm_of(cast, f"P{n}"), n % 2) for n in numbers]))
        workers()
        enrol(cast, f"later{number}")
        workers()
        client, url = cast.client(), cast.url("dashboard")
        with CaptureQueriesContext(connection) as queries:
            response = client.get(url)
        blocks = response.context["results"].sections[-1]
        mine = [each for each in queries if "enrolment_" in each["sql"]]
        return {each.title: each for each in blocks.text + blocks.charts}, len(mine)

    blocks, queries = dashboard_after(range(3))
    sequence = blocks["The sequence of assignments"].table.rows
    assert sequence == [[str(n + 1), arm_of(cast, f"P{n}")] for n in range(3)]
    assert sum(int(balls) for _, balls in blocks["The urn"].rows) == 2 + 3
    blocks, more_queries = dashboard_after(range(3, 160))
    chances = blocks["Each arm's chance at each assignment"].series[0]
    assert (len(chances.x), chances.x[-1], more_queries) == (150, 161, queries)
    assert chances.y[-1] == draws(cast)[160]["probabilities"][0]
    for role in ("site", "sponsor"):
        page = cast.page("dashboard", role=role)
        assert "The best arm" in page
        for closed in ("The urn", "ssignment", "built up", "Enrolment over time", "The path"):
            assert closed not in page
