"""Blocks, arranged for the pages."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from trialmon_analyses.blocks import Block, Chart, Table

#: A map's table is cut into strips that stand side by side, and fit a printed page under it.
_STRIPS_ACROSS, _MOST_ROWS = 2, 42


@dataclass(frozen=True)
class Section:
    title: str
    text: list[Block]
    charts: list[Chart]

    @classmethod
    def of(cls, title: str, blocks: Iterable[Block]) -> "Section":
        blocks = list(blocks)
        charts = [each for each in blocks if isinstance(each, Chart)]
        return cls(title, [each for each in blocks if not isinstance(each, Chart)], charts)


def strips(table: Table) -> list[Table]:
    rows = table.rows
    number = _STRIPS_ACROSS * math.ceil(len(rows) / (_STRIPS_ACROSS * _MOST_ROWS))
    length = math.ceil(len(rows) / number)
    starts = range(0, len(rows), length)
    return [table.model_copy(update={"rows": rows[at : at + length]}) for at in starts]
