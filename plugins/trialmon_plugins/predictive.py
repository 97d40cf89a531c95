"""The predictive probability that the final analysis makes a claim (Lecoutre, section 5.4)."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.monitoring import (
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
)
from trialmon_analyses.monitoring.adaptive_forecast import assumptions
from trialmon_analyses.phrasing import as_written, counted, number
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability

from .models import OfParameter

AT_FINAL, IF_STOPPED = "probability", "probability_if_stopped"


def _shown(context: Context, metric: str, estimate: Estimate) -> str:
    chance, error = context.probability(metric, estimate.value), float(estimate.error)
    return f"{chance}, by simulation, with a standard error of {number(error)}" if error else chance


class Predictive(OfParameter):
    title = "Forecast"

    above: Number | None = None
    below: Number | None = None
    guarantee: Probability

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("Give one of `above` and `below`.")
        return self

    @property
    def _goal(self) -> Goal:
        if self.above is not None:
            return Goal("above", self.above, self.guarantee)
        return Goal("below", self.below or 0.0, self.guarantee)

    def _claimed(self, question: Question) -> str:
        cut = self._goal.cut
        bounds = (cut, math.inf) if self._goal.side == "above" else (-math.inf, cut)
        statement = self.parameter_of(question).statement(question, *bounds)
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
        if protocol.looks.final_size is None:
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
