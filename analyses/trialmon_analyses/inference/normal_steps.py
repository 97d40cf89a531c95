"""Quadrature for a path that takes normal steps from look to look."""

import math
from functools import cache, lru_cache

import numpy as np

from .basics import Floats

ROOT_2PI = math.sqrt(2 * math.pi)
_ORDER = 24
_PANEL = 14.0  # the standard deviations that one panel spans
_BLOCK = 64
REACH = 7.5  # standard deviations beyond which a step has no mass that counts


@cache
def legendre(order: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@lru_cache(maxsize=64)
def _panels(count: int) -> tuple[Floats, Floats]:
    nodes, weights = legendre(_ORDER)
    return (np.arange(count)[:, None] + nodes).ravel() / count, np.tile(weights, count) / count


def nodes_between(
    low: float, high: float, step_in: float, step_out: float
) -> tuple[Floats, Floats]:
    """Nodes and weights fine enough for the standard deviations of the steps on either side."""
    span = high - low
    nodes, weights = _panels(math.ceil(span * math.hypot(1 / step_in, 1 / step_out) / _PANEL))
    return low + span * nodes, span * weights


def blurred(nodes: Floats, masses: Floats, at: Floats, sd: float, reach: float = REACH) -> Floats:
    """The density at rising points, of masses that each spread as a normal about their node.

    `masses` may have a column for each of a batch.
    """
    scale = math.sqrt(0.5) / sd
    nodes, at, reach = nodes * scale, at * scale, reach * math.sqrt(0.5)

    def block(points: Floats, near: slice) -> Floats:
        gaps = points[:, None] - nodes[near]
        density: Floats = np.exp(-gaps * gaps).dot(masses[near])
        return density

    if len(at) <= 2 * _BLOCK:
        return block(at, slice(None)) / (sd * ROOT_2PI)
    # Small steps need many nodes, but each then reaches only its neighbours.
    blocks = [at[start : start + _BLOCK] for start in range(0, len(at), _BLOCK)]
    ends = nodes.searchsorted([(each[0] - reach, each[-1] + reach) for each in blocks]).tolist()
    parts = [block(each, slice(*near)) for each, near in zip(blocks, ends, strict=True)]
    return np.concatenate(parts) / (sd * ROOT_2PI)
