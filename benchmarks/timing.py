"""Timing, and the rows of the table that every area reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

HEADERS = ("workload", "trialmon", "peer or budget", "ratio", "goal")
QUOTED_NOTE = "* Quoted from one 2.6 GHz core, not measured in this run."


@dataclass(frozen=True)
class Row:
    """A time beside a peer's or a budget. The goal is the least ratio of theirs to ours."""

    workload: str
    seconds: float
    against: str
    against_seconds: float
    goal: float | None = 1
    quoted: bool = False

    def cells(self) -> tuple[str, ...]:
        ratio = self.against_seconds / self.seconds
        against = f"{self.against} {duration(self.against_seconds)}{'*' if self.quoted else ''}"
        verdict = ""
        if self.goal is not None:
            verdict = f"{self.goal:,g}×: {'met' if ratio >= self.goal else 'NOT MET'}"
        times = f"{ratio:,.{1 if ratio < 100 else 0}f}×"
        return self.workload, duration(self.seconds), against, times, verdict


def best_time(
    work: Callable[[], ArrayLike | None],
    *,
    expected: ArrayLike | None = None,
    tolerance: float = 1e-10,
    spend: float = 1.0,
) -> float:
    """The least time of the runs that fit in `spend` seconds; a wrong answer is an error."""
    best, deadline = float("inf"), time.perf_counter() + spend
    while True:
        start = time.perf_counter()
        answer = work()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            break
    if expected is not None:
        np.testing.assert_allclose(np.asarray(answer), expected, rtol=0, atol=tolerance)
    return best


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
