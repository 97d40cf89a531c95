"""A table's rows as lines of JSON, which are exact and the same for every database."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BufferedIOBase
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import connections, models
from django.db.models.functions import Cast

Field = models.Field[Any, Any]
Convert = Callable[[Any], Any]
MICROSECOND = timedelta(microseconds=1)
#: To JSON and back, for the fields whose values JSON does not have.
CODES: dict[str, tuple[Convert, Convert]] = {
    "BinaryField": (lambda data: b64encode(data).decode(), b64decode),
    "DateField": (date.isoformat, date.fromisoformat),
    "DateTimeField": (datetime.isoformat, datetime.fromisoformat),
    "DecimalField": (str, Decimal),
    "DurationField": (lambda span: span // MICROSECOND, lambda count: count * MICROSECOND),
    "TimeField": (time.isoformat, time.fromisoformat),
    "UUIDField": (str, UUID),
}
#: Rows are fetched so that about this much is in memory, going by those just read.
BYTES_AT_ONCE, MOST_AT_ONCE = 1_000_000, 2000
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def fields_of(model: type[models.Model]) -> dict[str, Field]:
    """By column."""
    fields = model._meta.local_concrete_fields
    return {each.column: each for each in fields if not each.generated}


def kind_of(field: Field) -> str:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    return field.get_internal_type()


def _converted(row: Sequence[Any], converters: list[tuple[int, Convert]]) -> list[Any]:
    cells = list(row)
    for at, convert in converters:
        if cells[at] is not None:
            cells[at] = convert(cells[at])
    return cells


def dump(model: type[models.Model]) -> Iterator[bytes]:
    """Some lines at a time. Call it in a snapshot."""
    fields = list(fields_of(model).values())
    kinds = [kind_of(each) for each in fields]
    encoders = [(at, CODES[kind][0]) for at, kind in enumerate(kinds) if kind in CODES]
    # JSON stays text, which keeps its numbers as written and its null apart from SQL's.
    columns = [
        Cast(each.attname, models.TextField()) if kind == "JSONField" else each.attname
        for each, kind in zip(fields, kinds, strict=True)
    ]
    every = model._base_manager.order_by("pk").values_list(*columns)
    rest, at_once, key = every, 1, fields.index(model._meta.pk)
    while rows := list(rest[:at_once]):
        lines = "".join([_encode(_converted(row, encoders)) + "\n" for row in rows]).encode()
        yield lines
        rest = every.filter(pk__gt=rows[-1][key])
        # One upload's file may be as large as a hundred thousand outcomes.
        if "BinaryField" not in kinds:
            fitting = BYTES_AT_ONCE * len(rows) // len(lines)
            at_once = max(1, min(2 * at_once, fitting, MOST_AT_ONCE))


def load(model: type[models.Model], columns: list[str], lines: BufferedIOBase) -> None:
    """By SQL, so that no default, signal or `auto_now` has a say."""
    connection, by_column = connections["default"], fields_of(model)

    def decoder(field: Field) -> Convert:
        decode = CODES[kind_of(field)][1]
        if kind_of(field) == "BinaryField":
            return decode
        return lambda cell: field.get_db_prep_value(decode(cell), connection, prepared=True)

    fields = [by_column[each] for each in columns]
    decoders = [(at, decoder(each)) for at, each in enumerate(fields) if kind_of(each) in CODES]

    def some_rows() -> list[list[Any]]:
        return [_converted(json.loads(line), decoders) for line in lines.readlines(BYTES_AT_ONCE)]

    quoted = connection.ops.quote_name
    target = f"{quoted(model._meta.db_table)} ({', '.join(map(quoted, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in chain.from_iterable(iter(some_rows, [])):
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(columns))
            # Given them all, Django would keep every row until the last.
            while rows := some_rows():
                cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)
