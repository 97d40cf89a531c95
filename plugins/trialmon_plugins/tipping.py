"""The signal that a look would give for each way that its missing binary outcomes could fall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring import BinaryTotals, Context, Signal
from trialmon_analyses.monitoring.rulebook import Rulebook

SIGNALS = list(Signal)
#: The most counts of each arm that the map tries.
MOST_LINES = 31


@dataclass(frozen=True)
class Missing:
    """One arm's outcomes as observed, with nothing imputed, and how many are pending or lost."""

    events: int
    known: int
    count: int

    @classmethod
    def of(cls, totals: BinaryTotals, better: str) -> "Missing":
        count = int(totals.pending + totals.lost)
        known = int(totals.enrolled) - count
        return cls(int(totals.events - (totals.known - known) * (better == "lower")), known, count)

    @property
    def expected(self) -> int:
        """Events among the missing, if they are like the known."""
        return round(self.count * (self.events / self.known if self.known else 0.5))

    @property
    def tried(self) -> Counts:
        spaced = np.linspace(0, self.count, MOST_LINES).round().astype(np.int64)
        return np.unique(np.append(spaced, self.expected))


@dataclass(frozen=True)
class Tipping:
    """Points are events among the missing of (arm, control). One arm's control has none missing."""

    context: Context

    @cached_property
    def sides(self) -> tuple[Missing, Missing]:
        better = self.context.question.endpoint.better
        sides = [*(Missing.of(each, better) for each in self.context.totals), Missing(0, 0, 0)]
        return sides[0], sides[1]

    @cached_property
    def _rulebook(self) -> Rulebook:
        return Rulebook(self.context.question.protocol)

    def signals(self, on_arm: Counts, on_control: Counts) -> Counts:
        """Indices into `SIGNALS`, under this look's rules, with nothing missing any more."""
        question, cut, place = self.context.question, self.context.cut, self.context.place
        protocol, name = question.protocol, question.endpoint_name
        filled = {
            arm: BinaryTotals.of(side.events + events, side.known + side.count)
            for arm, side, events in zip(
                question.arms, self.sides, (on_arm, on_control), strict=False
            )
        }
        totals, at_once = (
            {
                endpoint: tuple(map(filled.get, protocol.arms, arms)) if endpoint == name else arms
                for endpoint, arms in each.items()
            }
            for each in (cut.totals, cut.at_once)
        )
        cut = replace(cut, totals=totals, at_once=at_once)
        if protocol.looks.count == "outcomes":
            place = replace(place, count=cut.count(protocol))
        given = self._rulebook.judge(cut, place, self.context.seed).signals
        index = sum(np.asarray(given[each]) * SIGNALS.index(each) for each in given)
        return np.broadcast_to(index, np.broadcast_shapes(on_arm.shape, on_control.shape))

    @cached_property
    def cells(self) -> Counts:
        """By (control's count tried, arm's count tried)."""
        arm, control = self.sides
        return self.signals(arm.tried[:, None], control.tried[None]).T

    @cached_property
    def signal_now(self) -> Signal:
        return self._rulebook.judge(self.context.cut, self.context.place, self.context.seed).signal

    @property
    def expected(self) -> tuple[int, int]:
        return self.sides[0].expected, self.sides[1].expected

    def _changed(self, signals: Counts) -> np.ndarray:
        """A simulated metric that is too close to call is not a change of signal."""
        same = [SIGNALS.index(self.signal_now), SIGNALS.index(Signal.NOT_EVALUATED)]
        return ~np.isin(signals, same)

    def distance(self, point: tuple[int, int]) -> int:
        """How many outcomes fall otherwise than expected."""
        return abs(point[0] - self.expected[0]) + abs(point[1] - self.expected[1])

    @cached_property
    def nearest(self) -> tuple[int, int] | None:
        """The point with another signal that is closest to the expected one.

        Between the lines of the map it is found by bisection on the distance.
        """
        arm, control = self.sides
        rows, columns = np.nonzero(self._changed(self.cells))
        found = zip(arm.tried[columns].tolist(), control.tried[rows].tolist(), strict=True)
        if (best := min(found, key=self.distance, default=None)) is None:
            return None
        slack = sum(int(np.diff(side.tried).max(initial=1)) - 1 for side in self.sides)
        safe = max(self.distance(best) - slack - 1, 0)
        while self.distance(best) - safe > 1:
            radius = (self.distance(best) + safe) // 2
            ring = self._ring(radius)
            hits = ring[:, self._changed(self.signals(*ring))] if ring.size else ring
            if hits.size:
                best = int(hits[0, 0]), int(hits[1, 0])
            else:
                safe = radius
        return best

    def _ring(self, radius: int) -> Counts:
        """The points at a distance that lie beside a changed cell of the map."""
        across = np.tile(np.arange(-radius, radius + 1), 2)
        up = (radius - np.abs(across)) * np.repeat([1, -1], 2 * radius + 1)
        points = np.array([across, up]) + np.array(self.expected)[:, None]
        most = np.array([[side.count] for side in self.sides])
        points = np.unique(points[:, ((points >= 0) & (points <= most)).all(axis=0)], axis=1)
        columns, rows = (
            np.array([side.tried.searchsorted(own, "right") - 1, side.tried.searchsorted(own)])
            for side, own in zip(self.sides, points, strict=True)
        )
        return points[:, self._changed(self.cells)[rows[:, None], columns[None]].any(axis=(0, 1))]
