import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.live_server import demo_server
from tests.over_http import Statistician
from tests.protocols import treated, with_wayward

pytestmark = pytest.mark.stack
OUTSIDE = Path(__file__).parents[1] / "outside"


def processes_on(folder):
    """Those that run on this data folder."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"TRIALMON_DATA={folder}\0".encode() in environment.read_bytes():
                found.append(environment.parent.name)
        except OSError:
            continue
    return found


def test_a_trial_on_postgresql_and_redis_with_a_plugin_that_hangs(
    tmp_path, database_url, redis_url
):
    settings = {
        "DATABASE_URL": database_url,
        "REDIS_URL": redis_url,
        "PYTHONPATH": os.pathsep.join([str(OUTSIDE), os.environ.get("PYTHONPATH", "")]),
        "TRIALMON_PLUGIN_SECONDS": "6",
    }
    with demo_server(tmp_path, **settings) as server:
        user = Statistician(server)
        trial = user.open_trial(with_wayward("hang"))
        user.upload(trial, treated("1110000"))
        user.wait_for(trial, "Not evaluated")
        assert "gave no answer within 6 seconds" in user.get(trial)
        assert "0.3633" in user.get(trial)
        user.upload(trial, treated("1110000" + "1" * 33))
        user.wait_for("/alerts/", "Final look: Success")
        assert len(processes_on(tmp_path / "data")) > 2
    assert server.process.returncode == 0
    assert processes_on(tmp_path / "data") == []
    assert not list((tmp_path / "data").glob("*.sqlite3"))
    assert "Traceback" not in (tmp_path / "server.log").read_text()
    with psycopg.connect(database_url) as database, pytest.raises(psycopg.IntegrityError):
        database.execute("UPDATE ledger_outcome SET value = 1")


def test_manage_py_works_in_an_empty_folder(tmp_path):
    manage = [sys.executable, Path(__file__).parents[2] / "manage.py", "check"]
    environment = {"PATH": os.environ["PATH"]}
    assert "no issues" in subprocess.check_output(manage, cwd=tmp_path, env=environment, text=True)
    assert (tmp_path / "trialmon-data").stat().st_mode & 0o077 == 0
