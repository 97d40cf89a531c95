"""The parts in processes of their own, as on machines that share no folder."""

import secrets
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import requests
from django.conf import settings

from tests.live_server import Server
from tests.operations.installation import Installation
from tests.over_http import Statistician
from tests.protocols import as_csv, one_arm
from tests.services import free_port, until

pytestmark = pytest.mark.stack
ACCOUNT = (
    "from trialmon.access.models import User\n"
    "User.objects.create_user('statistician@demo.invalid', 'pass')"
)


def ready(url):
    with requests.Session() as session, suppress(requests.ConnectionError):
        session.trust_env = False
        return session.get(f"{url}/readyz").json()
    return {}


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def has_ended(pid):
    with suppress(OSError):
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    return True


def test_parts_share_only_postgresql_redis_and_the_key(tmp_path, database_url, redis_url):
    shared = {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
    key, port = secrets.token_hex(32), free_port()
    web, worker, sweeper = (Installation(tmp_path / n, SECRET_KEY=key, **shared) for n in "abc")
    url = f"http://127.0.0.1:{port}"
    assert "trialmon manage migrate" in worker.run("worker", status=2)
    web.run("manage", "migrate")
    web.script(ACCOUNT)
    with ExitStack() as stack:
        parts = [
            stack.enter_context(web.part("web", f"--port={port}", "--processes=2")),
            stack.enter_context(worker.part("worker")),
        ]
        until(lambda: ready(url).get("workers"), "the workers")
        assert ready(url)["sweeper"] is False
        parts.append(stack.enter_context(sweeper.part("sweep")))
        until(lambda: ready(url)["sweeper"], "the sweeper")
        assert "SECRET_KEY" in Installation(tmp_path / "d", **shared).run("sweep", status=2)

        user = Statistician(Server(url, tmp_path, {"statistician": "pass"}, parts[0], {}))
        trial = user.open_trial(one_arm(("[10, 20, 40]", "[10, 20, 20000]")))
        # Too large to be read in the request, so a worker reads it.
        user.upload(trial, as_csv((f"P{n:030}", "treated", int(n % 3 > 0)) for n in range(20_000)))
        user.wait_for("/alerts/", "Final look: Success")

        children = children_of(parts[0]) + children_of(parts[1])
        assert len(children) == 1 + len(settings.QUEUES)
        parts[0].kill()
        until(lambda: has_ended(children[0]), "the second web process to end with the first")
    assert all(map(has_ended, children))
    assert [each.returncode for each in parts[1:]] == [0, 0]
    said = "".join(each.output for each in parts).splitlines()
    assert [line for line in said if not line.endswith("readiness: status 503")] == []
    own = {path.name for each in (web, worker, sweeper) for path in each.folder.iterdir()}
    assert own <= {"heartbeat", "parts.lock", "start.lock", "mail"}


def test_the_deployment_check_is_clean_and_every_part_refuses_an_unsafe_start(tmp_path):
    public = Installation(tmp_path, TRIALMON_URL="https://trials.example.org")
    assert "no issues (0 silenced)" in public.run("manage", "check", "--deploy")
    for command in ("serve", "web", "worker", "sweep"):
        assert public.run(command, status=2).startswith("EMAIL_URL: ")


def test_what_nothing_catches_is_logged_without_its_message(tmp_path):
    said = Installation(tmp_path).script(
        "import threading, warnings\n"
        "warnings.warn(str(400 + 17) + 'x')\n"
        "thread = threading.Thread(target=int, args=[str(400 + 17) + 'x'])\n"
        "thread.start(); thread.join()\n"
        "{}[str(400 + 17) + 'x']",
        status=1,
    )
    assert "ValueError" in said
    assert "KeyError" in said
    assert "417x" not in said
