"""Every count of the arm against every count of the control, on shared nodes.

One more event at the same total turns Beta(a, b) into Beta(a + 1, b - 1), and raises its upper
tail at p by p^a q^(b - 1) / (a B(a, b)). So one row of tails and a running sum give every row.
Shapes come as (a, b), for counts that rise by one.
"""

from typing import TypeAlias

import numpy as np

from . import pairs
from .basics import Floats, Side
from .contour import ARM, CONTROL, Contour
from .special import log_beta, log_lower_tail

Shapes: TypeAlias = tuple[Floats, Floats]

TILE = 512
"""Counts that share one set of nodes."""


def tails(contour: Contour, arm: Shapes, control: Shapes, side: Side) -> Floats:
    """The probability of one side of the contour, indexed by (arm's count, control's count)."""
    result = np.empty((arm[0].size, control[0].size))
    for row in range(0, arm[0].size, TILE):
        for column in range(0, control[0].size, TILE):
            rows, columns = slice(row, row + TILE), slice(column, column + TILE)
            result[rows, columns] = _tile(
                contour, arm[0][rows], arm[1][rows], control[0][columns], control[1][columns], side
            )
    return result


def _tile(contour: Contour, a: Floats, b: Floats, c: Floats, d: Floats, side: Side) -> Floats:
    ends_a = np.array([[a[0], c[0]], [a[-1], c[-1]]])[..., None]
    ends_b = np.array([[b[0], d[0]], [b[-1], d[-1]]])[..., None]
    low, high = contour.overlap(ends_a, ends_b, pairs.DEPTH)
    _, s, weights = contour.nodes(low, high, ends_a[0] + ends_b[0])
    points = np.append(s, low if side == "above" else high)
    log_p, log_q, log_speed = (values[:, 0] for values in contour.at(points[None]))
    if side == "below":  # count the other outcome, so that the sums start from the smallest tail
        a, b, c, d, log_p, log_q = b[::-1], a[::-1], d, c, log_q, log_p

    # The arm's first tail at each node; and the control's mass past the end where that tail is 1.
    ones, each = np.ones(s.size), np.ones(c.size)
    first = np.exp(
        log_lower_tail(
            np.concatenate([b[0] * ones, c]),
            np.concatenate([a[0] * ones, d]),
            np.concatenate([log_q[ARM, :-1], log_p[CONTROL, -1] * each]),
            np.concatenate([log_p[ARM, :-1], log_q[CONTROL, -1] * each]),
        )
    )
    log_p, log_q, log_speed = log_p[:, :-1], log_q[:, :-1], log_speed[:, :-1]
    a, b = a[:-1], b[:-1]
    steps = _exp_of_products(
        [a, b - 1, -np.log(a) - log_beta(a, b)], [log_p[ARM], log_q[ARM], ones]
    )
    masses = _exp_of_products(
        [c - 1, d - 1, -log_beta(c, d), each],
        [log_p[CONTROL], log_q[CONTROL], ones, log_speed[CONTROL] + np.log(weights.ravel())],
    )
    result = np.empty((a.size + 1, c.size))
    result[0] = masses @ first[: s.size] + first[s.size :]
    np.matmul(steps, masses.T, out=result[1:])
    np.add.accumulate(result, axis=0, out=result)
    return result if side == "above" else result[::-1]


def _exp_of_products(by_count: list[Floats], by_node: list[Floats]) -> Floats:
    logs: Floats = np.array(by_count).T @ np.array(by_node)
    # The floor keeps subnormal numbers, which are very slow, out of the matrix product.
    return np.exp(np.maximum(logs, -300, out=logs), out=logs)


def log_superiority(arm: Shapes, control: Shapes) -> Floats:
    """log Pr(arm's rate > control's) on a grid, however small.

    With no margin the integral of each step is a beta function, so the sum can run in logarithms.
    """
    (a, b), (c, d) = arm, control
    _, first = pairs.log_tails(
        Contour.of_difference(np.zeros(c.size)),
        np.array([np.full(c.size, a[0]), c]),
        np.array([np.full(c.size, b[0]), d]),
        np.inf,
    )
    a, b = a[:-1, None], b[:-1, None]
    steps = log_beta(a + c, b - 1 + d) - (np.log(a) + log_beta(a, b)) - log_beta(c, d)
    return np.logaddexp.accumulate(np.vstack([first, steps]), axis=0)
