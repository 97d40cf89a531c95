"""A file with a row for each participant."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from operator import itemgetter
from typing import Any, Literal

import numpy as np

from ..allocation import NO_ARM
from ..monitoring.protocol import DateColumn, Protocol
from ..monitoring.records import DAYS, Dates, Outcomes, Participants, State
from ..phrasing import counted, listed
from .blinding import without_arms
from .cells import BLANKS, Cells
from .outcomes import reader_of
from .redcap import Export, with_arms
from .sheet import SUMMARIES, Sheet, chosen_sheet, code_of, filtered, plain, sheets_in, well_formed

#: Whether a file must have arms, may have them, or must not show the reader any that it has.
Arms = Literal["needed", "optional", "hidden"]


def facts_of(protocol: Protocol, *, need_ids: bool, arms: Arms) -> Iterator[tuple[str, bool]]:
    """Each column that is not about an outcome, and whether the file must have it."""
    columns = protocol.columns
    # A file without arms may be about people whom the ledger has already dated.
    windowed = arms == "needed" and any(each.window_days for each in protocol.endpoints.values())
    for name, needed in {"participant": need_ids, "site": False, "enrolled": windowed}.items():
        mapped = getattr(columns, name).column
        yield mapped or name, bool(mapped or needed)
        if name == "participant" and _reads_arms(protocol, arms):
            needed = arms == "needed" and bool(columns.arm.column or len(protocol.arms) > 1)
            yield columns.arm.column or "arm", needed
    yield from ((column, True) for column in columns.groups.values())


def _reads_arms(protocol: Protocol, arms: Arms) -> bool:
    return arms != "hidden" and not protocol.columns.randomisation_list


def outcome_columns(protocol: Protocol, name: str) -> list[str]:
    dated = protocol.columns.outcome(name).date or DateColumn()
    return list(filter(None, (*reader_of(protocol, name).columns(), dated.column)))


def columns_of(
    protocol: Protocol, *, need_ids: bool, arms: Arms = "needed"
) -> Iterator[tuple[str, bool]]:
    """Each column that is read, and whether the file must have it."""
    yield from facts_of(protocol, need_ids=need_ids, arms=arms)
    for name in protocol.entered:
        yield from ((column, True) for column in outcome_columns(protocol, name))


def as_shown(protocol: Protocol, sheet: Sheet, arms: Arms) -> Sheet:
    return without_arms(protocol, sheet) if arms == "hidden" else with_arms(sheet)


def ids_in(cells: Cells, column: str) -> list[Any]:
    ids = cells.labels(column)
    for row, name in enumerate(ids):
        if name is not None and name.casefold() in BLANKS:
            cells.fault(row, column, "The participant has no id.")
            ids[row] = None
        elif name and name.casefold() in SUMMARIES:
            cells.summary(row, name)
    return ids


def _note_summaries(cells: Cells, read: Collection[str]) -> None:
    """Without ids, a row of sums could pass for a participant. An arm may be called "total"."""
    sheet = cells.sheet
    site = cells.protocol.columns.site.column or "site"
    meant = {at for name in read if name != site for at in sheet.positions(name)}
    for row, at in sheet.summaries.items():
        if at not in meant:
            cells.summary(row, sheet.rows[row][at].strip())


def _names_in(cells: Cells, column: str) -> list[str | None]:
    names = cells.labels(column)
    blanks = {name for name in set(names) if name and plain(name) in BLANKS}
    return ["" if name in blanks else name for name in names] if blanks else names


def _told_apart(sheet: Sheet, ids: list[Any], notes: list[str]) -> list[Any]:
    """The second person with the id 12 is "12 (2)". A row that is repeated whole is no one new."""
    people: dict[str, dict[tuple[str, ...], int]] = {}
    named = []
    for name, row in zip(ids, sheet.rows, strict=True):
        rows = people.setdefault(name.casefold(), {}) if name else {}
        place = rows.setdefault(tuple(map(code_of, row)), len(rows) + 1)
        named.append(name if place == 1 else f"{name:.90} ({place})")
    if renamed := [new for new, old in zip(named, ids, strict=True) if new != old]:
        notes.append(f"Some who share an id are read as different people: {listed(renamed[:10])}.")
    return named


def first_rows(
    cells: Cells, ids: list[Any], facts: dict[str, list[Any]], *, read: Collection[str] = ()
) -> list[int]:
    """One row for each participant. Their other rows must say the same.

    Given the columns that were `read`, they must in the rest too, or they may be two people.
    """
    first: dict[str, int] = {}
    faulty = {number for number, _ in cells.faults}
    sheet, numbers = cells.sheet, cells.sheet.numbers
    known = {index for name in read for index in sheet.positions(name)}

    def others(row: int, earlier: int) -> Iterator[str]:
        pairs = zip(sheet.header, sheet.rows[row], sheet.rows[earlier], strict=False)
        for index, (name, *texts) in enumerate(pairs):
            if name.strip() and index not in known and len(set(map(code_of, texts))) > 1:
                yield name.strip()

    for row, name in enumerate(ids):
        if name is None or (earlier := first.setdefault(name.casefold(), row)) == row:
            continue
        if faulty & {numbers[row], numbers[earlier]}:
            continue
        also = f"{name} is also on row {numbers[earlier]}, with another"
        if differing := [what for what, each in facts.items() if each[row] != each[earlier]]:
            cells.fault(row, "", f"{also} {listed(differing)}.")
        elif read and (other := next(others(row, earlier), None)):
            choice = 'repeated_ids = "one_person" or "different_people"'
            cause = f'{also} "{other}". Filter the rows, or say who they are: {choice}.'
            cells.fault(row, "", cause)
    return list(first.values())


def _check_dates(
    cells: Cells, enrolled: list[date | None], dated: dict[str, list[date | None]]
) -> None:
    protocol = cells.protocol
    column = protocol.columns.enrolled.column or "enrolled"
    if cells.sheet.has(column) and any(each.window_days for each in protocol.endpoints.values()):
        for row, blank in enumerate(cells.blanks(column)):
            if blank:
                cells.fault(row, column, "The outcome window needs the date of enrolment.")
    for name, days in dated.items():
        for row, (start, day) in enumerate(zip(enrolled, days, strict=True)):
            if start and day and day < start:
                cells.fault(row, "", f"The {name} outcome is dated {day}, before enrolment.")


def _days(dates: list[date | None]) -> Dates:
    """NumPy takes microseconds over each date, and most of them recur."""
    places = {day: place for place, day in enumerate(set(dates))}
    return np.array(list(places), DAYS)[list(map(places.__getitem__, dates))]


def _outcomes(outcomes: list[Any], dates: list[date | None]) -> Outcomes:
    state, value, extra = (np.array(list(map(itemgetter(at), outcomes)), float) for at in range(3))
    days = _days(dates)
    days[state == State.PENDING] = "NaT"
    return Outcomes(state.astype(np.int64), value, days, np.arange(len(dates)), extra)


def _arms_in(cells: Cells, arms: Arms) -> list[Any]:
    protocol = cells.protocol
    if _reads_arms(protocol, arms) and cells.sheet.has(protocol.columns.arm.column or "arm"):
        return cells.arms()
    return [NO_ARM if len(protocol.arms) > 1 else 0] * len(cells.sheet.rows)


def _filtered_out(sheet: Sheet, wanted: Mapping[str, Collection[str]]) -> Iterator[str]:
    """Named, since a remembered filter also leaves out what is new, such as a site."""
    for column, values in wanted.items():
        kept = set(filtered(sheet, {column: values}).column(column))
        if others := [text for text in dict.fromkeys(sheet.column(column)) if text not in kept]:
            shown = [f'"{text:.40}"' for text in others[:10]] + ["another"] * (len(others) > 10)
            yield f"where {column} is {listed(shown, 'or')}"


def read_participants(
    protocol: Protocol,
    data: bytes,
    *,
    need_ids: bool = False,
    arms: Arms = "needed",
    notes: list[str] | None = None,
) -> Participants:
    """Every participant in a file, or a Refusal that lists every faulty row.

    Where the file gives no arms, each is NO_ARM. What a reader should know is added to `notes`.
    """
    columns, notes = protocol.columns, [] if notes is None else notes
    expected = dict(columns_of(protocol, need_ids=need_ids, arms=arms))
    sheets = [as_shown(protocol, each, arms) for each in sheets_in(data, expected, columns)]
    whole = well_formed(chosen_sheet(sheets, expected, columns.sheet).checked(expected))
    sheet = filtered(whole, columns.filter)
    if left_out := len(whole.rows) - len(sheet.rows):
        which = listed(_filtered_out(whole, columns.filter), "or")
        notes.append(f"The filter leaves out {left_out:,} of {len(whole.rows):,} rows: {which}.")
    id_column = columns.participant.column or "participant"
    export = Export(Cells(protocol, sheet), id_column, notes)
    cells = export.facts(name for name, _ in facts_of(protocol, need_ids=need_ids, arms=arms))
    ids: list[Any] = [str(number) for number in range(1, len(cells.sheet.rows) + 1)]
    if sheet.has(id_column):
        ids = ids_in(cells, id_column)
    else:
        _note_summaries(cells, expected)
    if columns.repeated_ids == "different_people":
        ids = _told_apart(cells.sheet, ids, notes)
    on_arms, sites = _arms_in(cells, arms), _names_in(cells, columns.site.column or "site")
    groups = {name: _names_in(cells, column) for name, column in columns.groups.items()}
    enrolled = cells.dates(columns.enrolled, "enrolled")
    outcomes, dated = {}, {}
    for name in protocol.entered:
        mapping = columns.outcome(name)
        own = export.outcome(name, outcome_columns(protocol, name), mapping)
        outcomes[name] = reader_of(protocol, name).read(own)
        dated[name] = own.dates(mapping.date or DateColumn())
    facts: dict[str, list[Any]] = {"arm": on_arms, "site": sites, "date of enrolment": enrolled}
    facts |= {f"{name} outcome": each for name, each in outcomes.items()}
    facts |= {f"{name} date": each for name, each in dated.items()}
    kept = first_rows(cells, ids, groups | facts, read=() if columns.repeated_ids else expected)
    if repeats := len(ids) - len(kept):
        notes.append(f"{counted(repeats, 'row')} only repeated a participant, who counts once.")
    _check_dates(cells, enrolled, dated)
    cells.refuse_if_faulty()
    everyone = Participants(
        ids=np.array(ids, object),
        arm=np.array(on_arms),
        site=np.array(sites, object),
        enrolled=_days(enrolled),
        outcomes={name: _outcomes(outcomes[name], dated[name]) for name in outcomes},
        groups={name: np.array(each, object) for name, each in groups.items()},
    )
    return everyone.take(np.array(kept))
