"""An installation of our own, used through its commands."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
PREAMBLE = "from trialmon.site.start import set_up; set_up()\n"


class Installation:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.environment = {"PATH": os.environ["PATH"], "TRIALMON_DATA": str(folder), **settings}

    def run(self, *words, status=0):
        """What the command prints."""
        return self._python("-m", "trialmon.cli", *words, status=status)

    def script(self, code, status=0):
        return self._python("-c", PREAMBLE + code, status=status)

    def _python(self, *words, status):
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command, env=self.environment, cwd=ROOT, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def started(self, *words):
        """A Python process, once it has printed its first line."""
        with subprocess.Popen(
            [sys.executable, *words],
            env=self.environment,
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                process.first_line = process.stdout.readline()
                yield process
            finally:
                process.terminate()
                process.output = process.stdout.read()
                # Which pytest shows if the test fails.
                print(process.output)

    def part(self, *words):
        return self.started("-m", "trialmon.cli", *words)
