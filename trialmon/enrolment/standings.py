"""What the ledger held at each of many moments, in one pass. A cut for each would take a pass each.

Every version of a participant counts over one run of the moments, so the counts are running sums.
"""

import heapq
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from trialmon.ledger.reading import Ledger
from trialmon_analyses.allocation import Latest, Results, Standing
from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring.cut import counts_from, known_and_good
from trialmon_analyses.monitoring.records import DAYS, Dates, Mask
from trialmon_analyses.monitoring.standing import setup_of


def _last_of_each(starts: Counts, ends: Counts, ranked: Counts, moments: int) -> Iterator[int]:
    """At each moment, the last of the `ranked` rows that counts then, or -1."""
    opening: list[list[tuple[int, int, int]]] = [[] for _ in range(moments + 1)]
    runs = zip(ranked.tolist(), starts[ranked].tolist(), ends[ranked].tolist(), strict=True)
    for rank, (row, start, end) in enumerate(runs):
        opening[start].append((-rank, end, row))
    heap = [(1, moments, -1)]
    for moment in range(moments):
        for each in opening[moment]:
            heapq.heappush(heap, each)
        while heap[0][1] <= moment:
            heapq.heappop(heap)
        yield heap[0][2]


def standings_at(ledger: Ledger, moments: Sequence[tuple[int, date | None]]) -> Iterator[Standing]:
    """As a cut after each batch, on each day, would give it. Neither may go back."""
    protocol, (rows, since, until) = ledger.protocol, ledger.versions()
    setup, outcomes = setup_of(protocol), rows.outcomes[protocol.primary]
    batches = np.maximum.accumulate(np.array([batch for batch, _ in moments], int))
    days = np.maximum.accumulate(np.array([day or date.min for _, day in moments], DAYS))

    def reached(dates: Dates) -> Counts:
        return np.where(np.isnat(dates), 0, days.searchsorted(dates))

    dates = counts_from(protocol.endpoints[protocol.primary], rows.enrolled, outcomes)
    enrols = np.maximum(batches.searchsorted(since), reached(rows.enrolled))
    counts, ends = np.maximum(enrols, reached(dates)), batches.searchsorted(until)

    def by_arm(starts: Counts, which: Mask) -> list[list[int]]:
        steps, which = np.zeros((len(moments) + 1, setup.arms), int), which & (starts < ends)
        np.add.at(steps, (starts[which], rows.arm[which]), 1)
        np.add.at(steps, (ends[which], rows.arm[which]), -1)
        totals: list[list[int]] = steps.cumsum(axis=0)[:-1].tolist()
        return totals

    known, good = known_and_good(protocol, rows, protocol.primary)
    # The latest outcome goes by date and then as recorded, unless anyone has no date.
    by_date, as_recorded = (
        _last_of_each(counts, ends, order[known[order]], len(moments))
        for order in (np.lexsort((outcomes.order, dates)), np.argsort(outcomes.order))
    )
    for assigned, well, badly, undated, *last in zip(
        by_arm(enrols, np.ones(len(rows), bool)),
        by_arm(counts, known & good),
        by_arm(counts, known & ~good),
        by_arm(enrols, np.isnat(dates)),
        by_date,
        as_recorded,
        strict=True,
    ):
        row = last[any(undated)]
        latest = Latest(int(rows.arm[row]), bool(good[row])) if row >= 0 else Latest()
        yield Standing(setup, assigned, Results(well, badly), Results.none(setup.arms), latest)
