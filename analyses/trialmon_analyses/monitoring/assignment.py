"""A live assignment, and the proof that it followed the protocol."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..allocation import Standing, keyed_draw, pick
from ..problems import Problem, Refusal
from .protocol import Protocol
from .standing import setup_of

#: Another machine may round a probability differently, but never by this much.
_SAME = 1e-9


@dataclass(frozen=True)
class Assignment:
    """All of it is closed: any field but the number can give away an arm or a result."""

    #: From 1, in the order that the trial's assignments were made.
    number: int
    #: An index into the protocol's arms.
    arm: int
    probabilities: tuple[float, ...]
    draw: float
    #: What the allocator was told.
    standing: Standing
    #: What the stratum remembers afterwards. Give it to the stratum's next assignment.
    memory: tuple[int, ...]

    def as_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "arm": self.arm,
            "probabilities": list(self.probabilities),
            "draw": self.draw,
            "standing": self.standing.as_json(),
            "memory": list(self.memory),
        }

    @classmethod
    def from_json(cls, protocol: Protocol, data: Mapping[str, Any]) -> Self:
        return cls(
            number=data["number"],
            arm=data["arm"],
            probabilities=tuple(map(float, data["probabilities"])),
            draw=float(data["draw"]),
            standing=Standing.from_json(setup_of(protocol), data["standing"]),
            memory=tuple(data["memory"]),
        )


def assign(
    protocol: Protocol, standing: Standing, memory: Sequence[int] | None, secret: bytes, number: int
) -> Assignment:
    """One participant's arm. `memory` is None for the first participant of a stratum."""
    allocator, arms = protocol.allocator, range(len(protocol.arms))
    active = np.array([bool(standing.is_active(arm)) for arm in arms])
    if not active.any():
        raise Refusal("Every arm has been dropped, so nobody can be assigned.")
    kept = allocator.first_memory(standing.setup) if memory is None else np.array(memory, np.int64)
    openings = allocator.openings(standing, kept)
    opened = openings[int(keyed_draw(secret, "opening", number) * len(openings))]
    chances = np.asarray(allocator.probabilities_given(standing, opened), float)
    sound = chances.shape == active.shape and (chances >= 0).all() and not chances[~active].any()
    if not sound or abs(chances.sum() - 1) > _SAME:
        # The values themselves are closed, and a site may read this.
        raise Refusal(
            f'The plugin "{protocol.allocation.plugin}" did not give probabilities for the arms'
            " that are in the trial, so nobody was assigned."
        )
    draw = keyed_draw(secret, "arm", number)
    arm = int(pick(chances, draw))
    after = tuple(allocator.remember(opened, arm).tolist())
    return Assignment(number, arm, tuple(chances.tolist()), draw, standing, after)


def discrepancies(
    protocol: Protocol, secret: bytes, stored: Iterable[tuple[str, Assignment]]
) -> Iterator[Problem]:
    """Replay a trial's assignments, given in order with their strata. No problem names an arm."""
    memories: dict[str, tuple[int, ...]] = {}
    expected = 1
    for stratum, each in stored:
        place = f"assignment {each.number}"
        if each.number != expected:
            yield Problem(place, f"It stands where assignment {expected} should.")
        expected = each.number + 1
        try:
            again = assign(protocol, each.standing, memories.get(stratum), secret, each.number)
        except (Refusal, ValueError, TypeError, IndexError):
            yield Problem(place, "It cannot be replayed from what is stored.")
            memories[stratum] = each.memory
            continue
        memories[stratum] = again.memory
        alike = {
            "arm": each.arm == again.arm,
            "draw": each.draw == again.draw,
            "set of probabilities": len(each.probabilities) == len(again.probabilities)
            and np.abs(np.subtract(each.probabilities, again.probabilities)).max() <= _SAME,
            "memory of its stratum": each.memory == again.memory,
        }
        for what in (what for what, same in alike.items() if not same):
            yield Problem(place, f"The stored {what} is not what the protocol gives.")
