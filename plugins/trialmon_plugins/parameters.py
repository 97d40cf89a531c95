"""The parameters that analyses ask about, and how to speak of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from trialmon_analyses.inference import Distribution, Rate, parameter_of
from trialmon_analyses.monitoring import Beta, Context, Question
from trialmon_analyses.phrasing import as_written, listed, spoken
from trialmon_analyses.problems import Problem

ParameterName = Literal["rate", "odds", "difference", "ratio", "odds_ratio"]
HISTORICAL = "the historical control"


@dataclass(frozen=True)
class Parameter:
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

    def _historical(self, question: Question) -> Beta | None:
        return question.binary.historical if self.arms > len(question.arms) else None

    def sides(self, question: Question) -> tuple[str, ...]:
        """The arm, and what it is compared with."""
        return (*question.arms, HISTORICAL) if self._historical(question) else question.arms

    def rates(self, context: Context) -> tuple[Rate, ...]:
        """The posterior for each side. No outcome of the trial informs a historical control."""
        if historical := self._historical(context.question):
            return (*context.rates, historical.distribution.updated(0, 0))
        return context.rates

    def posterior(self, context: Context) -> Distribution:
        return parameter_of(self.name, *self.rates(context))

    def problems(self, question: Question, key: str, cuts: list[float]) -> Iterator[Problem]:
        if len(self.sides(question)) != self.arms:
            fitting = [f'"{p.name}"' for p in PARAMETERS.values() if p.arms == len(question.arms)]
            cause = f"With a control, the parameter is {listed(fitting, 'or')}."
            if len(question.arms) == 1:
                cause = (
                    f"With one arm, the parameter is {listed(fitting, 'or')}. To compare it with"
                    " an uncertain rate, give the endpoint `historical = { beta = [a, b] }`."
                )
            yield Problem("parameter", cause)
        yield from question.prior_problems()
        span = f"above {self.low:g}" if self.is_ratio else f"between {self.low:g} and {self.high:g}"
        for cut in cuts:
            if not self.low < cut < self.high:
                yield Problem(key, f"The {spoken(self.name)} lies {span}, and {cut:g} does not.")

    def noun(self, question: Question) -> str:
        arm, control = question.arms[0], self.sides(question)[-1]
        return self.phrase.format(endpoint=spoken(question.endpoint_name), arm=arm, control=control)

    def statement(self, question: Question, low: float, high: float) -> str:
        """That the parameter lies in a region, as a clause."""
        bounds = [each for each in (low, high) if math.isfinite(each)]
        if bounds == [self.no_effect]:
            arm, control = self.sides(question)
            side = "lower" if math.isinf(low) else "higher"
            return f"the {spoken(question.endpoint_name)} rate is {side} on {arm} than on {control}"
        return f"{self.noun(question)} is {region_in_words(low, high)}"


def region_in_words(low: float, high: float) -> str:
    if math.isinf(low):
        return f"below {as_written(high)}"
    if math.isinf(high):
        return f"above {as_written(low)}"
    return f"between {as_written(low)} and {as_written(high)}"


def null_problems(null: float | None, question: Question) -> Iterator[Problem]:
    if len(question.arms) == 1 and null is None:
        yield Problem("null", "With one arm, give the rate under the null.")
    if len(question.arms) == 2 and null is not None:
        yield Problem("null", "With a control, the null is equal rates. Remove this key.")


def direction_of_benefit(question: Question) -> int:
    """1 if a higher parameter is good for the arm, -1 if a lower one is, 0 if neither."""
    return {"higher": 1, "lower": -1, "neither": 0}[question.endpoint.better]


PARAMETERS = {
    each.name: each
    for each in [
        Parameter("rate", 1, 0, 1, "the {endpoint} rate"),
        Parameter("odds", 1, 0, math.inf, "the odds of {endpoint}"),
        Parameter(
            "difference", 2, -1, 1, "the {endpoint} rate on {arm} minus that on {control}", 0
        ),
        Parameter(
            "ratio", 2, 0, math.inf, "the {endpoint} rate on {arm} over that on {control}", 1
        ),
        Parameter(
            "odds_ratio",
            2,
            0,
            math.inf,
            "the odds ratio of {endpoint} for {arm} against {control}",
            1,
        ),
    ]
}
