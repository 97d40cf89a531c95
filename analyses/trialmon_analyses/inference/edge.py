"""The edge of the region of final tables in which a claim holds.

Under any prior, one more event moves an arm's posterior up. So for each count on the control the
claim changes at one count on the arm, and that count never falls as the control's rises. The edge
is the first count past the change: a claim "above" holds from it on, a claim "below" before it.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from .basics import Counts, Flags, Floats, Side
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

    @cached_property
    def log_marginals(self) -> Floats:
        return self.rate(np.arange(self.low, self.high + 1)).log_marginal()

    def covers(self, other: "FinalCounts") -> bool:
        same = (self.prior, self.total) == (other.prior, other.total)
        return same and self.low <= other.low and other.high <= self.high


def chances_past(masses: Floats, edge: Counts, side: Side) -> Floats:
    """By (row of masses, entry of the edge): the share from it on if "above", else before it."""
    sums = np.zeros((len(masses), masses.shape[1] + 1))
    if side == "above":
        np.cumsum(masses[:, ::-1], axis=1, out=sums[:, -2::-1])
    else:
        np.cumsum(masses, axis=1, out=sums[:, 1:])
    return np.asarray(sums.take(edge, axis=1) / np.maximum(sums[:, :1], sums[:, -1:]))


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


@dataclass(frozen=True)
class Edges:
    """Edges found so far. Within `in_use`, one is cut from a longer one where it can be."""

    _known: list[tuple[Claim, FinalCounts, FinalCounts, Counts]] = field(default_factory=list)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _EDGES.set(self)
        try:
            yield
        finally:
            _EDGES.reset(token)

    def of(self, claim: Claim, arm: FinalCounts, control: FinalCounts) -> Counts:
        for same, rows, columns, edge in self._known:
            if same == claim and rows.covers(arm) and columns.covers(control):
                own = edge[control.low - columns.low : control.high + 1 - columns.low]
                return own.clip(arm.low, arm.high + 1)
        # With room for the other arms, which meet the same control.
        room = (arm.high - arm.low) // 4
        rows = replace(arm, low=max(arm.low - room, 0), high=min(arm.high + room, arm.total))
        self._known.append((claim, rows, control, _traced(claim, rows, control)))
        return self.of(claim, arm, control)


_EDGES: ContextVar[Edges | None] = ContextVar("edges", default=None)


def two_arm_edge(claim: Claim, arm: FinalCounts, control: FinalCounts) -> Counts:
    """The edge for each count on the control, from arm.low to arm.high + 1."""
    edges = _EDGES.get()
    return edges.of(claim, arm, control) if edges else _traced(claim, arm, control)


def _traced(claim: Claim, arm: FinalCounts, control: FinalCounts) -> Counts:
    """A large table is never filled. Bisection pins the edge at some of the control's counts, until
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
