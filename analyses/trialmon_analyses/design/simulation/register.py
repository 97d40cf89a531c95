"""The participants of a chunk's trials, kept for as long as an outcome of theirs is to come."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...inference import Counts, Flags, Floats
from ...monitoring.records import DAYS, Outcomes, Participants, State
from .moment import Moment
from .setting import Setting

#: Rows need dates even if the scenario gives none.
_ANY_DAY = date(2000, 1, 1)


class Register:
    """Each column is a ring of slots by trial, laid flat. A participant's number picks the slot."""

    def __init__(self, setting: Setting, trials: int) -> None:
        self._setting, self._trials, self._slots = setting, trials, 1
        self.day: Floats = np.zeros(trials)
        self.arm: NDArray[np.int8] = np.zeros(trials, np.int8)
        self.lost: Flags = np.zeros(trials, bool)
        self.outcomes = {name: np.zeros(trials) for name in setting.natures}
        #: Only for the endpoints whose outcomes have an `extra`.
        self._extras: dict[str, Floats] = {}

    def record(self, name: str, where: Counts, values: Floats, extra: Floats | None) -> None:
        self.outcomes[name][where] = values
        if extra is not None:
            if name not in self._extras:
                self._extras[name] = np.zeros_like(self.day)
            self._extras[name][where] = extra

    def extra(self, name: str, where: Counts) -> Floats | None:
        return self._extras[name][where] if name in self._extras else None

    def where(self, trials: Counts | int, numbers: Counts) -> Counts:
        return np.asarray((numbers & (self._slots - 1)) * self._trials + trials)

    def make_room(self, participants: int) -> None:
        """Be able to hold that many of one trial's latest participants."""
        while self._slots < participants:
            # In a ring repeated twice over, every number still finds its own participant.
            self._slots *= 2
            self.day, self.arm = np.tile(self.day, 2), np.tile(self.arm, 2)
            self.lost = np.tile(self.lost, 2)
            self.outcomes = {name: np.tile(each, 2) for name, each in self.outcomes.items()}
            self._extras = {name: np.tile(each, 2) for name, each in self._extras.items()}

    def rows(self, moment: Moment) -> Participants:
        """One trial's participants as its look sees them, if all have been kept."""
        setting, numbers = self._setting, np.arange(moment.enrolled.sum())
        where = self.where(moment.trial, numbers)
        entry, lost = self.day[where], self.lost[where]
        outcomes = {
            name: outcomes_on(
                setting, name, moment.day, entry, lost, each[where], self.extra(name, where)
            )
            for name, each in self.outcomes.items()
        }
        return participants_of(setting, entry, self.arm[where].astype(np.int64), outcomes)


def dates_of(setting: Setting, days: Floats) -> Any:
    if not setting.accrual_per_day:
        return np.full(len(days), "NaT", DAYS)
    return np.datetime64(setting.scenario.opens_on or _ANY_DAY) + days.astype(np.int64)


def outcomes_on(
    setting: Setting,
    name: str,
    day: Any,
    entry: Floats,
    lost: Flags,
    values: Floats,
    extra: Floats | None = None,
) -> Outcomes:
    """Outcomes that come a fixed time after entry, as a look on that day sees them."""
    recorded, counted = entry + setting.scenario.delay_of(name), entry + setting.lag(name)
    if setting.protocol.endpoints[name].lost == "excluded":
        counted = np.where(lost, recorded, counted)
    state = np.where(lost, State.LOST, State.KNOWN) * (counted <= day)
    found = Outcomes(
        state, values * (state > 0), dates_of(setting, recorded), np.arange(len(entry))
    )
    return found if extra is None else replace(found, extra=extra)


def participants_of(
    setting: Setting, entry: Floats, arm: Counts, outcomes: dict[str, Outcomes]
) -> Participants:
    return replace(
        Participants.numbered(arm, {}), enrolled=dates_of(setting, entry), outcomes=outcomes
    )
