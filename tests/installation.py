"""An installation whose parts run apart, as in production, for the fault tests and the soak."""

import os
import secrets
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg

from tests.services import family, free_port, is_alive, until

ROOT = Path(__file__).parents[1]
NOT_INHERITED = ("DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "TRIALMON_")
SET_UP = """
from django.core.management import call_command
from trialmon.access.models import User
call_command("migrate", verbosity=0)
User.objects.create_user("statistician@demo.invalid", {statistician!r})
"""


def kill(processes):
    """With no warning, as a power cut or the system's out-of-memory killer would."""
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    until(lambda: not any(map(is_alive, processes)), "killed processes to end")


def sql(environment, statement):
    """The first column of its rows, from the database of the server that has these variables."""
    if url := environment.get("DATABASE_URL"):
        database = psycopg.connect(url, autocommit=True)
    else:
        file = Path(environment["TRIALMON_DATA"], "trialmon.sqlite3")
        database = sqlite3.connect(file, timeout=120, isolation_level=None)
    with closing(database):
        cursor = database.execute(statement)
        return [row[0] for row in cursor] if cursor.description else []


class Installation:
    def __init__(self, folder, **settings):
        self.folder, self.port, self.parts = folder, free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        paths = [ROOT, ROOT / "tests/outside", *filter(None, [inherited.get("PYTHONPATH")])]
        self.environment = inherited | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "TRIALMON_DATA": str(folder / "data"),
            "TRIALMON_URL": self.url,
            **settings,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.parts):
            self.kill(name)

    def run(self, *words, module="trialmon.cli"):
        """What a command prints. It must succeed."""
        command = [sys.executable, "-m", module, *map(str, words)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def migrate_and_add_a_statistician(self):
        """Whom `tests.over_http.Statistician` signs in as."""
        self.passwords = {"statistician": secrets.token_hex()}
        self.run("manage", "shell", "-c", SET_UP.format(**self.passwords))

    def start(self, name, *words, **settings):
        """Runs `trialmon WORDS`, and knows it as `name`."""
        command = [sys.executable, "-m", "trialmon.cli", *words]
        with (self.folder / f"{name}.log").open("a") as log:
            self.parts[name] = subprocess.Popen(
                command, env=self.environment | settings, stdout=log, stderr=log
            )

    def start_web(self, *options):
        self.start("web", "web", f"--port={self.port}", *options)

        def is_listening():
            assert self.parts["web"].poll() is None, self.log("web")
            sockets = psutil.Process(self.parts["web"].pid).net_connections()
            return any(each.status == psutil.CONN_LISTEN for each in sockets)

        until(is_listening, "the web server to listen")

    def processes(self, name):
        return family(self.parts[name].pid)

    def kill(self, name):
        kill(self.processes(name))
        self.parts.pop(name).wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def sql(self, statement):
        return sql(self.environment, statement)
