"""Tables whose arms differ in size, from one grid at the largest sizes.

A posterior probability is the predictive mean of what it will be after more outcomes. So a grid at
larger sizes gives every smaller table, under any prior. All terms are positive, so small tails
keep the grid's digits. Counts here are indexed by (ARM or CONTROL, table).
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from .basics import Counts, Floats
from .rate import BetaPrior, Rate

LEAST = np.exp(-200)
"""A smaller result is not to be trusted."""

_FLOOR = -230.0  # keeps subnormal numbers, which are very slow, out of the products
_CHUNK = 512  # tables whose rows stay in the processor's cache
_WIDEST = 400  # counts in a grid, which bounds the memory

# Rough costs in microseconds: only their proportions matter.
_ALONE = 40.0
_GRID = 900.0
_CELL = 0.02
_WEIGHT = 0.008
_PRODUCT = 0.0001
_GATHER = 0.001


def by_blocks(
    priors: Sequence[BetaPrior],
    events: Counts,
    totals: Counts,
    on_grid: Callable[[Rate, Rate], Floats],
) -> Floats:
    """A probability for each table, or NaN for one that is cheaper to compute on its own."""
    found = np.full(events.shape[1], np.nan)
    for block in _plan(np.vstack([events, totals - events]), np.arange(found.size))[1]:
        arm, control = map(_Onward, priors, events[:, block], totals[:, block])
        grid = np.maximum(on_grid(arm.ends, control.ends), np.exp(_FLOOR))
        rows, columns = arm.weights() @ grid, control.weights()
        for start in range(0, block.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            found[block[part]] = np.vecdot(rows[arm.which[part]], columns[control.which[part]])
    return found


def _plan(cells: Counts, tables: Counts) -> tuple[float, list[Counts]]:
    """The least cost found, and its blocks. The cells are both arms' events, then their others."""
    alone = _ALONE * tables.size
    if alone < _GRID:
        return alone, []
    own = cells.take(tables, axis=1)
    least = own.min(axis=1)
    spans = own.max(axis=1) - least + 1
    widths = (own[:2] + own[2:]).max(axis=1) - least[:2] - least[2:] + 1
    distinct = np.minimum(spans[:2] * spans[2:], tables.size)
    rows, columns = widths.tolist()
    cost = _GRID + _WEIGHT * float(distinct @ widths) + _GATHER * tables.size * columns
    cost += rows * columns * (_CELL + _PRODUCT * distinct[0])
    plans: list[tuple[float, list[Counts]]] = [(alone, [])]
    plans += [(cost, [tables])] * (max(rows, columns) <= _WIDEST)
    if cost > 3 * _GRID:
        widest = spans.argmax()
        lower = own[widest] < least[widest] + spans[widest] // 2
        if lower.any():
            one, other = _plan(cells, tables[lower]), _plan(cells, tables[~lower])
            plans.append((one[0] + other[0], one[1] + other[1]))
    return min(plans, key=lambda plan: plan[0])


class _Onward:
    """One arm's distinct counts in a block, and where they can lead at its largest size."""

    def __init__(self, prior: BetaPrior, events: Counts, totals: Counts) -> None:
        others, size = totals - events, totals.max()
        ends = np.arange(events.min(), size - others.min() + 1)
        self.ends = Rate(prior, ends, np.asarray(size))
        keys = (events - events.min()) * ends.size + (others - others.min())
        present = np.bincount(keys) > 0
        #: The row of `weights` for each table.
        self.which = (present.cumsum() - 1)[keys]
        self._events, self._others = np.divmod(np.flatnonzero(present), ends.size)
        self._now = Rate(prior, self._events + ends[0], size - self._to_come)

    @property
    def _to_come(self) -> Counts:
        return np.asarray(self.ends.events.size - 1 - self._events - self._others)

    def weights(self) -> Floats:
        """The predictive chance of each end, by (distinct counts, end)."""
        width = self.ends.events.size
        log_factorials = gammaln(np.arange(1.0, width + 1))
        # Row k has -log j! in column k + j, and nothing before column k.
        padded = np.concatenate([np.full(width - 1, -np.inf), -log_factorials])
        shifted = sliding_window_view(padded, width)[::-1]
        logs: Floats = shifted[self._events]
        logs += np.ascontiguousarray(shifted[:, ::-1])[self._others]
        logs += self.ends.log_marginal()
        logs += (log_factorials[self._to_come] - self._now.log_marginal())[:, None]
        np.exp(np.maximum(logs, _FLOOR, out=logs), out=logs)
        logs *= 1 / logs.sum(axis=1, keepdims=True)  # takes up the rounding
        return logs
