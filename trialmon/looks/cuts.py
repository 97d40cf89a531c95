"""A look's cut: taken from the ledger, and frozen in the look."""

from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from trialmon.ledger.reading import Ledger
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.corrections import (
    as_corrected,
    same_moment,
    without_new_follow_up,
)
from trialmon_analyses.monitoring.curves import with_curves
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.records import Records
from trialmon_analyses.monitoring.replay import Moment, cut_at
from trialmon_analyses.monitoring.schedule import Place

from .models import PARTIAL_KINDS, Look

ACCRUAL_POINTS = 120


def active_arms(protocol: Protocol, dropped: Collection[str]) -> tuple[bool, ...] | None:
    return tuple(arm not in dropped for arm in protocol.arms) if dropped else None


def records_of(look: Look, ledger: Ledger) -> tuple[Records, Moment]:
    """What a look is cut from, and where."""
    protocol, records = look.protocol, ledger.after(look.batch)
    moment = Moment(look.day, look.row_limit)
    if look.corrected_to is not None:
        corrected = as_corrected(records, ledger.after(look.corrected_to))
        corrected = without_new_follow_up(protocol, records, corrected)
        records, moment = corrected, same_moment(protocol, moment, records, corrected)
    return records, moment


def cut_for(look: Look, ledger: Ledger) -> Cut:
    """Take a look's cut from the ledger. It comes out the same whenever this is done."""
    protocol, (records, moment) = look.protocol, records_of(look, ledger)
    if look.replay:
        return cut_at(protocol, records, moment)
    cut = cut_of(protocol, records, look.day, path=look.kind not in PARTIAL_KINDS)
    return replace(cut, active=active_arms(protocol, look.dropped))


def _accrual(cut: Cut, records: Records) -> dict[str, Any] | None:
    if isinstance(records, tuple):
        if not cut.path:
            return None
        arms = [np.asarray(arm.enrolled).tolist() for arm in cut.path]
        return {"dates": [str(entry.date) for entry in records[: len(arms[0])]], "arms": arms}
    rows = cut.rows()
    if not len(rows) or np.isnat(rows.enrolled).any():
        return None
    dates = np.unique(rows.enrolled)
    dates = dates[np.unique(np.linspace(0, len(dates) - 1, ACCRUAL_POINTS).round().astype(int))]
    by_arm = (np.sort(rows.enrolled[rows.arm == arm]) for arm in range(len(cut.primary)))
    arms = [each.searchsorted(dates, "right").tolist() for each in by_arm]
    return {"dates": dates.astype(str).tolist(), "arms": arms}


def kind_of(place: Place) -> str:
    return "safety" if place.safety_only else place.kind


def freeze(look: Look, cut: Cut, place: Place, ledger: Ledger) -> Look:
    look.kind, look.index, look.stored_place = kind_of(place), place.index, asdict(place)
    if place.kind != "harm_check":
        cut = with_curves(look.protocol, cut)
        look.accrual = _accrual(cut, ledger.after(look.batch))
    look.stored_cut, look.known = cut.as_json(), int(cut.overall("known"))
    return look
