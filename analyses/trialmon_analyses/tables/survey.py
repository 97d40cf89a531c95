"""What a file holds, column by column, for someone who is to say what it means."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from pydantic import BaseModel

from ..monitoring.protocol import DateColumn, Protocol
from ..monitoring.protocol.columns import Columns
from ..numerals import decimal, marks_in
from ..problems import Refusal
from .cells import BLANKS
from .dates import date_reader, may_need_order, needs_order
from .participants import Arms, as_shown
from .redcap import events_in, repeats, statuses_in
from .sheet import Sheet, code_of, filtered, sheets_in

#: A column with more different values than this holds no codes.
MOST_CODES = 60
_NUMBER = re.compile(r"[-+−–]?[\d.,][\d.,'’\s]*([eE][-+]?\d+)?")
_TWO_WAYS = re.compile(r"[-+−–]?[1-9]\d{0,2}[.,]\d{3}")


class Found(BaseModel, frozen=True):
    """One column. Values are counted under their first spelling, and blanks under ""."""

    distinct: int
    examples: list[str]
    #: Empty if there are too many to be codes.
    values: list[tuple[str, int]]
    #: The values that are not numbers.
    words: list[tuple[str, int]]
    #: The values before the filter.
    unfiltered: list[str]
    #: The code behind each value label.
    codes: dict[str, str]
    has_numbers: bool
    has_dates: bool
    #: None if the question does not arise; else whether it must be answered.
    asks_order: bool | None
    asks_mark: bool


class Survey(BaseModel, frozen=True):
    sheets: list[str]
    sheet: str
    rows: int
    #: A list, as a database may reorder the keys of an object.
    columns: list[tuple[str, Found]]
    redcap_events: list[str]
    redcap_repeats: bool
    redcap_forms: bool


def _by_code(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    spelling, merged = dict.fromkeys(BLANKS, ""), Counter[str]()
    for text, count in counts.items() if len(counts) <= 3 * MOST_CODES else ():
        merged[spelling.setdefault(code_of(text), text)] += count
    in_order = sorted(merged.items(), key=lambda each: (not each[0], each[0].casefold()))
    return in_order if len(merged) <= MOST_CODES else []


def _is_ambiguous(numbers: Iterable[str], sheet: Sheet) -> bool:
    written = [text for text in numbers if "," in text or ("." in text and not sheet.typed)]
    doubtful = list(filter(_TWO_WAYS.fullmatch, written))
    marks = marks_in(written if doubtful else ())
    try:
        for text in doubtful:
            decimal(text, marks)
    except ValueError:
        return True
    return False


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return len(text) > 5 and bool(date_reader([text], DateColumn(), "UTC")(text))
    return may_need_order([text])


def _found(sheet: Sheet, whole: Sheet, index: int) -> Found:
    counts = Counter(sheet.at(index))
    given = [text for text in counts if text.casefold() not in BLANKS]
    words = {text: counts[text] for text in given if not _NUMBER.fullmatch(text)}
    has_dates = any(map(_is_date, given[:3]))
    before = counts if sheet is whole else Counter(whole.at(index))
    return Found(
        distinct=len(given),
        examples=[text[:40] for text in given[:3]],
        values=_by_code(counts),
        words=_by_code(words),
        unfiltered=[text for text, _ in _by_code(before)],
        codes=dict(sheet.codes.get(sheet.header[index], {})),
        has_numbers=len(words) < len(given),
        has_dates=has_dates,
        asks_order=needs_order(given[:2000]) if has_dates and may_need_order(given) else None,
        asks_mark=_is_ambiguous((text for text in given if text not in words), sheet),
    )


def survey(
    protocol: Protocol, data: bytes, source: Columns, likely: Iterable[str], arms: Arms
) -> Survey:
    """`source` gives the sheet and the filter. `likely` headings help to find sheet and header."""
    likely = list(likely)
    sheets = [as_shown(protocol, each, arms) for each in sheets_in(data, likely, source)]
    whole = sheet = max(sheets, key=lambda each: (bool(each.rows), sum(map(each.has, likely))))
    if not whole.rows:
        raise Refusal("The file has a header and no rows of data.")
    with suppress(Refusal):  # a filter that does not fit is among the things to be asked about
        sheet = filtered(whole, source.filter)
    names = [name.strip() for name in sheet.header]
    once = Counter(names)
    return Survey(
        sheets=sheet.sheets,
        sheet=sheet.name,
        rows=len(sheet.rows),
        columns=[(n, _found(sheet, whole, i)) for i, n in enumerate(names) if n and once[n] == 1],
        redcap_events=events_in(sheet)[:MOST_CODES],
        redcap_repeats=repeats(sheet),
        redcap_forms=bool(statuses_in(sheet)),
    )
