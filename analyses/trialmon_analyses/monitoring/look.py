"""A look from start to finish, with no server."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import chain, pairwise
from typing import Any

from ..problems import Refusal
from .conclusion import Conclusion, conclude
from .curves import with_curves
from .cut import Cut, cut_of
from .finding import Finding, find
from .protocol import Protocol
from .records import Participants, Records
from .replay import Moment, cut_at, replay
from .schedule import Place, between_looks, declared_final, due_look
from .verdict import Signal


@dataclass(frozen=True)
class Look:
    protocol: Protocol
    cut: Cut
    place: Place
    findings: list[Finding]
    conclusion: Conclusion

    @property
    def kind(self) -> str:
        return "safety" if self.place.safety_only else self.place.kind

    @property
    def signal(self) -> Signal:
        return self.conclusion.signal

    @property
    def metrics(self) -> dict[str, float | None]:
        return {name: value for each in self.findings for name, value in each.values.items()}

    def as_json(self) -> dict[str, Any]:
        planned = self.place.planned(self.protocol)
        return {
            "planned": planned.isoformat() if isinstance(planned, date) else planned,
            "count": self.place.count,
            "final": self.place.final,
            "signal": self.conclusion.signal,
            "metrics": self.metrics,
            "errors": {
                name: error for each in self.findings for name, error in each.errors.items()
            },
            "rules": [reason.model_dump(mode="json") for reason in self.conclusion.reasons],
            "totals": {
                name: {
                    arm: each.as_json() for arm, each in zip(self.protocol.arms, arms, strict=True)
                }
                for name, arms in self.cut.totals.items()
            },
            "plugins": {each.analysis: f"{each.plugin} ({each.release})" for each in self.findings},
            "failures": {each.analysis: each.failure for each in self.findings if each.failure},
        }


def hold_look(protocol: Protocol, cut: Cut, place: Place, *, explained: bool = True) -> Look:
    # The running path is only for charts over time, which need a server.
    cut = replace(cut, path=())
    cut = with_curves(protocol, cut) if explained else cut
    names = protocol.look_analyses
    findings = [find(protocol, name, cut, place, explained=explained) for name in names]
    return Look(protocol, cut, place, findings, conclude(protocol, cut, place, findings))


def analyse(
    protocol: Protocol, records: Records, *, final: bool = False, on: date | None = None
) -> Look:
    """One look at all the data: the latest planned look reached, or else an unplanned one."""
    on = on or protocol.today()
    cut = cut_of(protocol, records, on)
    place = (declared_final if final else due_look)(protocol, cut, on, None)
    if place is None:
        return hold_look(protocol, cut, between_looks(protocol, cut, None, "unplanned"))
    # A file does not say when the earlier looks were held, so they are taken to be as planned.
    passed = protocol.looks.counts[: place.index]
    earlier = tuple(each for each in passed if each < place.count)
    skipped = len(passed) - len(earlier)
    return hold_look(protocol, cut, replace(place, skipped=skipped, earlier=earlier))


def replay_looks(protocol: Protocol, records: Records, *, on: date | None = None) -> list[Look]:
    """Every look that the data reach. Only the last is explained: the others have numbers alone."""

    def rows_at(moment: Moment) -> Participants:
        return cut_at(protocol, records, moment, path=False).rows()

    looks, history = [], replay(protocol, records, on or protocol.today(), path=False)
    for held, following in pairwise(chain(history, [None])):
        assert held
        moment, cut, place = held
        look = hold_look(protocol, cut, place, explained=not following)
        if following:  # to keep every look's rows would hold the trial many times over
            look = replace(look, cut=replace(look.cut, rows=partial(rows_at, moment)))
        looks.append(look)
    if not looks:
        raise Refusal(nothing_to_replay(protocol))
    return looks


def nothing_to_replay(protocol: Protocol) -> str:
    first = protocol.looks.when(protocol.looks.planned[0])
    return f"There is nothing to replay: the data do not reach the first look, {first}."
