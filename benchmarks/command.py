"""The command on awkward designs and files. All data are simulated.

Start-up is timed as a whole process, and the rest through `main`, so without imports.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from trialmon.cli import main

from .timing import Row, best_time

FIVE_LOOKS = Path(__file__).parents[1] / "examples" / "five-looks.toml"
FUTILITY = (
    "[scenarios.null]",
    '[[rules]]\nsignal = "futility"\nwhen = { metric = "forecast.probability", below = 0.05 }\n'
    "[scenarios.null]",
)
MIXTURE = ("beta = [1, 1]", "beta = [[6.5, 18.2], [0.5, 0.5]], weights = [0.7, 0.3]")
ODDS_RATIO = ('"difference"\ncuts = [0]', '"odds_ratio"\ncuts = [1.2]')
NINE_TO_ONE = ("[looks]", "[allocation]\nratio = [9, 1]\n[looks]")
RARE = [
    ("0.25, standard = 0.25", "0.004, standard = 0.004"),
    ("0.35, standard = 0.25", "0.01, standard = 0.004"),
]


def _looks(every: int, final: int) -> tuple[str, str]:
    return "every = 100\nfinal = 500", f"every = {every}\nfinal = {final}"


def _protocol(*changes: tuple[str, str]) -> str:
    text = FIVE_LOOKS.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def _data(size: int, *, measured: bool = False) -> str:
    rng, arms, start = np.random.default_rng(size), ("new", "standard"), date(2018, 1, 1)
    values = rng.normal(50, 10, size).round(3) if measured else rng.binomial(1, 0.3, size)
    return "participant,arm,enrolled,response\n" + "".join(
        f"P{row},{arms[row % 2]},{start + timedelta(row * 1500 // size):%d/%m/%Y},{value}\n"
        for row, value in enumerate(values.tolist())
    )


def _seconds(command: str, protocol: str, data: str = "", *options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, "protocol.toml"): protocol, Path(folder, "data.csv"): data}
        for path, text in files.items():
            path.write_text(text)
        given = [str(path) for path, text in files.items() if text]

        def run() -> int:
            with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")):
                return main([command, *given, *(each.format(folder) for each in options)])

        return best_time(run, expected=0)


def _start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        # All run from compiled bytecode, as an installed package does.
        settings = {**os.environ, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}

        def process(*arguments: str) -> float:
            def run() -> int:
                command = [sys.executable, *arguments]
                return subprocess.run(command, capture_output=True, env=settings).returncode

            run()
            return best_time(run, expected=0, spend=3)

        yield Row("trialmon --help", process("-m", "trialmon.cli", "--help"), "budget", 0.15)
        bare = process("-c", "import scipy.special, pydantic")
        ours = process("-m", "trialmon.cli", "design", str(FIVE_LOOKS))
        yield Row("trialmon design, whole process", ours, "twice the bare imports", 2 * bare)


def _designs() -> Iterator[Row]:
    for name, changes in {
        "nine to one, with a forecast": [NINE_TO_ONE, FUTILITY],
        "a mixture prior, with a forecast": [MIXTURE, FUTILITY],
        "an odds ratio with a margin": [ODDS_RATIO],
        "rare events in 10,000": [*RARE, _looks(2000, 10_000)],
        "five looks to 5,000": [_looks(1000, 5000)],
        "a look after each of 500": [_looks(1, 500)],
    }.items():
        yield Row(f"design: {name}", _seconds("design", _protocol(*changes)), "budget", 1)


def _analyses() -> Iterator[Row]:
    large, replay = _looks(10_000, 100_000), "--replay"
    means = _protocol(large, ('"binary"', '"continuous"'), ("prior = { beta = [1, 1] }", ""))
    cases: dict[str, tuple[str, ...]] = {
        "100,000 rows": (_protocol(large), _data(100_000)),
        "100,000 measurements": (means.partition("[scenarios")[0], _data(100_000, measured=True)),
        "replay a look after each of 500": (_protocol(_looks(1, 500)), _data(500), replay),
        "replay 100 looks, with a report": (
            _protocol(_looks(10, 1000)),
            _data(1000),
            replay,
            "--report",
            "{}/report.pdf",
        ),
    }
    for name, case in cases.items():
        yield Row(f"analyse: {name}", _seconds("analyse", *case), "budget", 1)


def rows() -> Iterator[Row]:
    for part in (_start_up, _designs, _analyses):
        yield from part()
