"""An axis of a Plotly figure, with the range and the ticks that a browser would work out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from trialmon.ui.figures import Spec
from trialmon.ui.plots import log_ticks
from trialmon_analyses.phrasing import as_written

MOST_TICKS = 7
Ticks = list[tuple[float, str]]


def _round_ticks(low: float, high: float, step: float | None, *, whole: bool) -> Ticks:
    if not step:
        power = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
        step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) < MOST_TICKS + 1)
        step = max(step, 1) if whole else step
    steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(each * step, as_written(float(f"{each * step:.9g}"))) for each in steps]


def _date_ticks(low: float, high: float) -> Ticks:
    first, last = date.fromordinal(math.ceil(low)), date.fromordinal(math.floor(high))
    if high - low < 75:
        days = range(first.toordinal(), last.toordinal() + 1, math.ceil((high - low) / 6))
        return [(day.toordinal(), f"{day.day} {day:%b %Y}") for day in map(date.fromordinal, days)]
    months = range(12 * first.year + first.month - 1, 12 * last.year + last.month)
    step = math.ceil(len(months) / MOST_TICKS)
    step = next((each for each in (1, 2, 3, 6) if each >= step), 12 * math.ceil(step / 12))
    starts = (date(month // 12, month % 12 + 1, 1) for month in months if not month % step)
    return [(day.toordinal(), f"{day:%Y}" if step >= 12 else f"{day:%b %Y}") for day in starts]


@dataclass
class Scale:
    axis: Spec
    categories: list[str]
    low: float = 0.0
    high: float = 1.0
    whole: bool = False

    @classmethod
    def of(cls, axis: Spec, values: Iterable[Any], *, padded: bool, from_zero: bool) -> "Scale":
        values = [each for each in values if each is not None]
        named = axis.get("type") != "date" and any(isinstance(each, str) for each in values)
        named |= axis.get("type") == "category"
        scale = cls(axis, list(dict.fromkeys(values)) if named else [])
        numbers = [at for at in map(scale.number, values) if math.isfinite(at)] or [0.0, 1.0]
        if (from_zero or axis.get("rangemode") == "tozero") and "type" not in axis:
            numbers.append(0.0)
        low, high = min(numbers), max(numbers)
        pad = 0.5 if named else 0.04 * (high - low) * padded if low < high else 1.0
        scale.low, scale.high = low - pad * (named or low != 0), high + pad
        if (given := axis.get("range")) and given[0] != given[1]:
            scale.low, scale.high = given
        scale.whole = all(each % 1 == 0 for each in numbers) and high - low > 1
        return scale

    def number(self, value: Any) -> float:
        """A value on the axis's own even scale, or NaN where it has no place."""
        if value is None:
            return math.nan
        if self.categories:
            return self.categories.index(value) if value in self.categories else value
        if self.axis.get("type") == "date":
            return date.fromisoformat(value[:10]).toordinal() if isinstance(value, str) else value
        if self.axis.get("type") == "log":
            return math.log10(value) if value > 0 else math.nan
        return float(value)

    def share(self, number: float) -> float:
        return (number - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> Ticks:
        if not self.axis["showticklabels"]:
            return []
        return [(at, text) for at, text in self._ticks() if -1e-9 <= self.share(at) <= 1 + 1e-9]

    def _ticks(self) -> Ticks:
        axis, low, high = self.axis, *sorted((self.low, self.high))
        if axis.get("type") == "log" and "tickvals" not in axis:
            axis = log_ticks(10**low, 10**high)
            if "tickvals" not in axis:
                even = _round_ticks(10**low, 10**high, None, whole=False)
                return [(math.log10(at), text) for at, text in even]
        if "tickvals" in axis:
            texts = axis.get("ticktext") or map(as_written, axis["tickvals"])
            return list(zip(map(self.number, axis["tickvals"]), texts, strict=True))
        if self.categories:
            named = [(float(at), str(name)) for at, name in enumerate(self.categories)]
            return named[:: math.ceil(len(named) / 20)]
        if axis.get("type") == "date":
            return _date_ticks(low, high)
        return _round_ticks(low, high, axis.get("dtick"), whole=self.whole)
