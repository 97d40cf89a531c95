"""The log-rank statistic, for one data set or a batch of them by one sort."""

import math
from dataclasses import dataclass

import numpy as np

from ..basics import Flags, Floats, standardised

_ON_ARM, _CENSORED, _TIME = 1, 2, ~3


@dataclass(frozen=True)
class LogRank:
    #: Events on the arm, and those expected of it if the arms did not differ.
    observed: Floats
    expected: Floats
    #: Corrected for ties. It is the information about the log hazard ratio.
    variance: Floats

    @property
    def z(self) -> Floats:
        """Negative when the arm has fewer events than expected; 0 with no information."""
        return standardised(self.observed - self.expected, self.variance)


def log_rank(time: Floats, event: Flags, on_arm: Flags) -> LogRank:
    """The arm against the rest, with participants on the last axis. A negative time is nobody.

    Whoever is censored at the time of an event was at risk of it.
    """
    time, event, on_arm = np.broadcast_arrays(np.add(time, 0.0, dtype=float), event, on_arm)
    if np.isnan(time).any():
        raise ValueError("A time must be a number.")
    *batch, size = time.shape
    # Positive doubles sort as their bits do. The last two bits give way to the status and the
    # arm, so that a plain sort carries them along and puts events first among ties.
    keys = time.view(np.int64) & _TIME
    keys |= (np.logical_not(event) | (time < 0)) * np.int8(_CENSORED) + on_arm.astype(np.int8)
    keys.sort()
    keys = keys.ravel()
    last_bits, arm_before = keys.astype(np.uint8), np.zeros(len(keys) + 1, np.int64)
    np.cumsum(last_bits & _ON_ARM, out=arm_before[1:], dtype=np.int64)
    places = np.flatnonzero(last_bits & _CENSORED == 0)
    trial, times = places // max(size, 1), keys[places] & _TIME
    new = (np.diff(times, prepend=-1) != 0) | (np.diff(trial, prepend=-1) != 0)
    tied = np.diff(np.flatnonzero(new), append=len(places))
    first, trial = places[new], trial[new]
    end = (trial + 1) * size
    at_risk = end - first
    share = (arm_before[end] - arm_before[first]) / at_risk
    terms = (
        arm_before[first + tied] - arm_before[first],
        tied * share,
        tied * share * (1 - share) * (at_risk - tied) / np.maximum(at_risk - 1, 1),
    )
    sums = (np.bincount(trial, each, math.prod(batch)).astype(float) for each in terms)
    return LogRank(*(each.reshape(batch) for each in sums))
