"""API calls and exports of a trial of 20,000, on the real server over loopback."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.live_server import demo_server
from tests.protocols import as_csv, example
from tests.scripting import Script

from .timing import Row, best_time

SIZE = 20_000


def _simulated() -> bytes:
    random = np.random.default_rng(0)
    columns = random.integers(1, 467, SIZE), random.choice(["Y", "N"], SIZE)
    rows = zip(range(SIZE), *columns, (random.random(SIZE) < 0.09) * 1, strict=True)
    return as_csv(rows, "participant,HOSPNUM,RXASP,ID14")


def _rows(script: Script, folder: Path) -> Iterator[Row]:
    trial, file = script.open_trial(example("stroke")), _simulated()

    def timed(name: str, budget: float, path: str) -> Row:
        seconds = best_time(lambda: len(script.call("GET", f"{trial}/{path}").content), spend=0.5)
        return Row(f"{name}, {SIZE:,} participants", seconds, "budget", budget)

    seconds = best_time(lambda: script.upload(trial, file), spend=0)
    yield Row(f"API: preview and store {SIZE:,} rows", seconds, "budget", 3)
    look = f"looks/{script.looks_when_done(trial)[0]['id']}"
    yield timed("API: the trial", 0.2, "")
    yield timed("API: a look", 0.2, look)
    yield timed("API: the last page of 100", 0.2, f"participants?offset={SIZE - 100}")
    yield timed("API: a page of 1,000", 0.2, "participants?limit=1000")
    yield timed("Export as CSV", 1, "export")
    yield timed("Export as Excel", 3, "export?format=xlsx")
    yield timed("A look's bundle", 1, f"{look}/bundle")
    (bundle := folder / "look.zip").write_bytes(
        script.call("GET", f"{trial}/{look}/bundle").content
    )
    command = [sys.executable, "-m", "trialmon.cli", "analyse", bundle]
    seconds = best_time(lambda: subprocess.run(command, check=True, capture_output=True).returncode)
    yield Row("Reproduce that bundle, with the command's start-up", seconds, "budget", 2)
    numbers = itertools.count()

    def record() -> None:
        number = str(next(numbers))
        body = {"participant": number, "state": "lost", "reason": "Moved away"}
        script.call("POST", f"{trial}/outcomes", json=body, headers={"Idempotency-Key": number})

    name = f"API: an outcome with an idempotency key, {SIZE:,} participants"
    yield Row(name, best_time(record, spend=0.3), "budget", 0.2)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        yield from _rows(Script(server), Path(folder))
