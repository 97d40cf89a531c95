"""A look's cut: taken from the ledger, and frozen in the look."""

from collections.abc import Collection
from dataclasses import asdict, replace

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
from .people import People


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


def cut_for(look: Look, ledger: Ledger, *, path: bool = True) -> Cut:
    """Take a look's cut from the ledger. It comes out the same whenever this is done."""
    protocol, (records, moment) = look.protocol, records_of(look, ledger)
    if look.replay:
        return cut_at(protocol, records, moment, path=path)
    cut = cut_of(protocol, records, look.day, path=path and look.kind not in PARTIAL_KINDS)
    return replace(cut, active=active_arms(protocol, look.dropped))


def people_in(look: Look, cut: Cut, ledger: Ledger) -> People:
    """`cut` is the look's, with its rows."""
    records = records_of(look, ledger)[0] if look.protocol.entry == "totals" else cut.rows()
    if isinstance(records, tuple):
        records = tuple(each for each in records if not look.day or each.date <= look.day)
    return People.of(look.protocol, records, by_arm=True)


def kind_of(place: Place) -> str:
    return "safety" if place.safety_only else place.kind


def freeze(look: Look, cut: Cut, place: Place, ledger: Ledger) -> Look:
    look.kind, look.index, look.stored_place = kind_of(place), place.index, asdict(place)
    if place.kind != "harm_check":
        cut = with_curves(look.protocol, cut)
        look.stored_people = people_in(look, cut, ledger).model_dump(mode="json")
    look.stored_cut = cut.as_json()
    look.known, look.evidence = int(cut.overall("known")), int(cut.overall("evidence"))
    return look
