"""Public trials of a time to an event, reshaped into one clean row for each participant.

Each function takes the folder that the `trial_data` fixture names. Times are in days.
"""

import csv
from dataclasses import asdict, dataclass
from datetime import date, timedelta

import numpy as np


@dataclass(frozen=True)
class Row:
    participant: str
    arm: str
    time: int
    event: int
    site: str = ""
    enrolled: date | None = None


def _read(folder, name, delimiter=","):
    with (folder / "trials" / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def veteran(folder):
    arms = {"1": "standard", "2": "test"}
    rows = _read(folder, "veteran.csv")
    return [Row(r["rownames"], arms[r["trt"]], int(r["time"]), int(r["status"])) for r in rows]


def cgd(folder):
    """The first infection."""
    arms = {"rIFN-g": "interferon", "placebo": "placebo"}
    return [
        Row(r["id"], arms[r["treat"]], int(r["tstop"]), int(r["status"]), r["center"], entry)
        for r in _read(folder, "cgd.csv")
        if r["enum"] == "1" and (entry := date.fromisoformat(r["random"]))
    ]


def udca(folder):
    """The earliest of eight kinds of treatment failure."""
    rows = []
    for r in _read(folder, "udca.csv"):
        dates = {k: date.fromisoformat(v) for k, v in r.items() if k.endswith(".dt") and v}
        entry, last = dates.pop("entry.dt"), dates.pop("last.dt")
        days = (min(dates.values(), default=last) - entry).days
        arm = {"1": "udca", "0": "placebo"}[r["trt"]]
        rows.append(Row(r["id"], arm, days, int(bool(dates)), enrolled=entry))
    return rows


def colon(folder, outcome="death"):
    kind = {"recurrence": "1", "death": "2"}[outcome]
    rows = [r for r in _read(folder, "colon.csv") if r["etype"] == kind]
    return [Row(r["id"], r["rx"], int(r["time"]), int(r["status"])) for r in rows]


def actg175(folder):
    arms = ["zidovudine", "with_didanosine", "with_zalcitabine", "didanosine"]
    rows = _read(folder, "ACTG175.txt", " ")
    return [Row(r["pidnum"], arms[int(r["arms"])], int(r["days"]), int(r["cens"])) for r in rows]


def arrays(rows, *arms):
    """Times, events, and who is on the first arm, among those on the arms named."""
    kept = [(row.time, row.event, row.arm == arms[0]) for row in rows if row.arm in arms]
    time, event, on_arm = np.array(kept, float).T
    return time, event == 1, on_arm == 1


def write_csv(rows, path):
    """A dated trial gets the columns `enrolled` and `ended`: the event, or the last contact."""
    lines = [{k: v for k, v in asdict(row).items() if v not in ("", None)} for row in rows]
    for line in lines:
        if "enrolled" in line:
            line["ended"] = line["enrolled"] + timedelta(line["time"])
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)
    return path
