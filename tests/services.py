"""PostgreSQL and Redis of our own, on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, what, seconds=300):
    """The first true value of `condition()`. The limit is far beyond a loaded machine's needs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return value


def family(pid):
    """A process and all its descendants, parents first."""
    with suppress(psutil.NoSuchProcess):
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    return []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Postgres:
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )

    def __init__(self, *, durable=False):
        """Without `durable`, it outlives its own crash but would not outlive the machine's."""
        self.port, self._numbers = free_port(), itertools.count()
        self._fsync = "on" if durable else "off"
        # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
        self._user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trialmon-postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--auth=trust", "--username=trialmon", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [Path(self.initdb).with_name(program), "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--timeout=180", "--log=log", "-o", options)
        self.pid = int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def crash(self):
        """No checkpoint is written, so the next start recovers from the log."""
        processes = family(self.pid)
        with suppress(subprocess.CalledProcessError):  # it has stopped by itself
            self._run("pg_ctl", "stop", "--mode=immediate")
        until(lambda: not any(map(is_alive, processes)), "PostgreSQL to stop")

    def fill_its_disk(self):
        """Every write to a file fails until it is started afresh."""
        for each in family(self.pid):
            subprocess.run(["prlimit", f"--pid={each.pid}", "--fsize=0"], user=self._user)

    def url(self, database="postgres"):
        return f"postgres://trialmon@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The address of an empty one."""
        name = f"trialmon_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis:
    program = shutil.which("redis-server")

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            command, cwd=tempfile.gettempdir(), stdout=subprocess.DEVNULL
        )
        until(self._answers, "Redis to start")

    def crash(self):
        self.process.kill()
        self.process.wait()
