"""The files that commands are given."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from trialmon_analyses.problems import Refusal
from trialmon_analyses.text import MAX_FILE_BYTES

if TYPE_CHECKING:
    from trialmon_analyses.monitoring import Protocol
    from trialmon_analyses.monitoring.records import Records

T = TypeVar("T")


def read(path: Path, reader: Callable[[bytes], T]) -> T:
    """A file through its reader. A refusal says which file it is about."""
    try:
        with path.open("rb") as file:
            return reader(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except Refusal as refusal:
        raise Refusal(f"{path} cannot be used:", *refusal.problems) from None


def _filter(conditions: list[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, value = map(str.strip, condition.partition("="))
        if not column or not equals:
            raise Refusal(f'Write --filter as COLUMN=VALUE, not "{condition}".')
        wanted.setdefault(column, []).append(value)
    return wanted


def read_data(protocol: Protocol, arguments: Namespace, notes: list[str]) -> Records:
    """The data file, joined to the randomisation list. Options come before the protocol's keys."""
    # Imported here, as a design reads no data and should start quickly.
    from trialmon_analyses.tables import read_list, read_records
    from trialmon_analyses.tables.mapping import as_keys, mapped

    options = {"sheet": arguments.sheet, "filter": _filter(arguments.filter or [])}
    if given := {key: value for key, value in options.items() if value}:
        protocol = mapped(protocol, as_keys(protocol.columns) | given)
    about, path = protocol.columns.randomisation_list, arguments.randomisation_list
    if not path and about and about.file:
        path = arguments.protocol.parent / about.file
    if path and protocol.entry == "totals":
        raise Refusal("A trial that takes totals has no randomisation list.")
    arms = read(path, partial(read_list, protocol)) if path else None
    return read(arguments.data, partial(read_records, protocol, arms=arms, notes=notes))
