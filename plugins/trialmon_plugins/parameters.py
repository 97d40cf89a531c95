"""The parameters that analyses ask about, and how to speak of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from trialmon_analyses.inference import Distribution
from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.monitoring import Context, Estimate, Question
from trialmon_analyses.phrasing import as_written, spoken
from trialmon_analyses.problems import Problem


@dataclass(frozen=True)
class Parameter(ABC):
    """Whatever takes a context is batched, and gives NaN where the posterior is improper."""

    name: str
    arms: int
    low: float
    high: float
    #: With `{endpoint}`, `{arm}` and `{control}` to fill in.
    phrase: str
    #: Its value when the arms do not differ.
    no_effect: float | None = None

    @property
    def is_ratio(self) -> bool:
        return self.low == 0 and math.isinf(self.high)

    def at(self, landmark: float | None) -> "Parameter":
        """The parameter as read at a time from entry, if it depends on one."""
        return self

    def landmark_problems(self, question: Question, landmark: float | None) -> Iterator[Problem]:
        if landmark is not None:
            yield Problem("landmark", f"The {spoken(self.name)} has no landmark. Remove this key.")

    @abstractmethod
    def posterior(self, context: Context) -> Distribution: ...

    def chances(
        self, context: Context, regions: dict[tuple[float, float], list[float]]
    ) -> dict[tuple[float, float], Estimate]:
        """The posterior probability of each region, given the thresholds that it is held to."""
        posterior = self.posterior(context)
        return {bounds: Estimate(posterior.between(*bounds)) for bounds in regions}

    def forecast(
        self, context: Context, goal: Goal, to_come: Sequence[Any], thresholds: Sequence[float]
    ) -> Estimate:
        """The chance of meeting the goal once each arm has that many more outcomes."""
        raise NotImplementedError

    def follows_allocation(self, question: Question) -> bool:
        """Whether it has a `steered_forecast`."""
        return False

    def steered_forecast(
        self, context: Context, goal: Goal, thresholds: Sequence[float]
    ) -> Estimate:
        """The forecast where outcomes to come decide where the places left go."""
        raise NotImplementedError

    def what_it_takes(self, context: Context, goal: Goal, to_come: Sequence[int]) -> str:
        """A sentence to follow one look's forecast."""
        return ""

    def direction(self, question: Question) -> int:
        """1 if a higher value is good for the arm, -1 if a lower one is, 0 if neither."""
        return direction_of_benefit(question)

    def sides(self, question: Question) -> tuple[str, ...]:
        """The arm, and what it is compared with."""
        return question.arms

    def problems(self, question: Question, key: str, cuts: list[float]) -> Iterator[Problem]:
        span = f"above {self.low:g}" if self.is_ratio else f"between {self.low:g} and {self.high:g}"
        if math.isinf(self.low):
            span = f"below {self.high:g}"
        for cut in cuts:
            if not self.low < cut < self.high:
                yield Problem(key, f"The {spoken(self.name)} lies {span}, and {cut:g} does not.")

    def subject(self, question: Question) -> str:
        return spoken(question.endpoint_name)

    def quantity(self, question: Question) -> str:
        """What each arm has more or less of, to follow "the"."""
        return self.subject(question)

    def noun(self, question: Question) -> str:
        arm, control = question.arms[0], self.sides(question)[-1]
        return self.phrase.format(endpoint=self.subject(question), arm=arm, control=control)

    def on_a_menu(self, question: Question) -> str:
        """Its noun, before the analysis has any other setting."""
        return self.noun(question).rstrip(",")

    def no_effect_statement(self, question: Question, *, higher: bool) -> str:
        (arm, control), side = self.sides(question), "higher" if higher else "lower"
        return f"the {self.quantity(question)} is {side} on {arm} than on {control}"

    def statement(self, question: Question, low: float, high: float) -> str:
        """That the parameter lies in a region, as a clause."""
        if [each for each in (low, high) if math.isfinite(each)] == [self.no_effect]:
            return self.no_effect_statement(question, higher=math.isfinite(low))
        return f"{self.noun(question)} is {region_in_words(low, high)}"


def region_in_words(low: float, high: float) -> str:
    if math.isinf(low):
        return f"below {as_written(high)}"
    if math.isinf(high):
        return f"above {as_written(low)}"
    return f"between {as_written(low)} and {as_written(high)}"


def direction_of_benefit(question: Question) -> int:
    """1 if a higher parameter is good for the arm, -1 if a lower one is, 0 if neither."""
    return {"higher": 1, "lower": -1, "neither": 0}[question.endpoint.better]
