"""The parameters of a continuous endpoint: a mean or a difference, raw or standardised."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

import numpy as np

from trialmon_analyses.inference import Counts, Distribution, Flags
from trialmon_analyses.inference.covariance import Covariance, prior_size, with_priors
from trialmon_analyses.inference.mean_forecast import (
    Goal,
    chance_of_goal,
    drawn_adjusted_size,
    drawn_ending,
    met_with_own_variances,
)
from trialmon_analyses.inference.normal import REFERENCE, Effect, NormalPrior, combination
from trialmon_analyses.inference.student import BehrensFisher
from trialmon_analyses.monitoring import Context, Estimate, Question
from trialmon_analyses.monitoring.endpoints import Continuous
from trialmon_analyses.phrasing import spoken

from ..parameters import Parameter
from .simulated import simulated

T = TypeVar("T")
_DRAW_WORK, _STANDARDISED_WORK = 40, 600


def continuous(question: Question) -> Continuous:
    return cast(Continuous, question.endpoint)


def has_own_variances(question: Question) -> bool:
    return continuous(question).variances == "unequal" and len(question.arms) > 1


def _priors(question: Question, *, with_prior: bool = True) -> list[NormalPrior]:
    endpoint = continuous(question)
    return [endpoint.prior_of(arm) if with_prior else REFERENCE for arm in question.arms]


def arm_means(context: Context, *, with_prior: bool = True) -> list[Effect]:
    arms = zip(_priors(context.question, with_prior=with_prior), context.totals, strict=True)
    return [prior.updated(arm.known, arm.mean, arm.squares) for prior, arm in arms]


def effect_of(context: Context, *, with_prior: bool = True) -> Effect:
    """One arm's mean, or its difference from the control's under one variance."""
    if continuous(context.question).baseline:
        priors = _priors(context.question, with_prior=with_prior)
        return with_priors(Covariance(context.totals).difference(), *priors)
    means = arm_means(context, with_prior=with_prior)
    return means[0] if len(means) == 1 else combination(means, [1, -1])


def _taken(values: Any, shape: tuple[int, ...], rows: Counts) -> Any:
    return np.broadcast_to(values, shape).ravel()[rows]


def _rows_of(batch: T, shape: tuple[int, ...], rows: Counts) -> T:
    columns: Any = batch
    return type(batch)(
        *(_taken(getattr(batch, each.name), shape, rows) for each in fields(columns))
    )


@dataclass(frozen=True)
class MeanParameter(Parameter):
    standardised: bool = False

    def noun(self, question: Question) -> str:
        return super().noun(question) + ", adjusted for baseline," * continuous(question).baseline

    def quantity(self, question: Question) -> str:
        return f"{'adjusted ' * continuous(question).baseline}mean {spoken(question.endpoint_name)}"

    def _of(self, effect: Effect) -> Distribution:
        return effect.standardised() if self.standardised else effect.posterior()

    def posterior(self, context: Context) -> Distribution:
        if has_own_variances(context.question):
            return BehrensFisher(*(mean.posterior() for mean in arm_means(context)))
        return self._of(effect_of(context))

    def forecast(
        self, context: Context, goal: Goal, to_come: Sequence[Any], thresholds: Sequence[float]
    ) -> Estimate:
        question, more = context.question, sum(to_come)
        if not (has_own_variances(question) or continuous(question).baseline):
            sizes = [
                mean.size + each for mean, each in zip(arm_means(context), to_come, strict=True)
            ]
            final = 1 / sum(1 / np.where(size > 0, size, np.nan) for size in sizes)
            now = effect_of(context)
            return Estimate(chance_of_goal(goal, now, final, more, standardised=self.standardised))
        settled, is_open = np.broadcast_arrays(goal.met_by(self.posterior(context)), more > 0)
        rng, shape = np.random.default_rng(context.seed), settled.shape
        means, effect = arm_means(context), effect_of(context)

        def with_own_variances(rows: Counts) -> Flags:
            endings = []
            for mean, each in zip(means, to_come, strict=True):
                now, added = _rows_of(mean, shape, rows), _taken(each, shape, rows)
                endings.append(drawn_ending(now, now.size + added, added, rng))
            return met_with_own_variances(goal, *endings)

        def adjusted(rows: Counts) -> Flags:
            added = [_taken(each, shape, rows) for each in to_come]
            arms = [_rows_of(arm, shape, rows) for arm in context.totals]
            final = drawn_adjusted_size(arms, added, rng) + prior_size(*_priors(question))
            ending = drawn_ending(_rows_of(effect, shape, rows), final, sum(added), rng)
            return np.asarray(goal.met_by(self._of(ending)) == 1)

        drawn = simulated(
            with_own_variances if has_own_variances(question) else adjusted,
            is_open & ~np.isnan(settled),
            thresholds,
            _STANDARDISED_WORK if self.standardised else _DRAW_WORK,
        )
        return Estimate(np.where(is_open, drawn.value, settled), drawn.error)


_MEAN = "the mean {endpoint}"
_DIFFERENCE = "the mean {endpoint} on {arm} minus that on {control}"
_IN_SDS = " in standard deviations"
MEAN_PARAMETERS = {
    name: MeanParameter(name, arms, -math.inf, math.inf, phrase, no_effect, standardised)
    for name, arms, phrase, no_effect, standardised in [
        ("mean", 1, _MEAN, None, False),
        ("standardised_mean", 1, _MEAN + _IN_SDS, None, True),
        ("difference", 2, _DIFFERENCE, 0, False),
        ("standardised_difference", 2, _DIFFERENCE + _IN_SDS, 0, True),
    ]
}
