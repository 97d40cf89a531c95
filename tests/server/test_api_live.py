"""The API of a real server, with its threads and workers."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.live_server import demo_server
from tests.protocols import alternating, as_csv, example
from tests.scripting import Script

pytestmark = pytest.mark.stack

MANUAL = Path(__file__).parents[2] / "docs/api.md"


@pytest.fixture(scope="module")
def server(tmp_path_factory, stack_settings):
    with demo_server(tmp_path_factory.mktemp("api"), **stack_settings) as running:
        yield running
    assert "Traceback" not in (running.folder / "server.log").read_text()


def test_the_manuals_nightly_upload(server, tmp_path):
    script, export = Script(server), tmp_path / "export.csv"
    trial = script.open_trial(example("five-looks"))
    [code] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    settings = {"TRIALMON_URL": server.url, "TRIALMON_TOKEN": script.token, "TRIAL": trial}

    def night(new, *reason):
        export.write_bytes(as_csv(alternating(new=new, standard="0" * 50)))
        command = [sys.executable, "-c", code, export, *reason]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        return done.returncode, done.stdout.strip()

    assert night("1" * 50) == (0, "100 new participants and 100 new outcomes.")
    assert night("1" * 50) == (0, "Nothing new.")
    assert night("0" + "1" * 49) == (1, "new-1, response: yes becomes no")
    assert night("0" + "1" * 49, "Checked at source") == (0, "1 changed outcome.")
    assert night("2") == (1, "")
    assert [look["signal"] for look in script.looks_when_done(trial)] == ["success"]


def test_retries_that_overlap_start_one_look(server):
    script = Script(server)
    trial = script.open_trial(example("five-looks"))

    def retry(_):
        body, key = {"kind": "unplanned", "reason": "Asked for"}, {"Idempotency-Key": "once"}
        return script.call("POST", f"{trial}/looks", json=body, headers=key)

    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(retry, range(16)))
    assert len({each.text for each in answers}) == 1
    assert [each.headers["Idempotent-Replayed"] for each in answers].count("false") == 1
    assert len(script.looks_when_done(trial)) == 1
