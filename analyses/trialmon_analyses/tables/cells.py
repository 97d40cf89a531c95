"""Cells as codes, counts and dates. Each distinct value is read once; faults are kept by row."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import TypeVar, cast

from ..monitoring.endpoints.entry import LARGEST
from ..monitoring.protocol import DateColumn, Protocol
from ..numerals import DecimalMark, decimal, marks_in
from ..phrasing import listed
from ..problems import Problem, Refusal, refuse_if_any
from ..settings import MAX_PARTICIPANTS
from .dates import date_reader
from .sheet import Sheet, code_of, plain

T = TypeVar("T")
#: Stands for a cell on a form that has not been filled in. It is blank, and never means no.
NOT_ENTERED = "(not entered)"
MAX_LABEL_LENGTH = 100
#: What R, SAS, Stata, pandas and databases write for a missing value.
BLANKS = frozenset({"", "na", "n/a", "nan", "null", ".", "#n/a", "<na>", NOT_ENTERED})
_ABBREVIATED = re.compile(r"\d(?:[.,](\d+))?E\+(\d\d)", re.IGNORECASE)


def code_table(meanings: Iterable[tuple[T, Iterable[str]]], place: str) -> dict[str, T]:
    table: dict[str, T] = {}
    for meaning, codes in meanings:
        for code in codes:
            if table.setdefault(code_of(code), meaning) != meaning:
                raise Refusal(Problem(place, f'The code "{code}" is given two meanings.'))
    # A meaning for blank holds for each way of writing it.
    return dict.fromkeys(BLANKS - {NOT_ENTERED}, table[""]) | table if "" in table else table


def _label(text: str, *, whole: bool) -> str:
    if len(text) > MAX_LABEL_LENGTH:
        raise ValueError(f"This is longer than {MAX_LABEL_LENGTH} characters.")
    if short := _ABBREVIATED.fullmatch(text):
        if int(short[2]) > max(len(short[1] or ""), 10):
            raise ValueError(f'A spreadsheet has cut this short, to "{text}". Save it as text.')
        return code_of(text)
    return code_of(text) if whole else " ".join(unicodedata.normalize("NFC", text).split())


@dataclass
class Cells:
    protocol: Protocol
    sheet: Sheet
    faults: list[tuple[int, Problem]] = field(default_factory=list)

    def fault(self, row: int, column: str, cause: str) -> None:
        number = self.sheet.numbers[row]
        place = f'Row {number}, column "{column}"' if column else f"Row {number}"
        if row in self.sheet.summaries:
            self.summary(row, self.sheet.rows[row][self.sheet.summaries[row]].strip())
        else:
            self.faults.append((number, Problem(place, cause)))

    def summary(self, row: int, word: str) -> None:
        """That is the one fault of a row such as "Total", whatever its cells hold."""
        number = self.sheet.numbers[row]
        cause = f'"{word}" is a summary of other rows, and not data. Delete the row.'
        self.faults.append((number, Problem(f"Row {number}", cause)))

    def refuse_if_faulty(self) -> None:
        if self.faults:
            in_order = sorted(dict.fromkeys(self.faults), key=lambda each: each[0])
            refuse_if_any(problem for _, problem in in_order)

    def read(self, column: str, reader: Callable[[str], T]) -> list[T | None]:
        """Each cell through `reader`, or None where it raised ValueError with the cause."""
        cells = self.sheet.column(column)
        values: dict[str, T] = {}
        causes: dict[str, str] = {}
        for text in set(cells):
            try:
                values[text] = reader(text)
            except ValueError as error:
                causes[text] = str(error)
        for row, text in enumerate(cells if causes else ()):
            if text in causes:
                self.fault(row, column, causes[text])
        return list(map(values.get, cells))

    def blanks(self, column: str) -> list[bool]:
        return cast(list[bool], self.read(column, lambda text: plain(text) in BLANKS))

    def labels(self, column: str) -> list[str | None]:
        """Ids and names, with their leading zeros. In a column of 11.0 and 12.0, they are whole."""
        written = (text for text in self.sheet.column(column) if plain(text) not in BLANKS)
        whole = all(re.fullmatch(r"[1-9]\d*[.,]00?|0[.,]00?", text) for text in written)
        return self.read(column, partial(_label, whole=whole))

    def coded(self, column: str, codes: Mapping[str, T], what: str) -> list[T | None]:
        choices = listed((code for code in codes if code not in BLANKS), "or")
        behind = self.sheet.codes_behind(column)

        def reader(text: str) -> T:
            # A value label comes before the code behind it.
            for code in map(code_of, (text, behind.get(text, text))):
                if code in codes:
                    return codes[code]
            found = f'"{text:.60}" is not {what}' if text else "This cell is blank"
            raise ValueError(f"{found}. Expected {choices}.")

        return self.read(column, reader)

    def arms(self) -> list[int | None]:
        protocol, mapping = self.protocol, self.protocol.columns.arm
        column = mapping.column or "arm"
        if len(protocol.arms) == 1 and not self.sheet.has(column):
            return [0] * len(self.sheet.rows)
        meanings = ((i, mapping.codes.get(arm, [arm])) for i, arm in enumerate(protocol.arms))
        return self.coded(column, code_table(meanings, "columns.arm"), "an arm")

    def counts(self, column: str, *, blank: int | None = None) -> list[int | None]:
        def reader(text: str) -> int | None:
            code = code_of(text)
            if code in BLANKS:
                return blank
            if not re.fullmatch(r"[0-9]{1,9}", code) or int(code) > MAX_PARTICIPANTS:
                raise ValueError(
                    f'"{text:.60}" is not a count: a whole number from 0 to {MAX_PARTICIPANTS},'
                    " with no separators."
                )
            return int(code)

        return self.read(column, reader)

    def numbers(
        self, column: str, codes: Mapping[str, T], mark: DecimalMark | None = None
    ) -> list[float | T | None]:
        """Each cell as a number, unless it is one of the codes."""
        written = {text for text in set(self.sheet.column(column)) if code_of(text) not in codes}
        marks = frozenset([mark]) if mark else marks_in(written)

        def reader(text: str) -> float | T:
            if text not in written:
                return codes[code_of(text)]
            held = self.sheet.typed and re.fullmatch(r"-?\d+\.\d+", text)
            value = float(text) if held else decimal(text, marks, stated=bool(mark))
            if abs(value) > LARGEST:
                raise ValueError(f'"{text:.60}" is too large to be a measurement.')
            return value

        return self.read(column, reader)

    def dates(self, mapping: DateColumn, default: str = "") -> list[date | None]:
        column = mapping.column or default
        if not column:
            return [None] * len(self.sheet.rows)
        written = {text for text in set(self.sheet.column(column)) if plain(text) not in BLANKS}
        as_date = date_reader(written, mapping, self.protocol.timezone)
        today = self.protocol.today()

        def reader(text: str) -> date | None:
            if text not in written:
                return None
            if (day := as_date(text)) > today:
                raise ValueError(f'"{text}" is in the future.')
            return day

        return self.read(column, reader)
