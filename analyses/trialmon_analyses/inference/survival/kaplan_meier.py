"""The Kaplan-Meier curve, with Greenwood's intervals on the log-log scale."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..basics import TIE, Counts, Flags, Floats


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """One entry for each distinct time at which someone had the event or was censored."""

    time: Floats
    at_risk: Counts
    events: Counts
    censored: Counts
    survival: Floats
    #: NaN where the curve is at 1 or 0, as Greenwood's formula says nothing there.
    low: Floats
    high: Floats

    def at(self, times: ArrayLike) -> Floats:
        """Survival and its two limits, on the first axis. NaN past the end of follow-up."""
        times = np.asarray(times, float)
        steps = np.insert(np.array([self.survival, self.low, self.high]), 0, [1, np.nan, np.nan], 1)
        found = steps[:, self.time.searchsorted(times, "right")]
        return np.where((times > self.time.max(initial=0)) & (found[0] > 0), np.nan, found)

    def at_risk_at(self, times: ArrayLike) -> Counts:
        return np.asarray(np.append(self.at_risk, 0)[self.time.searchsorted(np.asarray(times))])

    @property
    def median(self) -> float:
        """NaN if not reached. Where the curve rests at one half, the middle of that stretch."""
        reached = self.time[self.survival <= 0.5 + TIE]
        passed = self.time[self.survival < 0.5 - TIE]
        if not len(reached):
            return math.nan
        return float(reached[0] + (passed[0] if len(passed) else reached[-1])) / 2


def kaplan_meier(time: Floats, event: Flags, level: float = 0.95) -> KaplanMeier:
    if not np.all((time >= 0) & np.isfinite(time)):
        raise ValueError("A time is a number, and cannot be negative.")
    if not 0 < level < 1:
        raise ValueError("The level of an interval must lie between 0 and 1.")
    times, which, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(which[np.asarray(event, bool)], minlength=len(times))
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - events / at_risk)
    greenwood = np.cumsum(events / at_risk / np.maximum(at_risk - events, 1))
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    power = np.exp(ndtri((1 + level) / 2) * np.sqrt(greenwood) / -np.log(inside))
    low, high = inside**power, inside ** (1 / power)
    return KaplanMeier(times.astype(float), at_risk, events, leaving - events, survival, low, high)
