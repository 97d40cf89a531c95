"""The predictive probability that the final analysis makes a claim (Lecoutre, section 5.4)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from trialmon_analyses.inference import Claim, Rate, predictive_probability, winning_counts
from trialmon_analyses.monitoring import (
    Analysis,
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
)
from trialmon_analyses.monitoring.adaptive_forecast import adaptive_forecast, assumptions
from trialmon_analyses.phrasing import as_written, capitalised, counted, number, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability

from .parameters import PARAMETERS, ParameterName, direction_of_benefit

AT_FINAL, IF_STOPPED = "probability", "probability_if_stopped"


class Predictive(Analysis):
    title = "Forecast"

    parameter: ParameterName
    above: Number | None = None
    below: Number | None = None
    guarantee: Probability

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("Give one of `above` and `below`.")
        return self

    @property
    def _claim(self) -> Claim:
        if self.above is not None:
            return Claim(self.parameter, "above", self.above, self.guarantee)
        return Claim(self.parameter, "below", self.below or 0.0, self.guarantee)

    def _claimed(self, question: Question) -> str:
        cut = self._claim.cut
        bounds = (cut, math.inf) if self._claim.side == "above" else (-math.inf, cut)
        statement = PARAMETERS[self.parameter].statement(question, *bounds)
        return f"at least {as_written(100 * self.guarantee)}% sure that {statement}"

    def check(self, question: Question) -> Iterator[Problem]:
        claim, protocol = self._claim, question.protocol
        yield from PARAMETERS[self.parameter].problems(question, claim.side, [claim.cut])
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
        favour = direction_of_benefit(question) * (1 if self._claim.side == "above" else -1)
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
        to_come = [arm.pending + left for arm, left in zip(context.totals, places, strict=True)]
        return to_come + [0] * (len(self._rates(context)) - len(to_come))

    def _rates(self, context: Context) -> tuple[Rate, ...]:
        return PARAMETERS[self.parameter].rates(context)

    def _is_steered(self, context: Context) -> bool:
        """Whether outcomes to come will decide where the places left go."""
        return context.question.protocol.allocator.adaptive and bool(np.any(context.places_left))

    def _forecast(self, context: Context, metric: str) -> Estimate:
        if metric == AT_FINAL and self._is_steered(context):
            return adaptive_forecast(context, self._claim, context.thresholds.get(metric, ()))
        to_come = self._to_come(context, metric)
        return Estimate(predictive_probability(self._claim, self._rates(context), to_come))

    def metrics(self, context: Context) -> dict[str, Estimate]:
        return {name: self._forecast(context, name) for name in sorted(context.wanted)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        claimed, forecast = self._claimed(context.question), metrics[AT_FINAL]
        to_come = [int(each) for each in self._to_come(context, AT_FINAL)]
        chance = context.probability(AT_FINAL, forecast.value)
        if self._is_steered(context):
            if error := float(forecast.error):
                chance += f", by simulation, with a standard error of {number(error)}"
            left = counted(int(context.places_left), "participant")
            yield Sentence(
                text=f"With {left} still to enrol, the chance of ending {claimed} is {chance}."
            )
            yield Sentence(text=" ".join(assumptions(context)))
        elif any(to_come):
            yield Sentence(
                text=f"With {counted(sum(to_come), 'outcome')} to come, the chance of ending"
                f" {claimed} is {chance}. {self._what_it_takes(context, to_come)}"
            )
        else:
            verb = "is" if forecast.value else "is not"
            yield Sentence(text=f"No outcomes are to come. The analysis {verb} {claimed}.")
            return
        if pending := int(sum(arm.pending for arm in context.totals)):
            chance = context.probability(IF_STOPPED, metrics[IF_STOPPED].value)
            after = f"the chance would be {chance}, with {counted(pending, 'outcome')} pending"
        else:
            verb = "would" if metrics[IF_STOPPED].value else "would not"
            after = f"with nothing pending, the trial {verb} be that sure"
        yield Sentence(text=f"If enrolment stopped now, {after}.")

    def _what_it_takes(self, context: Context, to_come: Sequence[int]) -> str:
        arms, supposing, expected = context.question.arms, "", 0
        endpoint = spoken(context.question.endpoint_name)
        if len(arms) == 2:
            expected = round(float(context.rates[1].mean()) * to_come[1])
            supposing = f"if {arms[1]} has the {expected:,} of {to_come[1]:,} expected of it, "
        wins = winning_counts(self._claim, self._rates(context), to_come, expected)
        coming = f"the {to_come[0]:,} to come" + f" on {arms[0]}" * (len(arms) == 2)
        if not wins:
            takes = f"no result among {coming} would be enough"
        elif len(wins) == to_come[0] + 1:
            takes = f"any result among {coming} would do"
        elif self._claim.side == "above":
            takes = f"it would take at least {wins[0]:,} more {endpoint} outcomes among {coming}"
        else:
            takes = f"it would take at most {wins[-1]:,} more {endpoint} outcomes among {coming}"
        return capitalised(f"{supposing}{takes}.")
