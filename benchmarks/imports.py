"""Files through the real server's pages, with a real worker: the preview, then storing."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.live_server import demo_server
from tests.over_http import Statistician
from tests.protocols import as_csv

from .timing import Row, best_time

BUDGETS = {20_000: 3, 200_000: 20}
MOST_MEGABYTES = 500
UNREAD = 15
PROTOCOL = """
title = "A large trial"
arms = ["new", "standard"]
endpoints.response = { type = "binary", better = "higher" }
looks.at = [500000]
"""


def _export(size: int, known: float) -> bytes:
    """Simulated, with columns that are not read. The same people, whatever share is known."""
    random = np.random.default_rng(size)
    columns = [
        [f"S-{number:07}" for number in range(size)],
        random.choice(["new", "standard"], size),
        random.integers(1, 400, size),
        (np.datetime64("2020-01-01") + random.integers(0, 1500, size)).astype(str),
        np.where(random.random(size) < known, random.integers(0, 2, size).astype(str), ""),
        *random.integers(0, 200, (UNREAD, size)).tolist(),
    ]
    header = ["participant,arm,site,enrolled,response", *(f"x{n}" for n in range(UNREAD))]
    return as_csv(zip(*columns, strict=True), ",".join(header))


def _peak_megabytes(pid: int) -> float:
    """Of the hungriest of the server's processes. Only Linux says."""
    own = Path(f"/proc/{pid}")
    if not own.exists():
        return 0
    peak = int((own / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1000
    children = (each for path in own.glob("task/*/children") for each in path.read_text().split())
    return max([peak, *(_peak_megabytes(int(each)) for each in children)])


def _timed(user: Statistician, other: Statistician, trial: str, data: bytes) -> tuple[float, float]:
    """The upload's time, and the longest that another user meanwhile waits to save something."""
    elsewhere = other.open_trial(PROTOCOL)
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(best_time, lambda: user.upload(trial, data), spend=0)
        longest = 0.0
        while not upload.done():
            start = time.perf_counter()
            other.post(f"{elsewhere}upload/", b"participant,arm,response\n")
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.2)
        return upload.result(), longest


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user, other = Statistician(server), Statistician(server)
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        for size, budget in BUDGETS.items():
            trial = user.open_trial(PROTOCOL)
            for what, known in [("new rows", 0.5), ("rows, cumulative", 1)]:
                seconds, wait = _timed(user, other, trial, _export(size, known))
                user.wait_for(trial, "No look has been held")
                peak = _peak_megabytes(server.process.pid)
                if peak > MOST_MEGABYTES:
                    raise MemoryError(f"A process took {peak:.0f} MB.")
                name = f"Preview and store {size:,} {what} (peak {peak:.0f} MB)"
                yield Row(name, seconds, "budget", budget)
                yield Row("  Longest wait of another writer meanwhile", wait, "budget", 5)
