"""Measurements, given in full or by their summary, and the effects that they estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..inference import Floats
from ..inference.normal import REFERENCE, Effect, NormalPrior, combination
from . import checks

#: A spread this small beside the values themselves is only their rounding.
_ROUNDING = 1e-13
_LEAST_SD = 1e-12


@dataclass(frozen=True)
class Sample:
    """A group by its summary. `sd` has the divisor n - 1."""

    n: int
    mean: float
    sd: float

    @property
    def squares(self) -> float:
        return (self.n - 1) * self.sd**2

    def effect(self, prior: NormalPrior | None = None) -> Effect:
        return (prior or REFERENCE).updated(self.n, self.mean, self.squares)


Values: TypeAlias = Sequence[float] | Floats | Sample


def summarised(values: Floats, magnitude: float = 0.0) -> Sample:
    """`magnitude` is that of the numbers that the values were worked out from."""
    n = values.size
    mean = float(np.add.reduce(values)) / n
    deviations = values - mean
    sd = math.sqrt(deviations @ deviations / (n - 1)) if n > 1 else 0.0
    is_real = sd > max(_ROUNDING * max(abs(mean), magnitude), _LEAST_SD)
    return Sample(n, mean, sd if is_real else 0.0)


def sample_of(name: str, values: Values, minus: Values | None = None) -> Sample:
    """With `minus`, the sample is of the differences within pairs."""
    if minus is not None and (isinstance(values, Sample) or isinstance(minus, Sample)):
        checks.refuse(
            "minus", "Pairs need every value, or else a summary of the differences alone."
        )
    if isinstance(values, Sample):
        checks.whole(name, values.n, 1)
        checks.number(name, values.mean)
        checks.number(name, values.sd, 0)
        is_real = values.sd > max(_ROUNDING * abs(values.mean), _LEAST_SD)
        return values if is_real else Sample(values.n, values.mean, 0.0)
    column = checks.numbers(name, values)
    if not column.size:
        checks.refuse(name, "There are no values.")
    if minus is None or isinstance(minus, Sample):
        return summarised(column)
    others = checks.numbers("minus", minus)
    if others.size != column.size:
        checks.refuse("minus", f"There are {others.size:,} values to pair with {column.size:,}.")
    return summarised(column - others, float(np.abs(column).max()))


def require_spread(name: str, df: float | Floats, squares: float | Floats) -> None:
    if df <= 0:
        checks.refuse(name, "There are too few values to estimate a variance.")
    if squares <= 0:
        checks.refuse(name, "There is no variance: the values are all the same.")


def proper(name: str, effect: Effect) -> Effect:
    require_spread(name, effect.df, effect.squares)
    if effect.standard_error < _ROUNDING * abs(effect.estimate):
        checks.refuse(name, "The spread is lost in the rounding of such large values.")
    return effect


def effect_of(values: Values, control: Values | None) -> Effect:
    """One mean, or the difference from a control with the same variance."""
    effect = sample_of("values", values).effect()
    if control is not None:
        effect = combination([effect, sample_of("control", control).effect()], [1, -1])
    return proper("values", effect)
