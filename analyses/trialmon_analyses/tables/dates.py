"""Dates as people write them. One that could be read two ways is refused, never guessed."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from ..monitoring.protocol import DateColumn

_PLAIN = [
    "%Y %m %d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d%b%Y",
    "%d %b %y",
    "%d%b%y",
]
_ORDERS = {"day_first": "%d %m %Y", "month_first": "%m %d %Y"}
_DAY_FIRST, _MONTH_FIRST = _ORDERS.values()
_NUMERIC = re.compile(r"\d{1,2}\W+\d{1,2}\W+\d{4}")
#: Read only once the order is stated, as the year might come first.
_SHORT = re.compile(r"\d{1,2}[/.-]\d{1,2}[/.-]\d\d\b")
_TIME_OF_DAY = re.compile(r",?[ T:]\d{1,2}:\d\d(:\d\d(\.\d+)?)?(\s?[AP]M)?$", re.IGNORECASE)
#: A spreadsheet's count of days, from 1954 to 2064, with any time of day as a fraction.
_SERIAL = re.compile(r"[2-5]\d{4}([.,]\d+)?")
EARLIEST = date(1900, 1, 1)


def _parsed(text: str, formats: Iterable[str]) -> date | None:
    words = re.sub(r"[\s/.,-]+", " ", _TIME_OF_DAY.sub("", text)).strip()
    words = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b|(?<=\bsep)t\b", "", words)
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(words, each).date()
    return None


def _possible_orders(texts: Collection[str]) -> list[str]:
    numeric = list(filter(_NUMERIC.match, texts))
    return [
        order
        for order, other in [(_DAY_FIRST, _MONTH_FIRST), (_MONTH_FIRST, _DAY_FIRST)]
        if not any(_parsed(text, [other]) and not _parsed(text, [order]) for text in numeric)
    ]


def may_need_order(texts: Iterable[str]) -> bool:
    return any(_NUMERIC.match(text) or _SHORT.match(text) for text in texts)


def needs_order(texts: Collection[str]) -> bool:
    """Whether nothing in a column says if its day or its month comes first."""
    unsettled = may_need_order(texts) and len(_possible_orders(texts)) == 2
    return unsettled or any(map(_SHORT.match, texts))


def date_reader(texts: Collection[str], mapping: DateColumn, zone: str) -> Callable[[str], date]:
    """A reader for one column. A date such as 25/03/2024 settles the order for the others."""
    form = mapping.format
    orders = [_ORDERS[mapping.order]] if mapping.order else _possible_orders(texts)

    def moment_of(text: str) -> datetime | None:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, form) if form else datetime.fromisoformat(text)
        with suppress(ValueError):  # as a workbook's own dates come, whatever the format
            return datetime.fromisoformat(text) if re.match(r"\d{4}-", text) else None
        return None

    def read(text: str) -> date:
        if moment := moment_of(text):
            if moment.date() < EARLIEST:
                raise ValueError(f'"{text}" is before {EARLIEST.year}.')
            return (moment.astimezone(ZoneInfo(zone)) if moment.tzinfo else moment).date()
        if _SERIAL.fullmatch(text):
            raise ValueError(
                f'"{text:.60}" looks like a spreadsheet\'s number for a date. Format the column as'
                " dates and save it again."
            )
        if form:
            raise ValueError(f'"{text:.60}" does not have the format {form}.')
        if _NUMERIC.match(text) and not orders:
            raise ValueError(f'"{text}" is in a column that mixes day-first and month-first dates.')
        short = _SHORT.match(text)
        others = [] if _NUMERIC.match(text) else _PLAIN
        readings = {
            _parsed(text, [order.lower()] if short else [*others, order])
            for order in orders or [_DAY_FIRST]
        }
        if len(readings) > 1 or (short and not mapping.order):
            raise ValueError(
                f'"{text}" could have its day or its month first. Write dates as 2024-03-25, or'
                ' say which comes first: under [columns], order = "day_first" or "month_first".'
            )
        if (day := readings.pop()) is None or day < EARLIEST:
            raise ValueError(f'"{text:.60}" is not a date. Write it as 2024-03-25.')
        return day

    return read
