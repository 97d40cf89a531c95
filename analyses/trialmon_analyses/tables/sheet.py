"""A user's file as named columns of text."""

import csv
import io
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

from ..monitoring.protocol.columns import Columns
from ..phrasing import listed
from ..problems import Problem, Refusal, refuse_if_any, suggestion
from ..text import text_of
from .formats import LIMITS, kind_of, past_limit, unpack

SEPARATORS = ",;\t|"
#: How far down the header may be, under titles and notes.
HEADER_WITHIN = 30
SUMMARIES = frozenset({"total", "totals", "total:", "grand total", "sum", "mean", "average"})
_NUMERAL = re.compile(r"[-+]?\d[\d.,:/ -]*")
_WHOLE = re.compile(r"([-+]?\d+)[.,](0{1,2}|0{4,})")
_SCIENTIFIC = re.compile(r"[-+]?\d([.,]\d+)?e[-+]\d\d?", re.ASCII)


def plain(text: str) -> str:
    """Text less the differences that nobody means: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def code_of(text: str) -> str:
    """A spreadsheet may write the code 18 as 18.0, 18,0 or 1.8E+01. But 18,000 is left alone."""
    code = plain(text).replace("−", "-")
    if _SCIENTIFIC.fullmatch(code) and (number := float(code.replace(",", "."))).is_integer():
        return str(int(number))
    return whole[1] if (whole := _WHOLE.fullmatch(code)) else code


def heading(text: str) -> str:
    return re.sub(r"[ _-]+", " ", plain(text))


class Unmapped(Refusal):
    """The file lacks a sheet or a column that its mapping names."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[str]]
    #: Each row's number, as a spreadsheet shows it.
    numbers: list[int]
    header_number: int
    #: In a workbook: this sheet's name, and the names of all.
    name: str = ""
    sheets: list[str] = field(default_factory=list)
    #: For each column with value labels, the code behind each label.
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: Whether numbers were held as numbers, and so are written here with a point.
    typed: bool = False

    @cached_property
    def _headings(self) -> list[str]:
        return list(map(heading, self.header))

    @cached_property
    def summaries(self) -> dict[int, int]:
        """The last rows that start with a word such as "Total", which no other row has there.

        Each comes with the position of that word.
        """
        found = {}
        for row in range(len(self.rows))[-3:]:
            at, word = next((each for each in enumerate(self.rows[row]) if each[1]), (0, ""))
            if plain(word) in SUMMARIES and self.at(at).count(word.strip()) == 1:
                found[row] = at
        return found

    def positions(self, name: str) -> list[int]:
        exact = [index for index, each in enumerate(self.header) if each.strip() == name]
        alike = heading(name)
        return exact or [index for index, each in enumerate(self._headings) if each == alike]

    def has(self, name: str) -> bool:
        return bool(self.positions(name))

    def lacks(self, name: str) -> Iterator[Problem]:
        """What keeps a column from being read, if anything."""
        found = len(self.positions(name))
        place = f"Row {self.header_number}"
        if found > 1:
            yield Problem(place, f'{found} columns are headed "{name}".')
        elif not found:
            hint = suggestion(name, filter(None, map(str.strip, self.header)))
            yield Problem(place, f'There is no column "{name}". {hint}')

    def at(self, index: int) -> list[str]:
        return [row[index].strip() if index < len(row) else "" for row in self.rows]

    def column(self, name: str) -> list[str]:
        """A column's cells, or blanks if the file has no such column."""
        positions = self.positions(name)
        return self.at(positions[0]) if positions else [""] * len(self.rows)

    def codes_behind(self, name: str) -> Mapping[str, str]:
        positions = self.positions(name)
        return self.codes.get(self.header[positions[0]], {}) if positions else {}

    def take(self, rows: Iterable[int]) -> Self:
        kept = list(rows)
        numbers = [self.numbers[row] for row in kept]
        return replace(self, rows=[self.rows[row] for row in kept], numbers=numbers)

    def checked(self, expected: Mapping[str, bool]) -> Self:
        """`expected` has each column that will be read, and whether the file must have it."""
        read = [name for name, required in expected.items() if required or self.has(name)]
        if problems := [problem for name in read for problem in self.lacks(name)]:
            raise Unmapped(*problems)
        return self


def _reader(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    # StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return max(widths, key=widths.__getitem__, default=0)


def _header(top: list[list[str]], expected: Collection[str]) -> tuple[tuple[int, ...], int]:
    """The row that is most like a header, after how much it is like one."""
    wanted, width = set(map(heading, expected)), _usual_width(top)
    filled = [[cell for cell in map(heading, row) if cell] for row in top]
    fullest = max(map(len, filled))

    def likeness(index: int) -> tuple[int, ...]:
        cells = filled[index]
        named, in_words = len(wanted.intersection(cells)), not any(map(_NUMERAL.fullmatch, cells))
        full = 2 * len(cells) > fullest
        named *= named > 1 or in_words
        return named, full and len(cells) > 1, full, len(top[index]) >= width, -index

    best = max(range(min(len(top), HEADER_WITHIN)), key=likeness)
    return (*likeness(best)[:-1], len(filled[best])), best


def _delimited(text: str, expected: Collection[str]) -> tuple[list[list[str]], int]:
    if not text.strip():
        raise Refusal("The file is empty.")
    rows: list[list[str]] = []
    start = text[: csv.field_size_limit()]
    try:
        tops = {
            each: list(islice(_reader(start, each, strict=False), 3 * HEADER_WITHIN))
            for each in SEPARATORS + " "
        }
        headers = {each: _header(top, expected) for each, top in tops.items()}
        # Any title or name has spaces, so they separate cells only if nothing else does.
        if any(_usual_width(tops[each]) > 1 and headers[each][0][1] for each in SEPARATORS):
            del headers[" "]
        separator = max(headers, key=lambda each: headers[each][0])
        above = headers[separator][1]
        if len(tops[separator][above]) > LIMITS["columns"]:
            raise past_limit("columns")
        lines = islice(_reader(text, separator, strict=True), LIMITS["rows"] + above + 2)
        # Most cells repeat, and are then held once.
        rows.extend(list(map(sys.intern, row)) for row in lines)
    except csv.Error as error:
        cause = f"This row cannot be read, perhaps because a quote is not closed ({error})."
        raise Refusal(Problem(f"Row {len(rows) + 1}", cause)) from None
    return rows, above


def _under_header(rows: list[list[str]], above: int) -> Sheet:
    header, body = rows[above], rows[above + 1 :]
    if len(body) > LIMITS["rows"]:
        raise past_limit("rows")
    numbers = [
        number
        for number, row in enumerate(body, above + 2)
        # Where exports were joined end to end, the header comes again.
        if "".join(row).strip() and row != header
    ]
    return Sheet(header, [rows[number - 1] for number in numbers], numbers, above + 1)


def sheets_in(data: bytes, expected: Collection[str], columns: Columns) -> list[Sheet]:
    """The sheet that the mapping names, or else every one. Most kinds of file have just one."""
    if not (kind := kind_of(data)):
        return [_under_header(*_delimited(text_of(data), expected))]
    file = unpack(data, kind, columns.sheet or "", labels=columns.value_labels)
    if not file.grids:
        raise Refusal("The sheet is empty." if columns.sheet else "The file is empty.")
    found = []
    for name, rows in file.grids.items():
        above = _header(rows[: 3 * HEADER_WITHIN], expected)[1] if name else 0
        sheet = _under_header(rows, above)
        found.append(replace(sheet, name=name, sheets=file.sheets, codes=file.codes, typed=True))
    return found


def chosen_sheet(sheets: list[Sheet], expected: Mapping[str, bool], name: str | None) -> Sheet:
    """Unless one is named, it must be the only one that has the columns."""
    first = sheets[0]
    if name and first.name and first.name.strip().casefold() != name.casefold():
        raise Unmapped(f'There is no sheet "{name}". {suggestion(name, first.sheets)}')
    needed = [column for column, required in expected.items() if required]
    fitting = [each for each in sheets if all(map(each.has, needed))] or sheets
    if len(fitting) > 1:
        names = listed((f'"{each.name}"' for each in fitting), "or")
        raise Unmapped(f"Say which sheet to read: {names}.")
    return fitting[0]


def filtered(sheet: Sheet, wanted: Mapping[str, Collection[str]]) -> Sheet:
    """The rows that have one of the wanted values in each of those columns."""
    sheet.checked(dict.fromkeys(wanted, True))
    for name, values in wanted.items():
        cells, codes, behind = (
            sheet.column(name),
            set(map(code_of, values)),
            sheet.codes_behind(name),
        )
        kept = {text for text in set(cells) if {code_of(text), behind.get(text)} & codes}
        if not kept:
            hint = suggestion(next(iter(values)), dict.fromkeys(cells[:10_000]))
            raise Refusal(f"No row has {name} = {listed(values, 'or')}. {hint}")
        sheet = sheet.take(row for row, text in enumerate(cells) if text in kept)
    return sheet


def well_formed(sheet: Sheet) -> Sheet:
    refuse_if_any(_misshapen(sheet))
    return sheet


def read_sheet(data: bytes, expected: Mapping[str, bool], columns: Columns | None = None) -> Sheet:
    """`expected` has each column that will be read, and whether the file must have it.

    `columns` gives the sheet and the filter.
    """
    columns = columns or Columns()
    sheet = chosen_sheet(sheets_in(data, expected, columns), expected, columns.sheet)
    return filtered(well_formed(sheet.checked(expected)), columns.filter)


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
