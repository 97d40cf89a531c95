"""A trial's data, held by column: one row per participant, or dated totals."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..inference import Counts, Floats
from .adverse_events import Log
from .endpoints import Totals

Dates = NDArray[np.datetime64]
Mask = NDArray[np.bool_]
Texts = NDArray[np.object_]
DAYS = "datetime64[D]"


class State(IntEnum):
    PENDING = 0
    KNOWN = 1
    LOST = 2


@dataclass(frozen=True)
class Outcomes:
    """One endpoint's outcome for each participant."""

    state: Counts
    #: Meaningful only where the state is known.
    value: Floats
    #: The date the outcome is about, where one was given.
    dated: Dates
    #: Ranks the outcomes in the order they were recorded.
    order: Counts
    #: A second number, such as a baseline, and NaN where there is none. It may precede the value.
    extra: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.extra):
            object.__setattr__(self, "extra", np.full(len(self.state), np.nan))

    @classmethod
    def known(cls, values: Floats) -> Self:
        size = len(values)
        return cls(np.full(size, State.KNOWN), values, np.full(size, "NaT", DAYS), np.arange(size))

    def take(self, rows: Mask | Counts) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class Participants:
    """Everyone enrolled, in the order they were recorded."""

    ids: Texts
    #: An index into the protocol's arms.
    arm: Counts
    site: Texts
    enrolled: Dates
    outcomes: Mapping[str, Outcomes]
    #: Further columns of text by which participants are grouped, such as sex or region.
    groups: Mapping[str, Texts] = field(default_factory=dict)
    adverse_events: Log = field(default_factory=Log)

    @classmethod
    def numbered(cls, arm: Counts, values: Mapping[str, Floats]) -> Self:
        """Undated participants whose outcomes are all known."""
        size = len(arm)
        return cls(
            ids=np.arange(1, size + 1).astype(str).astype(object),
            arm=arm,
            site=np.full(size, "", object),
            enrolled=np.full(size, "NaT", DAYS),
            outcomes={name: Outcomes.known(each) for name, each in values.items()},
        )

    def __len__(self) -> int:
        return len(self.arm)

    def take(self, rows: Mask | Counts) -> Self:
        outcomes = {name: each.take(rows) for name, each in self.outcomes.items()}
        columns = (self.ids[rows], self.arm[rows], self.site[rows], self.enrolled[rows])
        groups = {name: each[rows] for name, each in self.groups.items()}
        return type(self)(*columns, outcomes, groups, self.adverse_events)


@dataclass(frozen=True)
class DatedTotals:
    """Cumulative totals on one date, for each endpoint and each arm in the protocol's order."""

    date: date
    totals: Mapping[str, tuple[Totals, ...]]


#: What a trial holds: participants, or totals in order of date.
Records = Participants | tuple[DatedTotals, ...]
