"""What the checks found of one plugin."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from ..deadline import in_time
from ..monitoring.finding import why_it_failed

T = TypeVar("T")
Check = Literal[
    "declared metrics",
    "ordinary data",
    "edge data",
    "wanted metrics",
    "explanation",
    "batch equals single",
    "repeatable",
    "inputs unchanged",
    "probabilities",
    "promises",
]
#: Exact values that are worked out in two ways may differ by this much, absolute or relative.
SAME = 1e-8


class Breach(Exception):
    """A plugin broke its contract, in the way that the message says."""


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Breach(otherwise)


@dataclass(frozen=True)
class Fault:
    plugin: str
    #: Where the protocol uses it, such as `analyses.effect`.
    place: str
    check: Check
    data: str
    cause: str

    def __str__(self) -> str:
        return (
            f'The plugin "{self.plugin}" ({self.place}) fails the check "{self.check}"'
            f" on {self.data}: {self.cause.rstrip('.')}."
        )


@dataclass
class Outcome:
    plugin: str
    place: str
    faults: list[Fault] = field(default_factory=list)
    #: What is allowed and worth knowing, such as data on which a metric has no value.
    notes: list[str] = field(default_factory=list)

    def attempt(self, check: Check, data: str, work: Callable[[], T]) -> T | None:
        """What `work` gives, or None once its fault is recorded."""
        try:
            with warnings.catch_warnings():
                # Such as NumPy's for 0 / 0, which is how a NaN that nobody meant begins.
                warnings.simplefilter("error", RuntimeWarning)
                return in_time(work)
        except Exception as error:
            cause = str(error) if isinstance(error, Breach) else why_it_failed(error)
            self.faults.append(Fault(self.plugin, self.place, check, data, cause))
            return None
