"""Arms' means adjusted for a baseline, by analysis of covariance under the prior 1 / sigma.

As in `normal`, everything broadcasts to the batch, and an improper posterior gives NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from .basics import Floats
from .normal import Effect, NormalPrior

#: A residual sum of squares this small a share of the whole is the rounding of a perfect fit.
_PERFECT = 1e-12


class Paired(Protocol):
    """An arm's means, and its sums of squares and products about them."""

    @property
    def known(self) -> Any: ...
    @property
    def mean(self) -> Any: ...
    @property
    def squares(self) -> Any: ...
    @property
    def baseline_mean(self) -> Any: ...
    @property
    def baseline_squares(self) -> Any: ...
    @property
    def products(self) -> Any: ...


def _positive(values: Any) -> Floats:
    return np.where(np.greater(values, 0), values, np.nan)


def prior_size(arm: NormalPrior, control: NormalPrior) -> float:
    """The `size` of what two arms' priors say of their difference. A flat one says nothing."""
    return arm.n * control.n / (arm.n + control.n) if arm.n and control.n else 0.0


def with_priors(difference: Effect, arm: NormalPrior, control: NormalPrior) -> Effect:
    """An adjusted difference under the arms' priors, with the level and the slope left flat.

    Only the difference of their means counts, as a level would depend on the baseline.
    """
    worth = prior_size(arm, control)
    size, gap = difference.size + worth, difference.estimate - (arm.mean - control.mean)
    guessed = sum(each.df * each.sd**2 for each in (arm, control))
    squares = difference.squares + guessed + difference.size * worth / size * gap**2
    df = difference.df + arm.df + control.df + (worth > 0)
    return Effect(difference.estimate - worth / size * gap, size, squares, df)


def adjusted_size(sizes: Sequence[Any], imbalance: Any, baseline_squares: Any) -> Floats:
    """The `size` of an adjusted difference, which an imbalance of the baselines lowers."""
    variance = sum(1 / _positive(size) for size in sizes)
    return np.asarray(1 / (variance + imbalance**2 / _positive(baseline_squares)))


@dataclass(frozen=True, eq=False)
class Covariance:
    """The arms share one slope on the baseline, and one variance about it."""

    arms: Sequence[Paired]

    @cached_property
    def baseline_squares(self) -> Floats:
        return _positive(sum(arm.baseline_squares for arm in self.arms))

    @cached_property
    def slope(self) -> Floats:
        return np.asarray(sum(arm.products for arm in self.arms) / self.baseline_squares)

    @cached_property
    def squares(self) -> Floats:
        whole = sum(arm.squares for arm in self.arms)
        residual = whole - self.slope**2 * self.baseline_squares
        return np.where(residual > _PERFECT * whole, residual, 0.0)

    @property
    def df(self) -> Floats:
        return np.asarray(sum(np.maximum(arm.known - 1, 0) for arm in self.arms) - 1.0)

    def difference(self) -> Effect:
        """The first arm's mean minus the second's, at the same baseline."""
        arm, control = self.arms
        imbalance = arm.baseline_mean - control.baseline_mean
        size = adjusted_size([arm.known, control.known], imbalance, self.baseline_squares)
        return Effect(arm.mean - control.mean - self.slope * imbalance, size, self.squares, self.df)
