"""A file with a row for each participant."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np

from ..monitoring.protocol import DateColumn, Protocol
from ..monitoring.records import DAYS, Outcomes, Participants, State
from ..phrasing import listed
from .cells import BLANKS, Cells
from .outcomes import reader_of
from .sheet import plain, read_sheet

MAX_ID_LENGTH = 100


def columns_of(protocol: Protocol, *, need_ids: bool) -> Iterator[tuple[str, bool]]:
    """Each column that is read, and whether the file must have it."""
    columns = protocol.columns
    windowed = any(each.window_days for each in protocol.endpoints.values())
    needed = {"participant": need_ids, "arm": len(protocol.arms) > 1, "enrolled": windowed}
    for name in ("participant", "arm", "site", "enrolled"):
        mapped = getattr(columns, name).column
        yield mapped or name, bool(mapped or needed.get(name))
    for name in protocol.entered:
        mapping = columns.outcome(name)
        yield from ((column, True) for column in reader_of(protocol, name).columns())
        if mapping.date and mapping.date.column:
            yield mapping.date.column, True


def _label(text: str) -> str:
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"This is longer than {MAX_ID_LENGTH} characters.")
    return " ".join(text.split())


def _id(text: str) -> str:
    if plain(text) in BLANKS:
        raise ValueError("The participant has no id.")
    return _label(text)


def _first_rows(cells: Cells, ids: list[Any], facts: dict[str, list[Any]]) -> list[int]:
    """One row for each participant. Their other rows must say the same."""
    first: dict[str, int] = {}
    faulty = {number for number, _ in cells.faults}
    numbers = cells.sheet.numbers
    for row, name in enumerate(ids):
        if name is None or (earlier := first.setdefault(name.casefold(), row)) == row:
            continue
        differing = [what for what, values in facts.items() if values[row] != values[earlier]]
        if differing and not faulty & {numbers[row], numbers[earlier]}:
            cause = f"{name} is also on row {numbers[earlier]}, with another {listed(differing)}."
            cells.fault(row, "", cause)
    return list(first.values())


def _check_dates(
    cells: Cells, enrolled: list[date | None], dated: dict[str, list[date | None]]
) -> None:
    protocol = cells.protocol
    column = protocol.columns.enrolled.column or "enrolled"
    if any(each.window_days for each in protocol.endpoints.values()):
        for row, text in enumerate(cells.sheet.column(column)):
            if plain(text) in BLANKS:
                cells.fault(row, column, "The outcome window needs the date of enrolment.")
    for name, days in dated.items():
        for row, (start, day) in enumerate(zip(enrolled, days, strict=True)):
            if start and day and day < start:
                cells.fault(row, "", f"The {name} outcome is dated {day}, before enrolment.")


def read_participants(protocol: Protocol, data: bytes, *, need_ids: bool = False) -> Participants:
    """Every participant in a file, or a Refusal that lists every faulty row."""
    sheet = read_sheet(data, dict(columns_of(protocol, need_ids=need_ids)))
    columns = protocol.columns
    cells = Cells(protocol, sheet)
    id_column = columns.participant.column or "participant"
    ids: list[Any] = [str(number) for number in range(1, len(sheet.rows) + 1)]
    if sheet.has(id_column):
        ids = cells.read(id_column, _id)
    arms = cells.arms()
    sites = cells.read(columns.site.column or "site", _label)
    enrolled = cells.dates(columns.enrolled, "enrolled")
    outcomes = {name: reader_of(protocol, name).read(cells) for name in protocol.entered}
    dated = {name: cells.dates(columns.outcome(name).date or DateColumn()) for name in outcomes}
    facts: dict[str, list[Any]] = {"arm": arms, "site": sites, "date of enrolment": enrolled}
    facts |= {f"{name} outcome": each for name, each in outcomes.items()}
    facts |= {f"{name} date": each for name, each in dated.items()}
    kept = _first_rows(cells, ids, facts)
    _check_dates(cells, enrolled, dated)
    cells.refuse_if_faulty()

    def of_endpoint(name: str) -> Outcomes:
        state, value, extra = np.array(outcomes[name], float).T
        days = np.array(dated[name], DAYS)
        days[state == State.PENDING] = "NaT"
        return Outcomes(state.astype(np.int64), value, days, np.arange(len(ids)), extra)

    everyone = Participants(
        ids=np.array(ids, object),
        arm=np.array(arms),
        site=np.array(sites, object),
        enrolled=np.array(enrolled, DAYS),
        outcomes={name: of_endpoint(name) for name in outcomes},
    )
    return everyone.take(np.array(kept))
