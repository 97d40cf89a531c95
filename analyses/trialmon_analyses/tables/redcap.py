"""REDCap's exports: several rows to a record, and forms that nobody has filled in yet."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..monitoring.protocol.columns import OutcomeColumn
from ..phrasing import counted
from .cells import BLANKS, NOT_ENTERED, Cells
from .sheet import Sheet, code_of, heading, plain

#: Each as a raw export heads it, and as a labelled one does.
EVENT = ("redcap_event_name", "Event Name")
INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
#: A column that is added here, as REDCap shows an arm only in the names of its events.
ARM = "redcap_arm"
_ARM_OF_EVENT = re.compile(r"_arm_(\d+)$| \(Arm (\d+): .*\)$", re.IGNORECASE)
_CHECKBOX = re.compile(r"___\w+$|\(choice=")
_STATUS = re.compile(r"_complete$|^complete\?$", re.IGNORECASE)
_INCOMPLETE = {"0", "incomplete", *BLANKS}
_STATUSES = _INCOMPLETE | {"1", "2", "unverified", "complete"}


def event_of(name: str) -> str:
    return _ARM_OF_EVENT.sub("", name)


def _column(sheet: Sheet, names: Iterable[str]) -> list[str]:
    return next((sheet.column(name) for name in names if sheet.has(name)), [])


def events_in(sheet: Sheet) -> list[str]:
    return list(dict.fromkeys(map(event_of, dict.fromkeys(_column(sheet, EVENT)))))


def repeats(sheet: Sheet) -> bool:
    return any(_column(sheet, INSTANCE))


def with_arms(sheet: Sheet) -> Sheet:
    events = _column(sheet, EVENT)
    found = {name: _ARM_OF_EVENT.search(name) for name in set(events)}
    if not any(found.values()) or sheet.has(ARM):
        return sheet
    arms = {name: each[1] or each[2] if each else "" for name, each in found.items()}
    rows = [[arms[event], *row] for event, row in zip(events, sheet.rows, strict=True)]
    return replace(sheet, header=[ARM, *sheet.header], rows=rows)


def statuses_in(sheet: Sheet) -> dict[int, list[str]]:
    """Each form's status, by its position. It is the last of the form's columns."""
    named = (index for index, name in enumerate(sheet.header) if _STATUS.search(name.strip()))
    found = {index: sheet.at(index) for index in named}
    codes = {index: set(map(code_of, set(cells))) for index, cells in found.items()}
    # Any file may have a column such as treatment_complete, with 0 for no and 1 for yes.
    is_redcap = any(each & {"2", "incomplete"} for each in codes.values()) or any(
        _CHECKBOX.search(name) or re.match(r"redcap |record id$|complete\?$", heading(name))
        for name in sheet.header
    )
    return {i: cells for i, cells in found.items() if is_redcap and codes[i] <= _STATUSES}


@dataclass(frozen=True)
class Export:
    """Gives some columns of a file with one row for each record. Any other file stays as it is."""

    cells: Cells
    id_column: str
    notes: list[str]

    @cached_property
    def _records(self) -> list[list[int]] | None:
        sheet = self.cells.sheet
        if not sheet.has(self.id_column) or not any(map(sheet.has, EVENT + INSTANCE)):
            return None
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(sheet.column(self.id_column)):
            rows.setdefault(plain(name), []).append(row)
        return list(rows.values())

    @cached_property
    def _statuses(self) -> dict[int, list[str]]:
        read = self.cells.protocol.columns.incomplete_forms == "read"
        return {} if read else statuses_in(self.cells.sheet)

    def facts(self, columns: Iterable[str]) -> Cells:
        """What holds for a whole record, on whichever row it is."""
        if not self._records:
            return self.cells
        sheet = self.cells.sheet
        texts = {name: sheet.column(name) for name in columns if sheet.has(name)}
        return self._gathered(texts, self._records, "")

    def outcome(self, name: str, columns: Sequence[str], mapping: OutcomeColumn) -> Cells:
        if not self._records and not self._statuses:
            return self.cells
        sheet = self.cells.sheet
        enrolled = self.cells.protocol.columns.enrolled.column or "enrolled"
        anywhere = {mapping.baseline, f"{name}_baseline", mapping.minus, enrolled} - {columns[0]}
        texts = {each: sheet.column(each) for each in (*columns, enrolled) if sheet.has(each)}
        records = self._records or [[row] for row in range(len(sheet.rows))]
        rows = self._at_event(records, mapping.redcap_event)
        own = {column: each for column, each in texts.items() if column not in anywhere}
        withheld = set().union(*(self._withhold(column, each) for column, each in own.items()))
        for each in own.values():
            for row in withheld:
                each[row] = NOT_ENTERED
        if mapping.redcap_instance and repeats(sheet):
            rows = self._of_instance(rows, texts[columns[0]], mapping.redcap_instance == "last")
        advice = f" Say which REDCap event or instance gives {name}."
        cells = self._gathered(texts, rows, advice, anywhere)
        waiting = sum(text == NOT_ENTERED for text in cells.sheet.column(columns[0]))
        if withheld and waiting:
            self.notes.append(
                f"For {name}, REDCap has no finished form for {counted(waiting, 'record')}."
                " Whatever an incomplete form holds is read as pending."
            )
        return cells

    def _at_event(self, records: list[list[int]], wanted: Sequence[str] | None) -> list[list[int]]:
        if not wanted or not (events := _column(self.cells.sheet, EVENT)):
            return records
        names = {heading(event_of(name)) for name in wanted}
        kept = {name for name in set(events) if heading(event_of(name)) in names}
        if not kept:
            self.notes.append(f'No row is of the REDCap event "{event_of(wanted[0])}" yet.')
        return [[row for row in rows if events[row] in kept] for rows in records]

    def _of_instance(
        self, records: list[list[int]], texts: list[str], last: bool
    ) -> list[list[int]]:
        instances = [
            int(code) if (code := code_of(text)).isdecimal() and len(code) < 9 else 0
            for text in _column(self.cells.sheet, INSTANCE)
        ]

        def chosen(rows: list[int]) -> list[int]:
            given = [instances[row] for row in rows if plain(texts[row]) not in BLANKS]
            instance = (max if last else min)(given, default=0)
            return [row for row in rows if instances[row] in {0, instance}]

        return list(map(chosen, records))

    def _withhold(self, column: str, texts: list[str]) -> set[int]:
        """An unanswered checkbox is exported as 0, so only the form's status tells it from no."""
        [position, *_] = self.cells.sheet.positions(column)
        status = next((cells for at, cells in self._statuses.items() if at > position), [])
        unfinished = {text for text in set(status) if code_of(text) in _INCOMPLETE}
        rows = [row for row, text in enumerate(status) if text in unfinished]
        held = {row for row in rows if texts[row]}
        for row in rows:
            texts[row] = NOT_ENTERED
        return held

    def _gathered(
        self,
        texts: dict[str, list[str]],
        records: list[list[int]],
        advice: str,
        anywhere: Collection[str | None] = (),
    ) -> Cells:
        """Columns such as a baseline are taken from `anywhere` in the record."""
        sheet = self.cells.sheet
        whole = self._records or records
        sources = [rows[0] for rows in whole]
        columns = []
        for column, cells in reversed(texts.items()):
            blanks = {text for text in set(cells) if plain(text) in BLANKS}
            gathered = []
            for record, rows in enumerate(whole if column in anywhere else records):
                if not (given := [row for row in rows if cells[row] not in blanks]):
                    entered = (cells[row] for row in rows if cells[row] != NOT_ENTERED)
                    gathered.append(next(entered, NOT_ENTERED if advice else ""))
                    continue
                sources[record] = first = given[0]
                gathered.append(cells[first])
                for row in given[1:]:
                    if plain(cells[row]) != plain(cells[first]):
                        cause = f"Row {sheet.numbers[first]} has another value for this record."
                        self.cells.fault(row, column, cause + advice)
            columns.append(gathered)
        merged = [list(row) for row in zip(*reversed(columns), strict=True)]
        numbers = [sheet.numbers[row] for row in sources]
        header = [sheet.header[sheet.positions(name)[0]] for name in texts]
        return replace(
            self.cells, sheet=replace(sheet, header=header, rows=merged, numbers=numbers)
        )
