"""The predictive probability that the final analysis makes a claim (Lecoutre, section 5.4)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, Self, cast

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtri

from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.inference.survival import HazardClaim, LogRankTest
from trialmon_analyses.monitoring import (
    Analysis,
    Block,
    Context,
    Estimate,
    Metric,
    Protocol,
    Question,
    Sentence,
)
from trialmon_analyses.monitoring.adaptive_forecast import assumptions
from trialmon_analyses.monitoring.endpoints import Endpoint, Events, TimeToEvent
from trialmon_analyses.phrasing import as_written, counted, listed, number
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability

from .models import OfParameter
from .models.hazard_forecasts import SurvivalForecast, count_forecast, forecast_problems
from .models.hazard_parameters import HazardParameter

AT_FINAL, IF_STOPPED = "probability", "probability_if_stopped"


def _shown(context: Context, metric: str, estimate: Estimate) -> str:
    chance, error = context.probability(metric, estimate.value), float(estimate.error)
    return f"{chance}, by simulation, with a standard error of {number(error)}" if error else chance


class Predictive(OfParameter):
    title = "Forecast"

    above: Number | None = Field(
        default=None,
        title="Claim: above",
        description="The value that the parameter is to exceed at the end.",
    )
    below: Number | None = Field(
        default=None, title="Or claim: below", description="The value that it is to stay under."
    )
    guarantee: Probability = Field(
        title="Certainty needed",
        description="The final posterior probability that the claim needs, such as 0.975.",
    )

    test: Literal["posterior", "log_rank"] = Field(
        default="posterior",
        title="Final test",
        description="With log rank, the claim is a one-sided p-value of at most 1 minus the "
        "certainty needed.",
    )

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("Give one of `above` and `below`.")
        if self.test == "log_rank" and (self.parameter, self._goal.cut) != ("hazard_ratio", 1):
            raise ValueError('The log-rank test is of a "hazard_ratio" above or below 1.')
        return self

    def suited_to(self, protocol: Protocol, endpoint: Endpoint) -> Analysis:
        if isinstance(endpoint, TimeToEvent):
            return _OfTimes.model_construct(**dict(self))
        return _OfCounts.model_construct(**dict(self)) if isinstance(endpoint, Events) else self

    @property
    def _goal(self) -> Goal:
        if self.above is not None:
            return Goal("above", self.above, self.guarantee)
        return Goal("below", self.below or 0.0, self.guarantee)

    def _claimed(self, question: Question) -> str:
        cut = self._goal.cut
        bounds = (cut, math.inf) if self._goal.side == "above" else (-math.inf, cut)
        statement = self.parameter_of(question).statement(question, *bounds)
        if self.test == "log_rank":
            level = as_written(round(1 - self.guarantee, 12))
            return (
                f"with the log-rank test showing, at the one-sided level {level}, that {statement}"
            )
        return f"at least {as_written(100 * self.guarantee)}% sure that {statement}"

    def check(self, question: Question) -> Iterator[Problem]:
        goal, protocol = self._goal, question.protocol
        yield from (problems := list(self.parameter_problems(question, goal.side, [goal.cut])))
        if (
            not problems
            and protocol.allocator.adaptive
            and not self.parameter_of(question).follows_allocation(question)
        ):
            yield Problem("", "Under an adaptive allocation, only a binary endpoint is forecast.")
        yield from self._plan_problems(question)

    def _plan_problems(self, question: Question) -> Iterator[Problem]:
        if question.protocol.looks.final_size is None:
            yield Problem(
                "",
                "A forecast needs the final number of participants. Count the looks by outcomes"
                " or enrolment, or give looks on dates a `max_enrolled`.",
            )

    def describe(self, question: Question) -> str:
        return (
            f"the chance that the trial ends {self._claimed(question)}, at its final size and"
            " if enrolment stopped now."
        )

    def declares(self, question: Question) -> list[Metric]:
        claimed = self._claimed(question)
        favour = self.parameter_of(question).direction(question) * self._goal.sign
        return [
            Metric(
                AT_FINAL,
                "probability",
                f"the chance of ending {claimed}",
                label="at the final size",
                favour=favour or None,
            ),
            Metric(
                IF_STOPPED,
                "probability",
                f"the chance of ending {claimed} if enrolment stops now",
                label="if enrolment stops now",
            ),
        ]

    def _to_come(self, context: Context, metric: str) -> list[int]:
        """Pending and future outcomes are forecast alike."""
        places = context.places if metric == AT_FINAL else [0] * len(context.totals)
        return [arm.pending + left for arm, left in zip(context.totals, places, strict=True)]

    def _is_steered(self, context: Context) -> bool:
        """Whether outcomes to come will decide where the places left go."""
        return context.question.protocol.allocator.adaptive and bool(np.any(context.places_left))

    def _forecast(self, context: Context, metric: str) -> Estimate:
        parameter, thresholds = (
            self.parameter_of(context.question),
            context.thresholds.get(metric, ()),
        )
        if metric == AT_FINAL and self._is_steered(context):
            return parameter.steered_forecast(context, self._goal, thresholds)
        return parameter.forecast(context, self._goal, self._to_come(context, metric), thresholds)

    def metrics(self, context: Context) -> dict[str, Estimate]:
        return {name: self._forecast(context, name) for name in sorted(context.wanted)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, forecast = context.question, metrics[AT_FINAL]
        if np.isnan(forecast.value):
            yield Sentence(text=self.model(question).obstacle(context))
            return
        claimed, chance = self._claimed(question), _shown(context, AT_FINAL, forecast)
        to_come = [int(each) for each in self._to_come(context, AT_FINAL)]
        if self._is_steered(context):
            left = counted(int(context.places_left), "participant")
            yield Sentence(
                text=f"With {left} still to enrol, the chance of ending {claimed} is {chance}."
            )
            yield Sentence(text=" ".join(assumptions(context)))
        elif any(to_come):
            takes = self.parameter_of(question).what_it_takes(context, self._goal, to_come)
            yield Sentence(
                text=f"With {counted(sum(to_come), 'outcome')} to come, the chance of ending"
                f" {claimed} is {chance}. {takes}".rstrip()
            )
        else:
            verb = "is" if forecast.value else "is not"
            yield Sentence(text=f"No outcomes are to come. The analysis {verb} {claimed}.")
            return
        if pending := int(sum(arm.pending for arm in context.totals)):
            chance = _shown(context, IF_STOPPED, metrics[IF_STOPPED])
            after = f"the chance would be {chance}, with {counted(pending, 'outcome')} pending"
        elif np.isnan(metrics[IF_STOPPED].value):
            after = "the result would be too close to call"
        else:
            verb = "would" if metrics[IF_STOPPED].value else "would not"
            after = f"with nothing pending, the trial {verb} be that sure"
        yield Sentence(text=f"If enrolment stopped now, {after}.")


class _OverTime(Predictive):
    """What is to come is follow-up: of those at risk, and of those still to enrol."""

    def _plan_problems(self, question: Question) -> Iterator[Problem]:
        return forecast_problems(question)

    def _claim(self, question: Question) -> HazardClaim:
        return cast(HazardParameter, self.parameter_of(question)).claim(self._goal)

    def _assumptions(self, context: Context) -> Iterable[str]:
        raise NotImplementedError

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, forecast = context.question, metrics[AT_FINAL]
        looks, claimed = question.protocol.looks, self._claimed(question)
        if np.isnan(forecast.value):
            yield Sentence(text=self.model(question).obstacle(context))
            return
        if context.place.final:
            verb = "ends" if forecast.value else "does not end"
            yield Sentence(text=f"No follow-up is to come. The trial {verb} {claimed}.")
            return
        ahead = [f"{int(context.cut.overall('unfinished')):,} at risk"]
        if left := int(context.places_left):
            ahead.append(f"{left:,} still to enrol")
        if looks.counts and looks.count == "events":
            ahead.append(
                f"{counted(max(looks.counts[-1] - context.place.count, 0), 'event')} to come"
            )
        chance = _shown(context, AT_FINAL, forecast)
        yield Sentence(text=f"With {listed(ahead)}, the chance of ending {claimed} is {chance}.")
        if left:
            chance = _shown(context, IF_STOPPED, metrics[IF_STOPPED])
            yield Sentence(
                text=f"If enrolment stopped now and follow-up went on, it would be {chance}."
            )
        yield Sentence(text=" ".join(self._assumptions(context)))


class _OfCounts(_OverTime):
    def _forecast(self, context: Context, metric: str) -> Estimate:
        claim = self._claim(context.question)
        return count_forecast(context, claim, if_stopped=metric == IF_STOPPED)

    def _assumptions(self, context: Context) -> Iterable[str]:
        if context.question.protocol.looks.count == "events":
            return ["This supposes that the events do come, and that exposure keeps its split."]
        return ["This supposes that everyone completes follow-up."]


class _OfTimes(_OverTime):
    needs = "rows"

    def _forecast(self, context: Context, metric: str) -> Estimate:
        goal, thresholds = self._goal, context.thresholds.get(metric, ())
        log_rank = LogRankTest(goal.side, goal.sign * float(ndtri(self.guarantee)))
        final = log_rank if self.test == "log_rank" else self._claim(context.question)
        return SurvivalForecast(context).chance(final, thresholds, if_stopped=metric == IF_STOPPED)

    def _assumptions(self, context: Context) -> Iterable[str]:
        return SurvivalForecast(context).assumptions()
