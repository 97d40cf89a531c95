"""A finished trial's history: the cuts at which its looks would have fallen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np

from ..phrasing import counted
from ..problems import Refusal
from .cut import Cut, arrival_order, counts_from, cut_of
from .endpoints import Followed
from .follow_up import events_added
from .protocol import Protocol
from .records import Dates, Participants, Records, State
from .schedule import Place, due_look

HARM_NOTE = "A replay checks harm at its looks only, not after every change as a live trial does."
ROW_ORDER_NOTE = (
    "The data have no dates, so they are taken in row order, which may not be the order of entry."
    " Each row comes with all that is now known of it."
)


@dataclass(frozen=True)
class Moment:
    """Where a replay cuts: on a date, after a number of rows in order of arrival, or both."""

    on: date | None = None
    rows: int | None = None


def is_undated(records: Records) -> bool:
    return isinstance(records, Participants) and bool(np.isnat(records.enrolled).all())


def refuse_unless_replayable(protocol: Protocol, records: Records) -> None:
    if not isinstance(records, Participants):
        return
    if not is_undated(records):
        if len(undated := records.ids[np.isnat(records.enrolled)]):
            raise Refusal(
                f"A replay needs a date of enrolment for everyone or for no one, but"
                f" {counted(len(undated), 'participant')} lack one, starting with {undated[0]}."
            )
        return
    if protocol.looks.dates:
        raise Refusal("The looks fall on dates, so a replay needs the dates of enrolment.")
    arms, runs = len(np.unique(records.arm)), np.count_nonzero(np.diff(records.arm)) + 1
    if 1 < arms == runs and len(records) > 2 * arms:
        raise Refusal(
            "The rows are sorted by arm and have no dates, so the early looks would see one arm"
            " only. Add the dates of enrolment, or put the rows in their order of entry."
        )


def in_replay_order(protocol: Protocol, participants: Participants) -> tuple[Participants, Dates]:
    """The participants in the order that they add to the count, and the date each does."""
    if protocol.looks.count == "enrolled":
        ordered = participants.take(np.argsort(participants.enrolled, kind="stable"))
        return ordered, ordered.enrolled
    ordered = participants.take(arrival_order(protocol, participants))
    endpoint, outcomes = protocol.endpoints[protocol.primary], ordered.outcomes[protocol.primary]
    dates = counts_from(endpoint, ordered.enrolled, outcomes)
    return ordered, ordered.enrolled if is_undated(ordered) else dates


def cut_at(protocol: Protocol, records: Records, moment: Moment, *, path: bool = True) -> Cut:
    """What was known at a moment of the past."""
    if not isinstance(records, Participants):
        return cut_of(protocol, records, moment.on)
    return _cut_in_order(protocol, *in_replay_order(protocol, records), moment, path=path)


def _cut_in_order(
    protocol: Protocol, ordered: Participants, dates: Dates, moment: Moment, *, path: bool
) -> Cut:
    beyond = np.arange(len(ordered)) >= (len(ordered) if moment.rows is None else moment.rows)
    if moment.on is None:
        return cut_of(protocol, ordered.take(~beyond), None, path=path)
    day = np.datetime64(moment.on, "D")
    present = (~beyond | (ordered.enrolled < day) | (dates > day)) & ~(ordered.enrolled > day)
    ordered, dates, beyond = ordered.take(present), dates[present], beyond[present]
    outcomes = {}
    for name, each in ordered.outcomes.items():
        if isinstance(protocol.endpoints[name], Followed):
            outcomes[name] = each
            continue
        # An undated outcome is taken to be known when it first counts, and no sooner.
        first = counts_from(protocol.endpoints[name], ordered.enrolled, each)
        dated = np.where(np.isnat(each.dated), first, each.dated)
        # Outcomes of the same day that come after the planned count wait for the next look.
        later = beyond & (dates <= day) & (name == protocol.primary)
        outcomes[name] = replace(each, dated=np.where(later, day + 1, dated))
    return cut_of(protocol, replace(ordered, outcomes=outcomes), moment.on, path=path)


def _moments(protocol: Protocol, records: Records, today: date) -> Iterator[Moment]:
    looks = protocol.looks
    if looks.dates:
        yield from (Moment(day) for day in looks.dates if day <= today)
        return
    if not isinstance(records, Participants):
        yield from (Moment(entry.date) for entry in records if entry.date <= today)
        return
    ordered, dates = in_replay_order(protocol, records)
    endpoint, outcomes = protocol.endpoints[protocol.primary], ordered.outcomes[protocol.primary]
    known = outcomes.state == State.KNOWN
    imputed = (outcomes.state == State.LOST) & (endpoint.lost == "worst")
    adds = {
        "enrolled": np.ones(len(ordered), bool),
        "outcomes": known | imputed,
        "events": (known & (outcomes.value == 1)) | (imputed & (endpoint.better == "lower")),
    }[looks.count]
    whole_days = False
    if isinstance(endpoint, Followed) and looks.count == "events":
        # Everyone is followed to the end of the day, so all of that day's events count.
        adds, whole_days = events_added(endpoint, outcomes), not is_undated(ordered)
    reaching = np.cumsum(adds).searchsorted(looks.counts)
    for row in reaching[reaching < len(ordered)]:
        on = dates[row].item()
        if on is None or on <= today:
            yield Moment(on, None if whole_days else int(row) + 1)
    # The final look may also fall due once nothing is pending.
    if len(ordered):
        end = counts_from(endpoint, ordered.enrolled, outcomes).max().item()
        yield Moment(None if is_undated(ordered) else min(end, today))


def replay(
    protocol: Protocol, records: Records, today: date, *, path: bool = True
) -> Iterator[tuple[Moment, Cut, Place]]:
    """Each look of the trial's history, whatever its signal."""
    refuse_unless_replayable(protocol, records)
    previous, cut_then = None, partial(cut_at, protocol, records)
    if isinstance(records, Participants):  # put in order once, for all the looks
        cut_then = partial(_cut_in_order, protocol, *in_replay_order(protocol, records))
    for moment in _moments(protocol, records, today):
        cut = cut_then(moment, path=path)
        if place := due_look(protocol, cut, moment.on or today, previous):
            yield moment, cut, place
            previous = place
