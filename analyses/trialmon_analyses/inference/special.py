"""The beta function and beta tails, kept accurate where SciPy's round off or underflow.

A rate travels as the pair (log p, log q) with q = 1 - p, since under a shape of 0.001 half of
the mass lies closer to 0 or 1 than a double can tell.
"""

import numpy as np
from scipy.special import betainc, betaincc, betaln, gammaln

from .basics import Floats

_HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)
_TINY = 1e-200


def log_beta(a: Floats, b: Floats) -> Floats:
    """log B(a, b). SciPy subtracts log-gammas, which costs eight digits at shapes of a million."""
    size = a + b
    if not np.count_nonzero(size > 300):
        return np.asarray(betaln(a, b))
    small, large = np.minimum(a, b), np.maximum(a, b)
    share = small / size
    leading = (small - 0.5) * np.log(share) + (large - 0.5) * np.log1p(-share)
    rest = _stirling_error(small) + _stirling_error(large) - _stirling_error(size)
    return np.asarray(leading + (_HALF_LOG_2PI - 0.5 * np.log(size) + rest))


def _stirling_error(x: Floats) -> Floats:
    inverse = 1 / (x * x)
    series = (1 / 12 - (1 / 360 - inverse / 1260) * inverse) / x
    if not np.count_nonzero(x < 40):
        return series
    return np.where(x < 40, gammaln(x) - (x - 0.5) * np.log(x) + x - _HALF_LOG_2PI, series)


def lower_tail(a: Floats, b: Floats, p: float, q: float) -> Floats:
    """Pr(Beta(a, b) < p). For the upper tail swap a with b, and p with q."""
    return np.asarray(betainc(a, b, p) if q > 1e-3 else betaincc(b, a, q))


def lower_tails(a: Floats, b: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """Pr(Beta(a, b) < p), for four flat arrays of one length."""
    # Start from whichever of p and q is smaller: the other may have rounded to 1.
    mirrored = log_p > log_q
    first, second = np.where(mirrored, b, a), np.where(mirrored, a, b)
    log_near = np.minimum(log_p, log_q)
    near = betainc(first, second, np.exp(log_near))
    beyond = log_near < -600
    if np.count_nonzero(beyond):
        power, other = first[beyond], second[beyond]  # here the tail is its series' first term
        near[beyond] = np.exp(power * log_near[beyond] - log_beta(power, other)) / power
    tail = np.where(mirrored, 1 - near, near)
    cancelled = mirrored & (tail < 1e-4)
    if np.count_nonzero(cancelled):
        tail[cancelled] = betainc(a[cancelled], b[cancelled], np.exp(log_p[cancelled]))
    return tail


def log_lower_tail(a: Floats, b: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """The logarithm of `lower_tails`, however small they are."""
    tail = lower_tails(a, b, log_p, log_q)
    result: Floats = np.log(np.maximum(tail, _TINY))
    far = tail < _TINY
    if np.count_nonzero(far):
        result[far] = _log_far_tail(a[far], b[far], log_p[far], log_q[far])
    return result


def _log_far_tail(a: Floats, b: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """The incomplete beta's continued fraction, which needs few terms this far below the mean."""
    p = np.exp(log_p)
    fraction = np.ones_like(p)
    for m in range(12, -1, -1):
        even = (m + 1) * (b - m - 1) * p / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = (a + m) * (a + b + m) * p / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 - odd / (1 + even / fraction)
    return np.asarray(a * log_p + b * log_q - log_beta(a, b) - np.log(a * fraction))


def log_rates(log_odds: Floats) -> tuple[Floats, Floats]:
    """log p and log q."""
    shared = np.log1p(np.exp(-np.abs(log_odds)))
    return np.minimum(log_odds, 0) - shared, np.minimum(-log_odds, 0) - shared


def lowest_log_odds(a: Floats, b: Floats, depth: float) -> Floats:
    """A log odds below which Beta(a, b) has a mass of at most exp(-depth).

    Chernoff's bound on the tail is exp(-(a + b) KL(mean, p)). That exponent is convex in the log
    odds, so Newton's steps land on the safe side and need not converge.
    """
    size = a + b
    peak = a * np.log(a / size) + b * np.log(b / size) - depth
    log_odds: Floats = np.log(a / b) - np.sqrt(2 * depth * size / (a * b))
    for _ in range(3):
        log_p, log_q = log_rates(log_odds)
        log_odds = log_odds + (peak - a * log_p - b * log_q) / (a - size * np.exp(log_p))
    return log_odds
