"""A time to an event from the file to the look, on simulated data."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import numpy as np

from trialmon_analyses.monitoring import analyse, read_protocol, replay_looks
from trialmon_analyses.tables import read_records

from .timing import Row, best_time

PROTOCOL = """
title = "Simulated"
arms = ["new", "standard"]
control = "standard"
endpoints.y = { type = "time_to_event", better = "higher", follow_up = 365 }
"""
FORECAST = """
looks = { count = "enrolled", at = [300, 600] }
[analyses.forecast]
plugin = "predictive"
parameter = "hazard_ratio"
below = 1
guarantee = 0.975
test = "log_rank"
"""
BOUNDARIES = """
looks.at = [750, 1500, 2250, 3000]
analyses.log_rank.plugin = "spending"
analyses.effect = { plugin = "regions", parameter = "hazard_ratio", cuts = [1], names = ["a", "b"] }
"""


def trial_file(size: int) -> bytes:
    rng, rows = np.random.default_rng(size), ["arm,enrolled,y,y_event"]
    for index, age in enumerate(rng.integers(0, 420, size).tolist()):
        arm, mean = [("new", 1400), ("standard", 1000)][index % 2]
        time = int(rng.exponential(mean))
        rows.append(f"{arm},{date(2024, 1, 1) - timedelta(age)},{min(time, age)},{time <= age}")
    return "\n".join(rows).encode()


def held(plan: str, data: bytes, *, replay: bool) -> None:
    protocol = read_protocol(PROTOCOL + plan)
    records = read_records(protocol, data)
    looks = replay_looks(protocol, records) if replay else [analyse(protocol, records)]
    assert not any(each.failure for look in looks for each in look.findings)


def rows() -> Iterator[Row]:
    seconds = best_time(partial(held, FORECAST, trial_file(300), replay=False))
    yield Row("A look shaped like W9, from the file: 10,000 imputations", seconds, "budget", 0.4)
    seconds = best_time(partial(held, BOUNDARIES, trial_file(20_000), replay=True))
    yield Row("Replay four looks by events at 20,000 times, from the file", seconds, "budget", 1)
