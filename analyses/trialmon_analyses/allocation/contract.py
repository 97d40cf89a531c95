"""What an allocator plugin is."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from ..blocks import Table
from ..inference import Counts, Floats
from ..problems import Problem
from ..registry import Registry
from ..settings import Settings
from .standing import Setup, Standing
from .strata import Strata

Changes: TypeAlias = Literal["never", "at_looks", "every_outcome"]
#: What a rule keeps for one stratum: whole numbers on the first axis, then the batch.
Memory: TypeAlias = Counts


class Allocator(Settings):
    """An allocation rule: a pure, batched function of a standing. Its fields are its settings."""

    title: ClassVar[str]
    #: Whether outcomes steer it. If not, forecasts and designs fill the arms in their ratio.
    adaptive: ClassVar[bool] = False
    #: The number of arms it serves, if it does not serve any number.
    arms: ClassVar[int | None] = None
    #: Whether a site can tell the next treatment. Locking such a rule takes an acknowledgement.
    foreseeable: ClassVar[bool] = False
    #: For two arms, a promise that makes forecasts and designs exact. `counts`: it reads only
    #: `standing.now`. `stay_or_switch`: it stays after a good outcome and switches after a bad.
    enumerable: ClassVar[Literal["counts", "stay_or_switch"] | None] = None

    @property
    def changes(self) -> Changes:
        """When `probabilities` can change, other than by a drop. Simulation draws up to then."""
        return "every_outcome" if self.adaptive else "never"

    @property
    def stratified_by(self) -> Strata:
        return Strata()

    def check(self, setup: Setup) -> Iterable[Problem]:
        """Whatever keeps these settings from serving these arms."""
        return ()

    @abstractmethod
    def describe(self) -> str:
        """The rule in a sentence."""

    def probabilities(self, standing: Standing) -> Floats:
        """Each arm's chance, arms first. The other axes broadcast against the batch."""
        return standing.in_proportion(standing.setup.ratio)

    def show(self, standing: Standing, arms: Sequence[str]) -> Table | None:
        """The state of one trial, if there is more to it than probabilities. A closed result."""
        return None

    # Only a rule that remembers, as blocks do, needs the rest.

    def first_memory(self, setup: Setup) -> Memory:
        """The memory of a stratum before its first participant."""
        return np.zeros(0, np.int64)

    def openings(self, standing: Standing, memory: Memory) -> Sequence[Memory]:
        """Equally likely memories to go on from. One is drawn before each assignment."""
        return [memory]

    def probabilities_given(self, standing: Standing, memory: Memory) -> Floats:
        """Each arm's chance in one stratum."""
        return self.probabilities(standing)

    def remember(self, memory: Memory, arm: int | Counts) -> Memory:
        """The memory after an assignment."""
        return memory


ALLOCATORS = Registry("trialmon.allocators", Allocator)  # type: ignore[type-abstract]
