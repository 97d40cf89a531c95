"""A report as plain data, for any renderer."""

from dataclasses import dataclass
from datetime import date

from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Block, Forest, Map, Table

#: A chart's numbers are printed under it if they have no more rows than this.
MOST_PRINTED_ROWS = 25
Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Answer:
    signal: str
    headline: str
    advice: str
    reasons: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Chapter:
    title: str
    #: A section with no title follows straight on from the chapter's.
    sections: list[Section]
    facts: Facts | tuple[()] = ()

    @classmethod
    def of(cls, title: str, *sections: Section) -> "Chapter":
        return cls(title, list(filter(None, sections)))


@dataclass(frozen=True)
class Report:
    #: Such as "Closed report".
    kind: str
    title: str
    #: Which look, or which day.
    occasion: str
    #: Who may read it. It heads every page.
    marking: str
    closed: bool
    #: The PDF's only timestamp, so that the same report is the same file.
    dated: date
    facts: Facts
    chapters: list[Chapter]
    answer: Answer | None = None
    #: What a reader must know before anything else.
    notices: tuple[str, ...] = ()


def printed_numbers(block: Block) -> Table | None:
    """Paper has no pointer, so a chart's numbers follow it where they are few enough to read."""
    if block.kind == "sentence" or isinstance(block, Table | Map):
        return None
    few = 0 < len(block.table.rows) <= MOST_PRINTED_ROWS
    return block.table if few or isinstance(block, Forest) else None
