"""The difference in survival at a landmark, and the difference and ratio of medians.

Each is an integral along the curve where the contrast equals its cut: one arm's density there
times the other's tail.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtri

from ..basics import Counts, Flags, Floats, Side
from .ratio import HazardRatio
from .summaries import Profiled, Summary

_NODES, _WEIGHTS = leggauss(10)
_SCORES = np.array([-7.0, -3.0, 0.0, 3.0, 7.0])
#: Out to where even a shape of 0.001 has no mass left.
_FIXED_EDGES = np.array([-1e5, -1e4, -1e3, -150, -30, -8, 0, 8, 30, 150, 1e3, 1e4, 1e5])
_TOLERANCE, _MOST_HALVINGS, _AT_ONCE = 1e-9, 30, 200


def _integrals(integrand: Callable[[Counts, Floats], Floats], edges: Floats) -> Floats:
    """Two tails and a density for each row of edges. Panels are halved until the tails settle."""

    def panels(row: Counts, low: Floats, high: Floats) -> Floats:
        half = (high - low) / 2
        values = integrand(row.repeat(len(_NODES)), (low + half * (1 + _NODES[:, None])).T.ravel())
        return np.asarray(values.reshape(3, -1, len(_NODES)) @ _WEIGHTS * half)

    def by_row(row: Counts, values: Floats) -> Floats:
        return np.array([np.bincount(row, each, len(edges)) for each in values])

    row, place = np.nonzero(np.diff(edges) > 0)
    low, high = edges[row, place], edges[row, place + 1]
    whole, settled = panels(row, low, high), np.zeros((3, len(edges)))
    for _ in range(_MOST_HALVINGS):
        middle = (low + high) / 2
        row, low, high = np.tile(row, 2), np.append(low, middle), np.append(middle, high)
        halves = panels(row, low, high)
        change = np.abs(halves.reshape(3, 2, -1).sum(axis=1) - whole)
        allowed = _TOLERANCE * (settled + by_row(row, halves))[:2, row] + 1e-300
        rough = (np.tile(change[:2], 2) > allowed).any(axis=0)
        settled += by_row(row[~rough], halves[:, ~rough])
        row, low, high, whole = row[rough], low[rough], high[rough], halves[:, rough]
        if not len(row):
            break
    return settled + by_row(row, whole)


@dataclass(frozen=True)
class _Curve:
    """Where the leading arm's summary is ahead of the other's by a margin, at points s."""

    leader: Floats
    other: Floats
    #: d(the other's v) / ds.
    speed: Floats | float
    #: The logarithm of |d(the leader's v) / d(margin)|.
    log_slope: Floats | float


@dataclass(frozen=True, eq=False)
class Contrast(Profiled):
    """Each arm has its own hazards here: nothing is assumed proportional."""

    arm: Summary
    control: Summary

    no_effect: ClassVar[float] = 0.0

    @abstractmethod
    def _curve(self, s: Floats, margin: Floats) -> _Curve: ...

    @abstractmethod
    def _places(self, leader: Floats, other: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """The s of each arm's v: NaN or infinite where the curve does not pass."""

    def _margin(self, x: Floats) -> tuple[Floats, Floats | float]:
        """The cut as a signed margin, and its derivative."""
        return x, 1.0

    def _out_of_reach(self, other: Summary, entries: Counts, margin: Floats) -> Floats | float:
        """The chance that the other arm is where the leader cannot be so far ahead."""
        return 0.0

    @cached_property
    def proper(self) -> Flags:
        return np.asarray(self.arm.proper & self.control.proper)

    def _ahead(self, leader: Summary, other: Summary, entries: Counts, margin: Floats) -> Floats:
        """The chances of leading by less than the margin and by more, and the density."""
        own, others = (
            np.broadcast_to(np.arange(each.proper.size).reshape(each.shape), self.shape).flat[
                entries
            ]
            for each in (leader, other)
        )
        marks = [
            np.hstack([each.signposts(_SCORES)[rows], np.tile(each.kinks, (len(rows), 1))])
            for each, rows in ((leader, own), (other, others))
        ]
        with np.errstate(all="ignore"):
            places = self._places(marks[0], marks[1], margin[:, None])
        edges = np.hstack([*places, np.tile(_FIXED_EDGES, (len(entries), 1))])
        edges = np.sort(np.where(np.abs(edges) <= _FIXED_EDGES[-1], edges, 0))

        def integrand(row: Counts, s: Floats) -> Floats:
            curve = self._curve(s, margin[row])
            weight = other.on_scale(others[row], curve.other)[2] * curve.speed
            found, matters = np.zeros((3, len(s))), weight > 0
            found[:, matters] = leader.on_scale(own[row[matters]], curve.leader[matters])
            found *= weight
            found[2] *= np.exp(np.minimum(curve.log_slope, 600))
            return found if leader.rises else found[[1, 0, 2]]

        found = _integrals(integrand, edges)
        found[0] += self._out_of_reach(other, others, margin)
        return found

    def _all(self, x: Floats | float) -> Floats:
        entries, values, shape = self._entries(x)
        margin, slope = self._margin(values)
        found = np.empty((3, len(entries)))
        for start in range(0, len(entries), _AT_ONCE):
            some = np.arange(start, min(start + _AT_ONCE, len(entries)))
            if len(ahead := some[margin[some] >= 0]):
                found[:, ahead] = self._ahead(self.arm, self.control, entries[ahead], margin[ahead])
            if len(behind := some[margin[some] < 0]):
                mirrored = self._ahead(self.control, self.arm, entries[behind], -margin[behind])
                found[:, behind] = mirrored[[1, 0, 2]]
        found[2] *= slope
        return np.where(self.proper.ravel()[entries], found, np.nan).reshape(3, *shape)

    def _tail(self, x: float, side: Side) -> Floats:
        arm, control = self.arm.hazards, self.control.hazards
        if x == self.no_effect and not arm.breaks and not control.breaks:
            return HazardRatio(control, arm).tail(1, side)
        return super()._tail(x, side)

    def _rough_quantile(self, p: Floats) -> Floats:
        scores = ndtri(p) * (0.7 if self.arm.rises else -0.7)
        arm = self.arm.unscaled(self.arm.signposts(scores)[0])
        control = self.control.unscaled(self.control.signposts(-scores)[0])
        return (
            np.exp(np.clip(np.log(arm) - np.log(control), -9, 9))
            if self.no_effect
            else arm - control
        )


def _log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


class SurvivalDifference(Contrast):
    """Along the curve the other arm's survival is (1 - margin) exp(-e^s)."""

    @property
    def support(self) -> tuple[float, float]:
        return -1.0, 1.0

    def _curve(self, s: Floats, margin: Floats) -> _Curve:
        extra, rest = np.exp(np.clip(s, -40, 600)), np.log1p(-margin)
        other = np.logaddexp(_log(-rest), s)
        # The leader's cumulative hazard, from whichever of its two chances is the smaller.
        fallen = np.minimum(-(1 - margin) * np.expm1(-extra), 0.5)
        hazard = np.where(
            fallen < 0.5, -np.log1p(-fallen), -np.logaddexp(_log(margin), rest - extra)
        )
        leader = np.log(hazard) + np.minimum(s + 40, 0)
        return _Curve(leader, other, np.exp(s - other), hazard - leader)

    def _places(self, leader: Floats, other: Floats, margin: Floats) -> tuple[Floats, Floats]:
        hazard, rest = np.exp(leader), np.log1p(-margin)
        extra = hazard + rest - np.log1p(-margin * np.exp(np.minimum(hazard, 700)))
        return np.log(extra), np.log(np.exp(other) + rest)

    def _out_of_reach(self, other: Summary, entries: Counts, margin: Floats) -> Floats:
        least = np.maximum(_log(-np.log1p(-margin)), _FIXED_EDGES[0])
        return np.asarray(other.on_scale(entries, least)[0])


class MedianDifference(Contrast):
    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def _curve(self, s: Floats, margin: Floats) -> _Curve:
        leader = np.logaddexp(s, _log(margin))
        return _Curve(leader, s, 1.0, -leader)

    def _places(self, leader: Floats, other: Floats, margin: Floats) -> tuple[Floats, Floats]:
        return np.log(np.exp(leader) - margin), other


class MedianRatio(Contrast):
    no_effect: ClassVar[float] = 1.0

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    def _margin(self, x: Floats) -> tuple[Floats, Floats]:
        return np.log(x), 1 / x

    def _curve(self, s: Floats, margin: Floats) -> _Curve:
        return _Curve(s + margin, s, 1.0, 0.0)

    def _places(self, leader: Floats, other: Floats, margin: Floats) -> tuple[Floats, Floats]:
        return leader - margin, other
