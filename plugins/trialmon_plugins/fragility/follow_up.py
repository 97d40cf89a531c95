"""Missing follow-up. A step is one more event in it."""

import math
from abc import abstractmethod
from functools import cached_property

from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring.endpoints.followed import EventTotals
from trialmon_analyses.phrasing import counted, listed, number

from ..models.hazard_parameters import followed
from .missing import FEWER_LINES, MOST_LINES, Missing, Side

#: A map of counts reaches this many times the higher arm's rate, and at least so many events.
_REACH, _LEAST_EVENTS = 4, 10
#: Past this many events a map of counts has fewer lines, as a forecast sums over those to come.
_MANY = 500


class MissingFollowUp(Missing):
    @abstractmethod
    def _multiple(self, index: int, step: int) -> str:
        """How the events at a step compare with the arm's so far."""

    @property
    def obstacle(self) -> str:
        if not all(arm.exposure for arm in self.context.totals):
            return "There is no map until each arm has some follow-up."
        return super().obstacle

    @property
    def nothing_missing(self) -> str:
        return f"No follow-up is missing on {listed(self.context.question.arms, 'or')}."

    @property
    def _mean_follow_up(self) -> float:
        arms = self.context.totals
        return float(sum(arm.exposure for arm in arms) / sum(arm.known for arm in arms))

    def _rate(self, index: int) -> float:
        """An arm with no events yet is given half of one."""
        totals = self.context.totals[index]
        return float(max(totals.events, 0.5) / totals.exposure)

    def how_many(self, count: int) -> str:
        return f"Follow-up is incomplete for {counted(count, 'participant')}"

    def like_the_known(self, falls: str) -> str:
        return f" At each arm's rate so far, the rest would bring {falls}."

    def departure(self, steps: int) -> str:
        return f"{counted(steps, 'event')} more or fewer"

    def falling(self, index: int, step: int) -> str:
        telling = step and step != self.sides[index].expected and self.context.totals[index].events
        multiple = f" ({self._multiple(index, step)})" if telling else ""
        return counted(step, "event") + multiple


class MissingCounts(MissingFollowUp):
    @property
    def lines(self) -> int:
        return FEWER_LINES if sum(arm.events for arm in self.context.totals) > _MANY else MOST_LINES

    def _exposure(self, index: int) -> float:
        totals, length = self.context.totals[index], followed(self.context.question).follow_up
        short = max(length * totals.known - totals.exposure, 0) if length and totals.at_risk else 0
        return float(short + (totals.pending + totals.lost) * (length or self._mean_follow_up))

    @cached_property
    def sides(self) -> list[Side]:
        highest, sides = max(self._rate(index) for index, _ in self._arms()), []
        for index, arm in self._arms():
            totals, exposure = self.context.totals[index], self._exposure(index)
            short = totals.at_risk * bool(followed(self.context.question).follow_up)
            last = max(math.ceil(_REACH * highest * exposure), _LEAST_EVENTS)
            expected = round(exposure * totals.events / totals.exposure)
            count = int(totals.pending + totals.lost + short)
            sides.append(Side(arm, count, last, expected) if exposure else Side(arm))
        return sides

    def totals(self, index: int, steps: Counts) -> EventTotals:
        known = self.context.totals[index]
        size, exposure = known.enrolled, known.exposure + self._exposure(index)
        at_risk = 0 if followed(self.context.question).follow_up else size
        return EventTotals(size, size, 0, 0, known.events + steps, exposure, at_risk)

    def _multiple(self, index: int, step: int) -> str:
        return f"{number(step / self._exposure(index) / self._rate(index))} times the rate so far"

    def title(self, index: int) -> str:
        exposure, unit = number(self._exposure(index)), followed(self.context.question).unit
        return f"Events in the {exposure} missing person-{unit} on {self.sides[index].arm}"

    def assumption(self) -> str:
        endpoint = followed(self.context.question)
        if endpoint.follow_up:
            return f"Everyone's exposure is made up to the full {endpoint.span(endpoint.longest)}."
        mean = endpoint.span(self._mean_follow_up)
        return f"Each who is pending or lost is given the mean exposure so far, {mean}."
