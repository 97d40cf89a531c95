"""The readers of endpoints that follow participants over time."""

from collections.abc import Iterator
from datetime import date
from typing import Any, cast

from ..monitoring.endpoints import Followed
from ..monitoring.endpoints.time_to_event import EVENT, LOST, NO_EVENT
from ..monitoring.protocol import DateColumn
from ..monitoring.protocol.columns import StatusColumn
from ..monitoring.records import State
from .cells import BLANKS, Cells, code_table
from .reader import Outcome, Reader

_PENDING = Outcome(State.PENDING)


def _unchecked_dates(cells: Cells, mapping: DateColumn, default: str = "") -> list[date | None]:
    """Dates whose faults are noted where the file's other dates are read."""
    return Cells(cells.protocol, cells.sheet).dates(mapping, default)


def _enrolled(cells: Cells) -> list[date | None]:
    return _unchecked_dates(cells, cells.protocol.columns.enrolled, "enrolled")


class _OverTime(Reader):
    @property
    def followed(self) -> Followed:
        return cast(Followed, self.endpoint)

    def checked(
        self, cells: Cells, outcomes: list[Outcome | None], columns: dict[str, str]
    ) -> list[Outcome | None]:
        """Note what is impossible. `columns` are those of the fields on the endpoint's form."""
        endpoint, today = self.followed, cells.protocol.today()
        known = {each for each in outcomes if each and each.state == State.KNOWN}
        numbers = {each: (each.value, each.extra or 0.0) for each in known}
        problems = {each: list(endpoint.outcome_problems(*numbers[each])) for each in known}
        for row, (each, start) in enumerate(zip(outcomes, _enrolled(cells), strict=True)):
            if each not in known:
                continue
            for problem in problems[each]:
                cells.fault(row, columns[problem.place], problem.cause)
            if start and (cause := endpoint.objection_on(today, start, numbers[each])):
                cells.fault(row, columns.get("time") or columns["exposure"], cause)
        return outcomes


class CountsOverExposure(_OverTime):
    @property
    def _exposure(self) -> str:
        return self.mapping.exposure or f"{self.name}_exposure"

    def columns(self) -> Iterator[str]:
        yield from (self.column, self._exposure)

    def read(self, cells: Cells) -> list[Outcome | None]:
        codes = self.codes({}, own=False)
        counts, exposures = (
            cells.numbers(column, codes, self.mapping.decimal) for column in self.columns()
        )

        def outcome(row: int, count: Any, exposure: Any) -> Outcome | None:
            if count == Outcome(State.LOST) and isinstance(exposure, float) and exposure:
                cause = "Marking them lost would leave out their time at risk and its events."
                cells.fault(row, self.column, f"{cause} Give the number of events in that time.")
                return None
            if count is None or exposure is None or isinstance(count, Outcome):
                return count if isinstance(count, Outcome) else None
            if isinstance(exposure, Outcome):
                cells.fault(row, self._exposure, f"This is needed, as {self.name} is known.")
                return None
            return Outcome(State.KNOWN, count, exposure)

        outcomes = list(map(outcome, range(len(counts)), counts, exposures))
        return self.checked(cells, outcomes, {"events": self.column, "exposure": self._exposure})


class TimesToEvent(_OverTime):
    """A time or a date with a status; or the date of the event, and else of the last contact."""

    @property
    def column(self) -> str:
        dates = self.mapping.date or self.mapping.last_seen
        return (dates and dates.column) or self.mapping.time or super().column

    @property
    def _status(self) -> str:
        given = self.mapping.event_date or self.mapping.event
        return (given and given.column) or f"{self.name}_event"

    def columns(self) -> Iterator[str]:
        yield from (self.column, self._status)

    def _statuses(self, cells: Cells) -> list[Any]:
        """Each a status, the pending outcome, or None for a fault."""
        own = self.mapping.event or StatusColumn()
        meanings: list[tuple[Any, tuple[str, ...]]] = [
            (EVENT, own.yes or ("1", "yes", "true")),
            (NO_EVENT, own.no or ("0", "no", "false")),
            (LOST, own.lost or self.mapping.lost or (() if own.yes else ("lost",))),
            (_PENDING, self.mapping.pending or ()),
        ]
        codes = dict.fromkeys(BLANKS, _PENDING) | code_table(meanings, f"columns.{self.name}")
        return cells.coded(self._status, codes, f"a status for {self.name}")

    def _since_enrolment(
        self, cells: Cells, column: str, days: list[date | None], *, check_order: bool
    ) -> list[Any]:
        """Each date as a time, the pending outcome, or None for a fault."""
        entry = cells.protocol.columns.enrolled.column or "enrolled"
        no_entry, times = cells.blanks(entry), list[Any]()
        rows = zip(_enrolled(cells), days, cells.blanks(column), strict=True)
        for row, (start, day, blank) in enumerate(rows):
            time = (day - start).days / self.followed.days_in_unit if start and day else None
            if day and no_entry[row]:
                cells.fault(row, entry, f"This is needed, as {self.name} is given by its date.")
            elif time is not None and time < 0:
                time = None
                if check_order:
                    cells.fault(row, column, f"{day} is before enrolment, on {start}.")
            times.append(_PENDING if blank else time)
        return times

    def _times_and_statuses(self, cells: Cells) -> tuple[list[Any], list[Any]]:
        mapping = self.mapping
        if mapping.event_date and mapping.last_seen:
            events, contacts = (
                self._since_enrolment(cells, column, cells.dates(dates), check_order=True)
                for column, dates in [
                    (self._status, mapping.event_date),
                    (self.column, mapping.last_seen),
                ]
            )
            pairs = [
                (seen, _PENDING if seen is _PENDING else NO_EVENT)
                if event is _PENDING
                else (event, EVENT)
                for event, seen in zip(events, contacts, strict=True)
            ]
            return [time for time, _ in pairs], [status for _, status in pairs]
        if mapping.date:
            days = _unchecked_dates(cells, mapping.date)
            times = self._since_enrolment(cells, self.column, days, check_order=False)
        else:
            times = cells.numbers(self.column, self.codes({}, own=False), mapping.decimal)
        return times, self._statuses(cells)

    def read(self, cells: Cells) -> list[Outcome | None]:
        def outcome(row: int, time: Any, status: Any) -> Outcome | None:
            if time is None or status is None:
                return None
            if not isinstance(time, Outcome):
                if status is not _PENDING:
                    return Outcome(State.KNOWN, time, status)
                cells.fault(row, self._status, "Say whether this time ended in the event.")
            elif status is _PENDING:
                return time
            elif status == LOST or (time.state == State.LOST and status == NO_EVENT):
                return Outcome(State.LOST)
            else:
                cells.fault(row, self.column, f"This is needed, as {self.name} has a status.")
            return None

        times, statuses = self._times_and_statuses(cells)
        outcomes = list(map(outcome, range(len(times)), times, statuses))
        return self.checked(cells, outcomes, {"time": self.column, "status": self._status})
