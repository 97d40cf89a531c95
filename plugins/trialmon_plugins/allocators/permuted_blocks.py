"""Permuted blocks, which keep the arms close to their ratio within each stratum."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from trialmon_analyses.allocation import Allocator, Memory, Setup, Standing, Strata
from trialmon_analyses.inference import Counts, Floats
from trialmon_analyses.phrasing import listed, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Label, Name, OneOrMany, Size

#: Without `sizes`, a block holds the ratio this many times over.
DEFAULT_ROUNDS = (2, 3, 4)
Levels = Annotated[tuple[Label, ...], Field(min_length=2, max_length=50)]


class PermutedBlocks(Allocator):
    """A stratum's memory is the places that each arm has left in the open block."""

    title = "Permuted blocks"

    sizes: Annotated[OneOrMany[Size], Field(max_length=10)] | None = Field(
        default=None,
        title="Block sizes",
        description="Multiples of the ratio's sum, drawn at random; if blank, 2, 3 and 4 times it.",
    )
    by_site: Annotated[bool, Field(strict=True)] = Field(
        default=False, title="Stratify by site", description="Each site has its own blocks."
    )
    factors: Annotated[dict[Name, Levels], Field(max_length=10)] = Field(
        default={},
        title="Stratifying factors",
        description="Asked at enrolment: each combination of their levels has its own blocks.",
    )

    @field_validator("factors")
    @classmethod
    def _levels_differ(cls, factors: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for name, levels in factors.items():
            if len({level.lower() for level in levels}) < len(levels):
                raise ValueError(f"The factor {name} has a level twice.")
        return factors

    @property
    def stratified_by(self) -> Strata:
        return Strata(self.by_site, self.factors)

    def check(self, setup: Setup) -> Iterator[Problem]:
        least = sum(_lowest_terms(setup))
        for size in self.sizes or ():
            if size % least:
                cause = f"A block of {size} cannot hold the arms in their ratio."
                yield Problem("sizes", f"{cause} Use multiples of {least}.")

    def describe(self) -> str:
        # Sites read this, and the sizes would help them guess the end of a block.
        varying = " of varying size" * (self.sizes is None or len(set(self.sizes)) > 1)
        names = ["site"] * self.by_site + [spoken(name) for name in self.factors]
        strata = f", stratified by {listed(names)}" if names else ""
        return f"Participants are allocated in permuted blocks{varying}{strata}."

    def first_memory(self, setup: Setup) -> Memory:
        return np.zeros(setup.arms, np.int64)

    def openings(self, standing: Standing, memory: Memory) -> Sequence[Memory]:
        """A dropped arm's places are struck from the open block, and from every later one."""
        ratio = _lowest_terms(standing.setup)
        rounds = [size // sum(ratio) for size in self.sizes] if self.sizes else DEFAULT_ROUNDS
        left = [places * standing.is_active(arm) for arm, places in enumerate(memory)]
        one_round = [share * standing.is_active(arm) for arm, share in enumerate(ratio)]
        used_up = sum(left) == 0
        return [
            np.array(
                [now + used_up * times * new for now, new in zip(left, one_round, strict=True)]
            )
            for times in rounds
        ]

    def probabilities_given(self, standing: Standing, memory: Memory) -> Floats:
        return standing.in_proportion(list(memory))

    def remember(self, memory: Memory, arm: int | Counts) -> Memory:
        return np.array([places - (arm == index) for index, places in enumerate(memory)])


def _lowest_terms(setup: Setup) -> list[int]:
    return [share // math.gcd(*setup.ratio) for share in setup.ratio]
