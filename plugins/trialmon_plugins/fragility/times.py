"""Censored times to an event, followed on under a multiple of their arm's hazard."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from trialmon_analyses.inference import Counts, Flags, Floats
from trialmon_analyses.inference.survival import events_and_exposure
from trialmon_analyses.inference.survival.hazards import spans_of
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.endpoints import TimeToEvent
from trialmon_analyses.monitoring.endpoints.time_to_event import EVENT, NO_EVENT, SurvivalTotals
from trialmon_analyses.monitoring.records import Outcomes, State
from trialmon_analyses.phrasing import number

from .follow_up import MissingFollowUp
from .missing import FEWER_LINES, MOST_LINES, Side

#: Past this many participants a map of times has fewer lines, as each cell sorts them all.
_MANY = 10_000
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class _Open:
    """One arm's participants who are followed on, from `start` to `end`, with nothing drawn.

    Each has an allowance of cumulative hazard, and has the event on using it up. The allowances
    are evenly spaced quantiles of the exponential, dealt so as to be unrelated to the times.
    """

    start: Floats
    end: Floats
    breaks: tuple[float, ...]
    #: The arm's hazard so far, in each piece.
    hazards: Floats

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        """Times, and the cumulative hazard at each."""
        times = np.append(spans_of(self.breaks)[0], max([*self.end, *self.breaks, 0]) + 1)
        return times, np.append(0, np.cumsum(np.diff(times) * self.hazards))

    @cached_property
    def _allowances(self) -> Floats:
        size = len(self.start)
        ranks = ((np.arange(size) + 1) * _GOLDEN % 1).argsort().argsort()
        return np.asarray(-np.log1p(-(ranks + 0.5) / max(size, 1)))

    @cached_property
    def needed(self) -> Floats:
        """The multiple of the hazard at which each has the event just in time."""
        ahead = np.interp(self.end, *self._curve) - np.interp(self.start, *self._curve)
        return np.asarray(self._allowances / np.maximum(ahead, 1e-12))

    @cached_property
    def _order(self) -> Counts:
        return self.needed.argsort(kind="stable")

    def multiple(self, events: int) -> float:
        """Of the multiples of the hazard that give so many events, the nearest to 1."""
        bounds = np.concatenate([[0], self.needed[self._order], [np.inf]])
        return float(np.clip(1, bounds[events], bounds[events + 1]))

    def ending(self, events: int) -> tuple[Floats, Flags]:
        """Each one's time, and whether it ends in the event."""
        times, cumulative = self._curve
        multiple = self.multiple(events)
        reached = np.interp(self.start, times, cumulative) + self._allowances / multiple
        event = np.zeros(len(self.start), bool)
        event[self._order[:events]] = True
        when = np.minimum(np.interp(reached, cumulative, times), self.end)
        # An event just in time is at the very end, so that rounding cannot part two that tie there.
        return np.where(self.needed < multiple, when, self.end), event


class _MissingTimes(MissingFollowUp):
    @property
    def _endpoint(self) -> TimeToEvent:
        return cast(TimeToEvent, self.context.question.endpoint)

    @abstractmethod
    def _spans(self, index: int) -> tuple[Floats, Floats]:
        """Where the missing follow-up of each of an arm's participants starts, and ends."""

    @cached_property
    def _open(self) -> list[_Open]:
        found = []
        for index, _ in self._arms():
            totals = self.context.totals[index]
            # Half an event at the arm's overall hazard stands in for a piece that few have reached.
            hazards = (totals.piece_events + 0.5) / (
                totals.piece_exposure + 0.5 / self._rate(index)
            )
            found.append(_Open(*self._spans(index), self._endpoint.breaks, hazards))
        return found

    @cached_property
    def sides(self) -> list[Side]:
        sides = []
        for (index, arm), own in zip(self._arms(), self._open, strict=True):
            expected = np.count_nonzero(own.needed <= 1) * bool(self.context.totals[index].events)
            sides.append(Side(arm, len(own.start), len(own.start), int(expected)))
        return sides

    def totals(self, index: int, steps: Counts) -> SurvivalTotals:
        known, own, breaks = self.context.totals[index], self._open[index], self._endpoint.breaks
        distinct, which = np.unique(steps, return_inverse=True)
        time, event = map(np.array, zip(*map(own.ending, distinct.tolist()), strict=True))
        events, exposure = events_and_exposure(time, event, breaks)
        before = events_and_exposure(own.start, np.zeros(len(own.start), bool), breaks)[1]
        at_risk = np.count_nonzero(~event & (time < self._endpoint.longest), axis=-1)
        events, exposure, at_risk = (
            each[which.reshape(steps.shape)]
            for each in (
                known.piece_events + events,
                known.piece_exposure - before + exposure,
                self._left_at_risk(index) + at_risk,
            )
        )
        sums = events.sum(axis=-1), exposure.sum(axis=-1), at_risk
        return SurvivalTotals(known.enrolled, known.enrolled, 0, 0, *sums, events, exposure)

    def _left_at_risk(self, index: int) -> int:
        """Those who are not followed on, and could still have the event."""
        return int(self.context.totals[index].at_risk)

    def _multiple(self, index: int, step: int) -> str:
        return f"{number(self._open[index].multiple(step))} times the hazard so far"

    def title(self, index: int) -> str:
        side = self.sides[index]
        return f"Further events among {side.count:,} on {side.arm}"

    def _timing(self) -> str:
        return (
            " Their events fall at evenly spaced quantiles, under their own arm's hazard so far"
            " times whatever gives that many."
        )


class MissingTimesInTotals(_MissingTimes):
    """Totals do not say how long each has been followed."""

    @property
    def _horizon(self) -> float:
        return self._endpoint.follow_up or self._mean_follow_up

    def _spans(self, index: int) -> tuple[Floats, Floats]:
        count = int(self.context.totals[index].pending + self.context.totals[index].lost)
        return np.zeros(count), np.full(count, self._horizon)

    def assumption(self) -> str:
        return (
            f"The pending and the lost are followed for {self._endpoint.span(self._horizon)}."
            f"{self._timing()} Those at risk stay as they are, as totals do not give their times."
        )


class MissingTimes(_MissingTimes):
    """From each participant's row."""

    @cached_property
    def _so_far(self) -> Outcomes:
        """Whoever has no follow-up on record is at time 0."""
        outcomes = self.context.rows().outcomes[self.context.question.endpoint_name]
        known = outcomes.state == State.KNOWN
        time, status = np.where(known, outcomes.value, 0), np.where(known, outcomes.extra, NO_EVENT)
        return replace(outcomes, value=time, extra=status)

    @cached_property
    def _horizon(self) -> float:
        return self._endpoint.follow_up or float(self._so_far.value.max())

    @cached_property
    def _ends(self) -> Floats:
        """At the final look, follow-up would have gone on only until its date."""
        rows, on = self.context.rows(), self.context.cut.on
        ends = np.full(len(rows), self._horizon)
        if not self.context.place.final or on is None:
            return ends
        days = (np.datetime64(on, "D") - rows.enrolled) / np.timedelta64(1, "D")
        return np.asarray(np.fmin(ends, days / self._endpoint.days_in_unit))

    @cached_property
    def _followed_on(self) -> list[Counts]:
        """Each arm's rows, in an order that does not depend on the file's."""
        so_far, question = self._so_far, self.context.question
        seen = self._endpoint.observed(so_far.value, so_far.extra)
        is_open = seen.lost | (so_far.state != State.KNOWN)
        is_open |= seen.at_risk & (not self.context.place.final)
        order = np.lexsort((self._ends, seen.time))
        order = order[(is_open & (seen.time < self._ends))[order]]
        arms = self.context.rows().arm[order]
        return [order[arms == question.protocol.arms.index(arm)] for arm in question.arms]

    def _spans(self, index: int) -> tuple[Floats, Floats]:
        return self._so_far.value[self._followed_on[index]], self._ends[self._followed_on[index]]

    def _left_at_risk(self, index: int) -> int:
        so_far = self._so_far.take(self._followed_on[index])
        at_risk = self._endpoint.observed(so_far.value, so_far.extra).at_risk
        moved = np.count_nonzero(at_risk & (so_far.state == State.KNOWN))
        return super()._left_at_risk(index) - int(moved)

    @property
    def lines(self) -> int:
        return FEWER_LINES if len(self.context.rows()) > _MANY else MOST_LINES

    def _outcomes(self, steps: Sequence[int]) -> Outcomes:
        """Everyone's, with one cell's events filled in."""
        so_far = self._so_far
        state, time, status = so_far.state.copy(), so_far.value.copy(), so_far.extra.copy()
        for rows, own, step in zip(self._followed_on, self._open, steps, strict=True):
            time[rows], event = own.ending(step)
            state[rows], status[rows] = State.KNOWN, np.where(event, EVENT, NO_EVENT)
        return replace(so_far, state=state, value=time, extra=status)

    def cut(self, steps: Sequence[Counts]) -> Cut:
        """With every log-rank test, as the control is in them all. One cell has its rows too."""
        question, rows, cut = self.context.question, self.context.rows(), super().cut(steps)
        protocol, name = question.protocol, question.endpoint_name
        cells = np.broadcast(*steps)
        if not cells.shape:
            outcomes = {**rows.outcomes, name: self._outcomes(list(map(int, steps)))}
            filled = replace(rows, outcomes=outcomes)
            cut = replace(cut, rows=lambda: filled, made_up=True)
        if protocol.control not in protocol.arms:
            return cut
        totals: dict[str, Any] = dict(zip(protocol.arms, cut.totals[name], strict=True))
        tests = [self._log_rank_tests(self._outcomes(list(map(int, cell)))) for cell in cells]
        for arm, own in zip(protocol.compared_arms, zip(*tests, strict=True), strict=True):
            excess, variance = (np.reshape(each, cells.shape) for each in zip(*own, strict=True))
            totals[arm] = replace(totals[arm], excess=excess, variance=variance)
        return replace(cut, totals={**cut.totals, name: tuple(totals.values())})

    def _log_rank_tests(self, outcomes: Outcomes) -> list[tuple[float, float]]:
        protocol, arms = self.context.question.protocol, self.context.rows().arm
        known = {}
        for index, arm in enumerate(protocol.arms):
            own = (arms == index) & (outcomes.state == State.KNOWN)
            known[arm] = outcomes.value[own], outcomes.extra[own]
        control = known[cast(str, protocol.control)]
        return [self._endpoint.log_rank(known[arm], control) for arm in protocol.compared_arms]

    def assumption(self) -> str:
        horizon = self._endpoint.span(self._horizon) + " from entry"
        horizon += "" if self._endpoint.follow_up else ", the longest follow-up so far"
        if self.context.place.final:
            who = f"The lost and the pending are followed on to {horizon}, but not past this look."
        else:
            who = f"The lost, the pending and those still at risk are followed on to {horizon}."
        return who + self._timing()
