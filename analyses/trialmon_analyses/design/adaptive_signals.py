"""The signals of tables whose arms differ in size, as they do under an adaptive rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..allocation import Latest
from ..inference import Counts
from ..monitoring.cut import Cut
from ..monitoring.endpoints import BinaryTotals
from ..monitoring.protocol import AT_ONCE, Protocol, Rule
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place
from ..monitoring.standing import setup_of
from ..monitoring.verdict import Signal, judge
from .signal_maps import SIGNALS, Codes, SignalMaps, SimulatedMetric
from .stages import Stage, sides_of

#: What it costs to judge the tables of one pair of sizes, in tables visited.
SIZE_WORK = 40_000
#: From this many tables of the same sizes, a grid of them is cheaper than each on its own.
_WORTH_A_GRID = 25
#: Each code's place in the precedence of signals.
_RANK = np.array([list(Signal).index(signal) for signal in SIGNALS])


@dataclass(frozen=True)
class Tables:
    """Good and bad outcomes, by (arm, table)."""

    good: Counts
    bad: Counts
    latest: Latest

    def take(self, tables: Counts) -> "Tables":
        latest = Latest(self.latest.arm[tables], self.latest.good[tables])
        return Tables(self.good[:, tables], self.bad[:, tables], latest)


@dataclass(frozen=True)
class AdaptiveSignals:
    """Codes are by (futility obeyed or non-binding futility ignored, table)."""

    protocol: Protocol

    @cached_property
    def _books(self) -> tuple[Rulebook, Rulebook]:
        """The plain rules, and those that read an analysis too dear to run between looks."""
        dear = {
            name.removesuffix(AT_ONCE)
            for name, analysis in Rulebook(self.protocol).analyses.items()
            if not any(metric.running for metric in analysis.declared.values())
        }
        rules: tuple[list[Rule], list[Rule]] = [], []
        for rule in self.protocol.rules:
            rules[any(each.analysis in dear for each in rule.when)].append(rule)
        plain, forecasts = (Rulebook(self.protocol.changed(rules=tuple(each))) for each in rules)
        return plain, forecasts

    def has_rules(self, place: Place) -> bool:
        return any(book.tests(place) for book in self._books)

    def reads_a_forecast(self, place: Place) -> bool:
        return not place.final and bool(self._books[1].tests(place))

    def at(self, place: Place, tables: Tables) -> Codes:
        plain, forecasts = self._books
        if not self.reads_a_forecast(place):
            return _by_size(Rulebook(self.protocol), place, tables)
        # A forecast needs the latest outcome, and one backward pass serves every size.
        one, other = _by_size(plain, place, tables), _together(forecasts, place, tables)
        return np.where(_RANK[one] < _RANK[other], one, other)


def _events(protocol: Protocol, tables: Tables) -> Counts:
    return tables.good if setup_of(protocol).events_are_good else tables.bad


def _by_size(rulebook: Rulebook, place: Place, tables: Tables) -> Codes:
    protocol, sizes = rulebook.protocol, tables.good[0] + tables.bad[0]
    maps, events = SignalMaps(protocol), _events(protocol, tables)
    of_size = np.bincount(sizes)
    on_grids = (of_size >= _WORTH_A_GRID) & bool(rulebook.tests(place))
    order, ends = np.argsort(sizes, kind="stable"), of_size.cumsum()
    sides = [protocol.arms.index(arm) for arm in sides_of(protocol)]
    codes = np.zeros((2, len(sizes)), np.uint8)
    for size in np.flatnonzero(on_grids).tolist():
        own = order[ends[size] - of_size[size] : ends[size]]
        rows, columns = (events[side, own] for side in sides)
        window = range(rows.min(), rows.max() + 1), range(columns.min(), columns.max() + 1)
        totals = BinaryTotals.of(0, size), BinaryTotals.of(0, place.count - size)
        found = maps.at(Stage(protocol, place, totals), window)
        cells = rows - window[0].start, columns - window[1].start
        codes[:, own] = found.obeyed[cells], found.ignored[cells]
    rest = np.flatnonzero(~on_grids[sizes])
    codes[:, rest] = _together(rulebook, place, tables.take(rest))
    return codes


def _together(rulebook: Rulebook, place: Place, tables: Tables) -> Codes:
    protocol, known = rulebook.protocol, tables.good + tables.bad
    codes = np.zeros(known.shape, np.uint8)
    if not known.size:
        return codes
    arms = tuple(map(BinaryTotals.of, _events(protocol, tables), known))
    cut = Cut({protocol.primary: arms}, latest=tables.latest)
    metrics = rulebook.metrics(cut, place)
    for name, estimate in metrics.items():
        if np.any(estimate.error):
            raise SimulatedMetric(f'The metric "{name}" is itself simulated.')
    verdict = judge(protocol, cut, place, metrics)
    for row, each in zip(codes, (verdict, verdict.binding_only()), strict=True):
        row[:] = sum(code * each.signals[signal] for code, signal in enumerate(SIGNALS))
    return codes
