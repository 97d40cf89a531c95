"""A program that turns a workbook, or a file of SAS, Stata or SPSS, into rows of text.

It runs in a process of its own, as a damaged file can crash the libraries that read it, or make
them ask for all the memory there is. It imports nothing of trialmon's, so that it starts quickly.
"""

import io
import marshal
import re
import resource
import sys
from datetime import datetime
from typing import Any

MAX_MEMORY_BYTES = 3_000_000_000
#: The formats by which SAS, Stata and SPSS show leading zeros.
ZERO_PADDED = re.compile(r"(?:Z|N|%0)(\d\d?)(?:\.0?)?[fg]?")


class PastLimit(Exception):
    pass


def check_size(rows: int, columns: int, limits: dict[str, int]) -> None:
    for what, size in {"rows": rows, "columns": columns, "cells": rows * columns}.items():
        if size > limits[what]:
            raise PastLimit(what)


def as_text(cell: Any) -> str:
    if isinstance(cell, float):
        cell = int(cell) if cell.is_integer() else "" if cell != cell else cell
    elif isinstance(cell, datetime):
        cell = cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    # An error such as #DIV/0! has a value. It must not pass for a blank.
    return sys.intern("" if cell is None else str(getattr(cell, "value", cell)).replace("\0", ""))


def workbook(data: bytes, wanted: str, limits: dict[str, int]) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book, grids = CalamineWorkbook.from_filelike(io.BytesIO(data)), {}
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    named = [each.name for each in sheets if each.name.strip().casefold() == wanted.casefold()]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    for name in named or visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.end:
            check_size(sheet.end[0], sheet.end[1] + 1, limits)
            rows = sheet.iter_rows(preserve_errors=True)
            grids[name] = [list(map(as_text, row)) for row in rows]
    return {"sheets": list(dict.fromkeys(visible + named)), "grids": grids}


def variable(cells: list[Any], name: str, about: Any, labels: dict[Any, str]) -> list[str]:
    """A labelled value shows as its label, and a missing one without a label as blank."""
    import numpy as np

    padded = ZERO_PADDED.fullmatch(about.original_variable_types.get(name) or "")
    ranges = about.missing_ranges.get(name, ())

    def shown(cell: Any) -> str:
        if cell in labels:
            return as_text(labels[cell])
        if cell is None or cell in about.missing_user_values.get(name, ()):
            return ""
        if any(each["lo"] <= cell <= each["hi"] for each in ranges):
            return ""
        if about.readstat_variable_types[name] == "float" and isinstance(cell, float):
            cell = float(str(np.float32(cell)))  # or 12.3 would be 12.300000190734863
        text = as_text(cell)
        return text.zfill(int(padded[1])) if padded and text.isdigit() else text

    return list(map({cell: shown(cell) for cell in set(cells)}.__getitem__, cells))


def data_set(data: bytes, kind: str, labelled: bool, limits: dict[str, int]) -> dict[str, Any]:
    import pyreadstat

    # A transport file does not say what its encoding is.
    options = {"encoding": "WINDOWS-1252"} if kind == "xport" else {"user_missing": True}

    def read(**more: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{kind}")
        return reader(io.BytesIO(data), output_format="dict", **options, **more)

    _, about = read(metadataonly=True)
    check_size(about.number_rows or 0, about.number_columns, limits)
    variables, about = read()
    check_size(about.number_rows or 0, about.number_columns, limits)
    labels = about.variable_value_labels if labelled else {}
    columns = [
        variable(variables.pop(name), name, about, labels.get(name, {})) for name in list(variables)
    ]
    codes = {
        name: {as_text(label).strip(): as_text(code) for code, label in each.items()}
        for name, each in labels.items()
    }
    rows = [list(about.column_names), *map(list, zip(*columns, strict=True))]
    return {"grids": {"": rows}, "codes": codes}


def main() -> None:
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    data, kind, sheet, labelled, limits = marshal.loads(sys.stdin.buffer.read())
    try:
        if kind == "workbook":
            found = workbook(data, sheet, limits)
        else:
            found = data_set(data, kind, labelled, limits)
    except PastLimit as limit:
        found = {"past": str(limit)}
    sys.stdout.buffer.write(marshal.dumps(found))


if __name__ == "__main__":
    main()
