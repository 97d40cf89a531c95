"""Marks of rows, which the audit trail keeps so that any later change to a row shows."""

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import groupby
from typing import Any, ClassVar, TypedDict

from django.db import models
from django.db.models.functions import Cast

MARK_BYTES = 16
_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


class Sealed(models.Model):
    """Give each row to `history.log` when it is stored, and again whenever it changes."""

    #: The way from a row to its trial.
    to_trial: ClassVar[str] = "trial"
    #: Fields that change without an entry in the trail.
    unsealed: ClassVar[tuple[str, ...]] = ()
    #: The rows that must have a seal.
    needs_seal: ClassVar[models.Q] = models.Q()

    class Meta:
        abstract = True

    @classmethod
    def sealed_fields(cls) -> list[str]:
        return [each.attname for each in cls._meta.concrete_fields if each.name not in cls.unsealed]


class Seal(TypedDict):
    table: str
    #: Kept with the seal, so that a later release can add a field.
    fields: list[str]
    #: The first and the last of each run of ids.
    ids: list[list[int]]
    marks: str


def _plain_json(text: str) -> str:
    """PostgreSQL reorders keys and rewrites numbers."""

    def number(digits: str) -> float:
        return float(digits) + 0.0

    return _encode(json.loads(text, parse_int=number, parse_float=number))


def _reader(field: "models.Field[Any, Any]") -> tuple[Any, Callable[[Any], object] | None]:
    """What to select, and how to make it the same on every database."""
    as_text = Cast(field.attname, models.TextField())
    readers: dict[str, tuple[Any, Callable[[Any], object] | None]] = {
        "JSONField": (as_text, cache(_plain_json)),
        "DateField": (as_text, None),
        "DateTimeField": (field.attname, lambda at: at.isoformat()),
        "FloatField": (field.attname, lambda value: value + 0.0),
        "UUIDField": (field.attname, str),
        "BinaryField": (field.attname, lambda data: sha256(data).hexdigest()),
    }
    return readers.get(field.get_internal_type(), (field.attname, None))


def marks_of(rows: "models.QuerySet[Any]", fields: Sequence[str]) -> dict[int, bytes]:
    """By id, in order."""
    readers = [_reader(rows.model._meta.get_field(name)) for name in fields]
    plain = [(at, made) for at, (_, made) in enumerate(readers) if made]
    marks, own_id = {}, fields.index("id")
    for row in rows.order_by("id").values_list(*(each for each, _ in readers)).iterator():
        cells = list(row)
        for at, made in plain:
            if cells[at] is not None:
                cells[at] = made(cells[at])
        marks[cells[own_id]] = sha256(_encode(cells).encode()).digest()[:MARK_BYTES]
    return marks


def _runs(ids: Iterable[int]) -> Iterator[list[int]]:
    for _, pairs in groupby(enumerate(ids), lambda pair: pair[1] - pair[0]):
        run = [each for _, each in pairs]
        yield [run[0], run[-1]]


def seal(rows: Iterable["Sealed | models.QuerySet[Any]"]) -> list[Seal]:
    """Rows are read back, so that what is marked is what the database holds."""
    queries, single = [], defaultdict(list)
    for each in rows:
        if isinstance(each, Sealed):
            single[type(each)].append(each.pk)
        else:
            queries.append(each)
    queries += [table._default_manager.filter(pk__in=ids) for table, ids in single.items()]
    return [
        Seal(
            table=query.model._meta.label_lower,
            fields=fields,
            ids=list(_runs(marks)),
            marks=b64encode(b"".join(marks.values())).decode(),
        )
        for query in queries
        if (marks := marks_of(query, fields := query.model.sealed_fields()))
    ]


def marks_in(sealed: Seal) -> Iterator[tuple[int, bytes]]:
    marks = b64decode(sealed["marks"])
    ids = (each for first, last in sealed["ids"] for each in range(first, last + 1))
    for at, row_id in enumerate(ids):
        yield row_id, marks[at * MARK_BYTES : (at + 1) * MARK_BYTES]
