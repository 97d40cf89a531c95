"""The web server, the workers and the sweeper, run together until they are told to stop."""

import fcntl
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from trialmon.background.broker import reset_broker
from trialmon.background.sweeper import SWEEP_SECONDS, sweep
from trialmon_analyses.problems import Refusal
from trialmon_analyses.text import MAX_FILE_BYTES

log = logging.getLogger(__name__)
GRACE_SECONDS = 8
LOWEST_PRIORITY = 19


@contextmanager
def sole_server() -> Iterator[None]:
    """A second server on one data folder would empty the first one's broker."""
    with (settings.DATA_FOLDER / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"trialmon is already running on {settings.DATA_FOLDER}.") from None
        reset_broker()
        yield


def listen(host: str, port: int) -> Any:
    try:
        return create_server(
            get_wsgi_application(),
            host=host,
            port=port,
            threads=8,
            ident="trialmon",
            max_request_body_size=MAX_FILE_BYTES + 1_000_000,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}:{port} ({error}). Choose another --port.") from None


def _start_worker(queue: str) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "celery", "--quiet", "--app", "trialmon.site.worker", "worker"]
    options = [f"--queues={queue}", f"--concurrency={settings.QUEUES[queue]}"]
    alone = [
        f"--hostname={queue}@%h",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
    # A group of its own, so that its pool can be ended with it.
    worker = subprocess.Popen(
        [*command, *options, *alone],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        process_group=0,
    )
    if queue == "designs":
        # A long simulation takes only the time that looks and pages leave.
        os.setpriority(os.PRIO_PGRP, worker.pid, LOWEST_PRIORITY)
    return worker


def _end(worker: "subprocess.Popen[bytes]") -> None:
    """Work that is cut short is leased, and so is taken up again at the next start."""
    with suppress(subprocess.TimeoutExpired):
        worker.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


def serve(web_server: Any) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    workers = {queue: _start_worker(queue) for queue in settings.QUEUES}
    threading.Thread(target=web_server.run, daemon=True).start()
    try:
        while not stopping.wait(SWEEP_SECONDS):
            sweep()
            for queue, worker in workers.items():
                if worker.poll() is not None:
                    log.error("The %s worker ended, and is being started again.", queue)
                    _end(worker)
                    workers[queue] = _start_worker(queue)
    finally:
        for worker in workers.values():
            worker.terminate()
        for worker in workers.values():
            _end(worker)
