"""Two arms: the posterior of the difference, ratio and odds ratio of their rates."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import ClassVar, Self

import numpy as np
from scipy.special import digamma, ndtri, zeta

from . import grids, mixed_sizes, pairs
from .basics import Counts, Flags, Floats, Side, distinct
from .contour import ARM, CONTROL, Contour
from .distribution import Distribution
from .rate import Component, Rate
from .special import log_beta

_FEW = 16  # tables that are always given to the careful routine
_TABLES_PER_LINE = 8  # tables on their own that cost more than one line of a grid with gaps
_CELLS_PER_TABLE = 200  # cells of a grid that cost less than one table on its own


@dataclass(frozen=True, eq=False)
class Comparison(Distribution):
    """A parameter that rises with the arm's rate and falls with the control's."""

    arm: Rate
    control: Rate

    no_effect: ClassVar[float]

    @staticmethod
    @abstractmethod
    def _contour(cut: Floats) -> Contour: ...

    @staticmethod
    @abstractmethod
    def _log_slope(log_p: Floats, log_q: Floats) -> Floats:
        """log d(arm's rate) / d(cut) for a difference, or / d(log cut) for a ratio."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.arm.shape, self.control.shape)

    @property
    def _keeps_small_tails(self) -> bool:
        return math.prod(self.shape) <= _FEW

    def careful_tail(self, x: float, side: Side, where: Flags) -> Floats:
        """The tail for some tables of the batch, exactly as a live look would compute it."""
        return np.exp(self._tables(where)._log_tail(x, side, pairs.UNDERFLOW))

    def _tail(self, x: float, side: Side) -> Floats:
        # A large batch keeps no smaller tails table by table than it would on a grid.
        deepest = pairs.UNDERFLOW if self._keeps_small_tails else pairs.DEPTH
        return self._batched(
            lambda grid: grid._grid_tail(x, side),
            lambda tables: np.exp(tables._log_tail(x, side, deepest)),
        )

    def _batched(
        self,
        on_grid: Callable[[Self], Floats],
        by_table: Callable[[Self], Floats],
        *,
        logs: bool = False,
    ) -> Floats:
        """A probability or its logarithm: from grids where that is cheaper, else table by table."""
        size = math.prod(self.shape)
        if size <= _FEW:
            return by_table(self) if size else np.empty(self.shape)
        arm, control = self.arm, self.control
        rows, columns = _span(arm), _span(control)
        if 0 < len(rows) * len(columns) <= _CELLS_PER_TABLE * size:
            grid = on_grid(type(self)(_covering(arm, rows), _covering(control, columns)))
            if _is_range(arm, (len(rows), 1)) and _is_range(control, (1, len(columns))):
                return grid
            cells = grid[arm.events - rows.start, control.events - columns.start]
            return cells if cells.shape == self.shape else np.broadcast_to(cells, self.shape).copy()

        if rows and columns and not logs:
            # Counts far apart, as on a map of missing outcomes, can still share their nodes.
            (few, row), (others, column) = (
                np.unique(rate.events, return_inverse=True) for rate in (arm, control)
            )
            if _TABLES_PER_LINE * (few.size + others.size) <= size:
                grid = on_grid(type(self)(_covering(arm, few), _covering(control, others)))
                return np.broadcast_to(grid[row, column], self.shape).copy()

        def chances(*rates: Rate) -> Floats:
            grid = on_grid(type(self)(*rates))
            return np.exp(grid) if logs else grid

        counts = np.array(self._counts()).reshape(4, -1)
        priors = arm.prior, control.prior
        found = mixed_sizes.by_blocks(priors, counts[::2], counts[1::2], chances)
        if logs:
            found = np.log(np.where(found > mixed_sizes.LEAST, np.minimum(found, 1), np.nan))
        if (rest := np.flatnonzero(np.isnan(found))).size:
            first, which = distinct(*counts[:, rest])
            found[rest] = by_table(self._tables(np.unravel_index(rest[first], self.shape)))[which]
        return found.reshape(self.shape)

    def _counts(self) -> tuple[Counts, ...]:
        arm, control = self.arm, self.control
        return np.broadcast_arrays(arm.events, arm.total, control.events, control.total)

    def _tables(self, where: Flags | tuple[Counts, ...]) -> Self:
        counts = [values[where] for values in self._counts()]
        return type(self)(Rate(self.arm.prior, *counts[:2]), Rate(self.control.prior, *counts[2:]))

    def _components(self) -> Iterator[tuple[Component, Component]]:
        return ((one, other) for one in self.arm.components for other in self.control.components)

    def _grid_tail(self, x: float, side: Side) -> Floats:
        return grids.tails(self._contour(np.array([x], float)), self.arm, self.control, side)

    def _pairs(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Shapes a and b, cuts and log weights for each pair of components, table and cut."""
        count = len(self.arm.components) * len(self.control.components)
        table = np.empty((6, count, *np.broadcast_shapes(self.shape, x.shape)))
        for place, (arm, control) in enumerate(self._components()):
            fields = (arm.a, control.a, arm.b, control.b, x, arm.log_weight + control.log_weight)
            for row, values in enumerate(fields):
                table[row, place] = values
        return table[:2].reshape(2, -1), table[2:4].reshape(2, -1), table[4].ravel(), table[5]

    def _log_tail(self, x: float, side: Side, deepest: float) -> Floats:
        a, b, cut, log_weights = self._pairs(np.array(x))
        logs = pairs.log_tails(self._contour(cut), a, b, deepest)[side == "above"]
        if x == self.no_effect:
            # Symmetry gives exactly one half, which rounding must not move off a tie.
            alike = (a[ARM] == a[CONTROL]) & (b[ARM] == b[CONTROL])
            logs[alike | (a == b).all(axis=0)] = math.log(0.5)
        return _log_mixed(logs, log_weights)

    def _density(self, x: Floats) -> Floats:
        return self.density_to_depth(x, pairs.UNDERFLOW)

    def density_to_depth(self, x: Floats, deepest: float) -> Floats:
        """The density inside the support, leaving out each arm's masses below exp(-deepest)."""
        a, b, cut, log_weights = self._pairs(x)
        if not cut.size:
            return np.empty(x.shape)
        logs = pairs.log_density(self._contour(cut), a, b, deepest, self._log_slope)
        with np.errstate(over="ignore"):
            return np.exp(_log_mixed(self._per_unit(logs, a, b, cut), log_weights))

    def _profile(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        a, b, cut, log_weights = self._pairs(x)
        logs = pairs.log_tails(self._contour(cut), a, b, pairs.UNDERFLOW, self._log_slope)
        logs[2] = self._per_unit(logs[2], a, b, cut)
        below, above, density = (np.exp(_log_mixed(log, log_weights)).ravel() for log in logs)
        return below, above, density

    def _per_unit(self, logs: Floats, a: Floats, b: Floats, cut: Floats) -> Floats:
        """Finish log densities. With no effect they have a closed form, and may be infinite."""
        is_ratio = self.no_effect == 1
        logs = logs - np.log(cut) if is_ratio else logs
        level = cut == self.no_effect
        if np.count_nonzero(level):
            # There the slope is 1, p or pq: each adds to the powers of a beta integral.
            power_p, power_q = self._log_slope(*np.eye(2)[:, None].repeat(2, axis=1))
            a, b = a[:, level], b[:, level]
            shapes = np.array([a.sum(axis=0) - 1 + power_p, b.sum(axis=0) - 1 + power_q])
            closed = log_beta(*np.where(shapes > 0, shapes, 1)) - log_beta(a, b).sum(axis=0)
            logs[level] = np.where((shapes > 0).all(axis=0), closed, np.inf)
        return logs

    def _parts(self) -> list[tuple[Floats, Self]]:
        return [
            (weight * other, type(self)(arm, control))
            for weight, arm in self.arm._parts()
            for other, control in self.control._parts()
        ]


class Difference(Comparison):
    """The arm's rate minus the control's."""

    no_effect = 0.0
    _contour = staticmethod(Contour.of_difference)

    @property
    def support(self) -> tuple[float, float]:
        return -1.0, 1.0

    @staticmethod
    def _log_slope(log_p: Floats, log_q: Floats) -> Floats:
        return np.zeros(log_p.shape[1:])

    def _rough_quantile(self, p: Floats) -> Floats:
        # Cornish and Fisher's correction for skew usually saves a step of the search.
        a, b, _, log_weights = self._pairs(np.array(0.0))
        size, weights = a + b, np.exp(log_weights).ravel()
        mean = a / size
        variance = mean * (1 - mean) / (size + 1)
        third = 2 * variance * (1 - 2 * mean) / (size + 2)
        moments = [mean[ARM] - mean[CONTROL], variance.sum(axis=0), third[ARM] - third[CONTROL]]
        centre, spread, skew = np.array(moments) @ weights
        score = ndtri(p)
        return np.asarray(centre + np.sqrt(spread) * score + skew / spread * (score**2 - 1) / 6)

    def log_superiority(self, side: Side) -> Floats:
        """log Pr(the arm's rate is on that side of the control's), finite however small."""
        if side == "below":
            return Difference(self.control, self.arm).log_superiority("above")
        return self._batched(
            Difference._grid_log_superiority,
            lambda tables: tables._log_tail(0, "above", math.inf),
            logs=True,
        )

    def _grid_log_superiority(self) -> Floats:
        logs = [
            grids.log_superiority(arm, control)
            + (np.asarray(arm.log_weight)[..., None] + control.log_weight)
            for arm, control in self._components()
        ]
        return np.asarray(reduce(np.logaddexp, logs))


class _Quotient(Comparison):
    """A parameter whose logarithm is a difference between the arms."""

    no_effect = 1.0

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @staticmethod
    @abstractmethod
    def _log_moments(a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of one arm's term in that difference."""

    def _rough_quantile(self, p: Floats) -> Floats:
        a, b, _, log_weights = self._pairs(np.array(1.0))
        means, variances = self._log_moments(a, b)
        weights = np.exp(log_weights).ravel()
        centre, variance = weights @ (means[ARM] - means[CONTROL]), weights @ variances.sum(axis=0)
        return np.asarray(np.exp(np.clip(centre + np.sqrt(variance) * ndtri(p), -100, 100)))


class Ratio(_Quotient):
    """The arm's rate over the control's."""

    _contour = staticmethod(Contour.of_ratio)

    @staticmethod
    def _log_slope(log_p: Floats, log_q: Floats) -> Floats:
        return np.asarray(log_p[ARM])

    @staticmethod
    def _log_moments(a: Floats, b: Floats) -> tuple[Floats, Floats]:
        return digamma(a) - digamma(a + b), zeta(2, a) - zeta(2, a + b)


class OddsRatio(_Quotient):
    """The arm's odds over the control's."""

    _contour = staticmethod(Contour.of_odds_ratio)

    @staticmethod
    def _log_slope(log_p: Floats, log_q: Floats) -> Floats:
        return np.asarray(log_p[ARM] + log_q[ARM])

    @staticmethod
    def _log_moments(a: Floats, b: Floats) -> tuple[Floats, Floats]:
        return digamma(a) - digamma(b), zeta(2, a) + zeta(2, b)


def _log_mixed(logs: Floats, log_weights: Floats) -> Floats:
    terms = logs.reshape(log_weights.shape) + log_weights
    if len(terms) == 1:
        return np.asarray(terms[0])
    return np.asarray(np.logaddexp.reduce(terms) - np.logaddexp.reduce(log_weights))


def _span(rate: Rate) -> range:
    """From the batch's lowest count to its highest; empty unless it has just one total."""
    if rate.total.ndim and rate.total.min() < rate.total.max():
        return range(0)
    return range(rate.events.min(), rate.events.max() + 1)


def _covering(rate: Rate, counts: range | Counts) -> Rate:
    events = np.arange(counts.start, counts.stop) if isinstance(counts, range) else counts
    return Rate(rate.prior, events, np.asarray(rate.total.flat[0]))


def _is_range(rate: Rate, shape: tuple[int, int]) -> bool:
    events = rate.events.ravel()
    return rate.shape == rate.events.shape == shape and bool((events[1:] > events[:-1]).all())
