"""Checking a trial's rows against the marks in its audit trail."""

import json
from collections import defaultdict
from collections.abc import Iterator

from django.apps import apps

from trialmon.trials.models import Trial
from trialmon.trials.seals import Sealed, marks_in, marks_of
from trialmon_analyses.problems import Problem

#: By row: the fields that were sealed, the mark, and the number of the entry that has it.
Marks = dict[int, tuple[tuple[str, ...], bytes, int]]


def _latest_marks(trial: Trial) -> dict[str, Marks]:
    found: dict[str, Marks] = defaultdict(dict)
    entries = trial.events.exclude(seals="[]").order_by("number").values_list("number", "seals")
    for number, text in entries.iterator():
        try:
            for seal in json.loads(text):
                marks, fields = found[seal["table"]], tuple(seal["fields"])
                marks.update((row, (fields, mark, number)) for row, mark in marks_in(seal))
        except (ValueError, LookupError, TypeError):
            # The check of the chain names this entry, and its rows are named as having none.
            continue
    return found


def _place(table: type[Sealed], row: int) -> str:
    """By its id and its participant alone, as whoever reads this may be blinded."""
    rows = table._default_manager.filter(pk=row)
    key = getattr(rows.first(), "key", None)
    return f"{table._meta.db_table} row {row}" + f" (participant {key})" * bool(key)


def _altered(trial: Trial, table: type[Sealed], sealed: Marks) -> Iterator[Problem]:
    own = table._default_manager.filter(**{table.to_trial: trial})
    known = set(table.sealed_fields())
    now = {
        fields: marks_of(own, fields)
        for fields in {fields for fields, _, _ in sealed.values()}
        if "id" in fields and known.issuperset(fields)
    }
    for row, (fields, mark, entry) in sealed.items():
        if (found := now.get(fields, {}).get(row)) is None:
            yield Problem(_place(table, row), f"It has been removed since audit entry {entry}.")
        elif found != mark:
            cause = f"It has been altered or moved since audit entry {entry}."
            yield Problem(_place(table, row), cause)
    for row in own.filter(table.needs_seal).order_by("pk").values_list("pk", flat=True):
        if row not in sealed:
            yield Problem(_place(table, row), "No audit entry records it.")


def altered_rows(trial: Trial) -> Iterator[Problem]:
    marks = _latest_marks(trial)
    for table in apps.get_models():
        if issubclass(table, Sealed):
            yield from _altered(trial, table, marks[table._meta.label_lower])
