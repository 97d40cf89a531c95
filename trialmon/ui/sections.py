"""Blocks, arranged for a page: the words first, then the charts side by side."""

from collections.abc import Iterable
from dataclasses import dataclass

from trialmon_analyses.blocks import Block, Sentence, Table


@dataclass(frozen=True)
class Section:
    title: str
    text: list[Block]
    charts: list[Block]
    failure: str = ""

    @classmethod
    def of(cls, title: str, blocks: Iterable[Block], failure: str = "") -> "Section":
        section = cls(title, [], [], failure)
        for block in blocks:
            (section.text if isinstance(block, Sentence | Table) else section.charts).append(block)
        return section

    def __bool__(self) -> bool:
        return bool(self.text or self.charts or self.failure)
