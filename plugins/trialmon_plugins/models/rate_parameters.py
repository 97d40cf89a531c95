"""The parameters of one rate, or of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from trialmon_analyses.inference import (
    Claim,
    Distribution,
    Rate,
    parameter_of,
    predictive_probability,
    winning_counts,
)
from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.monitoring import Beta, Context, Estimate, Question
from trialmon_analyses.monitoring.adaptive_forecast import adaptive_forecast
from trialmon_analyses.phrasing import capitalised, spoken

from ..parameters import Parameter, direction_of_benefit

HISTORICAL = "the historical control"


@dataclass(frozen=True)
class Events:
    """What a rate is the rate of: here, a binary endpoint's "yes"."""

    def name(self, question: Question) -> str:
        return spoken(question.endpoint_name)

    def direction(self, question: Question) -> int:
        return direction_of_benefit(question)

    def historical(self, question: Question) -> Beta | None:
        return question.binary.historical

    def counts(self, context: Context) -> list[tuple[Any, Any]]:
        """Each arm's events, and its known outcomes."""
        return [(arm.events, arm.known) for arm in context.totals]

    def rates(self, context: Context) -> tuple[Rate, ...]:
        return context.rates


@dataclass(frozen=True)
class RateParameter(Parameter):
    events: Events = field(default_factory=Events)

    def subject(self, question: Question) -> str:
        return self.events.name(question)

    def quantity(self, question: Question) -> str:
        return f"{self.subject(question)} rate"

    def direction(self, question: Question) -> int:
        return self.events.direction(question)

    def _historical(self, question: Question) -> Beta | None:
        return self.events.historical(question) if self.arms > len(question.arms) else None

    def sides(self, question: Question) -> tuple[str, ...]:
        return (*question.arms, HISTORICAL) if self._historical(question) else question.arms

    def rates(self, context: Context) -> tuple[Rate, ...]:
        """The posterior for each side. No outcome of the trial informs a historical control."""
        if historical := self._historical(context.question):
            return (*self.events.rates(context), historical.distribution.updated(0, 0))
        return self.events.rates(context)

    def posterior(self, context: Context) -> Distribution:
        return parameter_of(self.name, *self.rates(context))

    def _claim(self, goal: Goal) -> Claim:
        return Claim(self.name, goal.side, goal.cut, goal.guarantee)

    def _for_each_side(self, to_come: Sequence[Any]) -> list[Any]:
        return [*to_come, 0][: self.arms]

    def forecast(
        self, context: Context, goal: Goal, to_come: Sequence[Any], thresholds: Sequence[float]
    ) -> Estimate:
        rates, more = self.rates(context), self._for_each_side(to_come)
        return Estimate(predictive_probability(self._claim(goal), rates, more))

    def follows_allocation(self, question: Question) -> bool:
        return self.events == Events()

    def steered_forecast(
        self, context: Context, goal: Goal, thresholds: Sequence[float]
    ) -> Estimate:
        return adaptive_forecast(context, self._claim(goal), thresholds)

    def what_it_takes(self, context: Context, goal: Goal, to_come: Sequence[int]) -> str:
        arms, supposing, expected = context.question.arms, "", 0
        endpoint, rates = self.subject(context.question), self.rates(context)
        if len(arms) == 2:
            expected = round(float(rates[1].mean()) * to_come[1])
            supposing = (
                f"if the control goes as expected ({expected:,} of its next {to_come[1]:,}), "
            )
        wins = winning_counts(self._claim(goal), rates, self._for_each_side(to_come), expected)
        coming = f"the next {to_come[0]:,}" + f" on {arms[0]}" * (len(arms) == 2)
        if not wins:
            takes = f"no result among {coming} would be enough"
        elif len(wins) == to_come[0] + 1:
            takes = f"any result among {coming} would do"
        elif goal.side == "above":
            takes = f'it takes at least {wins[0]:,} of {coming} to be "yes" for {endpoint}'
        else:
            takes = f'at most {wins[-1]:,} of {coming} may be "yes" for {endpoint}'
        return capitalised(f"{supposing}{takes}.")


PARAMETERS = {
    each.name: each
    for each in [
        RateParameter("rate", 1, 0, 1, "the {endpoint} rate"),
        RateParameter("odds", 1, 0, math.inf, "the odds of {endpoint}"),
        RateParameter(
            "difference", 2, -1, 1, "the {endpoint} rate on {arm} minus that on {control}", 0
        ),
        RateParameter(
            "ratio", 2, 0, math.inf, "the {endpoint} rate on {arm} over that on {control}", 1
        ),
        RateParameter(
            "odds_ratio",
            2,
            0,
            math.inf,
            "the odds ratio of {endpoint} for {arm} against {control}",
            1,
        ),
    ]
}
