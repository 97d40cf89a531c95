"""Many rows, made ready outside the trial's lock and then copied in with one statement a table.

They are plain tuples, as models would cost ten times the time and the memory. They wait in a
temporary table, which blocks no other writer and goes with the connection if a worker is lost.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple
from uuid import uuid4

from django.db import connection

from .models import Batch, Enrolment, ListedArm, Outcome, Row

#: Told what is being done, and the share of it that is done.
Progress = Callable[[str, float], None]
ROWS_AT_ONCE = 1000


class PlainEnrolment(NamedTuple):
    participant: str
    key: str
    arm: str
    site: str
    site_key: str
    date: date | None
    in_error: bool
    #: As JSON.
    groups: str
    supersedes_id: int | None


class PlainOutcome(NamedTuple):
    key: str
    endpoint: str
    state: int
    value: float
    extra: float | None
    date: date | None
    supersedes_id: int | None


class PlainListedArm(NamedTuple):
    participant: str
    key: str
    arm: str
    supersedes_id: int | None


Plain = PlainEnrolment | PlainOutcome | PlainListedArm
_PLAIN: dict[type[Row], Any] = {
    Enrolment: PlainEnrolment,
    Outcome: PlainOutcome,
    ListedArm: PlainListedArm,
}
_MODELS = {kind: model for model, kind in _PLAIN.items()}


def tables_of(rows: Sequence[Row | Plain]) -> list[type[Row]]:
    kinds = dict.fromkeys(map(type, rows))
    return list(dict.fromkeys(kind if issubclass(kind, Row) else _MODELS[kind] for kind in kinds))


def as_plain(row: Row | Plain) -> Plain:
    if not isinstance(row, Row):
        return row
    kind = _PLAIN[type(row)]
    cells = (getattr(row, name) for name in kind._fields)
    plain: Plain = kind(*(json.dumps(each) if isinstance(each, dict) else each for each in cells))
    return plain


@dataclass(frozen=True)
class AsModels:
    """Rows as unsaved models, each made only when it is asked for."""

    rows: Sequence[Row | Plain]

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows:
            if isinstance(row, PlainEnrolment):
                yield Enrolment(**row._asdict() | {"groups": json.loads(row.groups)})
            else:
                yield row if isinstance(row, Row) else _MODELS[type(row)](**row._asdict())


@contextmanager
def staged(rows: Sequence[Row | Plain], progress: Progress) -> Iterator[Callable[[Batch], None]]:
    """Gives the function that copies the plain rows into a batch, in their order."""
    quoted, done = connection.ops.quote_name, 0
    tables: list[tuple[str, str, str]] = []

    def publish(batch: Batch) -> None:
        for table, waiting, columns in tables:
            cursor.execute(
                f"INSERT INTO {table} (trial_id, batch_id, {columns})"
                f" SELECT %s, %s, {columns} FROM {waiting} ORDER BY id",
                [batch.trial_id, batch.pk],
            )

    with connection.cursor() as cursor:
        try:
            for model, kind in _PLAIN.items():
                if not (own := [row for row in rows if isinstance(row, kind)]):
                    continue
                table, waiting = quoted(model._meta.db_table), f"staged_{uuid4().hex}"
                columns = ", ".join(map(quoted, kind._fields))
                cursor.execute(
                    f"CREATE TEMPORARY TABLE {waiting} AS SELECT id, {columns} FROM {table} LIMIT 0"
                )
                tables.append((table, waiting, columns))
                places = f"(%s{', %s' * len(kind._fields)})"
                for start in range(0, len(own), ROWS_AT_ONCE):
                    some = own[start : start + ROWS_AT_ONCE]
                    cells = [cell for at, row in enumerate(some, start) for cell in (at, *row)]
                    values = ", ".join([places] * len(some))
                    cursor.execute(f"INSERT INTO {waiting} VALUES {values}", cells)
                    progress("Storing", (done := done + len(some)) / len(rows))
            yield publish
        finally:
            for _, waiting, _ in tables if not connection.needs_rollback else ():
                cursor.execute(f"DROP TABLE IF EXISTS {waiting}")
