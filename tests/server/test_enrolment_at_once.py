import pytest

from tests.enrolling import URN, Visitor, enrol_at_once, protocol, verify
from tests.installation import sql
from tests.live_server import demo_server

pytestmark = pytest.mark.stack
SIZE = 200
ALTERING = {
    "sqlite": [
        "DROP TRIGGER enrolment_assignment_no_update",
        "UPDATE enrolment_assignment SET drawn ="
        " json_set(drawn, '$.arm', 1 - json_extract(drawn, '$.arm')) WHERE number = 123",
    ],
    "postgresql": [
        "ALTER TABLE enrolment_assignment DISABLE TRIGGER USER",
        "UPDATE enrolment_assignment SET drawn ="
        " jsonb_set(drawn, '{arm}', to_jsonb(1 - (drawn -> 'arm')::int)) WHERE number = 123",
    ],
}


def test_sixteen_clients_enrol_at_once_and_an_altered_assignment_is_found(tmp_path, stack_settings):
    with demo_server(tmp_path, **stack_settings) as server:
        text = protocol(URN, [50, 100, 400], ["alpha", "omega"])
        trial, site = Visitor(server, "statistician").open_trial(text), Visitor(server, "site")
        kits = enrol_at_once(site, trial, SIZE)
        assert len(set(kits.values())) == SIZE
        # All trials, so the demo's too.
        passed = verify(server)
        assert passed.returncode == 0, passed
        assert f"{SIZE} assignments verified." in passed.stdout
        assert "90 assignments verified." in passed.stdout
    assert "Traceback" not in (tmp_path / "server.log").read_text()

    outcomes = "SELECT count(*) FROM ledger_outcome WHERE endpoint = 'response'"
    assert sql(server.environment, outcomes) == [SIZE - 16]
    for statement in ALTERING["postgresql" if stack_settings else "sqlite"]:
        sql(server.environment, statement)
    failed = verify(server, trial.split("/")[2])
    assert failed.returncode == 1
    assert "assignment 123: The stored arm is not what the protocol gives." in failed.stdout
    assert not any(arm in failed.stdout + failed.stderr for arm in ("alpha", "omega"))
    assert "No trial has this id" in verify(server, "nonsense").stderr
