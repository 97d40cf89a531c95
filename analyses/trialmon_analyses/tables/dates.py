"""Dates as people write them. One that could be read two ways is refused, never guessed."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

_PLAIN = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y"]
_DAY_FIRST, _MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_TIME_OF_DAY = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d)?( ?[AP]M)?$", re.IGNORECASE)
EARLIEST = date(1900, 1, 1)


def _parsed(text: str, formats: Iterable[str]) -> date | None:
    words = re.sub(r"[\s/.,-]+", " ", _TIME_OF_DAY.sub("", text)).strip()
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(words, each).date()
    return None


def date_reader(texts: Collection[str], form: str | None, zone: str) -> Callable[[str], date]:
    """A reader for one column. A date such as 25/03/2024 settles the order for the others."""
    numeric = {text for text in texts if re.match(r"\d{1,2}\W+\d{1,2}\W+\d{4}", text)}
    orders = [
        order
        for order, other in [(_DAY_FIRST, _MONTH_FIRST), (_MONTH_FIRST, _DAY_FIRST)]
        if not any(_parsed(text, [other]) and not _parsed(text, [order]) for text in numeric)
    ]

    def moment_of(text: str) -> datetime | None:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, form) if form else datetime.fromisoformat(text)
        return None

    def read(text: str) -> date:
        if moment := moment_of(text):
            if moment.date() < EARLIEST:
                raise ValueError(f'"{text}" is before {EARLIEST.year}.')
            return (moment.astimezone(ZoneInfo(zone)) if moment.tzinfo else moment).date()
        if form:
            raise ValueError(f'"{text:.60}" does not have the format {form}.')
        if text in numeric and not orders:
            raise ValueError(f'"{text}" is in a column that mixes day-first and month-first dates.')
        readings = {_parsed(text, [*_PLAIN, order]) for order in orders or [_DAY_FIRST]}
        if len(readings) > 1:
            raise ValueError(
                f'"{text}" could have its day or its month first. Write dates as 2024-03-25, or'
                ' give the column a format under [columns], such as format = "%d/%m/%Y".'
            )
        if (day := readings.pop()) is None or day < EARLIEST:
            raise ValueError(f'"{text:.60}" is not a date. Write it as 2024-03-25.')
        return day

    return read
