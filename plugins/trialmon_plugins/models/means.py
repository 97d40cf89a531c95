"""A continuous endpoint (Lecoutre, sections 9 and 10)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import ndtri_exp

from trialmon_analyses.inference import Alternative, Floats
from trialmon_analyses.inference.best import QUICK_ERROR
from trialmon_analyses.inference.best_mean import highest_of_normals, highest_of_students
from trialmon_analyses.inference.covariance import Covariance
from trialmon_analyses.inference.jzs import DEFAULT_SCALE, SCALE_LIMITS, log_bf_jzs
from trialmon_analyses.inference.normal import combination, welch
from trialmon_analyses.inference.student import log_t_below
from trialmon_analyses.monitoring import Context
from trialmon_analyses.phrasing import as_written, listed
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Settings

from ..parameters import Parameter
from .base import Model
from .mean_parameters import MEAN_PARAMETERS, arm_means, continuous, effect_of, has_own_variances


def _member(context: Context, shape: tuple[int, ...], index: tuple[int, ...]) -> Context:
    """One trial of a batch of all the arms."""

    def own(values: Any) -> Any:
        return np.broadcast_to(values, shape)[index]

    arms = [replace(x, **{k: own(v) for k, v in vars(x).items()}) for x in context.totals]
    totals = {**context.cut.totals, context.question.endpoint_name: tuple(arms)}
    active = tuple(own(context.cut.is_active(arm)) for arm in range(len(arms)))
    return replace(context, cut=replace(context.cut, totals=totals, active=active))


class Cauchy(Settings):
    """The scale of the JZS prior on the standardised effect."""

    cauchy: Annotated[Number, Field(ge=SCALE_LIMITS[0], le=SCALE_LIMITS[1])] = Field(
        title="Cauchy scale",
        description="Of the JZS prior on the standardised effect, usually 0.7071.",
    )

    def describe(self) -> str:
        return f"Cauchy on the standardised effect, with a scale of {as_written(self.cauchy)}"


class Means(Model):
    unit = "mean"

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return MEAN_PARAMETERS

    @property
    def quantity(self) -> str:
        return MEAN_PARAMETERS["mean"].quantity(self.question)

    def parameter_problems(self, name: str) -> Iterator[Problem]:
        yield from super().parameter_problems(name)
        if name == "standardised_difference" and has_own_variances(self.question):
            yield Problem("parameter", "With unequal variances there is no one SD to divide by.")

    def obstacle(self, context: Context) -> str:
        arms = dict(zip(self.question.arms, context.totals, strict=True))
        adjusted, own = continuous(self.question).baseline, has_own_variances(self.question)
        spare = sum(max(int(arm.known) - 1, 0) for arm in arms.values()) - adjusted
        if empty := [name for name, arm in arms.items() if not arm.known]:
            why = f"there is no outcome yet on {listed(empty, 'or')}"
        elif spare < 1 or (own and any(arm.known < 2 for arm in arms.values())):
            why = "there are too few outcomes to estimate the variance"
        elif (flat := [name for name, arm in arms.items() if not arm.squares]) and (
            own or len(flat) == len(arms)
        ):
            why = f"the outcomes on {listed(flat)} do not vary"
        elif adjusted and not any(arm.baseline_squares for arm in arms.values()):
            why = "the baselines do not vary"
        elif adjusted and not Covariance(context.totals).squares:
            why = "the baselines explain the outcomes exactly, which leaves no variance"
        else:
            return super().obstacle(context)
        return f"The {self.quantity} cannot be analysed, as {why}."

    def bayes_factor_problems(self, prior: Any, alternative: Alternative) -> Iterator[Problem]:
        if not isinstance(prior, Cauchy):
            yield Problem("prior", "A mean takes a prior such as { cauchy = 0.707 }.")
        if has_own_variances(self.question):
            yield Problem("plugin", "This Bayes factor takes the arms' variances to be equal.")

    def bayes_factor_prior(self, stated: Any) -> Any:
        return stated or Cauchy(cauchy=DEFAULT_SCALE)

    def log_bayes_factor(
        self, context: Context, null: Any, prior: Cauchy, alternative: Alternative
    ) -> Floats:
        effect = effect_of(context, with_prior=False)
        return log_bf_jzs(effect.t(null or 0), effect.size, effect.df, prior.cauchy, alternative)

    def best_problems(self) -> Iterator[Problem]:
        yield from super().best_problems()
        if continuous(self.question).baseline and continuous(self.question).prior:
            yield Problem("plugin", "Adjusted means are ranked only under the default prior.")

    def best(self, context: Context, thresholds: Sequence[Sequence[float]]) -> Floats:
        best = self._best(context)
        if best.ndim == 1:
            return best
        # Recompute alone wherever a batch could decide otherwise than a live look.
        close = np.zeros(best.shape[:-1], bool)
        for arm, own in enumerate(thresholds):
            for threshold in own:
                margin = min(QUICK_ERROR, min(threshold, 1 - threshold) / 10)
                close |= np.abs(best[..., arm] - threshold) < margin
        for index in map(tuple, np.argwhere(close)):
            best[index] = self._best(_member(context, close.shape, index))
        return best

    def _best(self, context: Context) -> Floats:
        arms, sign = context.totals, self.direction
        active = [context.cut.is_active(arm) for arm in range(len(arms))]
        if continuous(self.question).baseline:
            fit = Covariance(arms)
            overall = sum(arm.known * arm.baseline_mean for arm in arms) / np.maximum(
                sum(arm.known for arm in arms), 1
            )
            gaps = [arm.baseline_mean - overall for arm in arms]
            adjusted = [
                sign * (arm.mean - fit.slope * gap) for arm, gap in zip(arms, gaps, strict=True)
            ]
            leverage = [gap / np.sqrt(fit.baseline_squares) for gap in gaps]
            sizes = [arm.known for arm in arms]
            return highest_of_normals(adjusted, sizes, fit.squares, fit.df, active, leverage)
        means = arm_means(context)
        estimates = [sign * mean.estimate for mean in means]
        if has_own_variances(self.question):
            scales, dfs = [m.standard_error for m in means], [m.posterior().df for m in means]
            return highest_of_students(estimates, scales, dfs, active)
        pooled, sizes = combination(means, [1] * len(means)), [mean.size for mean in means]
        return highest_of_normals(estimates, sizes, pooled.squares, pooled.df, active)

    def name_of_z(self) -> str:
        test = "Welch t" if has_own_variances(self.question) else "t"
        return f"z score of the {'adjusted ' * continuous(self.question).baseline}{test} statistic"

    def z(self, context: Context, null: float | None) -> Floats:
        """The z with the same p-value as t."""
        if has_own_variances(self.question):
            near = welch(*arm_means(context, with_prior=False))
            t, df = near.location / near.scale, near.df
        else:
            effect = effect_of(context, with_prior=False)
            t, df = effect.t(null or 0), effect.df
        return np.asarray(np.copysign(ndtri_exp(log_t_below(-np.abs(t), np.asarray(df))), t))
