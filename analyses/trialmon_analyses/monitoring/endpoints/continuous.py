"""A measurement, taken to be normal with an unknown mean and variance."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ...inference import Floats
from ...inference.normal import REFERENCE, NormalPrior
from ...phrasing import as_written, number
from ...problems import Problem
from ...settings import ALL_ARMS, MAX_PARTICIPANTS, Flag, Number, Settings
from .base import Endpoint, Totals, by_arm_problems, for_each_arm
from .entry import LARGEST, OutcomeField, TallyField

Measure = Annotated[Number, Field(ge=-LARGEST, le=LARGEST)]
_Worth = Annotated[Number, Field(ge=0, le=MAX_PARTICIPANTS)]


class Conjugate(Settings):
    """A guess at the mean that is worth `n` outcomes, and one at the sd that is worth `df`."""

    mean: Measure = Field(title="Mean", description="A guess at the mean outcome.")
    n: _Worth = Field(
        title="Weight of the mean", description="How many outcomes that guess is worth."
    )
    sd: Annotated[Measure, Field(gt=0)] = Field(
        title="SD", description="A guess at the outcomes' standard deviation."
    )
    df: _Worth = Field(
        title="Weight of the SD", description="How many degrees of freedom that guess is worth."
    )


@dataclass(frozen=True)
class ContinuousTotals(Totals):
    """Sums are of deviations from the arm's own means, so that large values lose no digits."""

    mean: Any
    squares: Any
    baseline_mean: Any = 0.0
    baseline_squares: Any = 0.0
    #: Of the outcome's deviation with the baseline's.
    products: Any = 0.0


def _centred(values: Floats) -> tuple[float, Floats]:
    """Taken from the first value, so that equal values have no spread at all."""
    if not len(values):
        return 0.0, values
    shifted = values - values[0]
    return float(values[0] + shifted.mean()), shifted - shifted.mean()


def _mean_and_sd(mean: float, squares: float, known: int) -> str:
    if known < 2 or not squares:
        return f"mean {as_written(mean)}"
    sd = math.sqrt(squares / (known - 1))
    return f"mean {number(mean, spread=sd)}, SD {number(sd)}"


class Continuous(Endpoint):
    title = "Continuous"

    type: Literal["continuous"]
    prior: dict[str, Conjugate] = Field(
        default={},
        title="Prior",
        description="Give all four, or leave them blank for the reference prior, 1/sigma.",
    )
    variances: Literal["equal", "unequal"] = Field(
        default="equal", title="Variances", description="Whether the arms share one SD."
    )
    baseline: Flag = Field(
        default=False,
        title="Adjust for baseline",
        description="Compares arms by analysis of covariance.",
    )
    range: tuple[Measure, Measure] = Field(
        default=(-LARGEST, LARGEST),
        title="Possible range",
        description="The least and greatest values, such as 0, 63, to catch codes like 999.",
    )

    totals_type: ClassVar[Any] = ContinuousTotals
    column_keys = ("baseline", "minus", "decimal")

    _by_arm = field_validator("prior", mode="before")(for_each_arm)

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.lost == "worst":
            raise ValueError('A measurement has no worst value, as lost = "worst" asks.')
        if self.range[0] >= self.range[1]:
            raise ValueError("Give the `range` as the least value and then the greatest.")
        if self.baseline and self.variances == "unequal":
            raise ValueError("Adjusting for the baseline takes equal variances.")
        return self

    def problems(self, arms: Sequence[str]) -> Iterator[Problem]:
        if self.baseline and len(arms) == 1:
            cause = "With one arm there is no comparison to adjust."
            yield Problem("baseline", f"{cause} Take the change from baseline as the outcome.")
        yield from by_arm_problems(self.prior, arms)

    def prior_of(self, arm: str) -> NormalPrior:
        stated = self.prior.get(arm) or self.prior.get(ALL_ARMS)
        return NormalPrior(**dict(stated)) if stated else REFERENCE

    @cached_property
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        value = OutcomeField("value", "Value", least=self.range[0], greatest=self.range[1])
        return (value, OutcomeField("baseline", "Baseline", "extra")) if self.baseline else (value,)

    @property
    def tally_form(self) -> tuple[TallyField, ...]:
        def figure(name: str, label: str, least: float, greatest: float = LARGEST) -> TallyField:
            return TallyField(name, label, "number", False, least, greatest)

        own = (
            TallyField("n", "Outcomes"),
            figure("mean", "Mean", *self.range),
            figure("sd", "SD", 0),
        )
        adjusting = (
            figure("baseline_mean", "Baseline mean", -LARGEST),
            figure("baseline_sd", "Baseline SD", 0),
            figure("correlation", "Correlation with baseline", -1, 1),
        )
        return own + adjusting * self.baseline

    def tally_problems(self, counts: Mapping[str, float]) -> Iterator[Problem]:
        if problems := list(super().tally_problems(counts)):
            yield from problems
            return
        for name in self.tally_fields[1:]:
            least, enough = (1, "one outcome") if name.endswith("mean") else (2, "two outcomes")
            if counts["n"] >= least and name not in counts:
                yield Problem(name, f"This is needed from {enough} on.")
            elif counts["n"] < least and counts.get(name):
                yield Problem(name, f"This takes at least {enough}. Leave it blank.")

    def tallied(self, counts: Mapping[str, Any]) -> ContinuousTotals:
        known, pending, lost = (int(counts[name]) for name in ("n", "pending", "lost"))
        mean, sd, baseline_mean, baseline_sd, correlation = (
            float(counts.get(name, 0))
            for name in ("mean", "sd", "baseline_mean", "baseline_sd", "correlation")
        )
        df = max(known - 1, 0)
        adjusting = baseline_mean, df * baseline_sd**2, df * correlation * sd * baseline_sd
        enrolled = known + pending + lost
        return ContinuousTotals(enrolled, known, pending, lost, mean, df * sd**2, *adjusting)

    def totals(self, values: Floats, extra: Floats, *, pending: int, lost: int) -> ContinuousTotals:
        (mean, y), known = _centred(values), len(values)
        baseline_mean, x = _centred(extra if self.baseline else np.zeros(known))
        sums = mean, float(y @ y), baseline_mean, float(x @ x), float(x @ y)
        return ContinuousTotals(known + pending + lost, known, pending, lost, *sums)

    def extreme(self, size: int, *, good: bool) -> Floats:
        """Far beyond any cut, with some spread, or there would be no posterior."""
        end = LARGEST if good == (self.better == "higher") else -LARGEST
        return end * (1 + np.arange(size) % 2 / 1000)

    def typical_extra(self, size: int) -> Floats:
        return np.arange(size, dtype=float) % 3

    def describe_type(self) -> str:
        if self.baseline:
            return "continuous, adjusted for its baseline by analysis of covariance"
        return "continuous" + ", with a variance for each arm" * (self.variances == "unequal")

    def describe_outcome(self, value: float, extra: float) -> str:
        return as_written(value) + ("" if math.isnan(extra) else f" (baseline {as_written(extra)})")

    def describe_prior(self, arm: str) -> str:
        if (prior := self.prior_of(arm)) == REFERENCE:
            return "the non-informative 1/sigma"
        mean, n, sd, df = map(as_written, (prior.mean, prior.n, prior.sd, prior.df))
        return f"conjugate (a mean of {mean} with n = {n}, and an SD of {sd} with df = {df})"

    def describe_totals(self, totals: ContinuousTotals) -> str:
        if not (known := int(totals.known)):
            return "no outcomes"
        text = f"{_mean_and_sd(totals.mean, totals.squares, known)}, n = {known:,}"
        baseline = _mean_and_sd(totals.baseline_mean, totals.baseline_squares, known)
        return f"{text} (baseline {baseline})" if self.baseline else text
