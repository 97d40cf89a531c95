"""From a trial's rows to what its allocator knew before each assignment."""

import numpy as np

from ..allocation.rerun import History
from ..inference import Counts
from .cut import arrival_order, counts_from, known_and_good
from .protocol import Protocol
from .records import Participants
from .standing import setup_of


def in_order_of_enrolment(rows: Participants) -> Participants:
    if np.isnat(rows.enrolled).any():
        return rows
    return rows.take(np.argsort(rows.enrolled, kind="stable"))


def history_of(protocol: Protocol, rows: Participants, scores: Counts) -> History:
    """`rows` are in order of enrolment.

    An outcome is taken to be known from the day that it counts, and at once if there is no date.
    """
    allocator, size = protocol.allocator, len(rows)
    counts, good = known_and_good(protocol, rows, protocol.primary)
    known_before = np.arange(1, size + 1)
    if not np.isnat(rows.enrolled).any():
        endpoint, outcomes = protocol.endpoints[protocol.primary], rows.outcomes[protocol.primary]
        dates = counts_from(endpoint, rows.enrolled, outcomes)
        known_before = np.maximum(known_before, rows.enrolled.searchsorted(dates))
    counts = counts & (known_before < size) & allocator.adaptive
    order = arrival_order(protocol, rows)
    arrivals: dict[int, list[int]] = {}
    for participant in order[counts[order]].tolist():
        arrivals.setdefault(int(known_before[participant]), []).append(participant)
    by_site = allocator.stratified_by.site
    stratum = np.unique(rows.site, return_inverse=True)[1] if by_site else np.zeros(size, np.int64)
    looks: frozenset[int] = frozenset()
    if allocator.changes == "at_looks":
        is_event = good == setup_of(protocol).events_are_good
        counted = counts & (is_event | (protocol.looks.count != "events"))
        looks = _looks(protocol, rows, np.sort(known_before[counted]))
    return History(allocator, setup_of(protocol), stratum, arrivals, good, looks, scores)


def _looks(protocol: Protocol, rows: Participants, counted_before: Counts) -> frozenset[int]:
    """The first participant after each planned look, held as soon as it fell due."""
    looks = protocol.looks
    if looks.dates:
        days = np.array(looks.dates, rows.enrolled.dtype)
        return frozenset(rows.enrolled.searchsorted(days, side="right").tolist())
    if looks.count == "enrolled":
        return frozenset(looks.counts)
    reached = [count for count in looks.counts if count <= len(counted_before)]
    return frozenset(int(counted_before[count - 1]) for count in reached)
