"""A measurement: the truth is each arm's mean and standard deviation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...inference import Counts, Floats
from ...phrasing import as_written
from ...settings import Number, Settings
from ..endpoints import ContinuousTotals, Totals
from ..endpoints.continuous import Measure
from .base import OutcomeNature

#: In standard deviations. Sums of squares about one origin lose their digits beyond it.
_FURTHEST = 1e4


class Normal(Settings):
    mean: Measure = Field(title="Mean", description="The arm's true mean outcome.")
    sd: Annotated[Measure, Field(ge=1e-15)] = Field(title="SD", description="Between participants.")
    correlation: Annotated[Number, Field(ge=-0.999, le=0.999)] | None = Field(
        default=None,
        title="Correlation",
        description="Of the outcome with its baseline, if it is adjusted for one.",
    )
    uncertainty: Annotated[Measure, Field(ge=0)] = Field(
        default=0.0,
        title="Uncertainty",
        description="Makes it a prior: each trial draws its true mean with this SD.",
    )


def _chi_square(df: Any, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return np.asarray(2 * rng.standard_gamma(np.maximum(df, 0) / 2, shape))


class ContinuousNature(OutcomeNature):
    """Parameters are the mean, sd and correlation. A baseline's own scale changes no result."""

    measures = ("mean", "difference in means")
    help = "Each arm's outcomes are drawn from a normal distribution."
    example = "a mean and an sd, such as { mean = 10, sd = 4 }"
    forecast_seconds = 200e-6

    @staticmethod
    def parsed(given: Any) -> Normal | None:
        named = isinstance(given, dict) and given.keys() & Normal.model_fields
        return Normal.model_validate(given) if named or isinstance(given, Normal) else None

    @cached_property
    def _origin(self) -> float:
        """Outcomes are summed from here, so that large values lose no digits."""
        return next(each.mean for each in self.truths if isinstance(each, Normal))

    def objection(self, truth: Normal, drift: float) -> str:
        if self.endpoint.baseline and truth.correlation is None:
            return "Give the outcome's `correlation` with its baseline."
        if not self.endpoint.baseline and truth.correlation is not None:
            return "The endpoint has no baseline, so there is no `correlation`."
        if abs(truth.mean - self._origin) + abs(drift) + truth.uncertainty > _FURTHEST * truth.sd:
            return f"The true means may lie at most {_FURTHEST:,.0f} standard deviations apart."
        return ""

    @staticmethod
    def is_prior(truth: Normal) -> bool:
        return truth.uncertainty > 0

    @staticmethod
    def describe(truth: Normal) -> str:
        about = "about " * bool(truth.uncertainty)
        return f"{about}{as_written(truth.mean)} (SD {as_written(truth.sd)})"

    def between(self, start: Normal, end: Normal, share: float) -> Normal:
        def moved(name: str, share: float) -> float | None:
            first, last = getattr(start, name), getattr(end, name)
            return None if last is None else float(first + share * (last - first))

        others = {name: moved(name, min(share, 1)) for name in ("sd", "correlation")}
        return end.changed(mean=moved("mean", share), **others)

    def effect(self, arm: Normal, control: Normal | None = None) -> float:
        return arm.mean - (control.mean if control else 0)

    def parameters(self, truths: Sequence[Normal], trials: int, rng: np.random.Generator) -> Floats:
        def of(truth: Normal) -> list[Floats]:
            means = rng.normal(truth.mean, truth.uncertainty, trials)
            return [means, np.full(trials, truth.sd), np.full(trials, truth.correlation or 0.0)]

        return np.stack([of(truth) for truth in truths], axis=1)

    def outcomes(
        self, parameters: Floats, drift: Any, rng: np.random.Generator
    ) -> tuple[Floats, Floats | None]:
        mean, sd, correlation = parameters
        score, baseline = rng.standard_normal(len(mean)), None
        if self.endpoint.baseline:
            baseline = rng.standard_normal(len(mean))
            score = correlation * baseline + np.sqrt(1 - correlation**2) * score
        return mean + drift + sd * score, baseline

    def statistics(self, outcomes: Floats, extra: Floats | None = None) -> Floats:
        y = outcomes - self._origin
        if not self.endpoint.baseline:
            return np.array([y, y * y])
        x = np.zeros_like(y) if extra is None else extra
        return np.array([y, y * y, x, x * x, x * y])

    def sums(self, parameters: Floats, sizes: Counts, rng: np.random.Generator) -> Floats:
        """The means are normal, and the squares about them Wishart, by Bartlett's factors."""
        mean, sd, correlation = parameters
        shape, root = mean.shape, np.sqrt(np.maximum(sizes, 1))
        slope, residual = sd * correlation, sd * np.sqrt(1 - correlation**2)
        x = rng.standard_normal(shape) / root
        y = mean - self._origin + slope * x + residual * rng.standard_normal(shape) / root
        spread = np.sqrt(_chi_square(sizes - 1, shape, rng))
        along = slope * spread + residual * rng.standard_normal(shape) * (sizes > 1)
        squares = along**2 + residual**2 * _chi_square(sizes - 2, shape, rng)
        sums = [sizes * y, squares + sizes * y * y]
        if self.endpoint.baseline:
            sums += [sizes * x, spread**2 + sizes * x * x, spread * along + sizes * x * y]
        return np.array(sums)

    def totals(self, counts: Totals, sums: Floats) -> ContinuousTotals:
        n, spread = np.maximum(counts.known, 1), np.greater(counts.known, 1)

        def squares(first: Floats, second: Floats) -> Floats:
            return np.asarray(np.maximum(second - first**2 / n, 0) * spread)

        own = [self._origin + sums[0] / n, squares(sums[0], sums[1])]
        if self.endpoint.baseline:
            own += [
                sums[2] / n,
                squares(sums[2], sums[3]),
                (sums[4] - sums[0] * sums[2] / n) * spread,
            ]
        return ContinuousTotals(counts.enrolled, counts.known, counts.pending, counts.lost, *own)
