"""A delimited text file as named columns of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from ..problems import Problem, Refusal, refuse_if_any, suggestion
from ..text import text_of

MAX_ROWS = 500_000
MAX_COLUMNS = 5_000
SEPARATORS = ",;\t| "
#: How far down the header may be, under titles and notes.
HEADER_WITHIN = 30


def plain(text: str) -> str:
    """Text less the differences that nobody means: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _heading(text: str) -> str:
    return re.sub(r"[ _-]+", " ", plain(text))


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[str]]
    #: Each row's number, as a spreadsheet shows it.
    numbers: list[int]
    header_number: int

    def _positions(self, name: str) -> list[int]:
        exact = [index for index, each in enumerate(self.header) if each.strip() == name]
        alike = [i for i, each in enumerate(self.header) if _heading(each) == _heading(name)]
        return exact or alike

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def lacks(self, name: str) -> Iterator[Problem]:
        """What keeps a column from being read, if anything."""
        found = len(self._positions(name))
        place = f"Row {self.header_number}"
        if found > 1:
            yield Problem(place, f'{found} columns are headed "{name}".')
        elif not found:
            hint = suggestion(name, filter(None, map(str.strip, self.header)))
            yield Problem(place, f'There is no column "{name}". {hint}')

    def column(self, name: str) -> list[str]:
        """A column's cells, or blanks if the file has no such column."""
        if not (positions := self._positions(name)):
            return [""] * len(self.rows)
        index = positions[0]
        return [row[index].strip() if index < len(row) else "" for row in self.rows]


def _reader(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _header(text: str, expected: Collection[str]) -> tuple[str, int]:
    """The separator and the row that show the most of the expected column names."""
    wanted = set(map(_heading, expected))
    candidates = [
        (len(wanted & set(map(_heading, row))), separator != " ", len(row), -index, separator)
        for separator in SEPARATORS
        for index, row in enumerate(islice(_reader(text, separator, strict=False), HEADER_WITHIN))
        if len(row) <= MAX_COLUMNS
    ]
    if not candidates:
        raise Refusal(f"The file has more than the limit of {MAX_COLUMNS:,} columns.")
    best = max(candidates, key=lambda each: each[:-1])
    return best[-1], -best[-2]


def read_sheet(data: bytes, expected: Mapping[str, bool]) -> Sheet:
    """`expected` has each column that will be read, and whether the file must have it."""
    text = text_of(data)
    if not text.strip():
        raise Refusal("The file is empty.")
    rows: list[list[str]] = []
    try:
        separator, above = _header(text[: csv.field_size_limit()], expected)
        rows.extend(islice(_reader(text, separator, strict=True), MAX_ROWS + above + 2))
    except csv.Error as error:
        cause = f"This row cannot be read, perhaps because a quote is not closed ({error})."
        raise Refusal(Problem(f"Row {len(rows) + 1}", cause)) from None
    header, body = rows[above], rows[above + 1 :]
    if len(body) > MAX_ROWS:
        raise Refusal(f"The file has more than the limit of {MAX_ROWS:,} rows.")
    numbers = [number for number, row in enumerate(body, above + 2) if "".join(row).strip()]
    sheet = Sheet(header, [rows[number - 1] for number in numbers], numbers, above + 1)
    read = [name for name, required in expected.items() if required or sheet.has(name)]
    refuse_if_any(problem for name in read for problem in sheet.lacks(name))
    refuse_if_any(_misshapen(sheet))
    return sheet


def _misshapen(sheet: Sheet) -> Iterator[Problem]:
    width = len(sheet.header)
    if not sheet.rows:
        yield Problem("", "The file has a header and no rows of data.")
    elif width == 1 and (gaps := set(range(sheet.header_number + 1, sheet.numbers[-1]))):
        for number in sorted(gaps.difference(sheet.numbers)):
            cause = "In a file of one column, an empty row may be a pending outcome or nothing."
            yield Problem(f"Row {number}", f"{cause} Add a column of participant ids.")
    for number, row in zip(sheet.numbers, sheet.rows, strict=True):
        if len(row) > width and "".join(row[width:]).strip():
            cause = f"There are {len(row)} cells under {width} headings, so they do not line up."
            yield Problem(f"Row {number}", cause)
