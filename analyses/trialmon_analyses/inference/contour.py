"""The curve on which a two-arm parameter equals a cut, and quadrature nodes along it.

In the unit square of (arm's rate, control's rate) the curve rises from one side to another. Its
ends are the kinks of the integrand. Position s along it puts them at minus and plus infinity:

    rate = start + width * expit(s + shift)

with one start, width and shift for each arm. The integrand is then smooth on the whole line, even
where a beta density is infinite.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from .basics import Counts, Floats
from .special import log_rates, lowest_log_odds

ARM, CONTROL = 0, 1

_POINTS, _WEIGHTS = leggauss(16)
_POINTS, _WEIGHTS = (_POINTS + 1) / 2, _WEIGHTS / 2
_PANEL_WIDTH = 2.0  # in s
_PANEL_DEVIATIONS = 6.5  # in posterior standard deviations
_BENDS_END = 18.0  # beyond this log odds, a beta with shapes in the millions is a plain power
_FAR = 1e15


@dataclass(frozen=True, eq=False)
class Contour:
    """One curve for each cut. Every array is indexed by (ARM or CONTROL, cut)."""

    log_start: Floats
    log_width: Floats
    log_rest: Floats  # rest = 1 - start - width
    shift: Floats

    @classmethod
    def of_difference(cls, cut: Floats) -> Self:
        margin = np.maximum([cut, -cut], 0)
        log_start = np.log(margin, where=margin > 0, out=np.full(margin.shape, -np.inf))
        zero = np.zeros(margin.shape)
        return cls(log_start, zero + np.log1p(-np.abs(cut)), log_start[::-1], zero)

    @classmethod
    def of_ratio(cls, cut: Floats) -> Self:
        log_width = np.minimum([np.log(cut), -np.log(cut)], 0)
        never = np.full(log_width.shape, -np.inf)
        with np.errstate(divide="ignore"):  # the arm whose rate reaches 1 has no rest
            near, far = np.log(-np.expm1(log_width)), np.log1p(-np.exp(log_width))
        log_rest = np.where(log_width > -1, near, far)
        return cls(never, log_width, log_rest, np.zeros(log_width.shape))

    @classmethod
    def of_odds_ratio(cls, cut: Floats) -> Self:
        shift = np.array([np.log(cut), np.zeros(cut.shape)])
        never = np.full(shift.shape, -np.inf)
        return cls(never, np.zeros(shift.shape), never, shift)

    def take(self, cuts: Counts) -> Self:
        fields = (self.log_start, self.log_width, self.log_rest, self.shift)
        return type(self)(*(field.take(cuts, axis=1) for field in fields))

    def at(self, s: Floats) -> tuple[Floats, Floats, Floats]:
        """log p, log q and log dp/ds of both arms. s is indexed by (cut, point)."""
        log_t, log_u = log_rates(s + self.shift[..., None])
        covered = log_t + self.log_width[..., None]
        left = log_u + self.log_width[..., None]
        return _log_sum(self.log_start, covered), _log_sum(self.log_rest, left), covered + log_u

    def position(self, log_odds: Floats) -> Floats:
        """The s at which each arm has these log odds; very far out if the curve ends before."""
        log_p, log_q = log_rates(log_odds)
        s = _log_excess(log_p, self.log_start) - _log_excess(log_q, self.log_rest) - self.shift
        return np.asarray(s)

    def overlap(self, a: Floats, b: Floats, depth: float) -> tuple[Floats, Floats]:
        """The stretch outside which one arm or the other has a mass below exp(-depth).

        a and b are indexed by (end, arm, cut): the lowest beta to cover, then the highest.
        """
        ends = lowest_log_odds(np.array([a[0], b[1]]), np.array([b[0], a[1]]), depth)
        ends[1] *= -1
        low, high = self.position(ends)
        return np.maximum(*low), np.minimum(*high)

    def nodes(
        self, low: Floats, high: Floats, size: Floats, fineness: int = 1
    ) -> tuple[Counts, Floats, Floats]:
        """Gauss-Legendre panels from low to high: the cut of each, its nodes, and their weights.

        `size` is a + b for each arm. A beta centred on p has a standard deviation near
        sqrt(p q / size), so one rule serves every table of that size.
        """
        high = np.maximum(low, high)
        ladder = self._ladder(_PANEL_WIDTH / fineness)
        used = high > low
        first = ladder.searchsorted(np.minimum.reduce(low, where=used, initial=_FAR), "right")
        last = ladder.searchsorted(np.maximum.reduce(high, where=used, initial=-_FAR))
        rungs = ladder[max(first - 1, 0) : last + 1]
        edges = np.minimum(np.maximum(rungs, low[:, None]), high[:, None])
        widths = edges[:, 1:] - edges[:, :-1]

        # Between two rungs, count deviations at the pace of the faster end.
        log_p, log_q, log_speed = self.at(edges)
        pace = np.hypot(*(np.exp(log_speed - (log_p + log_q) / 2) * np.sqrt(size)[..., None]))
        deviations = widths * np.maximum(pace[:, 1:], pace[:, :-1])
        pieces = np.ceil(deviations * (fineness / _PANEL_DEVIATIONS)).astype(np.int64)
        pieces = np.maximum(pieces, widths > 0)

        cut, rung = np.nonzero(pieces)
        count = pieces[cut, rung]
        width = (widths[cut, rung] / count).repeat(count)[:, None]
        piece = np.arange(width.size) - (count.cumsum() - count).repeat(count)
        s = edges[cut, rung].repeat(count)[:, None] + (piece[:, None] + _POINTS) * width
        return cut.repeat(count), s, width * _WEIGHTS

    def _ladder(self, step: float) -> Floats:
        """Even steps as far out as anything bends, then steps that double."""
        offsets = np.minimum(np.array([self.log_start, self.log_rest]) - self.log_width, 0)
        bend = np.abs(self.shift).max() - offsets.min(where=offsets > -np.inf, initial=0)
        even = np.arange(step, _BENDS_END + bend + step, step)
        half = np.concatenate([even, even[-1] + step * _DOUBLING])
        return np.concatenate([-half[::-1], [0.0], half])


_DOUBLING = 2.0 ** np.arange(1, 54) - 1


def _log_sum(log_offset: Floats, logs: Floats) -> Floats:
    if not np.count_nonzero(log_offset > -np.inf):
        return logs
    # np.logaddexp, spelled out in ufuncs that NumPy vectorises.
    offset = log_offset[..., None]
    gap = np.minimum(np.abs(logs - offset), 50)
    return np.asarray(np.maximum(logs, offset) + np.log1p(np.exp(-gap)))


def _log_excess(log_x: Floats, log_y: Floats) -> Floats:
    """log(x - y), or a very low number if x is not above y."""
    share = -np.expm1(np.minimum(log_y - log_x, 0))
    return log_x + np.log(share, where=share > 0, out=np.full(share.shape, -_FAR))
