"""Storing a frozen look with its work. Call these inside the transaction that decides on it."""

from collections.abc import Sequence
from dataclasses import replace

from django.dispatch import Signal

from trialmon.ledger.reading import Ledger
from trialmon.trials.history import log
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.schedule import Place, declared_final, placed_again

from .cuts import cut_for, freeze
from .models import Look, Work

#: Sent with `look`, once.
look_started = Signal()
#: Sent with `look` and its `works`, which the workers then take up.
work_set = Signal()


def set_to_work(look: Look) -> None:
    names = look.place.analyses(look.protocol)
    works = Work.objects.bulk_create(Work(look=look, analysis=name) for name in names)
    work_set.send(Look, look=look, works=works)


def start(looks: Sequence[Look]) -> None:
    for look in looks:
        look.save()
        look_started.send(Look, look=look)
        set_to_work(look)
        if look.kind != "harm_check":
            what = "Ran again" if look.supersedes else "Started"
            by = look.started_by or look.trial
            log(by, f"{what}: {look}, on batch {look.batch}.", look.reason, closed=True)


def successor(look: Look, **changes: object) -> Look:
    """A frozen look that supersedes this one, on its cut but for the changes."""
    same = ("trial", "version", "kind", "batch", "day", "replay", "row_limit", "corrected_to")
    fields = {name: getattr(look, name) for name in (*same, "dropped")}
    again, ledger = Look(supersedes=look, **fields | changes), Ledger(look.trial)
    cut = cut_for(again, ledger)
    return freeze(again, cut, _place(look, cut), ledger)


def _place(look: Look, cut: Cut) -> Place:
    """Only the latest planned look can move, as later ones have already built on the others."""
    protocol, on = look.protocol, look.day or look.protocol.today()
    planned = look.trial.looks.standing().filter(kind="planned").order_by("index")
    if look.kind != "planned" or planned.filter(index__gt=look.index).exists():
        return replace(look.place, count=cut.count(protocol))
    before = planned.filter(index__lt=look.index).last()
    previous = before.place if before else None
    if look.was_declared_final:
        return declared_final(protocol, cut, on, previous)
    return placed_again(protocol, cut, on, look.place, previous)
