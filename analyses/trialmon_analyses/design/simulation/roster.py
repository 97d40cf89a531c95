"""Everyone whom a chunk's trials may enrol, and sums over them as they stand on given days.

Arrays are by (trial, place in the order of entry). What never happens is on day infinity.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...inference import Counts, Flags, Floats


@dataclass(frozen=True)
class Roster:
    arms: int
    entry: Floats
    #: It has one row while all the trials fill their arms alike.
    arm: Counts
    #: Those who give no outcome at all.
    lost: Flags

    @cached_property
    def on_arm(self) -> Floats:
        """1 or 0, by (trial, place, arm)."""
        return np.eye(self.arms)[self.arm]

    def of_each(self, by_arm: Floats) -> Floats:
        """What is given by (..., arm, trial), for each participant."""
        by_trial = np.swapaxes(by_arm, -1, -2)
        if len(self.arm) == 1:
            return by_trial[..., self.arm[0]]
        return by_trial[..., np.arange(len(self.arm))[:, None], self.arm]

    def arms_of(self, trials: Counts | int) -> Counts:
        return np.asarray(self.arm[trials if len(self.arm) > 1 else 0])


def nth_day(days: Floats, count: int) -> Floats:
    """For each trial, when that many of the days have come."""
    days = days.reshape(len(days), -1)
    if count > days.shape[1]:
        return np.full(len(days), np.inf)
    return np.partition(days, count - 1)[:, count - 1]


@dataclass(frozen=True)
class Census:
    """One day for each trial. Sums are by (arm, trial)."""

    roster: Roster
    day: Floats

    @property
    def latest(self) -> Floats:
        """Each trial's last day."""
        return self.day

    def _by_arm(self, values: Any) -> Floats:
        on_arm = self.roster.on_arm
        if len(on_arm) == 1:
            return np.asarray(values @ on_arm[0]).T
        return np.asarray(values[:, None] @ on_arm)[:, 0].T

    def count(self, days: Floats, weights: Any = None) -> Floats:
        """How many of the days have come. A participant may have several, on a third axis."""
        if days.ndim == 3:
            return self._by_arm((days <= self.day[:, None, None]).sum(axis=-1))
        come = days <= self.day[:, None]
        return self._by_arm(come if weights is None else come * weights)

    def elapsed(self, starts: Floats, lengths: Floats) -> Floats:
        """How many days of these spells have gone by."""
        gone = self.day[:, None] - starts
        return self._by_arm(np.maximum(np.minimum(gone, lengths, out=gone), 0, out=gone))


@dataclass(frozen=True)
class Series(Census):
    """Any number of days for each trial, by running sums. Sums are by (arm, day)."""

    #: Whose each day is. They are in order.
    trial: Counts

    @property
    def latest(self) -> Floats:
        days = np.zeros(len(self.roster.entry))
        np.maximum.at(days, self.trial, self.day)
        return days

    def count(self, days: Floats, weights: Any = None) -> Floats:
        trials, places = days.shape[:2]
        days = days.reshape(trials, -1)
        order = days.argsort(kind="stable")
        days, place = np.take_along_axis(days, order, 1), order // (days.shape[1] // places)
        bounds = pairwise(self.trial.searchsorted(np.arange(trials + 1)).tolist())
        come = np.concatenate(
            [
                own.searchsorted(self.day[start:end], side="right")
                for own, (start, end) in zip(days, bounds, strict=True)
            ]
        )
        arm = np.take_along_axis(self.roster.arm, place, 1)
        added = 1 if weights is None else np.take_along_axis(weights, place, 1)
        sums, so_far = [], np.zeros((trials, days.shape[1] + 1))
        for index in range(self.roster.arms):
            np.cumsum((arm == index) * added, axis=1, out=so_far[:, 1:])
            sums.append(so_far[self.trial, come])
        return np.array(sums)

    def elapsed(self, starts: Floats, lengths: Floats) -> Floats:
        def since(days: Floats) -> Floats:
            days = np.where(lengths > 0, days, np.inf)
            total = self.count(days, np.nan_to_num(days, posinf=0))
            return np.asarray(self.day * self.count(days) - total)

        return np.maximum(since(starts) - since(starts + lengths), 0)
