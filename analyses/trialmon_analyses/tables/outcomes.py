"""An endpoint's columns as outcomes. Each type of endpoint has a reader here."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ..monitoring.protocol import Protocol
from ..monitoring.records import State
from .cells import Cells
from .follow_up import CountsOverExposure, TimesToEvent
from .reader import Outcome, Reader


class YesOrNo(Reader):
    def read(self, cells: Cells) -> list[Outcome | None]:
        yes, no = self.mapping.yes, self.mapping.no
        known = {1.0: yes or ("1", "yes", "true"), 0.0: no or ("0", "no", "false")}
        return cells.coded(self.column, self.codes(known, own=bool(yes)), f"a code for {self.name}")


class Categories(Reader):
    def read(self, cells: Cells) -> list[Outcome | None]:
        choices, own = self.endpoint.outcome_form[0].choices, self.mapping.codes or {}
        known = {value: own.get(word, [word]) for word, value in choices.items()}
        return cells.coded(self.column, self.codes(known, own=bool(own)), f"a code for {self.name}")


class Measurements(Reader):
    @property
    def _baseline(self) -> str | None:
        adjusted = len(self.endpoint.outcome_form) > 1
        return (self.mapping.baseline or f"{self.name}_baseline") if adjusted else None

    def columns(self) -> Iterator[str]:
        return filter(None, (self.column, self._baseline, self.mapping.minus))

    def read(self, cells: Cells) -> list[Outcome | None]:
        minus, codes = self.mapping.minus, self.codes({}, own=False)
        read = {
            column: cells.numbers(column, codes, self.mapping.decimal)
            for column in dict.fromkeys(self.columns())
        }

        names, baseline = list(read), self._baseline

        def outcome(row: int, *entries: Any) -> Outcome | None:
            if None in entries:
                return None
            given = {name: x for name, x in zip(names, entries, strict=True) if type(x) is float}
            extra = given.get(baseline or "")
            if isinstance(value := entries[0], Outcome):
                return value._replace(extra=extra)
            if len(given) < len(names):
                missing = next(name for name in names if name not in given)
                cells.fault(row, missing, f"This is needed, as {self.name} is known.")
                return None
            if minus:  # in decimals, so that equal changes are equal
                value = float(Decimal(repr(value)) - Decimal(repr(given[minus])))
            for problem in self.endpoint.outcome_problems(
                value, math.nan if extra is None else extra
            ):
                cells.fault(row, self.column, problem.cause)
            return Outcome(State.KNOWN, value, extra)

        return list(map(outcome, range(len(cells.sheet.rows)), *read.values()))


READERS: dict[str, type[Reader]] = {
    "binary": YesOrNo,
    "categorical": Categories,
    "continuous": Measurements,
    "events": CountsOverExposure,
    "time_to_event": TimesToEvent,
}


def reader_of(protocol: Protocol, name: str) -> Reader:
    endpoint = protocol.endpoints[name]
    return READERS[endpoint.type](name, endpoint, protocol.columns.outcome(name))
