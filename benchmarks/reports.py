"""A report of 20 looks at 20,000 simulated participants, through the command and the server."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.live_server import demo_server
from tests.over_http import Statistician
from tests.protocols import EXAMPLES, example

from .server import _stroke_rows
from .timing import Row, best_time

BUDGET = 3


def _command(folder: Path, data: bytes) -> Iterator[Row]:
    (folder / "data.csv").write_bytes(data)
    command = [sys.executable, "-m", "trialmon.cli", "analyse", str(EXAMPLES / "stroke.toml")]
    command += ["data.csv", "--replay", "--report", "report.pdf"]
    for name, options in {"named": [], "coded": ["--coded"]}.items():

        def run(options: list[str] = options) -> None:
            subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)

        workload = f"The command: 20 looks and their report, arms {name}"
        yield Row(workload, best_time(run, spend=3), "budget", BUDGET)


def _server(user: Statistician, data: bytes) -> Iterator[Row]:
    trial = user.open_trial(example("stroke"))
    user.upload(trial, data, replay="on")
    user.wait_for("/alerts/", "Replay of 20 looks")
    closed = re.findall(r'formaction="([^"]+)\.pdf"', user.get(f"{trial}reports/"))[0]
    paths = {
        "Closed report as a page": f"{closed}/",
        "Closed report as a PDF": f"{closed}.pdf",
        "Closed report as a PDF, arms coded": f"{closed}.pdf?coded=true",
        "Open report as a PDF": f"{trial}reports/open.pdf",
    }
    for name, path in paths.items():
        seconds = best_time(lambda path=path: user.session.get(user.url + path).raise_for_status())
        yield Row(f"{name}, 20 looks", seconds, "budget", BUDGET)


def rows() -> Iterator[Row]:
    data = _stroke_rows(20_000, ids=False)
    with tempfile.TemporaryDirectory() as folder:
        yield from _command(Path(folder), data)
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user = Statistician(server)
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        yield from _server(user, data)
