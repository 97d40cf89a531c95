"""The signal that a look would give for each way that its missing outcomes could fall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialmon_analyses.inference import Counts, Flags
from trialmon_analyses.monitoring import Estimate, Signal
from trialmon_analyses.monitoring.analyses import BoundAnalysis
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.truths.followed import RATIOS
from trialmon_analyses.monitoring.verdict import judge

from .missing import FEWER_LINES, FEWEST_LINES, MOST_LINES, Missing, Side

SIGNALS = list(Signal)
#: A step of the arm, and one of the control. One arm's control has only step 0.
Point = tuple[int, int]


@dataclass(frozen=True)
class Tipping:
    missing: Missing

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        arm, control, *_ = *self.missing.sides, Side("")
        return arm, control

    @cached_property
    def _rulebook(self) -> Rulebook:
        return Rulebook(self.missing.context.question.protocol)

    @cached_property
    def _ruled(self) -> list[BoundAnalysis]:
        """The analyses of this endpoint that this look's rules use."""
        context, rulebook = self.missing.context, self._rulebook
        wanted = {each.metric for test in rulebook.tests(context.place) for each in test.hurdles}
        return [
            analysis
            for name, analysis in rulebook.analyses.items()
            if not wanted.isdisjoint(analysis.declared)
            and rulebook.protocol.endpoint_name(name) == context.question.endpoint_name
        ]

    def _needs(self, what: str) -> bool:
        return any(each.plugin.needs == what for each in self._ruled)

    @cached_property
    def _lines(self) -> int:
        """A forecast of follow-up is dear, and more so if it is of anything but a ratio."""
        endpoint = self.missing.context.question.endpoint
        dear = [each for each in self._ruled if each.is_forecast or each.plugin.needs == "rows"]
        if not (dear and isinstance(endpoint, Followed)):
            return self.missing.lines
        are_ratios = all(getattr(each.plugin, "parameter", "") in {"", *RATIOS} for each in dear)
        plain = are_ratios or len(self.missing.sides) == 1
        return FEWER_LINES if plain and self.missing.lines == MOST_LINES else FEWEST_LINES

    @property
    def is_thorough(self) -> bool:
        """Whether the search tries every point that could be the nearest."""
        return self._lines == MOST_LINES

    @cached_property
    def tried(self) -> tuple[Counts, Counts]:
        return self.sides[0].tried(self._lines), self.sides[1].tried(self._lines)

    @cached_property
    def _follows_events(self) -> bool:
        """Whether a boundary moves with the events that are filled in."""
        question = self.missing.context.question
        counted = question.protocol.looks.count == "events"
        on_primary = question.endpoint_name == question.protocol.primary
        return counted and on_primary and self._needs("history")

    def _judged(self, on_arm: Counts, on_control: Counts) -> Counts:
        context, protocol = self.missing.context, self._rulebook.protocol
        cut, place = self.missing.cut([on_arm, on_control][: len(context.totals)]), context.place
        if protocol.looks.count == "outcomes":
            place = replace(place, count=cut.count(protocol))
        elif self._follows_events:
            place = replace(place, count=int(np.max(cut.overall("events"))))
        given = self._rulebook.judge(cut, place, context.seed).signals
        index = sum(np.asarray(given[each]) * SIGNALS.index(each) for each in given)
        return np.broadcast_to(index, np.broadcast_shapes(on_arm.shape, on_control.shape))

    def signals(self, on_arm: Counts, on_control: Counts) -> Counts:
        """Indices into `SIGNALS`, under this look's rules, with nothing missing any more."""
        one_by_one = self._needs("rows")
        if not (one_by_one or self._follows_events):
            return self._judged(on_arm, on_control)
        on_arm, on_control = np.broadcast_arrays(on_arm, on_control)
        found = np.zeros(on_arm.shape, np.int64)
        # A batch has one place in the schedule, and so one number of events.
        events = on_arm + on_control
        batches = (
            np.ndindex(found.shape) if one_by_one else (events == n for n in np.unique(events))
        )
        for some in batches:
            found[some] = self._judged(np.asarray(on_arm[some]), np.asarray(on_control[some]))
        return found

    @cached_property
    def cells(self) -> Counts:
        """By (control's step tried, arm's step tried)."""
        return self.signals(self.tried[0][:, None], self.tried[1][None]).T

    @cached_property
    def metrics_now(self) -> dict[str, Estimate]:
        context = self.missing.context
        return self._rulebook.metrics(context.cut, context.place, context.seed)

    @cached_property
    def signal_now(self) -> Signal:
        context = self.missing.context
        return judge(self._rulebook.protocol, context.cut, context.place, self.metrics_now).signal

    @property
    def expected(self) -> Point:
        return self.sides[0].expected, self.sides[1].expected

    def _changed(self, signals: Counts) -> Flags:
        """A simulated metric that is too close to call is not a change of signal."""
        same = [SIGNALS.index(self.signal_now), SIGNALS.index(Signal.NOT_EVALUATED)]
        return ~np.isin(signals, same)

    def distance(self, point: Point) -> int:
        """Steps from the expected point, on both arms together."""
        return abs(point[0] - self.expected[0]) + abs(point[1] - self.expected[1])

    @cached_property
    def nearest(self) -> tuple[Point, Signal] | None:
        """The point with another signal that is closest to the expected one, and that signal.

        Between the lines of the map it is found by bisection on the distance.
        """
        rows, columns = np.nonzero(self._changed(self.cells))
        points = zip(self.tried[0][columns].tolist(), self.tried[1][rows].tolist(), strict=True)
        if not (found := dict(zip(points, self.cells[rows, columns].tolist(), strict=True))):
            return None
        best = min(found, key=self.distance)
        slack = sum(int(np.diff(own).max(initial=1)) - 1 for own in self.tried)
        signal, safe = found[best], max(self.distance(best) - slack - 1, 0)
        while self.distance(best) - safe > 1:
            radius = (self.distance(best) + safe) // 2
            ring = self._ring(radius)
            signals = self.signals(*ring) if ring.size else ring[0]
            if len(hits := np.flatnonzero(self._changed(signals))):
                best, signal = (int(ring[0, hits[0]]), int(ring[1, hits[0]])), signals[hits[0]]
            else:
                safe = radius
        return best, SIGNALS[signal]

    def _ring(self, radius: int) -> Counts:
        """The points at a distance that lie beside a changed cell of the map."""
        across = np.tile(np.arange(-radius, radius + 1), 2)
        up = (radius - np.abs(across)) * np.repeat([1, -1], 2 * radius + 1)
        points = np.array([across, up]) + np.array(self.expected)[:, None]
        most = np.array([[side.last] for side in self.sides])
        points = np.unique(points[:, ((points >= 0) & (points <= most)).all(axis=0)], axis=1)
        columns, rows = (
            np.array([tried.searchsorted(own, "right") - 1, tried.searchsorted(own)])
            for tried, own in zip(self.tried, points, strict=True)
        )
        points = points[:, self._changed(self.cells)[rows[:, None], columns[None]].any(axis=(0, 1))]
        if self.is_thorough or points.shape[1] <= self._lines:
            return points
        return points[:, np.linspace(0, points.shape[1] - 1, self._lines).round().astype(int)]
