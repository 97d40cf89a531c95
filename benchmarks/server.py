"""The real server on loopback, through its pages, with a real worker."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tests.live_server import demo_server
from tests.over_http import Statistician
from tests.protocols import as_csv, example

from .timing import Row, best_time


def _once(work: Callable[[], None]) -> float:
    return best_time(work, spend=0)


def _stroke_rows(size: int, *, ids: bool) -> bytes:
    """Simulated, in the shape of the International Stroke Trial."""
    random = np.random.default_rng(0)
    columns = [
        random.integers(1, 467, size),
        random.choice(["Y", "N"], size),
        (random.random(size) < 0.09) * 1,
    ]
    if ids:
        return as_csv(zip(range(size), *columns, strict=True), "participant,HOSPNUM,RXASP,ID14")
    return as_csv(zip(*columns, strict=True), "HOSPNUM,RXASP,ID14")


def _replay(user: Statistician) -> Iterator[Row]:
    trial, data = user.open_trial(example("stroke")), _stroke_rows(20_000, ids=False)

    def replay() -> None:
        user.upload(trial, data, replay="on")
        user.wait_for("/alerts/", "Replay of 20 looks")

    yield Row("Upload 20,000 rows and replay their 20 looks", _once(replay), "budget", 10)
    look = re.findall(r'href="([^"]+/looks/[^"]+)"', user.get(trial))[0]
    pages = {
        "Dashboard": trial,
        "A look": look,
        "Participants": f"{trial}participants/",
        "Home": "/",
    }
    for name, path in pages.items():
        seconds = best_time(lambda path=path: len(user.get(path)))
        yield Row(f"{name} page, 20 looks and 20,000 participants", seconds, "budget", 0.2)


def _alert(user: Statistician, size: int) -> Row:
    title = f"Alert at {size}"
    plan = ("every = 1000\nfinal = 20000", f"at = [{size}, {2 * size}]"), ("at = [20000]", "")
    trial = user.open_trial(example("stroke", ('title = "', f'title = "{title} '), *plan))
    user.upload(trial, _stroke_rows(size - 1, ids=True) + b"\nlast,1,Y,")
    user.wait_for(trial, "No look has been held")

    def complete_the_look() -> None:
        user.post(
            f"{trial}participants/outcome/", participant="last", endpoint="death", outcome="no"
        )
        # The trial already has an alert, that its look is near.
        user.wait_for("/alerts/", f"{title} (?s:(?!</li>).)*Look 1: ")

    name = f"From the outcome that completes a look to its alert, at {size:,}"
    return Row(name, _once(complete_the_look), "budget", 1)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user = Statistician(server)
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        yield from _replay(user)
        yield from (_alert(user, size) for size in (600, 20_000, 100_000))
