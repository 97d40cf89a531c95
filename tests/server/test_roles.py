"""Who may do what, written from docs/roles.md and tried on every action, page and call."""

from contextlib import suppress
from datetime import date
from uuid import uuid4

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpResponse

from tests.firewall.routes import addresses, api_writes, every_route
from tests.firewall.watching import BODIES
from tests.protocols import as_csv, one_arm
from tests.server import reviewing
from tests.server.cast import Cast
from tests.server.receivers import hook
from tests.server.sites import ARMS, protocol
from tests.server.touring import client_of, keys_of
from trialmon.alerts import concerns
from trialmon.committee import deciding
from trialmon.committee import gate as reviews
from trialmon.committee import reviewing as committee
from trialmon.editor.amending import amend_protocol
from trialmon.enrolment import actions as enrolment
from trialmon.enrolment.tasks import request_verification
from trialmon.enrolment.treatments import to_dispense
from trialmon.exports import actions as exports
from trialmon.imports import actions as imports
from trialmon.ledger import actions as ledger
from trialmon.ledger import listing, uploads
from trialmon.looks import actions as looks
from trialmon.looks import changes, drops, gate
from trialmon.planning import actions as planning
from trialmon.planning.live import live_runs_for
from trialmon.reports.closed import closed_report
from trialmon.safety import actions as safety
from trialmon.trials import actions as trials
from trialmon.trials import membership
from trialmon.trials.chain import head_for
from trialmon_analyses.monitoring.adverse_events import AdverseEvent
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.problems import Refusal

MANAGER = {"statistician"}
CIRCLE = MANAGER | {"committee", "chair"}
CARERS = MANAGER | {"site", "data_manager"}
EVERYONE = CIRCLE | CARERS | {"pharmacist", "sponsor"}
MORE = """
[endpoints.serious_event]
type = "binary"
better = "lower"
from_log = "serious"
[[rules]]
signal = "success"
when = { metric = "best.probability", above = 0.7 }
"""
EVENT = AdverseEvent("P1", "rash", 1, False, date(2020, 1, 1))


class World:
    """A masked trial, randomised here, with one of everything that has an address."""

    def __init__(self, workers, results):
        text = protocol(top=f'results = "{results}"', looks="at = [4, 40]", more=MORE)
        self.cast = cast = Cast.of(text)
        manager = cast.member()
        for role in ("data_manager", "pharmacist"):
            membership.add_member(member=manager, email=f"{role}@example.org", role=role)
        rows = [(f"P{n}", ARMS[n % 2], n % 2, "North" if n < 3 else "South") for n in range(1, 5)]
        cast.upload(as_csv(rows, "participant,arm,response,site"))
        safety.report(member=manager, event=EVENT)
        workers()
        self.look, self.concern = cast.looks[0], cast.trial.concerns.first()
        self.review = reviewing.release(cast, self.look)
        attached = {"review": self.review, "name": "m.txt", "content": b"m"}
        self.minutes = committee.attach_minutes(member=cast.member("chair"), **attached)
        self.upload = imports.begin(member=manager, data=b"participant\nP1", name="a.csv")
        self.run = planning.Run.objects.create(version=cast.trial.in_force, options={})
        hook(manager, "https://hooks.example.org/a")
        self.readers = CIRCLE | ({"site", "sponsor"} if results == "shared" else set())


def actions_in(world):
    """Those who may call each action, and what they give it."""
    why, who, text = {"reason": "Why"}, {"participant": "P1"}, {"protocol": b"?", "seen": 1}
    look, review, other = {"look": world.look}, {"review": world.review}, world.cast.member("site")
    return [
        (MANAGER, trials.revise_protocol, text),
        (MANAGER, trials.lock_protocol, {"seen": 1}),
        (MANAGER, trials.change_state, {"change": "pause", **why}),
        (MANAGER, amend_protocol, text | why),
        (MANAGER, membership.add_member, {"email": "new@example.org", "role": "sponsor"}),
        (MANAGER, membership.invite_again, {"invited": other}),
        (MANAGER, membership.remove_member, {"leaver": other}),
        (MANAGER, membership.seat_chair, {"chair": None}),
        (MANAGER, membership.require_second_factor, {"required": True}),
        (CIRCLE, head_for, {"closed": True}),
        (MANAGER, ledger.enrol, {"arm": "?", **who}),
        (
            MANAGER,
            ledger.correct_enrolment,
            {"arm": "?", "site": "", "day": None, "in_error": False, **who, **why},
        ),
        (CARERS, ledger.record_outcome, {"endpoint": "response", "state": State.LOST, **who}),
        (
            CARERS - {"site"},
            ledger.record_outcome,
            {"participant": "P3", "endpoint": "response", "state": State.LOST},
        ),
        (set(), ledger.enter_totals, {"tallies": []}),
        (CARERS, listing.search, {"text": "", "pending_only": False}),
        (CARERS - {"site"}, uploads.upload, {"data": b"?"}),
        (MANAGER, uploads.upload, {"data": b"?", "replay": True}),
        (MANAGER, uploads.upload, {"data": b"?", "kind": "list"}),
        (CARERS - {"site"}, imports.uploads_of, {}),
        (MANAGER, imports.discard, {"upload": world.upload}),
        (CARERS, safety.log_for, {}),
        (CARERS, safety.report, {"event": EVENT}),
        (CARERS, safety.upload_log, {"data": b"?"}),
        (MANAGER | {"site"}, enrolment.randomise, {"eligible": False, **who}),
        ({"site"}, enrolment.break_code, who | why),
        (set(), enrolment.break_code, {"participant": "P3", **why}),
        (MANAGER | {"pharmacist"}, to_dispense, {"text": ""}),
        (CIRCLE, request_verification, {}),
        (MANAGER, looks.lock_data, {}),
        *((MANAGER, each, {"reason": ""}) for each in looks.WITH_A_REASON.values()),
        (MANAGER, looks.rerun, {"reason": "", **look}),
        (MANAGER, drops.drop_arm, {"arm": "?", **why}),
        (world.readers, gate.looks_for, {}),
        (world.readers, gate.findings_for, look),
        (world.readers, changes.changes_since, look),
        (world.readers, live_runs_for, {}),
        (CIRCLE, closed_report, look),
        (CARERS, exports.export_ledger, {"format_name": "csv"}),
        (CARERS & world.readers, exports.export_look, {"format_name": "csv", **look}),
        (MANAGER, exports.bundle_look, look),
        (MANAGER, planning.start_evaluation, {"version": world.run.version}),
        (MANAGER, planning.start_calibration, {"seen": 1, "false_positives": 0.025}),
        (MANAGER, planning.cancel, {"run": world.run}),
        (MANAGER, planning.apply_calibration, {"run": world.run}),
        (CIRCLE, concerns.acknowledge, {"concern": world.concern}),
        (CIRCLE, reviews.reviews_for, {}),
        (MANAGER, committee.release, look),
        (MANAGER, committee.withdraw, review | why),
        (CIRCLE, committee.comment, {"text": "", **review}),
        ({"chair"}, committee.attach_minutes, {"name": "a", "content": b"", **review}),
        (CIRCLE, committee.download_minutes, {"minutes": world.minutes}),
        ({"chair"}, deciding.sign, {"course": "?", "head": "", "fingerprint": "", **review}),
        ({"sponsor"}, deciding.decide, {"recommendation_id": uuid4(), "course": "?", "seen": ""}),
    ]


def pages_in(world):
    """Those who are not forbidden each route of a trial."""
    groups = [
        (
            EVERYONE,
            "dashboard protocol download-protocol members history reports open-report reviews"
            " open-report-pdf webhooks test-webhook remove-webhook design decision-table amendment"
            " compare-designs read_trial read_protocol read_history list_recommendations"
            " download_open_report",
        ),
        (
            MANAGER,
            "remove-member invite-again seat-chair require-second-factor change-state lock-data"
            " record-enrolment edit-protocol cancel-run apply-calibration release look-zip"
            " bundle_look revise_draft lock_protocol change_state record_enrolment"
            " correct_enrolment start_look rerun_look",
        ),
        (
            CIRCLE,
            "allocation verify acknowledge review review-pdf minutes closed-report list_reviews"
            " closed-report-pdf download_closed_report",
        ),
        (world.readers, "looks look list_looks read_look"),
        (world.readers & CARERS, "look-csv look-xlsx export_look"),
        (
            CARERS,
            "participants participant quick-outcome adverse-events correct-adverse-event export-csv"
            " export-xlsx export_ledger list_participants read_participant record_outcome"
            " list_adverse_events report_adverse_event",
        ),
        (
            CARERS - {"site"},
            "upload confirm-upload upload-progress discard-upload upload-problems read_upload"
            " store_upload",
        ),
        (MANAGER | {"site"}, "enrol treatment randomise"),
        (MANAGER | {"pharmacist"}, "pharmacy list_treatments"),
        (set(), "totals enter_totals list_totals"),
    ]
    return {name: roles for roles, names in groups for name in names.split()}


def may(member, action, given):
    with transaction.atomic():
        try:
            with suppress(Refusal):
                action(member=member, **given)
        except PermissionDenied:
            return False
        finally:
            transaction.set_rollback(True)
    return True


def statuses(client, keys, holding=("",)):
    """Of each page and call whose address names a trial. Nothing is left changed."""

    def ask(method, address, *sent):
        with transaction.atomic():
            status = getattr(client, method)(f"{address}?id=P1", *sent).status_code
            transaction.set_rollback(True)
        return status

    names = {name for name, _, parameters in every_route() if "trial_id" in parameters}
    for name, _, address in (each for each in addresses(keys) if each[0] in names):
        if not any(each in address for each in holding):
            continue
        writes = {call["operationId"]: method for method, call in api_writes(address)}
        if name in writes and name in BODIES:
            yield name, ask(writes[name], address, BODIES[name], "application/json")
        elif name not in writes:
            status = ask("get", address)
            yield name, ask("post", address) if status == 405 else status


@pytest.fixture(autouse=True)
def _without_typesetting(monkeypatch):
    """What a page says to those who may open it is for the firewall's tests."""
    monkeypatch.setattr("trialmon.trials.pages.render", lambda *_: HttpResponse())
    monkeypatch.setattr("trialmon.reports.views.pdf_of", lambda _: b"")


@pytest.mark.parametrize("results", ["closed", "shared"])
def test_each_action_is_for_its_roles(workers, results):
    world = World(workers, results)
    members = [world.cast.member(role) for role in EVERYONE]
    for roles, action, given in actions_in(world):
        allowed = {each.role for each in members if may(each, action, given)}
        assert allowed == roles, (action.__name__, given)


@pytest.mark.parametrize(
    ("results", "role"), [*(("closed", each) for each in sorted(EVERYONE)), ("shared", "site")]
)
def test_each_page_and_call_is_for_its_roles(workers, results, role):
    world = World(workers, results)
    asked = statuses(client_of(world.cast.member(role)), keys_of(world.cast.member()))
    let_in = {name: status != 403 for name, status in asked}
    assert let_in == {name: role in roles for name, roles in pages_in(world).items()}


def test_nothing_of_one_trial_is_reached_through_another(workers):
    world, other = World(workers, "closed"), Cast.of(protocol(more=MORE))
    keys = keys_of(world.cast.member())
    foreign = [str(each) for name in keys.keys() - {"number"} for each in keys[name]]
    keys["trial_id"] = [other.trial.public_id]
    found = dict(statuses(client_of(other.member()), keys, foreign))
    assert {"look", "minutes", "remove-member", "acknowledge", "cancel-run"} <= found.keys()
    assert found == dict.fromkeys(found, 404)
    signed = reviewing.sign(world.cast, world.review, "stop")
    for act in (
        lambda: reviewing.decide(other, signed, "stop"),
        lambda: reviewing.release(other, world.look),
        lambda: looks.rerun(member=other.member(), look=world.look, reason="Why"),
        lambda: committee.comment(member=other.member(), review=world.review, text="A word"),
        lambda: committee.download_minutes(member=other.member(), minutes=world.minutes),
        lambda: concerns.acknowledge(member=other.member(), concern=world.concern),
        lambda: planning.cancel(member=other.member(), run=world.run),
    ):
        with pytest.raises(Refusal, match=r"(?i)(this|another) trial"):
            act()


def test_one_members_upload_and_webhook_are_not_anothers(workers):
    world = World(workers, "closed")
    client, keys = client_of(world.cast.member("data_manager")), keys_of(world.cast.member())
    assert {status for _, status in statuses(client, keys, [str(world.upload.public_id)])} == {404}
    [webhook], sponsor = world.cast.member().webhooks.all(), world.cast.client("sponsor")
    for name in ("test-webhook", "remove-webhook"):
        assert sponsor.post(world.cast.url(name, webhook.public_id)).status_code == 404


@pytest.mark.parametrize(
    ("results", "roles"), [("closed", MANAGER), ("shared", {*MANAGER, "site"})]
)
def test_totals_are_by_arm_so_only_a_site_that_shares_results_enters_them(results, roles):
    cast = Cast.of(one_arm(trial=f'entry = "totals"\nresults = "{results}"'))
    for role in ("data_manager", "pharmacist"):
        membership.add_member(member=cast.member(), email=f"{role}@example.org", role=role)
    for action, given in [(ledger.enter_totals, {"tallies": []}), (uploads.upload, {"data": b"?"})]:
        assert {role for role in EVERYONE if may(cast.member(role), action, given)} == roles
