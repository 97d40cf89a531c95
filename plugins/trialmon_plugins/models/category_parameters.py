"""The parameters of a categorical endpoint: the rate of some categories, and superiority."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from trialmon_analyses.inference import BetaPrior, Counts, Flags, Floats, Rate
from trialmon_analyses.inference.mean_forecast import Goal
from trialmon_analyses.inference.superiority import (
    Superiority,
    drawn_probabilities,
    drawn_superiority,
)
from trialmon_analyses.monitoring import Context, Estimate, Question
from trialmon_analyses.monitoring.endpoints import Categorical
from trialmon_analyses.monitoring.verdict import TOO_CLOSE
from trialmon_analyses.phrasing import listed, spoken

from ..parameters import Parameter, direction_of_benefit
from .rate_parameters import Events
from .simulated import simulated

#: For each category.
_DRAW_WORK, _ENDING_WORK = 10, 40


def categorical(question: Question) -> Categorical:
    return cast(Categorical, question.endpoint)


def chosen_of(question: Question, categories: tuple[str, ...]) -> Flags:
    return np.array([each in categories for each in categorical(question).categories])


@dataclass(frozen=True)
class InCategories(Events):
    """Under a Dirichlet prior, the rate of a set of categories has a beta prior."""

    categories: tuple[str, ...]

    def name(self, question: Question) -> str:
        return f"{super().name(question)} ({listed(map(spoken, self.categories), 'or')})"

    def direction(self, question: Question) -> int:
        """A set is high or low only if it holds one end of the scale."""
        lowest, *_, highest = chosen_of(question, self.categories).tolist()
        return int(direction_of_benefit(question) * (highest - lowest))

    def historical(self, question: Question) -> None:
        return None

    def counts(self, context: Context) -> list[tuple[Any, Any]]:
        chosen = chosen_of(context.question, self.categories)
        return [(arm.counts[..., chosen].sum(axis=-1), arm.known) for arm in context.totals]

    def rates(self, context: Context) -> tuple[Rate, ...]:
        question, chosen = context.question, chosen_of(context.question, self.categories)
        shapes = map(categorical(question).prior_of, question.arms)
        priors = (BetaPrior(each[chosen].sum(), each[~chosen].sum()) for each in shapes)
        arms = zip(priors, self.counts(context), strict=True)
        return tuple(prior.updated(*counts) for prior, counts in arms)


class SuperiorityParameter(Parameter):
    def noun(self, question: Question) -> str:
        better = "better" if direction_of_benefit(question) else "higher"
        return f"the chance of a {better} {super().noun(question)}"

    def direction(self, question: Question) -> int:
        return abs(direction_of_benefit(question))

    def no_effect_statement(self, question: Question, *, higher: bool) -> str:
        words = ("worse", "better") if direction_of_benefit(question) else ("lower", "higher")
        arm, control = question.arms
        return f"{self.subject(question)} tends to be {words[higher]} on {arm} than on {control}"

    def posterior(self, context: Context) -> Superiority:
        question, order = context.question, direction_of_benefit(context.question) or 1
        arms = zip(question.arms, context.totals, strict=True)
        shapes = [categorical(question).prior_of(name) + arm.counts for name, arm in arms]
        return Superiority(shapes[0][..., ::order], shapes[1][..., ::order], context.seed)

    def chances(
        self, context: Context, regions: dict[tuple[float, float], list[float]]
    ) -> dict[tuple[float, float], Estimate]:
        return {bounds: self._chance(context, *bounds, held) for bounds, held in regions.items()}

    def _chance(
        self, context: Context, low: float, high: float, thresholds: Sequence[float]
    ) -> Estimate:
        posterior = self.posterior(context)
        if posterior.shape or (low <= 0 and high >= 1):
            # In a batch the approximation is both quicker and closer than affordable draws.
            return Estimate(posterior.between(low, high))
        # One stream for every region, so that they add up to 1 unless one needs more draws.
        rng = np.random.default_rng(context.seed)

        def hits_in(rows: Counts) -> Flags:
            arm, control = (
                np.tile(each, (len(rows), 1)) for each in (posterior.arm, posterior.control)
            )
            drawn = drawn_superiority(arm, control, rng)
            return (drawn > low) & (drawn <= high)

        return simulated(hits_in, True, thresholds, _DRAW_WORK * len(posterior.arm))

    def forecast(
        self, context: Context, goal: Goal, to_come: Sequence[Any], thresholds: Sequence[float]
    ) -> Estimate:
        now, rng = self.posterior(context), np.random.default_rng(context.seed)
        shape, size = np.broadcast_shapes(now.shape, *map(np.shape, to_come)), now.arm.shape[-1]
        if not shape and not any(to_come):
            bounds = (goal.cut, np.inf) if goal.side == "above" else (-np.inf, goal.cut)
            sure = self._chance(context, *bounds, [goal.guarantee])
            undecided = abs(float(sure.value) - goal.guarantee) < TOO_CLOSE * float(sure.error)
            return Estimate(np.nan if undecided else float(sure.value >= goal.guarantee))
        arms = [
            np.broadcast_to(each, (*shape, size)).reshape(-1, size)
            for each in (now.arm, now.control)
        ]
        more = [np.broadcast_to(each, shape).ravel() for each in to_come]

        def ending(shapes: Floats, added: Counts) -> Floats:
            return np.asarray(shapes + rng.multinomial(added, drawn_probabilities(shapes, rng)))

        def hits_in(rows: Counts) -> Flags:
            arm, control = (
                ending(each[rows], added[rows]) for each, added in zip(arms, more, strict=True)
            )
            return np.asarray(goal.met_by(Superiority(arm, control)) == 1)

        is_open = np.broadcast_to(sum(to_come) > 0, shape)
        drawn = simulated(hits_in, is_open, thresholds, _ENDING_WORK * size)
        return Estimate(np.where(is_open, drawn.value, goal.met_by(now)), drawn.error)

    def what_it_takes(self, context: Context, goal: Goal, to_come: Sequence[int]) -> str:
        return "Each simulated ending is judged by an approximation from three exact moments."


SUPERIORITY = SuperiorityParameter(
    "superiority",
    2,
    0,
    1,
    "{endpoint} on {arm} than on {control}, counting ties as half,",
    0.5,
)
