"""The real server on loopback, through its pages, with a real worker."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import requests

from tests.live_server import Server, demo_server
from tests.protocols import as_csv, example

from .timing import Row, best_time


class Statistician:
    def __init__(self, server: Server) -> None:
        self.url, self.session = server.url, requests.Session()
        self.session.trust_env = False
        self.get("/sign-in/")
        password = server.passwords["statistician"]
        self.post("/sign-in/", username="statistician@demo.invalid", password=password)

    def get(self, path: str) -> str:
        response = self.session.get(self.url + path)
        response.raise_for_status()
        return response.text

    def post(self, path: str, file: bytes | None = None, **fields: object) -> str:
        """Where the form leads."""
        data = {"csrfmiddlewaretoken": self.session.cookies["csrftoken"], **fields}
        files = {"file": ("data.csv", file)} if file else None
        response = self.session.post(self.url + path, data, files=files, allow_redirects=False)
        return response.headers["Location"]

    def open_trial(self, protocol: str) -> str:
        return self.post(self.post("/trials/new/", text=protocol), seen=1)

    def wait_for(self, path: str, words: str) -> None:
        deadline = time.monotonic() + 120
        while not re.search(words, page := self.get(path)) or "data-busy" in page:
            if time.monotonic() > deadline:
                raise TimeoutError(words)
            time.sleep(0.1)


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
        user.post(f"{trial}upload/", data, replay="on")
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
    user.post(f"{trial}upload/", _stroke_rows(size - 1, ids=True) + b"\nlast,1,Y,")
    user.wait_for(trial, "No look has been held")

    def complete_the_look() -> None:
        user.post(
            f"{trial}participants/outcome/", participant="last", endpoint="death", outcome="no"
        )
        user.wait_for("/alerts/", title)

    name = f"From the outcome that completes a look to its alert, at {size:,}"
    return Row(name, _once(complete_the_look), "budget", 2)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user = Statistician(server)
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        yield from _replay(user)
        yield from (_alert(user, size) for size in (600, 20_000, 100_000))
