"""Parameters by name, and claims about them that a final analysis may or may not support."""

import math
from dataclasses import dataclass

import numpy as np

from .basics import TIE, Flags, Floats, Side, check_side, opposite
from .comparison import Comparison, Difference, OddsRatio, Ratio
from .distribution import Distribution
from .rate import Odds, Rate

_COMPARISONS: dict[str, type[Comparison]] = {
    "difference": Difference,
    "ratio": Ratio,
    "odds_ratio": OddsRatio,
}
ONE_ARM_PARAMETERS = ("rate", "odds")
TWO_ARM_PARAMETERS = tuple(_COMPARISONS)

_CLOSE = 1e-7


def arms_of(parameter: str) -> int:
    """How many arms a parameter is about."""
    if parameter in ONE_ARM_PARAMETERS:
        return 1
    if parameter in TWO_ARM_PARAMETERS:
        return 2
    names = ", ".join(ONE_ARM_PARAMETERS + TWO_ARM_PARAMETERS)
    raise ValueError(f"There is no parameter {parameter!r}. Choose one of: {names}.")


def check_arms(parameter: str, count: int) -> None:
    arms = arms_of(parameter)
    if count != arms:
        needs = "one arm and no control" if arms == 1 else "an arm and a control"
        raise ValueError(f"The {parameter} needs {needs}.")


def parameter_of(name: str, arm: Rate, control: Rate | None = None) -> Distribution:
    """The posterior of a parameter of one arm, or of the arm against the control."""
    check_arms(name, 1 if control is None else 2)
    if control is None:
        return arm if name == "rate" else Odds(arm)
    return _COMPARISONS[name](arm, control)


@dataclass(frozen=True)
class Claim:
    """Pr(the parameter is on that side of the cut) is at least the guarantee."""

    parameter: str
    side: Side
    cut: float
    guarantee: float

    def __post_init__(self) -> None:
        arms_of(self.parameter)
        check_side(self.side)
        if math.isnan(self.cut):
            raise ValueError("A cut must be a number.")
        if not 0 <= self.guarantee <= 1:
            raise ValueError("A guarantee must lie between 0 and 1.")

    def holds(self, *rates: Rate) -> Flags:
        """Whether the claim holds for each table, given (arm,) or (arm, control)."""
        check_arms(self.parameter, len(rates))
        posterior = parameter_of(self.parameter, *rates)
        # Judge by the tail that is small at the threshold, as that one has the digits.
        if self.guarantee > 0.5:
            side, limit = opposite(self.side), 1 - self.guarantee + TIE
        else:
            side, limit = self.side, self.guarantee - TIE
        tail: Floats = posterior.tail(self.cut, side)
        low, high = posterior.support
        if isinstance(posterior, Comparison) and tail.size > 1 and low < self.cut < high:
            # A grid errs by less in a small tail, where a fixed band would catch too many tables.
            close = np.abs(tail - limit) < min(_CLOSE, limit * 1e-4)
            if close.any():
                tail[close] = posterior.careful_tail(self.cut, side, close)
        return np.asarray(tail >= limit if side == self.side else tail <= limit)
