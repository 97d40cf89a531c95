"""How a trial that follows its participants will end, and the chance of a claim at that end."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from trialmon_analyses.allocation import fill_places
from trialmon_analyses.inference.sampling import FULL, LIGHT
from trialmon_analyses.inference.survival import (
    Accrual,
    End,
    Followed,
    GammaPrior,
    HazardClaim,
    LogRankTest,
    Outlook,
    forecast_at_events,
    forecast_at_exposure,
)
from trialmon_analyses.monitoring import Context, Estimate, Question
from trialmon_analyses.monitoring.calendar_forecast import recent_accrual
from trialmon_analyses.monitoring.endpoints import TimeToEvent
from trialmon_analyses.monitoring.endpoints.time_to_event import NO_EVENT
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.phrasing import number
from trialmon_analyses.problems import Problem

from .hazard_parameters import followed, hazards_of


def forecast_problems(question: Question) -> Iterator[Problem]:
    protocol, looks = question.protocol, question.protocol.looks
    if question.endpoint_name != protocol.primary:
        yield Problem("endpoint", "Follow-up is forecast only for the primary endpoint.")
    elif isinstance(question.endpoint, TimeToEvent):
        if not (looks.final_size or looks.max_enrolled):
            cause = "A forecast needs the final number of participants."
            yield Problem("", f"{cause} Give the looks a `max_enrolled`.")
    elif looks.dates:
        yield Problem("", "To forecast counts, count the looks by events or enrolment.")
    elif looks.count == "events" and len(protocol.arms) != 2:
        yield Problem("", "A forecast of counts to a number of events takes exactly two arms.")


def count_forecast(context: Context, claim: HazardClaim, *, if_stopped: bool) -> Estimate:
    """Exact, and batched."""
    looks, arms = context.question.protocol.looks, hazards_of(context)
    is_open = not context.place.final
    if looks.count == "events":
        more = np.maximum(looks.counts[-1] - context.cut.overall("events"), 0) * is_open
        return Estimate(forecast_at_events(claim, arms[0], arms[1], more))
    length = followed(context.question).longest
    exposures = [
        np.maximum(length * arm.known - arm.exposure, 0) * (np.asarray(arm.at_risk) > 0)
        + length * (arm.pending + places * (not if_stopped))
        for arm, places in zip(context.totals, context.places, strict=True)
    ]
    return Estimate(forecast_at_exposure(claim, arms, [each * is_open for each in exposures]))


@dataclass(frozen=True)
class SurvivalForecast:
    """Simulated from one look's rows."""

    context: Context

    @property
    def _endpoint(self) -> TimeToEvent:
        return cast(TimeToEvent, self.context.question.endpoint)

    @cached_property
    def _since_entry(self) -> Any:
        """For each participant, or None without everyone's date."""
        enrolled, on = self.context.rows().enrolled, self.context.cut.on
        if on is None or np.isnat(enrolled).any():
            return None
        return (np.datetime64(on, "D") - enrolled).astype(float) / self._endpoint.days_in_unit

    def _arm(self, index: int, to_come: int) -> Followed:
        question, rows = self.context.question, self.context.rows()
        outcomes = rows.outcomes[question.endpoint_name]
        own = np.flatnonzero((rows.arm == index) & (outcomes.state != State.LOST))
        # Those with no follow-up yet are at risk from their entry.
        known = outcomes.state[own] == State.KNOWN
        time = np.where(known, outcomes.value[own], 0)
        status = np.where(known, outcomes.extra[own], NO_EVENT)
        since = time if self._since_entry is None else self._since_entry[own]
        # In order, so that the draws do not depend on the order of the rows.
        order = np.lexsort((since, status, time))
        seen = self._endpoint.observed(time[order], status[order])
        prior = self._endpoint.prior_of(question.protocol.arms[index])
        return Followed(prior, seen.time, seen.event, seen.at_risk, to_come, since[order])

    @cached_property
    def _arms(self) -> list[Followed]:
        """The question's arms, and then the others if their events bring on the end."""
        context, protocol = self.context, self.context.question.protocol
        ratio = [share * context.cut.is_active(arm) for arm, share in enumerate(protocol.ratio)]
        enrolled = [arm.enrolled for arm in context.cut.primary]
        places = fill_places(enrolled, ratio, context.places_left)
        names = context.question.arms + protocol.arms * self._end.by_calendar
        indices = map(protocol.arms.index, dict.fromkeys(names))
        return [self._arm(index, int(places[index])) for index in indices]

    @cached_property
    def _end(self) -> End:
        looks, place = self.context.question.protocol.looks, self.context.place
        end = End(self._endpoint.longest, after=0)
        if place.final:
            return end
        if looks.dates:
            days = (looks.dates[-1] - (self.context.cut.on or looks.dates[place.index])).days
            return replace(end, after=max(days, 0) / self._endpoint.days_in_unit)
        return End(end.follow_up, looks.counts[-1] if looks.count == "events" else None)

    @cached_property
    def _accrual(self) -> Accrual | None:
        """At the recent pace. Without dates, all so far entered over the longest follow-up."""
        if not (self._end.by_calendar and any(arm.to_come for arm in self._arms)):
            return None
        days = self._endpoint.days_in_unit
        if self._since_entry is not None and (recent := recent_accrual(self._since_entry * days)):
            return Accrual(recent.count, recent.span / days)
        longest = max(arm.time.max(initial=0) for arm in self._arms)
        return Accrual(max(len(self.context.rows()), 1), max(longest, 1 / days))

    def chance(
        self, final: HazardClaim | LogRankTest, thresholds: Sequence[float], *, if_stopped: bool
    ) -> Estimate:
        lost, exposure = map(self.context.cut.overall, ("lost", "exposure"))
        loss = GammaPrior(0.5, 0).updated(lost, exposure) if lost and exposure else None
        found = Outlook(self._arms, self._end, self._accrual, loss).chance(
            final,
            if_stopped=if_stopped,
            thresholds=thresholds,
            seed=self.context.seed,
            effort=LIGHT if self.context.cut.made_up else FULL,
        )
        is_proper = isinstance(final, LogRankTest) or all(
            arm.proper for arm in hazards_of(self.context)
        )
        return Estimate(found.value if is_proper else math.nan, found.error)

    def assumptions(self) -> Iterator[str]:
        yield "This supposes that each arm's hazard stays as its posterior has it."
        if accrual := self._accrual:
            pace = (
                f"{number(7 * accrual.count / accrual.span / self._endpoint.days_in_unit)} a week"
            )
            if self._since_entry is None:
                yield f"With no dates, enrolment is put at {pace}, from the longest follow-up."
            else:
                yield f"Enrolment is taken to go on at {pace}."
