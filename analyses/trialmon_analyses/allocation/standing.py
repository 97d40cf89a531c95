"""All that an allocator may know of a trial: a few counts for each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from ..inference import BetaPrior, Counts, Floats, Rate

#: One count for each arm. In a batch, arrays that broadcast, or one array with arms first.
PerArm: TypeAlias = Sequence[Any] | Counts
NO_ARM = -1


@dataclass(frozen=True)
class Setup:
    """What the protocol says of the arms. Arms are indices, in the protocol's order."""

    ratio: tuple[int, ...]
    control: int | None = None
    #: Each arm's prior on its event rate, if the primary endpoint is binary.
    priors: tuple[BetaPrior, ...] = ()
    events_are_good: bool = True

    @property
    def arms(self) -> int:
        return len(self.ratio)


@dataclass(frozen=True)
class Results:
    """Each arm's known primary outcomes. `better` in the protocol says which are good."""

    good: PerArm
    bad: PerArm

    @classmethod
    def none(cls, arms: int) -> Self:
        return cls((0,) * arms, (0,) * arms)

    @property
    def known(self) -> Any:
        """How many there are, over all arms."""
        return sum(self.good) + sum(self.bad)

    def rates(self, setup: Setup) -> tuple[Rate, ...]:
        """The posterior of each arm's event rate."""
        return tuple(
            prior.updated(good if setup.events_are_good else bad, good + bad)
            for prior, good, bad in zip(setup.priors, self.good, self.bad, strict=True)
        )

    def as_json(self) -> dict[str, list[int]]:
        return {"good": list(map(int, self.good)), "bad": list(map(int, self.bad))}


@dataclass(frozen=True)
class Latest:
    """The most recent primary outcome. Either field may be a batch."""

    arm: Any = NO_ARM
    good: Any = False

    def as_json(self) -> dict[str, Any]:
        return {"arm": np.asarray(self.arm).tolist(), "good": np.asarray(self.good).tolist()}


@dataclass(frozen=True)
class Standing:
    """Where one trial stands before an assignment, or a batch of trials."""

    setup: Setup
    assigned: PerArm
    now: Results
    #: The results that the latest planned look used.
    at_look: Results
    latest: Latest = field(default_factory=Latest)
    #: Whether each arm is still in the trial, if any has been dropped.
    active: Any = None

    @classmethod
    def at_start(cls, setup: Setup) -> Self:
        return cls(setup, (0,) * setup.arms, Results.none(setup.arms), Results.none(setup.arms))

    def after_look(self) -> Self:
        return replace(self, at_look=self.now)

    def is_active(self, arm: int) -> Any:
        return True if self.active is None else self.active[arm]

    def in_proportion(self, weights: Sequence[Any] | Floats) -> Floats:
        """Probabilities, arms first. Dropped arms get none; if the rest weigh 0, they share."""
        arms = self.setup.arms
        open_: Any
        if self.active is None:
            shares, open_ = np.array(np.broadcast_arrays(*weights), float), np.True_
        else:
            both = np.array(np.broadcast_arrays(*weights, *self.active), float)
            shares, open_ = both[:arms] * both[arms:], both[arms:]
        total = shares.sum(axis=0)
        if not total.all():
            shares = np.where(total > 0, shares, open_)
            total = np.where(total > 0, total, np.maximum(shares.sum(axis=0), 1))
        shares /= total
        return shares

    def as_json(self) -> dict[str, Any]:
        """One trial's standing, less its setup, which the protocol gives."""
        return {
            "assigned": list(map(int, self.assigned)),
            "now": self.now.as_json(),
            "at_look": self.at_look.as_json(),
            "latest": self.latest.as_json(),
            "active": None if self.active is None else list(map(bool, self.active)),
        }

    @classmethod
    def from_json(cls, setup: Setup, data: Mapping[str, Any]) -> Self:
        now, at_look = Results(**data["now"]), Results(**data["at_look"])
        return cls(setup, data["assigned"], now, at_look, Latest(**data["latest"]), data["active"])
