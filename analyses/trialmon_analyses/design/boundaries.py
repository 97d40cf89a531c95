"""Decision tables: which counts give which signal."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..blocks import Part
from .exact import ExactEngine
from .signal_maps import SIGNALS, Codes
from .stages import ANY_RATES, Stage

#: Inclusive ranges of the number of events.
Ranges = list[tuple[int, int]]
STOPS = ("success", "futility", "harm", "not_evaluated")


class Stops(Part):
    """The arm's counts that give each signal. Any other count lets the trial go on or end."""

    success: Ranges = []
    futility: Ranges = []
    harm: Ranges = []
    not_evaluated: Ranges = []

    def signal_at(self, events: int) -> str | None:
        found = (
            name for name in STOPS for low, high in getattr(self, name) if low <= events <= high
        )
        return next(found, None)


class Column(Stops):
    """The same, for an inclusive range of counts on the control."""

    control: tuple[int, int]


class Boundary(Stops):
    """One look's decision table. With two arms the ranges are all in `by_control`."""

    planned: int
    #: The outcomes on the arm, and then on the control.
    sizes: list[int]
    by_control: list[Column] = []

    def given(self, control_events: int) -> Stops:
        return next((each for each in self.by_control if control_events <= each.control[1]), self)


def ranges_of(codes: Codes, first: int = 0) -> Iterator[dict[str, Ranges]]:
    """For each column of a map, each signal's runs of counts. Its first row is count `first`."""
    starts = np.ones(codes.shape, bool)
    starts[1:] = codes[1:] != codes[:-1]
    columns, rows = np.nonzero(starts.T)
    signals = [SIGNALS[code].value for code in codes[rows, columns].tolist()]
    # A run ends before the next begins, and a column's last run wraps round to the last row.
    ends = (np.roll(rows, -1) - 1) % len(codes)
    runs = list(zip(signals, (rows + first).tolist(), (ends + first).tolist(), strict=True))
    for start, stop in pairwise([*np.flatnonzero(rows == 0).tolist(), len(runs)]):
        ranges: dict[str, Ranges] = {}
        for signal, low, high in runs[start:stop]:
            if signal in STOPS:
                ranges.setdefault(signal, []).append((low, high))
        yield ranges


def boundary_at(engine: ExactEngine, stage: Stage) -> Boundary:
    codes = engine.maps.at(stage, stage.window(ANY_RATES)).obeyed
    arms = len(engine.protocol.arms)
    known = {"planned": stage.place.count, "sizes": stage.known[:arms]}
    if arms == 1:
        return Boundary.model_validate(known | next(ranges_of(codes)))
    firsts = [0, *(np.flatnonzero((codes[:, 1:] != codes[:, :-1]).any(axis=0)) + 1).tolist()]
    spans = [(first, after - 1) for first, after in pairwise([*firsts, codes.shape[1]])]
    columns = zip(spans, ranges_of(codes[:, firsts]), strict=True)
    by_control = [{"control": span, **ranges} for span, ranges in columns]
    return Boundary.model_validate({**known, "by_control": by_control})
