"""A file of dated, cumulative totals: a row for each date, arm and endpoint."""

from typing import Any

from ..monitoring.protocol import Protocol
from ..monitoring.tallies import Tally, incomplete
from ..problems import refuse_if_any
from .cells import BLANKS, Cells, code_table
from .sheet import read_sheet

OPTIONAL = ("pending", "lost")


def _figures(protocol: Protocol) -> dict[str, bool]:
    """Each column of the endpoints' tallies, and whether it holds counts only."""
    fields = [field for each in protocol.endpoints.values() for field in each.tally_form]
    numbers = {field.name for field in fields if field.kind == "number"}
    return {field.name: field.name not in numbers for field in fields}


def columns_of_totals(protocol: Protocol) -> dict[str, bool]:
    """Each column that is read, and whether the file must have it."""
    return {
        protocol.columns.date.column or "date": True,
        protocol.columns.arm.column or "arm": len(protocol.arms) > 1,
        "endpoint": len(protocol.endpoints) > 1,
        **dict.fromkeys(_figures(protocol), True),
        **dict.fromkeys(OPTIONAL, False),
    }


def read_tallies(protocol: Protocol, data: bytes) -> list[Tally]:
    fields = {name: each.tally_fields for name, each in protocol.endpoints.items()}
    sheet = read_sheet(data, columns_of_totals(protocol), protocol.columns)
    cells = Cells(protocol, sheet)
    endpoints: list[Any] = [protocol.primary] * len(sheet.rows)
    if sheet.has("endpoint"):
        codes = code_table(((name, [name]) for name in fields), "endpoints")
        endpoints = cells.coded("endpoint", codes, "an endpoint")
    dates: list[Any] = cells.dates(protocol.columns.date, "date")
    dated = protocol.columns.date.column or "date"
    for row, blank in enumerate(cells.blanks(dated)):
        if blank:
            cells.fault(row, dated, "These totals have no date.")
    arms: list[Any] = cells.arms()
    counts: dict[str, list[Any]] = {
        name: cells.counts(name)
        if is_count
        else cells.numbers(name, dict.fromkeys(BLANKS), protocol.columns.decimal_of_totals)
        for name, is_count in _figures(protocol).items()
    }
    counts |= {name: cells.counts(name, blank=0) for name in OPTIONAL}
    cells.refuse_if_faulty()

    found: dict[tuple[object, ...], tuple[int, Tally]] = {}
    for row, key in enumerate(zip(dates, endpoints, arms, strict=True)):
        day, endpoint, arm = key
        names = (*fields[endpoint], *OPTIONAL)
        own = {name: counts[name][row] for name in names if counts[name][row] is not None}
        for problem in protocol.endpoints[endpoint].tally_problems(own):
            cells.fault(row, problem.place, problem.cause)
        tally = Tally(day, endpoint, protocol.arms[arm], own)
        earlier, same = found.setdefault(key, (row, tally))
        if same != tally:
            cause = f"Row {sheet.numbers[earlier]} has other totals for {tally.arm} on {day}."
            cells.fault(row, "", cause)
    cells.refuse_if_faulty()
    tallies = [tally for _, tally in found.values()]
    refuse_if_any(incomplete(protocol, tallies))
    return tallies
