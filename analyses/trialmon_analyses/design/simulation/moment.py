"""The data of a batch of simulated trials, each at a moment of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ...allocation import NO_ARM, Latest
from ...inference import Counts, Flags, Floats
from ...monitoring.cut import Cut
from ...monitoring.endpoints import Totals
from .setting import Setting

#: The rows of a tally. `KNOWN` includes the lost where they count as the worst outcome.
KNOWN, LOST, SUMS = 0, 1, 2
#: The rows of `Moment.latest`.
LATEST_ARM, LATEST_GOOD, LAST_ENROLLED_ARM = 0, 1, 2


@dataclass(frozen=True)
class Moment:
    """Every array has the trials on its last axis, and any arms on the axis before."""

    #: Each trial's position in its chunk.
    trial: Counts
    day: Floats
    #: The planned look that is due, or that comes next.
    look: Counts
    #: The count that the looks go by.
    count: Counts
    enrolled: Counts
    active: Flags
    #: Kept only for an allocator that every outcome steers.
    latest: Counts
    #: For each endpoint, a tally of the outcomes that count at a look.
    counted: Mapping[str, Any]
    #: The same of all that are recorded, for a harm rule that does not wait for windows.
    recorded: Mapping[str, Any]

    @classmethod
    def at_start(cls, setting: Setting, trials: int) -> Self:
        shape = (len(setting.protocol.arms), trials)

        def tally(name: str) -> Any:
            nature = setting.natures[name]
            return np.zeros((SUMS + nature.width, *shape), nature.sums_type)

        return cls(
            trial=np.arange(trials),
            day=np.zeros(trials),
            look=np.zeros(trials, np.int64),
            count=np.zeros(trials, np.int64),
            enrolled=np.zeros(shape, np.int64),
            active=np.ones(shape, bool),
            latest=np.repeat([[NO_ARM], [0], [NO_ARM]], trials, axis=1),
            counted={name: tally(name) for name in setting.natures},
            recorded={name: tally(name) for name in setting.counted_at_once},
        )

    def __len__(self) -> int:
        return len(self.trial)

    def take(self, some: Counts | int) -> Self:
        """A copy of some of the trials, or of one with its axis removed."""

        def taken(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: taken(each) for name, each in value.items()}
            return value.take(some, axis=-1)

        return type(self)(*(taken(getattr(self, each.name)) for each in fields(self)))

    @classmethod
    def joined(cls, moments: Sequence[Self]) -> Self:
        def join(values: Sequence[Any]) -> Any:
            if isinstance(values[0], Mapping):
                return {name: join([each[name] for each in values]) for name in values[0]}
            return np.concatenate(values, axis=-1)

        return cls(*(join([getattr(one, each.name) for one in moments]) for each in fields(cls)))

    def distinct(self, endpoints: Sequence[str]) -> tuple[Counts, Counts] | None:
        """Where each table of these first occurs and which each trial has, if enough are alike."""
        tables = [self.enrolled, self.active, self.latest]
        tables += [*(self.counted[name] for name in endpoints), *self.recorded.values()]
        columns: Any = np.concatenate([each.reshape(-1, len(self)) for each in tables])
        if columns.dtype.kind != "i":
            return None
        columns -= columns.min(axis=1, keepdims=True)
        spans = (columns.max(axis=1) + 1).tolist()
        if math.prod(spans) >= 2**62:  # too many possible tables for many to recur
            return None
        key = np.cumprod([1, *spans[:-1]]) @ columns
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        return (first, which) if len(first) < 0.9 * len(self) else None

    def cut(self, setting: Setting) -> Cut:
        """The data as a look sees them."""
        totals = {name: self._totals(setting, name, each) for name, each in self.counted.items()}
        at_once = {
            name: self._totals(setting, name, each, so_far=True)
            for name, each in self.recorded.items()
        }
        active = None if self.active.all() else tuple(self.active)
        if not setting.steers_by_outcome:
            return Cut(totals, at_once, active=active)
        pending = sum(arm.pending for arm in totals[setting.protocol.primary])
        return Cut(
            totals,
            at_once,
            active=active,
            latest=Latest(self.latest[LATEST_ARM], self.latest[LATEST_GOOD] > 0),
            last_pending=np.where(pending, self.latest[LAST_ENROLLED_ARM], NO_ARM),
        )

    def _totals(
        self, setting: Setting, name: str, tally: Any, *, so_far: bool = False
    ) -> tuple[Totals, ...]:
        nature = setting.natures[name]
        known, lost = tally[:SUMS].astype(np.int64, copy=False)
        pending, sums = self.enrolled - known, tally[SUMS:]
        if nature.endpoint.lost == "excluded":
            pending = pending - lost
        if so_far:  # those still in their window have come to no harm
            unharmed = setting.one_outcome[name].statistics(nature.endpoint.extreme(1, good=True))[
                :, 0
            ]
            sums = sums + np.multiply.outer(unharmed, pending)
            known, pending = known + pending, 0 * pending
        return tuple(
            nature.totals(Totals(enrolled, known[arm], pending[arm], lost[arm]), sums[:, arm])
            for arm, enrolled in enumerate(self.enrolled)
        )
