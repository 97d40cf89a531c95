"""What the reader of each type of endpoint does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..monitoring.endpoints import Endpoint
from ..monitoring.protocol.columns import OutcomeColumn
from ..monitoring.records import State
from .cells import BLANKS, Cells, code_table


class Outcome(NamedTuple):
    state: State
    value: float = 0.0
    extra: float | None = None


@dataclass(frozen=True)
class Reader(ABC):
    name: str
    endpoint: Endpoint
    mapping: OutcomeColumn

    @property
    def column(self) -> str:
        return self.mapping.column or self.name

    def columns(self) -> Iterator[str]:
        """The columns that the file must have."""
        yield self.column

    @abstractmethod
    def read(self, cells: Cells) -> list[Outcome | None]:
        """Each row's outcome, or None where a fault was noted."""

    def codes(self, known: Mapping[float, Sequence[str]], *, own: bool) -> dict[str, Outcome]:
        """The codes for known outcomes and for none. One's `own` codes leave out "lost"."""
        meanings = [
            *((Outcome(State.KNOWN, value), codes) for value, codes in known.items()),
            (Outcome(State.PENDING), self.mapping.pending or ()),
            (Outcome(State.LOST), self.mapping.lost or (() if own else ("lost",))),
        ]
        blanks = dict.fromkeys(BLANKS, Outcome(State.PENDING))
        return blanks | code_table(meanings, f"columns.{self.name}")
