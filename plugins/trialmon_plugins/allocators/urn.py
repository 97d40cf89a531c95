"""The randomised play-the-winner urn of Wei and Durham."""

from trialmon_analyses.allocation import Allocator
from trialmon_analyses.phrasing import counted
from trialmon_analyses.settings import Size


class Urn(Allocator):
    adaptive = True
    arms = 2

    initial: Size = 1
    add: Size = 1

    def describe(self) -> str:
        return (
            f"Allocation is drawn from an urn that starts with {counted(self.initial, 'ball')} for"
            f" each arm. A success adds {self.add} for the same arm, and a failure for the other."
        )
