"""The real thing, for tests and benchmarks: `trialmon serve --demo` in processes of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.services import free_port


@dataclass(frozen=True)
class Server:
    url: str
    folder: Path
    #: By role, whose address is ROLE@demo.invalid.
    passwords: dict
    process: subprocess.Popen
    environment: dict


@contextmanager
def demo_server(folder, **settings):
    port, log = free_port(), folder / "server.log"
    inherited = {"DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "TRIALMON_URL"}
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment |= {"TRIALMON_DATA": str(folder / "data"), **settings}
    command = [sys.executable, "-m", "trialmon.cli", "serve", "--demo", f"--port={port}"]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while "Ctrl-C" not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        passwords = dict(re.findall(r"(\w+)@demo\.invalid +(\w+)", log.read_text()))
        yield Server(f"http://127.0.0.1:{port}", folder, passwords, process, environment)
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(60)
