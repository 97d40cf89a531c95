"""The default Bayes factor for a mean or a difference of means (Jeffreys, Zellner and Siow).

The Cauchy prior on the standardised effect is a normal whose variance g is inverse gamma. Given g
everything has a closed form, which leaves a trapezoid rule in log g.
"""

import math

import numpy as np

from .basics import Floats
from .bayes_factors import Alternative, check_alternative
from .student import log_t_below

DEFAULT_SCALE = math.sqrt(0.5)
SCALE_LIMITS = (0.001, 1000.0)

_STEP, _FIRST = 0.35, -4.2
_PAST_THE_PEAK = 14.0  # from here the terms are a geometric series, to a part in 1e12 of the sum
_LOG_REMAINDER = -math.log1p(-math.exp(-_STEP))
_G = np.exp(np.arange(_FIRST, 520, _STEP))
_LOG_WEIGHTS = -(np.log(2 * np.pi * _G) + 1 / _G) / 2 + math.log(_STEP)
_LARGEST_T = 1e100
_CHUNK = 1000


def log_bf_jzs(
    t: Floats | float,
    size: Floats | float,
    df: Floats | float,
    scale: float = DEFAULT_SCALE,
    alternative: Alternative = "two_sided",
) -> Floats:
    """log BF10 from t statistics, with the `size` and `df` of an `Effect`. NaN stays NaN."""
    if not SCALE_LIMITS[0] <= scale <= SCALE_LIMITS[1]:
        raise ValueError("The scale of the Cauchy prior must lie between 0.001 and 1,000.")
    check_alternative(alternative)
    batch = np.broadcast(t, size, df)
    if not batch.ndim:  # Plain floats halve the time of a single answer.
        t, spread, df = float(t), float(size) * scale**2, float(df)
        if not (abs(t) <= _LARGEST_T and spread > 0 and df > 0):
            return np.array(np.nan)
        return np.asarray(_integral(t, spread, df, (1 + t * t) / spread, alternative))

    t, size, df = (each.ravel() for each in np.broadcast_arrays(t, size, df))
    logs = np.full(batch.size, np.nan)
    usable = np.flatnonzero((np.abs(t) <= _LARGEST_T) & (size > 0) & (df > 0))
    for start in range(0, usable.size, _CHUNK):
        rows = usable[start : start + _CHUNK]
        ts, spreads = t[rows, None], size[rows, None] * scale**2
        peak = ((1 + ts * ts) / spreads).max()
        logs[rows] = _integral(ts, spreads, df[rows, None], peak, alternative)
    return logs.reshape(batch.shape)


def _integral(
    t: Floats | float,
    spread: Floats | float,
    df: Floats | float,
    peak: float,
    alternative: Alternative,
) -> Floats:
    """`spread` is size × scale², and the integrand only falls once g is past `peak`."""
    count = int((math.log1p(peak) + _PAST_THE_PEAK - _FIRST) / _STEP)
    growth = spread * _G[:count]
    inflation = growth + 1
    unexplained = t * t / df / inflation
    logs = _LOG_WEIGHTS[:count] - 0.5 * np.log(inflation) - (df + 1) / 2 * np.log1p(unexplained)
    if alternative != "two_sided":
        # Given g, the posterior probability of that side is a tail of Student's t.
        score = t * np.sqrt(growth / inflation * ((df + 1) / df) / (1 + unexplained))
        logs += log_t_below(score if alternative == "above" else -score, np.add(df, 1))
        logs += math.log(2)
    logs[..., -1] += _LOG_REMAINDER
    top = np.maximum.reduce(logs, axis=-1, keepdims=True)
    total = np.add.reduce(np.exp(logs - top), axis=-1, keepdims=True)
    return np.asarray(np.log(total) + top + (df + 1) / 2 * np.log1p(t * t / df))[..., 0]
