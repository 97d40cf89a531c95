"""A reference: inputs, the values that someone else got from them, and how trialmon gets them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

#: By file under references/, its title.
COLLECTIONS = {
    "worked_examples": "Worked examples of Lecoutre and Noël",
    "published_designs": "Published designs",
    "peer_values": "Values from other software",
}
Solver = Callable[..., Any]
_SOLVERS: dict[tuple[str, ...], Solver] = {}


@dataclass(frozen=True)
class Reference:
    name: str
    collection: str
    source: str
    inputs: dict[str, Any]
    #: A number, or lists and tables of them. None stands where the source has no usable figure.
    value: Any
    #: One for all of the value, or one for each of its parts.
    abs_tol: Any = 0.0
    rel_tol: float = 0.0
    #: The source's standard errors, if it simulated.
    error: Any = 0.0

    def solve(self) -> Any:
        """What trialmon gives for the inputs. A solver never sees the value."""
        [solver] = [each for starts, each in _SOLVERS.items() if self.name.startswith(starts)]
        found = solver(**self.inputs)
        if isinstance(found, ByName):
            name = self.name.replace("-", "_")
            return next(each for end, each in found.items() if name.endswith(end))
        return found


class ByName(dict[str, Any]):
    """Answers to references that share their inputs, by how each one's name ends."""


def solves(*starts: str) -> Callable[[Solver], Solver]:
    """Marks a function as taking the inputs of the references whose names start so."""
    return lambda solver: _SOLVERS.setdefault(starts, solver)


def require(holds: Any, what: str) -> None:
    """For whatever else a source states, beside its values."""
    if not holds:
        raise ValueError(f"it is not so that {what}")


def references() -> list[Reference]:
    folder = Path(__file__).with_name("references")
    return [
        Reference(name, collection, **each)
        for collection in COLLECTIONS
        for name, each in json.loads((folder / f"{collection}.json").read_bytes()).items()
    ]
