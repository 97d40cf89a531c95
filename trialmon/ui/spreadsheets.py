"""Columns as a CSV or an Excel file, in which text stays text."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from xlsxwriter import Workbook

Cell = str | float | date | None
Table = Mapping[str, Sequence[Cell]]
FormatName = Literal["csv", "xlsx"]

#: No spreadsheet trims a no-break space or reads a formula after one, and an import drops it
#: as it does any stray space. An apostrophe would come back as part of an id.
GUARD = "\u00a0"
_FORMULA = r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]"
_STARTS_A_FORMULA = re.compile(rf"(?!-\d+([.,]\d+)?\Z){_FORMULA}")
#: Where cells are separated by semicolons or tabs, only the first cell's quotes are heeded.
_SPLITS_INTO_A_FORMULA = re.compile(rf'(?<=[;\t\r\n])(?="*{_FORMULA})')


def _csv_cell(cell: Cell, *, first: bool) -> Cell:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if not isinstance(cell, str):
        return cell
    text = cell if first else _SPLITS_INTO_A_FORMULA.sub(GUARD, cell)
    return GUARD + text if _STARTS_A_FORMULA.match(text) else text


def as_csv(table: Table) -> bytes:
    columns = []
    for index, (heading, cells) in enumerate(table.items()):
        written = {cell: _csv_cell(cell, first=not index) for cell in {heading, *cells}}
        columns.append([written[cell] for cell in (heading, *cells)])
    text = io.StringIO(newline="")
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(zip(*columns, strict=True))
    # Without the byte order mark, Excel does not take the file for UTF-8.
    return text.getvalue().encode("utf-8-sig")


def as_excel(table: Table) -> bytes:
    with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        sheet, iso = book.add_worksheet("Data"), book.add_format({"num_format": "yyyy-mm-dd"})

        def write_text(row: int, column: int, text: str, *style: object) -> None:
            # The library takes text in <r> tags for markup of its own, and would not escape it.
            sheet.write_string(row, column, GUARD * text.startswith("<r>") + text, *style)

        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        for column, (heading, cells) in enumerate(table.items()):
            sheet.set_column(column, column, max(len(heading) + 2, 13))
            write_text(0, column, heading, bold)
            for row, cell in enumerate(cells, 1):
                if cell is None or cell == "":
                    continue
                if isinstance(cell, date) and cell.year > 1900:
                    sheet.write_datetime(row, column, cell, iso)
                # A number is written to 16 digits, and one that needs 17 would come back changed.
                elif isinstance(cell, int | float) and float(f"{cell:.16g}") == cell:
                    sheet.write_number(row, column, cell)
                else:
                    write_text(row, column, str(cell))
    return packed.getvalue()


@dataclass(frozen=True)
class Format:
    label: str
    media_type: str
    write: Callable[[Table], bytes]


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", as_csv),
    "xlsx": Format(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", as_excel
    ),
}
