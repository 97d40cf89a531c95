"""A trial's allocation run again, with every participant's outcome held as it was."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..inference import Counts, Flags, Floats
from .contract import Allocator
from .draws import pick
from .sampling import work_of_asking
from .standing import Latest, Results, Setup, Standing

#: An exact sum is given up beyond this many distinct runs at once, or this much work in all.
_MOST_RUNS, _MOST_WORK = 100_000, 3_000_000


@dataclass(frozen=True)
class History:
    """What stays the same in every run. Participants are in their order of enrolment."""

    allocator: Allocator
    setup: Setup
    stratum: Counts
    #: Before each participant's assignment: whose outcomes came in, in order.
    arrivals: Mapping[int, Sequence[int]]
    #: Whether each participant's primary outcome is good.
    good: Flags
    #: The participants before whose assignment a planned look was held.
    looks: frozenset[int]
    #: What each participant adds to the sums of their arm, by (sum, participant).
    scores: Counts

    def __len__(self) -> int:
        return len(self.stratum)

    @property
    def work_per_run(self) -> int:
        asked = len(self) if self.allocator.changes == "every_outcome" else len(self.looks)
        return len(self) + asked * work_of_asking(self.allocator, self.setup.arms)


@dataclass
class Runs:
    """A batch of runs, on the last axis of every array."""

    history: History
    weight: Floats
    #: The scores so far, by (sum, arm, run).
    sums: Counts
    #: What the allocator may read, by name.
    state: dict[str, Counts]
    #: Each stratum's memory.
    memories: dict[int, Counts] = field(default_factory=dict)
    #: The arm of each participant whose outcome is yet to come in.
    waiting: dict[int, Counts] = field(default_factory=dict)
    #: The probabilities, for as long as they cannot change.
    chances: Floats | None = None
    #: How many assignments were left to chance in some run.
    by_chance: int = 0

    @classmethod
    def at_start(cls, history: History, size: int) -> "Runs":
        arms = history.setup.arms
        names = ("assigned", "good", "bad", "good_at_look", "bad_at_look")
        state = {name: np.zeros((arms, size), np.int64) for name in names}
        state["latest"] = np.repeat([[Latest().arm], [0]], size, axis=1)
        sums = np.zeros((len(history.scores), arms, size), np.int64)
        return cls(history, np.full(size, 1 / size), sums, state)

    def take(self, runs: Counts, weight: Floats) -> "Runs":
        def of(arrays: Mapping[Any, Counts]) -> dict[Any, Counts]:
            return {key: each.take(runs, axis=-1) for key, each in arrays.items()}

        return replace(
            self,
            weight=weight,
            sums=self.sums.take(runs, axis=-1),
            state=of(self.state),
            memories=of(self.memories),
            waiting=of(self.waiting),
            chances=None if self.chances is None else self.chances.take(runs, axis=-1),
        )

    def merged(self) -> "Runs":
        """Runs that no later step can tell apart, as one."""
        size = len(self.weight)
        key, bound = np.zeros(size, np.int64), 1
        arrays = [self.sums, *self.state.values(), *self.memories.values(), *self.waiting.values()]
        rows = np.concatenate([each.reshape(-1, size) for each in arrays])
        rows -= rows.min(axis=1, keepdims=True)
        for row, most in zip(rows, rows.max(axis=1).tolist(), strict=True):
            if bound * (most + 1) >= 1 << 62:
                key, bound = np.unique(key, return_inverse=True)[1], size
            if most:
                key, bound = key * (most + 1) + row, bound * (most + 1)
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        return self.take(first, np.asarray(np.bincount(which, self.weight), float))

    def _on(self, arm: Counts) -> Flags:
        return np.equal.outer(np.arange(self.history.setup.arms), arm)

    def _standing_before(self, participant: int) -> Standing:
        history, state = self.history, self.state
        for known in history.arrivals.get(participant, ()):
            arm, good = self.waiting.pop(known), history.good[known]
            state["good" if good else "bad"] += self._on(arm)
            state["latest"][0], state["latest"][1] = arm, good
            if history.allocator.changes == "every_outcome":
                self.chances = None
        if participant in history.looks:
            state["good_at_look"], state["bad_at_look"] = state["good"].copy(), state["bad"].copy()
            self.chances = None
        return Standing(
            history.setup,
            state["assigned"],
            Results(state["good"], state["bad"]),
            Results(state["good_at_look"], state["bad_at_look"]),
            Latest(state["latest"][0], state["latest"][1] > 0),
        )

    def offer(self, participant: int) -> tuple[Counts, Floats]:
        """The memories to open, by (opening, slot, run); and chances, by (opening, arm, run)."""
        allocator, setup, size = self.history.allocator, self.history.setup, len(self.weight)
        standing = self._standing_before(participant)
        memory = self.memories.get(self.history.stratum[participant])
        if memory is None:
            memory = np.repeat(allocator.first_memory(setup)[:, None], size, axis=1)
        openings = allocator.openings(standing, memory)

        def given(opened: Counts) -> Floats:
            chances = allocator.probabilities_given(standing, opened).reshape(setup.arms, -1)
            return np.broadcast_to(chances, (setup.arms, size))

        if len(memory):
            chances = np.array([given(each) for each in openings])
        else:
            self.chances = given(memory) if self.chances is None else self.chances
            chances = self.chances[None]
        self.by_chance += bool(((chances > 0) & (chances < 1)).any())
        return np.array(openings), chances

    def assign(self, participant: int, opened: Counts, arm: Counts, *, steers: bool) -> None:
        history, on = self.history, self._on(arm)
        self.state["assigned"] += on
        self.sums += history.scores[:, participant, None, None] * on
        if len(opened):
            self.memories[history.stratum[participant]] = history.allocator.remember(opened, arm)
        if steers:
            self.waiting[participant] = arm


def _in_turn(history: History) -> Iterator[tuple[int, bool]]:
    """Each participant, and whether their outcome comes in before a later assignment."""
    steering = {each for known in history.arrivals.values() for each in known}
    return ((participant, participant in steering) for participant in range(len(history)))


def _branched(runs: Runs, participant: int, *, steers: bool, only: int | None = None) -> Runs:
    openings, chances = runs.offer(participant)
    possible = chances > 0
    if only is not None:
        possible &= np.arange(chances.shape[1])[:, None] == only
    opening, arm, run = np.nonzero(possible)
    runs = runs.take(run, runs.weight[run] * chances[opening, arm, run] / len(openings))
    runs.assign(participant, openings[opening, :, run].T, arm, steers=steers)
    return runs.merged() if len(run) > 1 else runs


def every_run(history: History) -> Runs | None:
    """Every way that the assignments could have gone, with its chance; None if too many."""
    runs, work = Runs.at_start(history, 1), 0.0
    each = history.work_per_run / max(len(history), 1)
    for participant, steers in _in_turn(history):
        runs = _branched(runs, participant, steers=steers)
        size = len(runs.weight)
        work += size * each
        # The runs seldom grow fewer, so give up as soon as the rest would cost too much.
        if size > _MOST_RUNS or work + size * each * (len(history) - participant) > _MOST_WORK:
            return None
    return runs


def some_runs(history: History, size: int, rng: np.random.Generator) -> Runs:
    runs, run = Runs.at_start(history, size), np.arange(size)
    for participant, steers in _in_turn(history):
        openings, chances = runs.offer(participant)
        opened, offered = openings[0], chances[0]
        if len(openings) > 1:
            opening = rng.integers(len(openings), size=size)
            opened, offered = openings[opening, :, run].T, chances[opening, :, run].T
        runs.assign(participant, opened, pick(offered, rng.random(size)), steers=steers)
    return runs


def first_impossible(history: History, arms: Counts) -> int | None:
    """The first participant whom the allocator could not have given the arm that they had."""
    if history.allocator.adaptive:
        return _first_impossible(history, arms, list(_in_turn(history)))
    # Strata are then independent. Taken together, their unknown block sizes would multiply.
    strata = (np.flatnonzero(history.stratum == each) for each in np.unique(history.stratum))
    turns = ([(each, False) for each in own.tolist()] for own in strata)
    found = (_first_impossible(history, arms, each) for each in turns)
    return min((each for each in found if each is not None), default=None)


def _first_impossible(history: History, arms: Counts, turns: list[tuple[int, bool]]) -> int | None:
    runs = Runs.at_start(history, 1)
    for participant, steers in turns:
        runs = _branched(runs, participant, steers=steers, only=arms[participant])
        if not len(runs.weight):
            return participant
    return None
