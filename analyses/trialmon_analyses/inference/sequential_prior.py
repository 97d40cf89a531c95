"""The Jeffreys prior of a sequential design with one arm (Lecoutre, sections 17 and 18.2).

Its density is sqrt(E[N | rate]) times that of Beta(1/2, 1/2), where N is the size at stopping.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import betaln

from .basics import Flags, Floats
from .rate import JEFFREYS, BetaPrior

MAX_SIZE = 2_000
#: The greatest relative error of the mixture's density.
TOLERANCE = 1e-8


def sizes_at_stopping(stops: Mapping[int, Flags], final: int) -> Floats:
    """The mean of N, given each count of events that all `final` outcomes would have had.

    `stops[n]` says which counts of events, from 0 to n, stop the trial at n outcomes. Given the
    count, every order of the outcomes is as likely, so the rate plays no part.
    """
    carried = np.array([[1.0], [0.0]])  # Pr(still running), and the mean of outcomes taken
    for size in range(1, final + 1):
        carried[1] += carried[0]
        last_was_event = np.arange(size + 1) / size
        after = np.zeros((2, size + 1))
        after[:, 1:] = carried * last_was_event[1:]
        after[:, :-1] += carried * (1 - last_was_event[:-1])
        if size in stops:
            after[0, stops[size]] = 0
        carried = after
    return np.asarray(carried[1])


def _log_kernels(angles: Floats, events: Floats, others: Floats) -> Floats:
    """log(p^events q^others) with a row for each p = sin²(angle)."""
    log_p, log_q = 2 * np.log(np.sin(angles)), 2 * np.log(np.cos(angles))
    return np.asarray(np.outer(log_p, events) + np.outer(log_q, others))


def _root_mean_size(sizes: Floats, angles: Floats) -> Floats:
    events = np.arange(float(len(sizes)))
    others = events[::-1]
    masses = np.exp(_log_kernels(angles, events, others) - betaln(events + 1, others + 1))
    return np.asarray(np.sqrt(masses @ sizes / masses.sum(axis=1)))


def _candidates(finest: int) -> tuple[Floats, Floats]:
    """Imagined events and non-events: bumps of every width, about half a width apart."""
    pairs, size = [(0.0, 0.0)], finest
    while size:
        angles = np.linspace(0, math.pi / 2, math.ceil(5 * math.sqrt(size)) + 1)
        pairs += [(x, size - x) for x in np.unique(np.round(size * np.sin(angles) ** 2))]
        size //= 2
    events, others = np.transpose(pairs)
    return events, others


def sequential_jeffreys(sizes: Floats) -> BetaPrior:
    """The prior as a mixture of betas, from `sizes_at_stopping`."""
    if len(sizes) - 1 > MAX_SIZE:
        raise ValueError(f"The sequential Jeffreys prior is for at most {MAX_SIZE:,} outcomes.")
    if np.ptp(sizes) < TOLERANCE * sizes.min():
        return JEFFREYS
    # Broad betas first, as fewer of them make every later sum quicker.
    for refinement in 2.0 ** np.arange(-4, 5):
        if prior := _fitted(sizes, math.ceil(refinement * max(len(sizes), 128))):
            return prior
    raise ArithmeticError("no mixture of betas comes close enough to the sequential prior")


def _fitted(sizes: Floats, finest: int) -> BetaPrior | None:
    from scipy.optimize import nnls  # slow to import, and few protocols need it

    events, others = _candidates(finest)
    a, b = events + 0.5, others + 0.5
    count = 3 * math.ceil(6 * math.sqrt(max(finest, len(sizes))))
    angles = (np.arange(count) + 0.5) * (math.pi / 2 / count)
    # Each beta's density over Jeffreys', as a share of the target. Fit a third; check them all.
    shares = np.exp(_log_kernels(angles, events, others) - betaln(a, b))
    shares /= _root_mean_size(sizes, angles)[:, None]
    shares[shares < 1e-30] = 0
    weights = nnls(shares[1::3], np.ones(count // 3), maxiter=30 * len(a))[0]
    weights[weights * shares.max(axis=0) < TOLERANCE / 100] = 0
    if np.abs(shares @ weights - 1).max() > TOLERANCE / 2:
        return None
    used = np.flatnonzero(weights)
    return BetaPrior.mixture(np.c_[a, b][used].tolist(), (weights[used] / weights.sum()).tolist())
