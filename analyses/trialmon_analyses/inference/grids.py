"""Every count of the arm against every count of the control, on shared nodes.

One more event at the same total turns Beta(a, b) into Beta(a + 1, b - 1), and raises its upper
tail at p by p^a q^(b - 1) / (a B(a, b)). So one row of tails and a running sum give every row,
and the integrals for all tables are one matrix product. Counts here are flat and rise. Where
they rise by more than one, each row of tails is worked out by itself.
"""

import numpy as np

from . import pairs
from .basics import Floats, Side
from .contour import ARM, CONTROL, Contour
from .rate import Component, Rate
from .special import log_beta, lower_tails

TILE = 512
"""Counts that share one set of nodes."""

_FLOOR = -300  # keeps subnormal numbers, which are very slow, out of the matrix product


def tails(contour: Contour, arm: Rate, control: Rate, side: Side) -> Floats:
    """The probability of one side of the contour, indexed by (arm's count, control's count)."""
    columns = _strips(control)
    tiles = [[_tile(contour, row, column, side) for column in columns] for row in _strips(arm)]
    return tiles[0][0] if len(tiles) == len(columns) == 1 else np.block(tiles)


def _strips(rate: Rate) -> list[Floats]:
    """For each run of counts: a, b and weight, by (component that matters there, count)."""
    table = np.empty((3, len(rate.components), rate.events.size))
    for place, part in enumerate(rate.components):
        table[0, place], table[1, place], table[2, place] = part.a, part.b, part.weight
    strips = [table[..., start : start + TILE] for start in range(0, rate.events.size, TILE)]
    if len(rate.components) == 1:
        return strips
    return [strip[:, strip[2].max(axis=1) > np.exp(-pairs.DEPTH)] for strip in strips]


def _tile(contour: Contour, arm: Floats, control: Floats, side: Side) -> Floats:
    # No table's beta lies below the one with the least a and the greatest b, and conversely.
    least = np.array([rate[:2].min(axis=(1, 2)) for rate in (arm, control)]).T[..., None]
    most = np.array([rate[:2].max(axis=(1, 2)) for rate in (arm, control)]).T[..., None]
    low, high = contour.overlap(
        np.array([least[0], most[0]]), np.array([most[1], least[1]]), pairs.DEPTH
    )
    sizes = np.array([[max(rate[0, :, 0] + rate[1, :, 0])] for rate in (arm, control)])
    _, s, weights = contour.nodes(low, high, sizes)
    points = np.concatenate([s.ravel(), low if side == "above" else high])
    log_p, log_q, log_speed = (values[:, 0] for values in contour.at(points[None]))
    if side == "below":  # count the other outcome, so that the sums start from the smallest tail
        arm, control, log_p, log_q = arm[[1, 0, 2], :, ::-1], control[[1, 0, 2]], log_q, log_p

    # The last point stands for all that lies past the end where the arm's tail is 1.
    upper = _upper_tails(arm, log_p[ARM], log_q[ARM])
    upper[:, -1] = 1
    log_weights = log_speed[CONTROL] + np.log(np.append(weights, 1))
    masses = _masses(control, log_p[CONTROL], log_q[CONTROL], log_weights)
    return (upper if side == "above" else upper[::-1]) @ masses.T


def _upper_tails(arm: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """The arm's upper tail, by (count, point)."""
    a, b, weight = arm
    if a[0, -1] - a[0, 0] > a.shape[1] - 0.5:
        cells = np.broadcast_arrays(b[..., None], a[..., None], log_q, log_p)
        each = lower_tails(*map(np.ravel, cells)).reshape(cells[0].shape)
        return _mixed(np.maximum(each, np.exp(_FLOOR)), weight)
    ones = np.ones(log_p.size)
    # Row 0 is a placeholder for the first tail; row k is the step from count k - 1.
    before = np.maximum(np.arange(a.shape[1]) - 1, 0)
    a, b = a[:, before], b[:, before]
    steps = _exp_of_products([a, b - 1, -np.log(a) - log_beta(a, b)], [log_p, log_q, ones])
    first = lower_tails(
        b[:, 0].repeat(ones.size),
        a[:, 0].repeat(ones.size),
        np.concatenate([log_q] * len(a)),
        np.concatenate([log_p] * len(a)),
    )
    steps[:, 0] = np.maximum(first, np.exp(_FLOOR)).reshape(len(a), -1)
    return _mixed(np.add.accumulate(steps, axis=1, out=steps), weight)


def _masses(control: Floats, log_p: Floats, log_q: Floats, log_weights: Floats) -> Floats:
    """The control's mass at each node, and then below the last point, by (count, point)."""
    a, b, weight = control
    masses = _exp_of_products(
        [a - 1, b - 1, -log_beta(a, b), np.ones(a.shape)],
        [log_p, log_q, np.ones(log_p.size), log_weights],
    )
    ends = np.full(a.size, log_p[-1]), np.full(a.size, log_q[-1])
    past = lower_tails(a.ravel(), b.ravel(), *ends)
    masses[..., -1] = np.maximum(past, np.exp(_FLOOR)).reshape(a.shape)
    return _mixed(masses, weight)


def _exp_of_products(by_count: list[Floats], by_point: list[Floats]) -> Floats:
    logs: Floats = np.array(by_count).transpose(1, 2, 0) @ np.array(by_point)
    # The ceiling is for the placeholders alone.
    return np.exp(logs.clip(_FLOOR, 1, out=logs), out=logs)


def _mixed(values: Floats, weight: Floats) -> Floats:
    return np.asarray(values[0] if len(values) == 1 else np.einsum("kcp,kc->cp", values, weight))


def log_superiority(arm: Component, control: Component) -> Floats:
    """log Pr(arm's rate > control's) on a grid, however small.

    With no margin the integral of each step is a beta function, so the sum can run in logarithms.
    """
    a, b, c, d = arm.a, arm.b, control.a[::-1], control.b[::-1]
    # Start where the probability is least, so that every step adds to it.
    level = Contour.of_difference(np.zeros(1))
    _, corner = pairs.log_tails(level, np.array([a[:1], c[:1]]), np.array([b[:1], d[:1]]), np.inf)
    # One event fewer on the control is one more of the other outcome.
    across = _log_step(d[:-1], c[:-1], b[0], a[0])
    first = np.logaddexp.accumulate(np.concatenate([corner, across]))
    down = _log_step(a[:-1, None], b[:-1, None], c, d)
    return np.logaddexp.accumulate(np.vstack([first, down]), axis=0)[:, ::-1]


def _log_step(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """log of what one more event adds to Pr(Beta(a, b) > Beta(c, d))."""
    return np.asarray(log_beta(a + c, b - 1 + d) - (np.log(a) + log_beta(a, b)) - log_beta(c, d))
