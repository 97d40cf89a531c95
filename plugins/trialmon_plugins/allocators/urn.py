"""The randomised play-the-winner urn of Wei and Durham."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from trialmon_analyses.allocation import Allocator, Standing
from trialmon_analyses.blocks import Table
from trialmon_analyses.inference import Floats
from trialmon_analyses.phrasing import counted
from trialmon_analyses.settings import Size


class Urn(Allocator):
    title = "Randomised play the winner (urn)"
    adaptive = True
    arms = 2
    enumerable = "counts"

    initial: Size = Field(
        default=1,
        title="Balls at the start",
        description="For each arm: more make the early assignments steadier.",
    )
    add: Size = Field(
        default=1,
        title="Balls added",
        description="For the same arm after a success, and for the other after a failure.",
    )

    def describe(self) -> str:
        return (
            f"Allocation is drawn from an urn that starts with {counted(self.initial, 'ball')} for"
            f" each arm. A success adds {self.add} for the same arm, and a failure for the other."
        )

    def _balls(self, standing: Standing) -> list[Any]:
        good, bad = standing.now.good, standing.now.bad
        return [self.initial + self.add * (good[arm] + bad[1 - arm]) for arm in (0, 1)]

    def probabilities(self, standing: Standing) -> Floats:
        return standing.in_proportion(self._balls(standing))

    def show(self, standing: Standing, arms: Sequence[str]) -> Table:
        rows = [[arm, f"{balls:,}"] for arm, balls in zip(arms, self._balls(standing), strict=True)]
        return Table(title="The urn", header=["Arm", "Balls"], rows=rows)
