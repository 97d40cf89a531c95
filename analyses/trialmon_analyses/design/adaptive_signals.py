"""The signals of tables whose arms differ in size, as they do under an adaptive rule."""

from dataclasses import dataclass

import numpy as np

from ..allocation import Latest
from ..inference import Counts
from ..monitoring.cut import Cut
from ..monitoring.endpoints import BinaryTotals
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place
from ..monitoring.standing import setup_of
from ..monitoring.verdict import Verdict, judge
from .signal_maps import SIGNALS, Codes, SignalMaps, SimulatedMetric
from .stages import Stage, sides_of

#: What it costs to judge the tables of one pair of sizes, in tables visited.
SIZE_WORK = 40_000
#: From this many tables of the same sizes, a grid of them is cheaper than each on its own.
_WORTH_A_GRID = 25


@dataclass(frozen=True)
class Tables:
    """Good and bad outcomes, by (arm, table)."""

    good: Counts
    bad: Counts
    latest: Latest

    def take(self, tables: Counts) -> "Tables":
        latest = Latest(self.latest.arm[tables], self.latest.good[tables])
        return Tables(self.good[:, tables], self.bad[:, tables], latest)


def reads_a_forecast(rulebook: Rulebook, place: Place) -> bool:
    """Whether a rule reads an analysis too dear to run between looks, as a forecast is."""
    read = {hurdle.metric for test in rulebook.tests(place) for hurdle in test.hurdles}
    return any(
        not any(metric.running for metric in analysis.declared.values())
        for analysis in rulebook.analyses.values()
        if read & analysis.declared.keys()
    )


def signals_of(maps: SignalMaps, place: Place, tables: Tables) -> Codes:
    """Each table's code with futility obeyed, and then with non-binding futility ignored."""
    protocol, known = maps.protocol, tables.good + tables.bad
    events = tables.good if setup_of(protocol).events_are_good else tables.bad
    codes = np.zeros((2, known.shape[1]), np.uint8)
    of_size = np.bincount(known[0])
    # A forecast follows the allocator, so it needs the latest outcome, and one pass serves all.
    together = not maps.rulebook.tests(place) or (
        not place.final and reads_a_forecast(maps.rulebook, place)
    )
    on_grids = (of_size >= _WORTH_A_GRID) & (not together)

    order, ends = np.argsort(known[0], kind="stable"), of_size.cumsum()
    sides = [protocol.arms.index(arm) for arm in sides_of(protocol)]
    for size in np.flatnonzero(on_grids).tolist():
        own = order[ends[size] - of_size[size] : ends[size]]
        rows, columns = (events[side, own] for side in sides)
        window = range(rows.min(), rows.max() + 1), range(columns.min(), columns.max() + 1)
        totals = BinaryTotals.of(0, size), BinaryTotals.of(0, place.count - size)
        found = maps.at(Stage(protocol, place, totals), window)
        cells = rows - window[0].start, columns - window[1].start
        codes[:, own] = found.obeyed[cells], found.ignored[cells]

    if (rest := np.flatnonzero(~on_grids[known[0]])).size:
        arms = tuple(map(BinaryTotals.of, events[:, rest], known[:, rest]))
        cut = Cut({protocol.primary: arms}, latest=tables.take(rest).latest)
        metrics = maps.rulebook.metrics(cut, place)
        for name, estimate in metrics.items():
            if np.any(estimate.error):
                raise SimulatedMetric(f'The metric "{name}" is itself simulated.')
        verdict = judge(protocol, cut, place, metrics)
        codes[0, rest], codes[1, rest] = _codes(verdict), _codes(verdict.binding_only())
    return codes


def _codes(verdict: Verdict) -> Counts:
    return np.asarray(sum(code * verdict.signals[signal] for code, signal in enumerate(SIGNALS)))
