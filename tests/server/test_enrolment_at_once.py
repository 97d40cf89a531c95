import sqlite3
from contextlib import closing

from tests.enrolling import URN, Visitor, enrol_at_once, protocol, verify
from tests.live_server import demo_server

SIZE = 200


def test_sixteen_clients_enrol_at_once_and_an_altered_assignment_is_found(tmp_path):
    with demo_server(tmp_path) as server:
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

    with closing(sqlite3.connect(tmp_path / "data/trialmon.sqlite3")) as database, database:
        outcomes = "SELECT count(*) FROM ledger_outcome WHERE endpoint = 'response'"
        assert database.execute(outcomes).fetchone() == (SIZE - 16,)
        database.execute("DROP TRIGGER enrolment_assignment_no_update")
        database.execute(
            "UPDATE enrolment_assignment SET drawn ="
            " json_set(drawn, '$.arm', 1 - json_extract(drawn, '$.arm')) WHERE number = 123"
        )
    failed = verify(server, trial.split("/")[2])
    assert failed.returncode == 1
    assert "assignment 123: The stored arm is not what the protocol gives." in failed.stdout
    assert not any(arm in failed.stdout + failed.stderr for arm in ("alpha", "omega"))
    assert "No trial has this id" in verify(server, "nonsense").stderr
