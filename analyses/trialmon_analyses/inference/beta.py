"""One beta distribution: its limits at a shape of 0, its shortest intervals, and fitting it."""

import math

import numpy as np
from scipy.special import betainc, betaincc, betainccinv, betaincinv, btdtria, xlog1py, xlogy

from .basics import Floats, Side
from .bisection import turning_point
from .distribution import Interval
from .rate import SHAPE_LIMITS


def beta_tail(a: Floats | float, b: Floats | float, x: float, side: Side) -> Floats:
    """Beta(0, b) is certain of a rate of 0, and Beta(a, 0) of a rate of 1."""
    no_a, no_b = np.equal(a, 0), np.equal(b, 0)
    tail = (betainc if side == "below" else betaincc)(a + no_a, b + no_b, x)
    return np.where(no_a, side == "below", np.where(no_b, side == "above", tail))


def highest_density(a: float, b: float, level: float, *, odds: bool = False) -> Interval:
    """The shortest interval of a Beta(a, b) rate, or of its odds: the one is not the other's."""
    power_p, power_q = a - 1, b + 1 if odds else b - 1
    if power_p < 0 and power_q < 0:
        raise ValueError("This density is highest at both ends, so that region is no interval.")

    def ends(below: float) -> tuple[float, float]:
        above = max(1 - level - below, 0)
        return float(betaincinv(a, b, below)), float(betainccinv(a, b, above))

    def past(below: float) -> bool:
        low, high = (xlogy(power_p, p) + xlog1py(power_q, -p) for p in ends(below))
        return bool(low > high)

    if power_p == power_q:
        below = (1 - level) / 2
    elif min(power_p, power_q) <= 0:  # The density only falls, or only rises.
        below = 0 if power_p < power_q else 1 - level
    else:
        below = turning_point(past, 0, 1 - level)
    low, high = map(float, ends(below))
    if not odds:
        return Interval(low, high)
    rests = betainccinv(b, a, below), betaincinv(b, a, 1 - level - below)
    with np.errstate(divide="ignore", over="ignore"):
        return Interval(float(low / rests[0]), float(high / rests[1]))


def shapes_with_quantiles(
    low: float, below_low: float, high: float, below_high: float
) -> tuple[float, float]:
    """The one beta that has those probabilities below those two rates."""

    def shapes(log_b: float) -> tuple[float, float]:
        return float(btdtria(below_low, math.exp(log_b), low)), math.exp(log_b)

    # With the first quantile held, a larger b narrows the beta and so raises the other tail.
    least, most = SHAPE_LIMITS
    log_b = turning_point(
        lambda log_b: float(betainc(*shapes(log_b), high)) > below_high,
        math.log(least),
        math.log(most),
    )
    a, b = shapes(log_b)
    if not (least <= a <= most and abs(float(betainc(a, b, high)) - below_high) < 1e-7):
        raise ValueError(f"No beta with shapes from {least} to {most:,.0f} has these quantiles.")
    return a, b
