"""The parameters of a time to an event, and of counts over exposure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from trialmon_analyses.inference import Distribution
from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.inference.survival import HazardClaim, Hazards, posterior_of
from trialmon_analyses.monitoring import Context, Question
from trialmon_analyses.monitoring.endpoints import Followed, TimeToEvent
from trialmon_analyses.phrasing import spoken
from trialmon_analyses.problems import Problem

from ..parameters import Parameter, direction_of_benefit


def followed(question: Question) -> Followed:
    return cast(Followed, question.endpoint)


def hazards_of(context: Context) -> list[Hazards]:
    endpoint, arms = followed(context.question), context.question.arms
    pairs = zip(arms, context.totals, strict=True)
    return [endpoint.updated(endpoint.prior_of(arm), totals) for arm, totals in pairs]


def hazard_direction(question: Question) -> int:
    """A time's `better` speaks of the time, which a higher hazard shortens."""
    return direction_of_benefit(question) * (
        -1 if isinstance(question.endpoint, TimeToEvent) else 1
    )


def hazard_in_words(question: Question) -> str:
    name = spoken(question.endpoint_name)
    return f"hazard for {name}" if isinstance(question.endpoint, TimeToEvent) else f"{name} rate"


@dataclass(frozen=True)
class HazardParameter(Parameter):
    """Its phrases may also hold `{unit}`, `{units}` and `{landmark}`."""

    #: What each arm has more of when the parameter is high, if not the hazard itself.
    more: str = ""
    #: Whether it rises with the arm's hazard.
    rises: bool = False
    landmark: float | None = None

    def at(self, landmark: float | None) -> Parameter:
        return replace(self, landmark=landmark)

    def posterior(self, context: Context) -> Distribution:
        return posterior_of(self.name, *hazards_of(context), landmark=self.landmark or math.nan)

    def claim(self, goal: Goal) -> HazardClaim:
        landmark = self.landmark or math.nan
        return HazardClaim(self.name, goal.side, goal.cut, goal.guarantee, landmark)

    def direction(self, question: Question) -> int:
        return hazard_direction(question) * (1 if self.rises else -1)

    def landmark_problems(self, question: Question, landmark: float | None) -> Iterator[Problem]:
        endpoint = followed(question)
        if "{landmark}" not in self.phrase:
            yield from super().landmark_problems(question, landmark)
        elif landmark is None:
            yield Problem("landmark", f"Say at how many {endpoint.unit} survival is read.")
        elif landmark > endpoint.longest:
            yield Problem("landmark", "This is past the endpoint's `follow_up`.")

    def _filled(self, phrase: str, question: Question) -> str:
        endpoint = followed(question)
        return phrase.format(
            endpoint=self.subject(question),
            arm=question.arms[0],
            control=question.arms[-1],
            unit=endpoint.unit[:-1],
            units=endpoint.unit,
            landmark=endpoint.span(self.landmark or 0),
        )

    def noun(self, question: Question) -> str:
        return self._filled(self.phrase, question)

    def on_a_menu(self, question: Question) -> str:
        return self._filled(self.phrase.replace("{landmark}", "the landmark time"), question)

    def quantity(self, question: Question) -> str:
        return self._filled(self.more, question) or hazard_in_words(question)

    def no_effect_statement(self, question: Question, *, higher: bool) -> str:
        # Efficacy is high where the hazard is low.
        return super().no_effect_statement(question, higher=higher == (self.name != "efficacy"))


_INF = math.inf
_FREE, _MEDIAN = "share free of the event at {landmark}", "median time to the event"
_MINUS = "on {arm} minus that on {control}"
_EFFICACY = HazardParameter("efficacy", 2, -_INF, 1, "the efficacy of {arm} against {control}", 0)
_HAZARD_RATIO = "the hazard ratio for {endpoint} ({arm} over {control})"
_RATE_RATIO = "the {endpoint} rate on {arm} over that on {control}"

SURVIVAL_PARAMETERS = {
    each.name: each
    for each in [
        HazardParameter("hazard", 1, 0, _INF, "the hazard for {endpoint} per {unit}", rises=True),
        HazardParameter("survival", 1, 0, 1, f"the {_FREE}"),
        HazardParameter("median", 1, 0, _INF, f"the {_MEDIAN} in {{units}}"),
        HazardParameter("hazard_ratio", 2, 0, _INF, _HAZARD_RATIO, 1, rises=True),
        _EFFICACY,
        HazardParameter("survival_difference", 2, -1, 1, f"the {_FREE} {_MINUS}", 0, _FREE),
        HazardParameter(
            "median_difference", 2, -_INF, _INF, f"the {_MEDIAN} in {{units}} {_MINUS}", 0, _MEDIAN
        ),
        HazardParameter(
            "median_ratio", 2, 0, _INF, f"the {_MEDIAN} on {{arm}} over {{control}}'s", 1, _MEDIAN
        ),
    ]
}
COUNT_PARAMETERS = {
    each.name: each
    for each in [
        HazardParameter("rate", 1, 0, _INF, "the {endpoint} rate per person-{unit}", rises=True),
        HazardParameter("rate_ratio", 2, 0, _INF, _RATE_RATIO, 1, rises=True),
        _EFFICACY,
    ]
}
