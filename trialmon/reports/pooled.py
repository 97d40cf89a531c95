"""The open report's chapters. No arm is read here, and no outcome: only whether there is one."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from trialmon.looks.people import EVERYONE, NOT_RECORDED, People, levels_of, share
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Block, Sentence, Table
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.monitoring.records import Mask, Participants, Records, State
from trialmon_analyses.phrasing import as_written, capitalised, counted, spoken

from .report import Chapter

DAYS_A_MONTH = 365.25 / 12
RECENT_DAYS = 90
FOLLOW_UP_NOTE = (
    "Where participants are followed over time, a record is any follow-up at all. The numbers"
    " still at risk and lost are left out, as they would tell the number of events."
)


def _short(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _accrual(protocol: Protocol, records: Records, enrolled: int, on: date) -> Iterator[Block]:
    most = protocol.looks.max_enrolled
    text = f"{counted(enrolled, 'participant')} had been enrolled by {as_written(on)}"
    yield Sentence(text=text + (f", of at most {most:,}." if most else "."))
    if isinstance(records, Participants) and enrolled and not np.isnat(records.enrolled).any():
        first, last = records.enrolled.min().item(), records.enrolled.max().item()
        text = (
            f"The first was enrolled on {as_written(first)} and the latest on {as_written(last)}."
        )
        if (days := (last - first).days) >= DAYS_A_MONTH:
            recent = int((records.enrolled > np.datetime64(on) - RECENT_DAYS).sum())
            text += (
                f" That is {enrolled * DAYS_A_MONTH / days:,.1f} a month, with {recent:,} in the"
                f" last {RECENT_DAYS} days."
            )
        yield Sentence(text=text)
    elif isinstance(records, Participants) and enrolled:
        yield Sentence(text="Dates of enrolment are missing, so its pace cannot be shown.")


def _not_yet_due(protocol: Protocol, name: str, rows: Participants, on: date) -> Mask:
    window = np.timedelta64(protocol.endpoints[name].window_days or 0, "D")
    pending: Mask = rows.outcomes[name].state == State.PENDING
    return pending & (rows.enrolled + window > np.datetime64(on))


def _completeness(
    protocol: Protocol, cut: Cut, rows: Participants | None, on: date
) -> Iterator[Block]:
    lines, followed = [], False
    # An endpoint taken from the log of adverse events is never incomplete.
    for name, endpoint in protocol.entered.items():
        if rows is None:
            enrolled, pending, lost = (
                sum(int(getattr(arm, what)) for arm in cut.totals[name])
                for what in ("enrolled", "pending", "lost")
            )
        else:
            state, enrolled = rows.outcomes[name].state, len(rows)
            pending, lost = (int((state == each).sum()) for each in (State.PENDING, State.LOST))
        waiting = 0 if rows is None else int(_not_yet_due(protocol, name, rows, on).sum())
        over_time = isinstance(endpoint, Followed)
        followed |= over_time
        lost *= not over_time
        counts = (enrolled - pending - lost, waiting, pending - waiting, lost)
        cells = [share(each, enrolled) for each in counts]
        cells[1] = cells[1] if endpoint.window_days and rows is not None else "–"
        cells[3] = "–" if over_time else cells[3]
        lines.append([capitalised(spoken(name)), f"{enrolled:,}", *cells])
    header = ["Endpoint", "Enrolled", "Recorded", "In their window", "Awaited", "Lost"]
    yield Table(title="Outcomes, over all arms", header=header, rows=lines)
    if any(each.window_days for each in protocol.entered.values()):
        yield Sentence(text="An outcome counts as recorded only once its window has ended.")
    if followed:
        yield Sentence(text=FOLLOW_UP_NOTE)


def _sites(protocol: Protocol, rows: Participants | None, on: date) -> Iterator[Block]:
    if rows is None or not any(rows.site):
        yield Sentence(text="No participant's site is held.")
        return
    name = next(iter(protocol.entered), "")
    names, site = levels_of(rows.site)
    sizes, dated = np.bincount(site), not np.isnat(rows.enrolled).any()
    columns = {"Enrolled": [share(size, len(rows)) for size in sizes.tolist()]}
    if dated:
        days = np.split(rows.enrolled[np.argsort(site, kind="stable")], np.cumsum(sizes)[:-1])
        columns["First enrolled"] = [_short(each.min().item()) for each in days]
        columns["Latest enrolled"] = [_short(each.max().item()) for each in days]
    if name:
        state, due = rows.outcomes[name].state, ~_not_yet_due(protocol, name, rows, on)
        states = {"Recorded": state == State.KNOWN, "Awaited": due & (state == State.PENDING)}
        if isinstance(protocol.endpoints[name], Followed):
            states["Recorded"] = state != State.PENDING
        else:
            states["Lost"] = state == State.LOST
        owed = np.bincount(site[due], minlength=len(names)).tolist()
        for label, has in states.items():
            counts = np.bincount(site[has], minlength=len(names)).tolist()
            columns[label] = list(map(share, counts, owed))
    lines = [
        [names[at] or NOT_RECORDED, *(each[at] for each in columns.values())]
        for at in np.argsort(-sizes, kind="stable")
    ]
    text = f"Participants come from {counted(sum(map(bool, names)), 'site')}."
    of_what = f" Outcomes are those for {spoken(name)}, as shares of those that are due."
    yield Sentence(text=text + of_what * bool(name))
    yield Table(title="Sites, from the largest", header=["Site", *columns], rows=lines)


def pooled_chapters(protocol: Protocol, records: Records, on: date) -> tuple[int, list[Chapter]]:
    """The number enrolled, and the chapters."""
    # The cut holds back an outcome that came before its window ended, which would be an event.
    cut = cut_of(protocol, records, on)
    rows = cut.rows() if isinstance(records, Participants) else None
    enrolled = int(cut.overall("enrolled")) if rows is None else len(rows)
    present = records if rows is None else rows
    people = People.of(protocol, present, by_arm=False)
    baseline: list[Block] = [Sentence(text="This trial reports totals, and no participant's data.")]
    if rows is not None:
        baseline = people.baseline([EVERYONE])
    chapters = {
        "Accrual": [*_accrual(protocol, present, enrolled, on), *people.enrolment([EVERYONE])],
        "Baseline": baseline,
        "Completeness": _completeness(protocol, cut, rows, on),
        "Site performance": _sites(protocol, rows, on),
    }
    return enrolled, [Chapter.of(title, Section.of("", each)) for title, each in chapters.items()]
