import re
from uuid import uuid4

import pytest

from tests.protocols import one_arm
from tests.server.caller import Caller, ok
from tests.server.cast import Cast
from tests.server.test_blinding import running
from trialmon.api.v1 import api as version_1
from trialmon.trials.membership import add_member

IDS_AND_TIMES = r"[0-9a-f]{8}-[0-9a-f-]{27}|T\d\d:[\d:.]+"
#: For each write, what the statistician could send.
BODIES = {
    "create_trial": {"protocol": "?"},
    "revise_draft": {"protocol": one_arm(), "version": 1},
    "lock_protocol": {"version": 1},
    "change_state": {"change": "pause", "reason": "Why"},
    "randomise": {"participant": "New", "eligible": True},
    "record_enrolment": {"participant": "New", "arm": "new"},
    "correct_enrolment": {"participant": "P1", "arm": "new", "site": "North", "enrolled": None}
    | {"in_error": False, "reason": "Why"},
    "record_outcome": {"participant": "P1", "values": {"outcome": "no"}, "reason": "Why"},
    "enter_totals": {"date": "2020-01-01", "totals": [{"arm": "new", "counts": {}}]},
    "report_adverse_event": {"participant": "P1", "term": "rash", "grade": 1, "serious": False}
    | {"date": "2020-01-01"},
    "store_upload": {},
    "start_look": {"kind": "unplanned", "reason": "Why"},
    "rerun_look": {"reason": "Why"},
}


def every_call(api, cast):
    """Each call in the schema, so that a new one cannot be overlooked."""
    keys = {"trial_id": cast.trial.public_id, "look_id": cast.looks[0].public_id}
    keys["upload_id"] = uuid4()
    for path, methods in version_1.get_openapi_schema()["paths"].items():
        for method, operation in methods.items():
            url, name = path.format(**keys), operation["operationId"]
            if method == "get":
                yield name, api.get(url, id="P1")
            elif "multipart/form-data" in operation["requestBody"]["content"]:
                yield name, api.send_file(b"participant,response\nP2,0\nP3,lost", path=url)
            else:
                yield name, api.send(url, method=method, **BODIES[name])


@pytest.mark.parametrize("role", ["sponsor", "site", "data_manager"])
def test_a_blinded_role_gets_the_same_answers_with_the_arms_exchanged(workers, role):
    seen = []
    for swapped, signal in [(False, "success"), (True, "harm")]:
        cast = running(workers, swapped=swapped)
        assert cast.looks[0].signal == signal
        add_member(member=cast.member(), email="manager@example.org", role="data_manager")
        if swapped:
            closed = Caller(cast)
            ok(closed.send("looks", kind="unplanned", reason="Worried about harm"))
            assert closed.get(f"looks/{cast.looks[0].public_id}/bundle").status_code == 200
        answers = every_call(Caller(cast, role, scoped=True), cast)
        seen.append(
            {
                name: (each.status_code, re.sub(IDS_AND_TIMES, "", each.text), dict(each.headers))
                for name, each in answers
            }
        )
        for _, _, headers in seen[-1].values():
            del headers["Expires"], headers["Content-Length"]
    assert seen[0] == seen[1]
    allowed = {name for name, (status, _, _) in seen[0].items() if status == 200}
    own = {"list_participants", "read_participant", "record_outcome", "export_ledger"}
    own |= {"list_adverse_events"}
    everyones = {"list_trials", "read_trial", "read_protocol", "read_history"}
    everyones |= {"list_recommendations"}
    theirs = {"sponsor": set(), "site": own, "data_manager": own | {"send_file"}}
    assert allowed == everyones | theirs[role]


def test_to_a_non_member_a_trial_does_not_exist(workers):
    cast, other = running(workers), Cast.of(one_arm())
    cast.trial.members.filter(role="committee").update(ended_at="2020-01-01T00:00Z")
    statuses = {
        name: each.status_code for name, each in every_call(Caller(other, "committee"), cast)
    }
    del statuses["list_trials"], statuses["create_trial"]
    assert {name: status for name, status in statuses.items() if status != 404} == {}
    assert Caller(other).get(f"looks/{cast.looks[0].public_id}").status_code == 404


def test_a_site_cannot_tell_another_sites_participant_from_nobody(workers):
    api = Caller(running(workers), "site")
    for ask in (
        lambda who: api.get("participant", id=who),
        lambda who: api.send("outcomes", participant=who, state="lost", reason="Why"),
    ):
        assert {(each.status_code, each.text) for each in map(ask, ["P12", "X"])} == {
            (404, api.get("nothing").text)
        }
