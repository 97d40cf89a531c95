"""Endpoints that follow participants over time: a time to an event, and counts over exposure."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.basics import standardised
from trialmon_analyses.inference.survival.best import best_of_hazards
from trialmon_analyses.monitoring import Context
from trialmon_analyses.phrasing import listed
from trialmon_analyses.problems import Problem

from ..parameters import Parameter
from .base import Model
from .hazard_parameters import (
    COUNT_PARAMETERS,
    SURVIVAL_PARAMETERS,
    followed,
    hazard_direction,
    hazard_in_words,
    hazards_of,
)


class _OverTime(Model):
    @property
    def quantity(self) -> str:
        return hazard_in_words(self.question)

    @property
    def direction(self) -> int:
        return hazard_direction(self.question)

    def obstacle(self, context: Context) -> str:
        arms = zip(self.question.arms, context.totals, strict=True)
        if empty := [name for name, arm in arms if not arm.exposure]:
            return f"There is no follow-up yet on {listed(empty, 'or')}."
        return super().obstacle(context)

    def best(self, context: Context, thresholds: Sequence[Sequence[float]]) -> Floats:
        active = [context.cut.is_active(arm) for arm in range(len(context.totals))]
        return best_of_hazards(hazards_of(context), active, self.direction)

    def z_problems(self) -> Iterator[Problem]:
        if len(self.question.arms) == 1:
            yield Problem("plugin", f"The {self.name_of_z()} needs an arm and a control.")

    def assumed_problems(self) -> Iterator[Problem]:
        yield Problem("assumed", "Only a binary endpoint's rates can be assumed. Remove this key.")


class Survival(_OverTime):
    unit = "hazard"

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return SURVIVAL_PARAMETERS

    @property
    def _has_pieces(self) -> bool:
        return bool(followed(self.question).prior_of(self.question.arms[0]).breaks)

    def parameter_problems(self, name: str) -> Iterator[Problem]:
        yield from super().parameter_problems(name)
        if name == "hazard" and self._has_pieces:
            cause = 'Each piece has a hazard of its own. Use "survival" or "median".'
            yield Problem("parameter", cause)

    def best_problems(self) -> Iterator[Problem]:
        if self._has_pieces:
            yield Problem("plugin", 'Arms are ranked by one hazard each: model = "exponential".')

    def z_problems(self) -> Iterator[Problem]:
        yield from super().z_problems()
        if self.question.protocol.entry == "totals":
            yield Problem("plugin", "The log-rank statistic needs each participant's time.")

    def name_of_z(self) -> str:
        return "log-rank statistic"

    def z(self, context: Context, null: float | None) -> Floats:
        return standardised(context.totals[0].excess, context.totals[0].variance)


class EventRates(_OverTime):
    unit = "rate"

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return COUNT_PARAMETERS

    def name_of_z(self) -> str:
        return "score statistic for equal rates"

    def z(self, context: Context, null: float | None) -> Floats:
        """Under equal rates, the events split as the exposure does."""
        arm, control = context.totals
        events, exposure = arm.events + control.events, arm.exposure + control.exposure
        share = arm.exposure / np.where(exposure > 0, exposure, 1)
        return standardised(arm.events - events * share, events * share * (1 - share))
