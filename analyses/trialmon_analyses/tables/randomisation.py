"""A randomisation list: each id's arm, kept apart from the outcomes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..monitoring.protocol import Protocol
from ..monitoring.protocol.columns import Columns, RandomisationList
from ..monitoring.records import Participants
from ..problems import Problem, refuse_if_any
from .cells import Cells
from .participants import first_rows, ids_in
from .sheet import read_sheet


def columns_of_list(protocol: Protocol) -> Columns:
    """The part of the protocol's mapping that is about the list."""
    columns = protocol.columns
    about = columns.randomisation_list or RandomisationList()
    ids = columns.participant.changed(column=about.participant or columns.participant.column)
    return Columns(participant=ids, arm=columns.arm, sheet=about.sheet)


def read_list(protocol: Protocol, data: bytes, columns: Columns | None = None) -> dict[str, int]:
    """Each id's arm, as an index into the protocol's arms."""
    columns = columns or columns_of_list(protocol)
    id_column = columns.participant.column or "participant"
    sheet = read_sheet(data, {id_column: True, columns.arm.column or "arm": True}, columns)
    cells = Cells(protocol.changed(columns=columns), sheet)
    ids, arms = ids_in(cells, id_column), cells.arms()
    kept = first_rows(cells, ids, {"arm": arms})
    cells.refuse_if_faulty()
    return {ids[row]: arms[row] or 0 for row in kept}


def joined(protocol: Protocol, file: Participants, arms: Mapping[str, int]) -> Participants:
    """A list may run ahead of enrolment, so being on it enrols nobody."""
    by_key = {name.casefold(): arm for name, arm in arms.items()}
    cause = "This participant is not on the randomisation list."
    refuse_if_any(Problem(name, cause) for name in file.ids if name.casefold() not in by_key)
    if any(each.window_days for each in protocol.endpoints.values()):
        cause = "The outcome window needs the date of enrolment."
        refuse_if_any(Problem(name, cause) for name in file.ids[np.isnat(file.enrolled)])
    return replace(file, arm=np.array([by_key[name.casefold()] for name in file.ids]))
