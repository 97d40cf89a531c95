"""Blocks as text in a terminal."""

import sys
import textwrap
import unicodedata
from collections.abc import Iterable

from tabulate import tabulate

from trialmon_analyses.monitoring import Block, Sentence

WIDTH = 96


def _inert(text: str) -> str:
    """Users' text must not be able to drive the terminal."""
    return "".join("�" if unicodedata.category(each) == "Cc" else each for each in text)


def heading(text: str, rule: str = "-") -> str:
    return f"{_inert(text)}\n{rule * min(len(text), WIDTH)}"


def rendered(block: Block) -> str:
    if isinstance(block, Sentence):
        return textwrap.fill(_inert(block.text), WIDTH)
    table = block if block.kind == "table" else block.table
    header, *rows = ([_inert(cell) for cell in row] for row in [table.header, *table.rows])
    body = tabulate(rows, header, disable_numparse=True)
    return f"{_inert(table.title)}\n{textwrap.indent(body, '  ')}"


def show(parts: Iterable[Block | str]) -> None:
    text = "\n\n".join(part if isinstance(part, str) else rendered(part) for part in parts)
    # A terminal that lacks a character should still get the numbers.
    encoding = sys.stdout.encoding
    print(text.replace("−", "-").encode(encoding, "backslashreplace").decode(encoding))
