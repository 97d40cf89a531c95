"""A file with a row for each adverse event."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from ..monitoring.adverse_events import GRADES, MAX_TERM_LENGTH, AdverseEvent, Log, objection
from ..monitoring.protocol import DateColumn, Protocol
from .cells import BLANKS, Cells, code_table
from .sheet import plain, read_sheet

COLUMNS = ("participant", "term", "grade", "serious", "date")
_SERIOUS = [(True, ("yes", "y", "1", "true")), (False, ("no", "n", "0", "false"))]


def _text(cell: str) -> str:
    if plain(cell) in BLANKS:
        raise ValueError("This cell is blank.")
    if len(cell) > MAX_TERM_LENGTH:
        raise ValueError(f"This is longer than {MAX_TERM_LENGTH} characters.")
    return " ".join(cell.split())


def read_log(protocol: Protocol, data: bytes, enrolled: Mapping[str, date | None]) -> Log:
    """`enrolled` has each participant's date of enrolment, by their id in folded case."""
    cells = Cells(protocol, read_sheet(data, dict.fromkeys(COLUMNS, True)))
    grades = code_table(((each, [f"{each}", f"grade {each}"]) for each in GRADES), "grade")
    columns: list[list[Any]] = [
        cells.read("participant", _text),
        cells.read("term", _text),
        cells.coded("grade", grades, "a grade"),
        cells.coded("serious", code_table(_SERIOUS, "serious"), "yes or no"),
        cells.dates(DateColumn(column="date")),
    ]
    for row, text in enumerate(cells.sheet.column("date")):
        if plain(text) in BLANKS:
            cells.fault(row, "date", "The event has no date.")
    found: dict[object, tuple[int, AdverseEvent]] = {}
    for row, facts in enumerate(zip(*columns, strict=True)):
        if None in facts:
            continue
        event = AdverseEvent(*facts)
        earlier, same = found.setdefault(event.key, (row, event))
        if cause := objection(event, enrolled, protocol.today()):
            cells.fault(row, "", cause)
        elif (same.grade, same.serious) != (event.grade, event.serious):
            other = cells.sheet.numbers[earlier]
            cells.fault(row, "", f"Row {other} has this event with another grade or seriousness.")
    cells.refuse_if_faulty()
    return Log(tuple(event for _, event in found.values()))
