"""The edge of the region of final tables in which a claim holds.

Under any prior, one more event moves an arm's posterior up. So for each count on the control the
claim changes at one count on the arm, and that count never falls as the control's rises. The edge
is the first count past the change: a claim "above" holds from it on, a claim "below" before it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from .basics import Counts, Flags
from .claim import Claim
from .grids import TILE
from .rate import BetaPrior, Rate

_PROBES = 8
_STRIDE = 400  # the most counts on the control between two pins


@dataclass(frozen=True)
class FinalCounts:
    """The counts from low to high that an arm may end on, out of its final total."""

    prior: BetaPrior
    total: int
    low: int
    high: int

    def rate(self, events: Counts) -> Rate:
        return Rate(self.prior, events, np.asarray(self.total))


def _past(claim: Claim, *rates: Rate) -> Flags:
    holds = claim.holds(*rates)
    return holds if claim.side == "above" else ~holds


def one_arm_edge(claim: Claim, arm: FinalCounts) -> int:
    """The edge, from arm.low to arm.high + 1. A normal approximation says where to look first."""
    low, high = arm.low, arm.high + 1
    start = max(min(_rough_edge(claim, arm) - _PROBES // 2, high - _PROBES), low)
    probes = range(start, min(start + _PROBES, high))
    while low < high:
        past = _past(claim, arm.rate(np.arange(probes.start, probes.stop, probes.step)))
        before = len(probes) - int(np.count_nonzero(past))
        if before:
            low = probes[before - 1] + 1
        if before < len(probes):
            high = probes[before]
        step = (high - low) // (4 * _PROBES) + 1
        probes = range(low + step // 2, high, step)
    return low


def _rough_edge(claim: Claim, arm: FinalCounts) -> int:
    cut = min(max(claim.cut, 0.0), 1e9)
    rate = cut / (1 + cut) if claim.parameter == "odds" else min(cut, 1.0)
    a, b = arm.prior.shapes[0]
    size = a + b + arm.total
    score = min(max(float(ndtri(claim.guarantee)), -8), 8) * (1 if claim.side == "above" else -1)
    return math.ceil(size * rate + score * math.sqrt(size * rate * (1 - rate)) - a)


def two_arm_edge(claim: Claim, arm: FinalCounts, control: FinalCounts) -> Counts:
    """The edge for each count on the control.

    A large table is never filled. Bisection pins the edge at some of the control's counts, until
    what lies between two pins is a small tile.
    """
    counts = np.arange(control.low, control.high + 1)

    def tile(columns: slice, low: int, high: int) -> Counts:
        rows = arm.rate(np.arange(low, high)[:, None])
        past = _past(claim, rows, control.rate(counts[None, columns]))
        return np.asarray(high - past.sum(axis=0))

    def pin(places: Counts, low: Counts, high: Counts, guess: Counts) -> Counts:
        """Try either side of the guess, which usually traps the edge, and then bisect."""
        trials = [guess - 1, guess, guess + 3, guess - 4]
        while (open_ := np.flatnonzero(low < high)).size:
            trial = np.clip(trials.pop(0), low, high - 1) if trials else (low + high) // 2
            trial = trial[open_]
            past = _past(claim, arm.rate(trial), control.rate(counts[places[open_]]))
            high[open_[past]] = trial[past]
            low[open_[~past]] = trial[~past] + 1
        return low

    if max(arm.high + 1 - arm.low, counts.size) <= TILE:
        return tile(slice(None), arm.low, arm.high + 1)

    edge = np.empty(counts.size, np.int64)
    pins = np.unique(np.linspace(0, counts.size - 1, counts.size // (8 * _STRIDE) + 2, dtype=int))
    low, high = np.full(pins.size, arm.low), np.full(pins.size, arm.high + 1)
    edge[pins] = pin(pins, low, high, (low + high) // 2)
    while True:
        gaps, rises = np.diff(pins), np.diff(edge[pins])
        split = np.flatnonzero(((gaps > _STRIDE) & (rises > 0)) | ((rises > TILE) & (gaps > 1)))
        if not split.size:
            break
        middles = (pins[split] + pins[split + 1]) // 2
        guess = np.interp(middles, pins, edge[pins]).round().astype(np.int64)
        edge[middles] = pin(middles, edge[pins[split]], edge[pins[split + 1]], guess)
        pins = np.union1d(pins, middles)
    for left, right in pairwise(pins):
        between, low, high = slice(left + 1, right), edge[left], edge[right]
        edge[between] = tile(between, low, high) if low < high and right > left + 1 else low
    return edge


def edge_of(claim: Claim, finals: Sequence[FinalCounts]) -> Counts:
    """The edge for each count on the control; with one arm, a single entry."""
    if len(finals) == 1:
        return np.array([one_arm_edge(claim, *finals)])
    return two_arm_edge(claim, *finals)
