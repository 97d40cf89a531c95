"""Which look is due, and which planned look's rules it follows."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from ..problems import Refusal
from .cut import Cut
from .protocol import Planned, Protocol

#: A look declared final keeps the final success rules from this share of the planned count.
NEARLY_COMPLETE = 0.95


@dataclass(frozen=True)
class Place:
    """A look's place in the schedule. Planned looks are indexed from 0."""

    kind: Literal["planned", "unplanned", "harm_check"]
    #: The planned look whose thresholds apply.
    index: int
    count: int
    final: bool = False
    #: Set when a look declared final fell far short: the look whose success rules apply.
    success_index: int | None = None
    #: How many planned looks just before this one were passed without a look.
    skipped: int = 0
    #: The counts at which the earlier planned looks were held.
    earlier: tuple[int, ...] = ()
    #: Whether efficacy is kept out of sight. An unplanned look like this is a safety look.
    safety_only: bool = False

    def planned(self, protocol: Protocol) -> Planned | None:
        return protocol.looks.planned[self.index] if self.kind == "planned" else None

    def analyses(self, protocol: Protocol) -> tuple[str, ...]:
        if self.kind == "harm_check":
            return tuple(
                name
                for name in protocol.check_analyses
                if name in protocol.harm_analyses or not _reads_whole_trial(protocol, name)
            )
        return safety_analyses(protocol) if self.safety_only else protocol.look_analyses


def _analyses_read(protocol: Protocol, *, by_harm: bool) -> set[str]:
    """By the harm rules, or by all the others."""
    rules = [rule for rule in protocol.rules if (rule.signal == "harm") == by_harm]
    return {protocol.metric_of(rule, each).split(".")[0] for rule in rules for each in rule.when}


def safety_endpoints(protocol: Protocol) -> tuple[str, ...]:
    """Those of the log of adverse events, and further ones that only harm rules read."""
    harm, others = (
        set(map(protocol.endpoint_name, _analyses_read(protocol, by_harm=each)))
        for each in (True, False)
    )
    own = harm - others - {protocol.primary}
    return tuple(
        name for name, each in protocol.endpoints.items() if each.logged_severity or name in own
    )


def _reads_whole_trial(protocol: Protocol, analysis: str) -> bool:
    """A plugin that cannot be loaded to say is taken to."""
    from .contract import ANALYSES  # plugins are given a place, so it imports this module

    try:
        return ANALYSES.load(protocol.plugin_of(analysis)).reads_whole_trial
    except Refusal:
        return True


def is_of_safety(protocol: Protocol, analysis: str) -> bool:
    """Whether an analysis may be shown where efficacy may not."""
    if protocol.endpoint_name(analysis) not in safety_endpoints(protocol):
        return False
    read = _analyses_read(protocol, by_harm=False) - _analyses_read(protocol, by_harm=True)
    return analysis not in read and not _reads_whole_trial(protocol, analysis)


def safety_analyses(protocol: Protocol) -> tuple[str, ...]:
    """What a safety look runs: the analyses of safety, and any other that a harm rule reads."""
    read = _analyses_read(protocol, by_harm=True)
    return tuple(
        name for name in protocol.look_analyses if name in read or is_of_safety(protocol, name)
    )


def as_planned(protocol: Protocol, index: int) -> Place:
    """A look of a trial that keeps exactly to its planned counts."""
    counts = protocol.looks.counts
    final = index == protocol.looks.last
    return Place("planned", index, counts[index], final, earlier=counts[:index])


def _passed(protocol: Protocol, cut: Cut, on: date) -> int:
    """How many planned looks the count or the date has reached."""
    looks = protocol.looks
    if looks.dates:
        return bisect_right(looks.dates, on)
    return bisect_right(looks.counts, cut.count(protocol))


def _reached(protocol: Protocol, cut: Cut, on: date) -> int:
    looks, passed = protocol.looks, _passed(protocol, cut, on)
    if cut.overall("unfinished"):
        return min(passed, looks.last) if looks.count == "enrolled" and looks.counts else passed
    full = looks.max_enrolled is not None and cut.overall("enrolled") >= looks.max_enrolled
    return len(looks.planned) if full else passed


def _after(previous: Place | None, index: int, count: int, *, final: bool) -> Place:
    if previous is None:
        return Place("planned", index, count, final, skipped=index)
    skipped = index - previous.index - 1
    return Place(
        "planned", index, count, final, skipped=skipped, earlier=(*previous.earlier, previous.count)
    )


def due_look(protocol: Protocol, cut: Cut, on: date, previous: Place | None) -> Place | None:
    """The planned look that is due, if any. `previous` is the latest planned look held."""
    index = _reached(protocol, cut, on) - 1
    if index <= (previous.index if previous else -1):
        return None
    return _after(previous, index, cut.count(protocol), final=index == protocol.looks.last)


def declared_final(protocol: Protocol, cut: Cut, on: date, previous: Place | None) -> Place:
    """The final look, held now whatever the count.

    Ending a trial when it suits would raise its false positives, so one that falls far short
    is held to the success rules of the latest interim look it reached, or the first.
    """
    looks, count = protocol.looks, cut.count(protocol)
    place = _after(previous, looks.last, count, final=True)
    size = looks.final_size if looks.dates else looks.counts[-1]
    # Those enrolled and still pending add no information, whatever the looks count.
    achieved = count if looks.count == "events" else cut.overall("known")
    if looks.count == "enrolled" or (looks.dates and looks.count == "events"):
        achieved = cut.overall("enrolled") - cut.overall("unfinished")
    reached = _reached(protocol, cut, on)
    if reached > looks.last or (size and achieved >= NEARLY_COMPLETE * size):
        return place
    return replace(place, success_index=max(reached - 1, 0))


def placed_again(
    protocol: Protocol, cut: Cut, on: date, place: Place, previous: Place | None
) -> Place:
    """Where a planned look stands once its data are corrected.

    It keeps its place if little was removed. But a count that was mistyped must not earn it the
    easier thresholds of a look that the trial never reached.
    """
    planned, count = protocol.looks.planned[place.index], cut.count(protocol)
    nearly = isinstance(planned, int) and count >= NEARLY_COMPLETE * planned
    if nearly or _reached(protocol, cut, on) > place.index:
        return replace(place, count=count)
    due = due_look(protocol, cut, on, previous)
    return due or between_looks(protocol, cut, previous, "unplanned")


def between_looks(
    protocol: Protocol, cut: Cut, previous: Place | None, kind: Literal["unplanned", "harm_check"]
) -> Place:
    """A look at harm alone, with the next planned look's thresholds."""
    index = min(previous.index + 1, protocol.looks.last) if previous else 0
    return replace(_after(previous, index, cut.count(protocol), final=False), kind=kind, skipped=0)


def for_safety(protocol: Protocol, cut: Cut, previous: Place | None) -> Place:
    """An unplanned look that shows no efficacy."""
    return replace(between_looks(protocol, cut, previous, "unplanned"), safety_only=True)
