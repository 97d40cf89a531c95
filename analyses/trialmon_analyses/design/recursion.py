"""Carries a probability from one stage's table of counts to the next.

Given the counts now, every order of the outcomes is equally likely, whatever the true rates. So
the chance that a trial at a table has not stopped yet is the same in every scenario, and one pass
of hypergeometric averages serves them all. A scenario only weighs the tables.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from ..inference import BetaPrior, Floats
from ..monitoring.verdict import Signal
from .signal_maps import CODE, SignalMap, SignalMaps, has_non_binding_futility
from .stages import Reach, Stage, Window

#: A true rate, or a prior for it.
TrueRate: TypeAlias = float | BetaPrior
#: The chance of success at each pair of the arm's and the control's rates.
SuccessAt: TypeAlias = Callable[[Floats, Floats], Floats]

_BLOCK = 128  # counts that are averaged in one matrix product
_BAND = 4.5  # times the root of the outcomes added: hypergeometric mass beyond it is below 1e-17
_LOG_FLOOR = -100.0  # keeps subnormal numbers, which are very slow, out of the products


@lru_cache(maxsize=256)
def _log_choose(size: int) -> Floats:
    logs = gammaln(np.arange(1.0, size + 2))
    return np.asarray(logs[-1] - logs - logs[::-1])


def chances(truths: Sequence[TrueRate], size: int, counts: range) -> Floats:
    """The chance of each number of events among `size` outcomes, by (truth, count)."""
    events, within = np.arange(counts.start, counts.stop), slice(counts.start, counts.stop)
    rates = np.array([0.5 if isinstance(each, BetaPrior) else each for each in truths])[:, None]
    if rates.min() > 0 and rates.max() < 1:
        logs = events * np.log(rates) + (size - events) * np.log1p(-rates)
    else:
        logs = xlogy(events, rates) + xlog1py(size - events, -rates)
    masses = _exp(logs + _log_choose(size)[within])
    for row, truth in enumerate(truths):
        if isinstance(truth, BetaPrior):
            masses[row] = truth.updated(0, 0).predictive(size)[within]
    return masses


def _exp(logs: Floats) -> Floats:
    return np.exp(logs, out=np.zeros(logs.shape), where=logs > _LOG_FLOOR)


def weighed(table: Floats, arm: Floats, control: Floats) -> Floats:
    """For each truth, the sum of the table weighed by the chances of its rows and columns."""
    return np.asarray(np.vecdot(arm @ table, control))


def _averaged(tables: Floats, before: int, old: range, size: int, new: range) -> Floats:
    """For each count among `size`, the mean over what the count was among `before` (axis 1)."""
    added = size - before
    if not added and old == new:
        return tables
    result = np.zeros((len(tables), len(new), tables.shape[2]))
    if added == 1:
        was_event = (np.arange(new.start, new.stop) / size)[:, None]
        for shift, chance in enumerate([1 - was_event, was_event]):
            low, high = max(new.start, old.start + shift), min(new.stop, old.stop + shift)
            here = slice(low - new.start, high - new.start)
            there = slice(low - shift - old.start, high - shift - old.start)
            result[:, here] += chance[here] * tables[:, there]
        return result
    band, share = _BAND * math.sqrt(min(added, before)), before / max(size, 1)
    of_added = np.append(_log_choose(added), -np.inf)
    for start in range(0, len(new), _BLOCK):
        now = np.array(new[start : start + _BLOCK])
        low = max(old.start, now[0] - added, math.floor(now[0] * share - band))
        high = min(old.stop, now[-1] + 1, math.ceil(now[-1] * share + band) + 1)
        if low < high:
            gained = (now[:, None] - np.arange(low, high)).clip(-1, added + 1)
            logs = of_added[gained] + _log_choose(before)[low:high] - _log_choose(size)[now, None]
            part = tables[:, low - old.start : high - old.start]
            result[:, start : start + _BLOCK] = _exp(logs) @ part
    return result


@dataclass
class _Carried:
    """Probabilities given the table, stacked on the first axis, as of some stage."""

    tables: Floats
    known: tuple[int, int] = (0, 0)
    window: Window = (range(1), range(1))

    def move(self, stage: Stage, window: Window) -> Floats:
        tables = self.tables
        for sides in zip(self.known, self.window, stage.known, window, strict=True):
            tables = _averaged(tables, *sides).swapaxes(1, 2)
        self.tables, self.known, self.window = np.ascontiguousarray(tables), stage.known, window
        return self.tables


@dataclass(frozen=True)
class Arrival:
    """A stage's signals and, for each table, the chance that the trial is still running."""

    stage: Stage
    signals: SignalMap
    running: Floats
    running_if_ignored: Floats

    def chances(self, truths: Sequence[tuple[TrueRate, TrueRate]]) -> list[Floats]:
        """The chances of the rows, and of the columns."""
        sides = zip(zip(*truths, strict=True), self.stage.known, self.signals.window, strict=True)
        return [chances(*side) for side in sides]


def arrivals(maps: SignalMaps, stages: Sequence[Stage], reach: Reach) -> Iterator[Arrival]:
    carried = _Carried(np.ones((1 + has_non_binding_futility(maps.protocol), 1, 1)))
    for stage in stages:
        window = stage.window(reach)
        running, signals = carried.move(stage, window), maps.at(stage, window)
        yield Arrival(stage, signals, running[0], running[-1])
        codes = np.array([signals.obeyed, signals.ignored][: len(running)])
        carried.tables = running * (codes == CODE[Signal.CONTINUE])


def success_if_futility_ignored(
    maps: SignalMaps, stages: Sequence[Stage], reach: Reach
) -> SuccessAt:
    """Carries the chance of a success signal, given the table that the trial would end on."""
    carried = _Carried(np.array([1.0, 0.0]).reshape(2, 1, 1))
    for stage in stages:
        window = stage.window(reach)
        (running, won), codes = carried.move(stage, window), maps.at(stage, window).ignored
        won += running * (codes == CODE[Signal.SUCCESS])
        running *= codes == CODE[Signal.CONTINUE]

    def at(*rates: Floats) -> Floats:
        sides = (each.tolist() for each in rates)
        return weighed(carried.tables[1], *map(chances, sides, carried.known, carried.window))

    return at
