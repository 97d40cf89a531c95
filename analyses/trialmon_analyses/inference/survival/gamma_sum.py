"""Whether a sum of independent gammas, such as a cumulative hazard, is below 1.

Rates travel as logarithms: under a small shape, much of the mass is too near 0 for a double.
"""

import numpy as np
from scipy.special import gammainc, gammaincc, gammaln

from ..basics import Flags, Floats

_STEP, _AT_ONCE = 1 / 14, 14
#: The contour leans this far from the vertical, halfway to where the integrand would grow.
_LEAN = np.tan(np.pi / 8)


def gamma_sum(shapes: Floats, log_rates: Floats, speeds: Floats) -> Floats:
    """Pr(sum < 1), Pr(sum > 1), and how fast the first rises as log rates rise at those speeds.

    Arguments are by (entry, term). The result is by (quantity, entry).
    """
    log_rates = np.minimum(log_rates, 300)
    if shapes.shape[1] == 1:
        return _one(shapes[:, 0], log_rates[:, 0], speeds[:, 0])
    shapes, log_rates, speeds = (np.ascontiguousarray(a.T) for a in (shapes, log_rates, speeds))
    upper = (shapes * np.exp(-np.maximum(log_rates, -300))).sum(axis=0) < 1
    small, rise = _inverted(shapes, log_rates, speeds, upper)
    return np.array([np.where(upper, 1 - small, small), np.where(upper, small, 1 - small), rise])


def _one(shape: Floats, log_rate: Floats, speed: Floats) -> Floats:
    rate, tiny = np.exp(log_rate), log_rate < -600
    rise = np.exp(shape * log_rate - rate - gammaln(shape))
    low = rate < shape
    small = np.empty(rate.shape)
    small[low], small[~low] = gammainc(shape[low], rate[low]), gammaincc(shape[~low], rate[~low])
    small = np.where(tiny, rise / shape, small)  # the first term of its series
    return np.array(
        [np.where(low, small, 1 - small), np.where(low, 1 - small, small), rise * speed]
    )


def _saddle(shapes: Floats, beyond: Floats, origin: Floats, upper: Flags) -> Floats:
    """How far right of `origin` the integrand is least on the real line, by bisection."""
    total = shapes.sum(axis=0)
    high = np.log(np.where(upper, np.minimum(-origin, total), total + 1))
    low = np.where(upper, high - 25, 0)
    for _ in range(20):
        middle = (low + high) / 2
        gap = np.exp(middle)
        past = (shapes / (beyond + gap)).sum(axis=0) + 1 / (origin + gap) < 1
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return np.asarray(np.exp((low + high) / 2))


def _inverted(
    shapes: Floats, log_rates: Floats, speeds: Floats, upper: Flags
) -> tuple[Floats, Floats]:
    """The tail away from the mean, from the Laplace transform on a hyperbola through its saddle.

    There the integrand has the size of the answer, so a small tail keeps its digits.
    """
    rates = np.exp(log_rates)
    # The contour passes right of the pole at 0 for the lower tail, and left of it for the upper.
    origin = np.where(upper, -rates.min(axis=0), 0)
    gap = _saddle(shapes, rates + origin, origin, upper)
    saddle, distances = origin + gap, rates + origin + gap
    log_size = saddle - (shapes * (np.log(distances) - log_rates)).sum(axis=0)
    bend = (shapes / distances**2).sum(axis=0) + 1 / saddle**2
    width = np.minimum(1 / np.sqrt(bend), gap)
    sums, going = np.zeros((2, len(gap))), np.flatnonzero(log_size > -750)
    t = _STEP * (np.arange(_AT_ONCE)[:, None] + 0.5)
    while len(going):
        across, up = width[going] * _LEAN * (1 - np.cosh(t)), width[going] * np.sinh(t)
        size, angle, pull = across.copy(), up.copy(), np.zeros(up.shape, complex)
        for shape, distance, speed in zip(shapes, distances, speeds, strict=True):
            x, y = across / distance[going], up / distance[going]
            size -= shape[going] / 2 * np.log1p(x * (2 + x) + y * y)
            angle -= shape[going] * np.arctan2(y, 1 + x)
            pull += (shape * speed / distance)[going] / (1 + x + 1j * y)
        terms = np.exp(size + 1j * angle) * (1j * np.cosh(t) - _LEAN * np.sinh(t))
        sums[0, going] += (terms / (saddle[going] + across + 1j * up)).imag.sum(axis=0)
        sums[1, going] += (terms * pull).imag.sum(axis=0)
        going, t = going[size[-1] > -34], t + _STEP * _AT_ONCE
    tail, rise = np.abs(sums) * np.exp(log_size) * width * _STEP / np.pi
    return tail, rise
