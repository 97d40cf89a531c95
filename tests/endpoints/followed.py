"""Protocols and simulated files for endpoints that follow participants over time."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.endpoints.made_up import protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_records

TIMES = 'type = "time_to_event"\nbetter = "higher"\n'
COUNTS = 'type = "events"\nbetter = "lower"\n'
LOG_RANK = 'plugin = "spending"'
START = date(2020, 1, 1)


def as_file(rows, header="participant,arm,enrolled,y,y_event"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def simulated(seed, size=80, means=(300, 200), days=400):
    """A finished trial: id, arm, date of entry, days followed, and 1, 0 or lost."""
    rng = np.random.default_rng(seed)
    arms, entries = np.arange(size) % len(means), np.sort(rng.integers(0, days, size))
    ends = [rng.exponential(np.array(means)[arms]), rng.exponential(2000, size), 2 * days - entries]
    rows = zip(arms, entries.tolist(), np.min(ends, axis=0), np.argmin(ends, axis=0), strict=True)
    return [
        (f"P{index}", "ABC"[arm], START + timedelta(entry), int(time), (1, "lost", 0)[status])
        for index, (arm, entry, time, status) in enumerate(rows)
    ]


def refused(*args, data=None, **options):
    """Every problem with a protocol, or with a file under it, as one text."""
    with pytest.raises(Refusal) as refusal:
        read_records(protocol(*args, **options), data or b"")
    return " | ".join(map(str, refusal.value.problems))
