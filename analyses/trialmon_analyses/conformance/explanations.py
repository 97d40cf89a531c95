"""Whether blocks can be stored, and drawn by every renderer."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ..blocks import Chart, Forest, Map, Sentence, Table
from .outcome import Breach, demand


def checked_blocks(blocks: Iterable[Any]) -> list[Any]:
    """The blocks as they would be stored."""
    stored = []
    for block in blocks:
        if not isinstance(block, Sentence | Table | Chart | Forest | Map):
            raise Breach(f"it gave {block!r:.40}, which is not a block")
        if isinstance(block, Sentence):
            _check_words([block.text])
        else:
            _check_table(block if isinstance(block, Table) else block.table)
            _check_sizes(block)
        try:
            stored.append(json.dumps(block.model_dump(mode="json"), allow_nan=False))
        except ValueError:
            cause = f"a {block.kind} holds NaN or infinity, which cannot be stored"
            raise Breach(f"{cause}. Use None for a gap") from None
    return stored


def _check_words(texts: Iterable[str]) -> None:
    for text in texts:
        demand(not re.search(r"\bnan\b", text), f'a reader would see "nan" in "{text}"')


def _check_table(table: Table) -> None:
    for row in table.rows:
        cause = f'a row of "{table.title}" has {len(row)} cells for {len(table.header)} headings'
        demand(len(row) == len(table.header), cause)
        _check_words(row)


def _check_sizes(block: Table | Chart | Forest | Map) -> None:
    if isinstance(block, Chart):
        for each in block.series:
            sizes = {len(each.x), len(each.y), len(each.labels or each.x)}
            demand(len(sizes) == 1, f'the x, y and labels of "{each.name}" differ in length')
    elif isinstance(block, Forest):
        for row in block.rows:
            demand(
                len(row.spans) == len(block.series), f'"{row.name}" lacks a span for each series'
            )
    elif isinstance(block, Map):
        sizes_fit = [len(row) for row in block.cells] == [len(block.columns)] * len(block.rows)
        demand(sizes_fit, f'the cells of "{block.title}" do not fit its rows and columns')
        used = {cell for row in block.cells for cell in row}
        demand(used <= set(range(len(block.zones))), f'a cell of "{block.title}" is in no zone')
