"""Enrolment over HTTP on the real server, with its workers running. All data are simulated."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests.enrolling import BLOCKS, THOMPSON, URN, Visitor, enrol_at_once, protocol, verify
from tests.live_server import demo_server

from .timing import Row

BUDGET = ("budget", 0.05)
AT_ONCE = 2000


def _settle(visitor: Visitor, trial: str) -> None:
    while "data-busy" in visitor.get(f"{trial}members/"):
        time.sleep(0.1)


def _best_times(site: Visitor, trial: str, prefix: str) -> tuple[float, float]:
    """An assignment, and the page that tells it. A site's next one comes after a pause."""
    assigning, telling = [], []
    for number in range(11):
        _settle(site, trial)
        start = time.perf_counter()
        page = site.enrol(trial, f"{prefix}{number}")
        middle = time.perf_counter()
        site.get(page)
        assigning.append(middle - start)
        telling.append(time.perf_counter() - middle)
    return min(assigning), min(telling)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        statistician, site = Visitor(server, "statistician"), Visitor(server, "site")
        rules = [("Blocks", BLOCKS, "AB"), ("Urn", URN, "AB"), ("Thompson", THOMPSON, "ABCD")]
        for name, rule, arms in rules:
            trial = statistician.open_trial(protocol(rule, [5000, 20_000], arms))
            early, _ = _best_times(site, trial, "early")
            others = (f"U{n},{arms[n % len(arms)]},{int(n % 7 < 3)}" for n in range(9985))
            statistician.upload(trial, "\n".join(["participant,arm,response", *others]))
            late, page = _best_times(site, trial, "late")
            yield Row(f"{name}, enrolling participant 10", early, *BUDGET)
            yield Row(f"{name}, enrolling participant 10,000, after an upload", late, *BUDGET)
            yield Row(f"{name}, the page that follows", page, *BUDGET)

        trial = statistician.open_trial(protocol(URN, [500, 1000, 1500, 4000]))
        start = time.perf_counter()
        kits = enrol_at_once(site, trial, AT_ONCE)
        middle = time.perf_counter()
        verified = verify(server, trial.split("/")[2])
        assert len(set(kits.values())) == AT_ONCE
        assert verified.returncode == 0, verified
        assert f"{AT_ONCE:,} assignments verified." in verified.stdout
        assert "Traceback" not in (server.folder / "server.log").read_text()
        each = (middle - start) / AT_ONCE
        yield Row("16 clients, 2,000 participants: each, with page and outcome", each, *BUDGET)
        yield Row("Verifying the 2,000", time.perf_counter() - middle, "one minute", 60, None)
