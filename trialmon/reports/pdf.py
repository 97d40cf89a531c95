"""A report as a PDF. The template is fixed and the report is its data, so no text is ever run."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime, time
from functools import cache
from pathlib import Path

import typst

from trialmon.ui.colours import NAMED
from trialmon.ui.figures import Spec
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Block, Sentence, Table

from .drawing import Drawing
from .report import Report, printed_numbers

TEMPLATE = Path(__file__).with_name("report.typ")
MOST_COLUMNS = 7
#: A column whose cells are longer than this holds sentences, and not figures.
LONGEST_FIGURE = 44


def _width(heading: str, longest: int) -> float:
    """In letters. A heading may take two lines, and a sentence any number."""
    word = max(map(len, heading.split()), default=0)
    return 3 + min(max(longest, word, 0.6 * len(heading)), 2 * LONGEST_FIGURE)


def _tables(table: Table, title: str) -> Iterator[Spec]:
    """A table too wide for the page is continued below, with its first column again."""
    width = max(map(len, [table.header, *table.rows]))
    lines = [row + [""] * (width - len(row)) for row in [table.header, *table.rows]]
    for start in range(1, max(width, 2), MOST_COLUMNS - 1) if width else ():
        header, *rows = ([row[0], *row[start : start + MOST_COLUMNS - 1]] for row in lines)
        longest = [max((len(row[at]) for row in rows), default=0) for at in range(len(header))]
        yield {
            "kind": "table",
            "title": f"{title}, continued" if start > 1 else title,
            "header": header,
            "rows": rows,
            "wordy": [each > LONGEST_FIGURE for each in longest],
            "widths": list(map(_width, header, longest)),
        }


def _blocks(block: Block) -> Iterator[Spec]:
    if isinstance(block, Sentence):
        yield block.model_dump()
    elif isinstance(block, Table):
        yield from _tables(block, block.title)
    else:
        yield {"kind": "chart", "title": block.title, "note": block.note} | Drawing(block).as_data()
        if numbers := printed_numbers(block):
            same = numbers.title == block.title
            yield from _tables(numbers, f"{numbers.title}: the numbers" if same else numbers.title)


def _section(section: Section) -> Spec:
    blocks = [each for block in (*section.text, *section.charts) for each in _blocks(block)]
    return {"title": section.title, "failure": section.failure, "blocks": blocks}


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()


def pdf_of(report: Report) -> bytes:
    chapters = [
        {"title": each.title, "facts": each.facts, "sections": list(map(_section, each.sections))}
        for each in report.chapters
    ]
    plain = ("kind", "title", "occasion", "marking", "closed", "facts", "notices")
    data = {name: getattr(report, name) for name in plain}
    data |= {"answer": report.answer and asdict(report.answer), "colours": NAMED}
    inputs = {"report": json.dumps(data | {"chapters": chapters})}
    compiler = typst.Compiler(TEMPLATE, font_paths=_fonts(), sys_inputs=inputs)
    pdf = compiler.compile(format="pdf", timestamp=datetime.combine(report.dated, time(), UTC))
    if not isinstance(pdf, bytes):
        raise TypeError("a PDF is one file")
    return pdf
