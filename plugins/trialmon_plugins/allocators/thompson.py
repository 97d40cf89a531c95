"""Thompson allocation: each arm's chance follows the probability that it is the best."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from trialmon_analyses.allocation import Allocator, Changes, Setup, Standing
from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.best import probability_best
from trialmon_analyses.phrasing import as_written, counted
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability, Size


class Thompson(Allocator):
    title = "Thompson allocation"
    adaptive = True

    burn_in: Size = Field(
        default=1,
        title="Burn-in",
        description="The arms have equal chances until an update has this many outcomes.",
    )
    power: Annotated[Number, Field(gt=0, le=1)] = Field(
        default=1.0,
        title="Tempering power",
        description="Below 1, it draws the chances towards equality.",
    )
    floor: Annotated[Number, Field(ge=0, lt=0.5)] = Field(
        default=0.0, title="Least chance", description="Of any arm still in the trial."
    )
    control_share: Probability | None = Field(
        default=None,
        title="Control's share",
        description="Its chance throughout, while the other arms compete for the rest.",
    )
    update: Literal["at_looks", "every_outcome"] = Field(
        default="at_looks",
        title="Chances change",
        description="At each planned look, or after every outcome.",
    )

    @property
    def changes(self) -> Changes:
        return self.update

    def check(self, setup: Setup) -> Iterator[Problem]:
        competing, room = setup.arms, 1.0
        if self.control_share:
            competing, room = competing - 1, 1 - self.control_share
            if setup.control is None:
                yield Problem("control_share", "Name the control with `control`.")
            if self.control_share < self.floor:
                yield Problem("control_share", "This is below the `floor`.")
        if competing < 2:
            others = " besides a control with a fixed share" * bool(self.control_share)
            yield Problem("plugin", f"This rule needs at least two arms{others}.")
        elif self.floor * competing >= room:
            cause = f"With {competing} arms sharing {room:g}, this leaves nothing to adapt."
            yield Problem("floor", f"{cause} Keep it below {room / competing:.4g}.")

    def describe(self) -> str:
        tempered = f", to the power {as_written(self.power)}" * (self.power != 1)
        when = "at each planned look" if self.update == "at_looks" else "after every outcome"
        text = (
            f"Each arm's chance is in proportion to the probability that it is the best{tempered},"
            f" updated {when}"
        )
        text += f" from {counted(self.burn_in, 'outcome')} on." if self.burn_in > 1 else "."
        if self.control_share:
            text += f" The control keeps a chance of {as_written(self.control_share)}."
        if self.floor:
            text += f" No arm's chance falls below {as_written(self.floor)}."
        return text

    def probabilities(self, standing: Standing) -> Floats:
        setup = standing.setup
        results = standing.at_look if self.update == "at_looks" else standing.now
        protected = setup.control if self.control_share else None
        *active, adapting = np.broadcast_arrays(
            *map(standing.is_active, range(setup.arms)), results.known >= self.burn_in
        )
        competing = np.array([each & (arm != protected) for arm, each in enumerate(active)])
        weights = competing.astype(float)
        if adapting.any():
            # Where no arm competes, any answer will do.
            among = competing | ~competing.any(axis=0)
            best = probability_best(
                results.rates(setup), highest=setup.events_are_good, active=list(among)
            )
            weights *= np.where(adapting, np.moveaxis(best, -1, 0) ** self.power, 1.0)
        room = 1.0
        if protected is not None:
            room = 1 - (self.control_share or 0.0) * active[protected]
        shares = _floored(weights, competing * self.floor, room)
        if protected is not None:
            shares[protected] = self.control_share
        return standing.in_proportion(shares)


def _floored(weights: Floats, floors: Floats, room: Floats | float) -> Floats:
    """Share out `room` by weight. An arm below its floor is held there, and the rest rescaled."""
    held = np.zeros(weights.shape, bool)
    while True:
        free = weights * ~held
        total = free.sum(axis=0)
        scale = (room - (floors * held).sum(axis=0)) / np.where(total > 0, total, 1)
        shares = np.where(held, floors, free * scale)
        if not (low := shares < floors).any():
            return shares
        held |= low
