"""A long table in strips, for print."""

import math

from trialmon_analyses.blocks import Table

#: A map's table is cut into strips that stand side by side, and fit a printed page under it.
_STRIPS_ACROSS, _MOST_ROWS = 2, 42


def strips(table: Table) -> list[Table]:
    rows = table.rows
    number = _STRIPS_ACROSS * math.ceil(len(rows) / (_STRIPS_ACROSS * _MOST_ROWS))
    length = math.ceil(len(rows) / number)
    starts = range(0, len(rows), length)
    return [table.model_copy(update={"rows": rows[at : at + length]}) for at in starts]
