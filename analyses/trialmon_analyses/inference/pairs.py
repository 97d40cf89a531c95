"""The careful routine: two betas compared along a contour, each pair on nodes of its own.

    Pr(above the cut) = integral of (control's density) * (arm's upper tail on the contour)

Everything is in logarithms and a small tail is summed directly, so it keeps its relative accuracy.
Shapes are indexed by (ARM or CONTROL, pair), and the contour has one cut for each pair.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .basics import Counts, Flags, Floats
from .contour import ARM, CONTROL, Contour
from .special import log_beta, log_lower_tail

DEPTH = 40.0
"""A first pass leaves out masses below exp(-DEPTH)."""

UNDERFLOW = 750.0
"""Nothing below exp(-UNDERFLOW) shows in a double."""

_MARGIN = 23.0  # a result stands if it is exp(23) times what was left out
_CHUNK = 256

LogSlope: TypeAlias = Callable[[Floats, Floats], Floats]
"""log d(arm's rate)/d(cut) up to a factor in the cut, from both arms' log p and log q."""


class _Pass:
    """The nodes for some pairs, and the control's mass at each."""

    def __init__(self, contour: Contour, a: Floats, b: Floats, depth: float) -> None:
        self.contour, self.a, self.b = contour, a, b
        self.low, self.high = contour.overlap(np.array([a, a]), np.array([b, b]), depth)
        self.pair, s, weights = contour.nodes(self.low, self.high, a + b, 1 + (depth > DEPTH))
        self.log_p, self.log_q, log_speed = contour.take(self.pair).at(s)
        self.log_densities = (
            (a - 1)[:, self.pair, None] * self.log_p
            + (b - 1)[:, self.pair, None] * self.log_q
            - log_beta(a, b)[:, self.pair, None]
        )
        self.log_mass = self.log_densities[CONTROL] + log_speed[CONTROL] + np.log(weights)

    def log_tail(self, above: Flags) -> Floats:
        # Past one end of the nodes the arm's tail is 1, and the integral is a tail of the control.
        end_p, end_q, _ = self.contour.at(np.where(above, self.low, self.high)[:, None])
        pair = self.pair.repeat(self.log_mass.shape[1])
        upper = np.concatenate([~above, above[pair]])
        a = np.concatenate([self.a[CONTROL], self.a[ARM, pair]])
        b = np.concatenate([self.b[CONTROL], self.b[ARM, pair]])
        log_p = np.concatenate([end_p[CONTROL, :, 0], self.log_p[ARM].ravel()])
        log_q = np.concatenate([end_q[CONTROL, :, 0], self.log_q[ARM].ravel()])
        tails = log_lower_tail(*np.where(upper, [b, a, log_q, log_p], [a, b, log_p, log_q]))
        inner = self._integral(tails[above.size :].reshape(self.log_mass.shape))
        return np.asarray(np.logaddexp(tails[: above.size], inner))

    def log_density(self, log_slope: LogSlope) -> Floats:
        return self._integral(self.log_densities[ARM] + log_slope(self.log_p, self.log_q))

    def _integral(self, log_values: Floats) -> Floats:
        logs = self.log_mass + log_values
        peak = np.full(self.low.size, -np.inf)
        np.maximum.at(peak, self.pair, np.maximum.reduce(logs, axis=1))
        sums = np.add.reduce(np.exp(logs - peak[self.pair, None]), axis=1)
        return np.asarray(peak + np.log(np.maximum(np.bincount(self.pair, sums, peak.size), 1)))


def _deepened(
    contour: Contour,
    a: Floats,
    b: Floats,
    integrals: Callable[[_Pass, Counts], list[Floats]],
    deepest: float,
) -> Floats:
    """Reach further into both betas' tails until the first integral dwarfs what is left out."""

    def sweep(pairs: Counts, depth: float) -> Floats:
        # A deeper pass has more nodes for each pair, so it takes fewer pairs at a time.
        step = int(_CHUNK * (DEPTH / depth) ** 0.5) + 1
        chunks = (pairs[start : start + step] for start in range(0, pairs.size, step))
        found = [integrals(_Pass(contour.take(i), a[:, i], b[:, i], depth), i) for i in chunks]
        return np.concatenate(found, axis=1)

    depth = min(DEPTH, deepest)
    logs = sweep(np.arange(a.shape[1]), depth)
    while depth < deepest and (small := np.flatnonzero(logs[0] < _MARGIN - depth)).size:
        depth = min(4 * depth, deepest)
        logs[:, small] = sweep(small, depth)
    return np.where(logs[0] < -deepest, -np.inf, logs)


def log_tails(
    contour: Contour, a: Floats, b: Floats, deepest: float, log_slope: LogSlope | None = None
) -> list[Floats]:
    """log Pr(below the cut), log Pr(above it) and, given a slope, the log density there."""
    # Integrate the side that the two means are not on. The other is one minus that.
    centre = contour.position(np.log(a / b))
    above = centre[ARM] < centre[CONTROL]

    def integrals(nodes: _Pass, pairs: Counts) -> list[Floats]:
        tail = nodes.log_tail(above[pairs])
        return [tail] if log_slope is None else [tail, nodes.log_density(log_slope)]

    small, *density = _deepened(contour, a, b, integrals, deepest)
    large = np.log1p(-np.exp(small))
    return [np.where(above, large, small), np.where(above, small, large), *density]


def log_density(
    contour: Contour, a: Floats, b: Floats, deepest: float, log_slope: LogSlope
) -> Floats:
    logs = _deepened(contour, a, b, lambda nodes, _: [nodes.log_density(log_slope)], deepest)
    return np.asarray(logs[0])
