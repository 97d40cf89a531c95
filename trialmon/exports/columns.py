"""Records as columns: in the trial's own words, and again as `[columns]` would import them."""

import math
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from trialmon.ui.spreadsheets import Cell, Table
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.endpoints import Endpoint, OutcomeField, TimeToEvent
from trialmon_analyses.monitoring.endpoints.time_to_event import EVENT, LOST, NO_EVENT
from trialmon_analyses.monitoring.follow_up import last_days
from trialmon_analyses.monitoring.protocol.columns import (
    Columns,
    DateColumn,
    OutcomeColumn,
    StatusColumn,
)
from trialmon_analyses.monitoring.records import Dates, Mask, Outcomes, Participants, State
from trialmon_analyses.monitoring.tallies import Tally

Column = tuple[str, Sequence[Cell]]


def _number(number: float | None, mark: str | None) -> Cell:
    if number is None or math.isnan(number):
        return None
    return repr(number).replace(".", ",") if mark == "," else number


def _dates(days: Dates, mapping: DateColumn, default: str) -> Column:
    cells: list[date | None] = days.tolist()
    if form := mapping.format:
        return mapping.column or default, [day and day.strftime(form) for day in cells]
    return mapping.column or default, cells


def _arms(mapping: Columns, arms: Sequence[str]) -> Column:
    codes = {arm: own[0] for arm, own in mapping.arm.codes.items()}
    return mapping.arm.column or "arm", [codes.get(arm, arm) for arm in arms]


def _cells(field: OutcomeField, outcomes: Outcomes, mapping: OutcomeColumn) -> list[Cell]:
    numbers = getattr(outcomes, field.fills).tolist()
    if not field.choices:
        return [_number(number, mapping.decimal) for number in numbers]
    own = mapping.codes or {"yes": mapping.yes or (), "no": mapping.no or ()}
    codes = {number: (own.get(word) or [word])[0] for word, number in field.choices.items()}
    return list(map(codes.get, numbers))


def _outcome(
    name: str, endpoint: Endpoint, outcomes: Outcomes, mapping: OutcomeColumn
) -> Iterator[Column]:
    first, *others = endpoint.outcome_form
    unknown = {
        State.PENDING: mapping.pending[0] if mapping.pending else None,
        State.LOST: mapping.lost[0] if mapping.lost else "lost",
    }
    # The ledger holds a change, and not the two measurements that it came from.
    if not mapping.minus:
        cells = zip(outcomes.state.tolist(), _cells(first, outcomes, mapping), strict=True)
        yield mapping.column or name, [unknown.get(state, cell) for state, cell in cells]
    for field in others:
        heading = getattr(mapping, field.name, None) or f"{name}_{field.name}"
        yield heading, _cells(field, outcomes, mapping)
    dated = _dates(outcomes.dated, mapping.date or DateColumn(), f"{name}_date")
    if mapping.date or any(dated[1]):
        yield dated


def _time_to_event(
    name: str, endpoint: TimeToEvent, rows: Participants, mapping: OutcomeColumn
) -> Iterator[Column]:
    """A file gives its time and status in ways that its form does not."""
    outcomes, status = rows.outcomes[name], mapping.event or StatusColumn()
    known = outcomes.state == State.KNOWN
    statuses = np.select([known, outcomes.state == State.LOST], [outcomes.extra, LOST], np.nan)

    def days(where: Mask, column: DateColumn) -> Column:
        ends = last_days(endpoint, rows.enrolled, outcomes)
        return _dates(np.where(where, ends, np.datetime64("NaT")), column, f"{name}_date")

    if mapping.event_date and mapping.last_seen:
        yield days(statuses == EVENT, mapping.event_date)
        yield days(known, mapping.last_seen)
        return
    if not mapping.date:
        times = np.where(known, outcomes.value, np.nan).tolist()
        yield mapping.time or mapping.column or name, [_number(t, mapping.decimal) for t in times]
    codes = {
        EVENT: status.yes or ["yes"],
        NO_EVENT: status.no or ["no"],
        LOST: status.lost or mapping.lost or ["lost"],
    }
    yield status.column or f"{name}_event", [codes.get(s, [""])[0] for s in statuses.tolist()]
    if mapping.date or not np.isnat(outcomes.dated).all():
        yield days(known, mapping.date or DateColumn())


def _participants(
    protocol: Protocol, mapping: Columns, rows: Participants, *, arms: bool
) -> Iterator[Column]:
    yield mapping.participant.column or "participant", rows.ids.tolist()
    if arms:
        names = (*protocol.arms, "")
        yield _arms(mapping, [names[index] for index in rows.arm.tolist()])
    yield mapping.site.column or "site", rows.site.tolist()
    yield _dates(rows.enrolled, mapping.enrolled, "enrolled")
    for name, cells in rows.groups.items():
        yield mapping.groups.get(name, name), cells.tolist()
    for name, endpoint in protocol.endpoints.items():
        if isinstance(endpoint, TimeToEvent):
            yield from _time_to_event(name, endpoint, rows, mapping.outcome(name))
        elif name in rows.outcomes:
            yield from _outcome(name, endpoint, rows.outcomes[name], mapping.outcome(name))


def participants_table(protocol: Protocol, rows: Participants, *, arms: bool) -> Table:
    table = {
        heading: cells
        for mapping in (Columns(), protocol.columns)
        for heading, cells in _participants(protocol, mapping, rows, arms=arms)
    }
    for heading, kept in protocol.columns.filter.items():
        table.setdefault(heading, [kept[0]] * len(rows))
    return table


def totals_table(protocol: Protocol, tallies: Sequence[Tally]) -> Table:
    tallies = sorted(tallies, key=lambda each: (each.date, each.endpoint, each.arm))
    figures = [name for each in protocol.endpoints.values() for name in each.tally_fields]
    arms, mark = [each.arm for each in tallies], protocol.columns.decimal_of_totals
    return {
        "date": [each.date for each in tallies],
        **dict(_arms(mapping, arms) for mapping in (Columns(), protocol.columns)),
        "endpoint": [each.endpoint for each in tallies],
        **{
            name: [_number(each.counts.get(name), mark) for each in tallies]
            for name in (*figures, "pending", "lost")
        },
    }
