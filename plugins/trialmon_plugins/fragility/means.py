"""Missing measurements, by delta adjustment: like the known ones, but shifted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring import Metric
from trialmon_analyses.monitoring.endpoints.continuous import ContinuousTotals
from trialmon_analyses.phrasing import as_written, number

from ..models.mean_parameters import continuous
from .missing import MOST_LINES, Missing, Side

#: The map reaches at least this many standard deviations each way, within the endpoint's range.
REACH = 3
_STEPS_A_LINE = 20
_LINES_EACH_WAY = MOST_LINES // 2


@dataclass(frozen=True)
class _Shifts(Side):
    def tried(self, lines: int) -> Counts:
        """Round shifts, and the ends."""
        marks = _STEPS_A_LINE * np.arange(-_LINES_EACH_WAY, _LINES_EACH_WAY + 1)
        return np.unique(np.clip(self.expected + marks, 0, self.last))


class MissingMeans(Missing):
    """A step shifts the mean of an arm's missing outcomes, by the same amount on either arm."""

    metric = Metric(
        "shift_to_change",
        "number",
        "the least shift in the missing outcomes' means that would change the signal",
        charted=False,
    )

    @cached_property
    def sd(self) -> float:
        arms = self.context.totals
        df = sum(max(int(arm.known) - 1, 0) for arm in arms)
        return math.sqrt(sum(arm.squares for arm in arms) / max(df, 1))

    @property
    def obstacle(self) -> str:
        arms = self.context.totals
        if not any(arm.pending + arm.lost for arm in arms):
            return self.nothing_missing
        if not self.sd or any(arm.known < 2 for arm in arms):
            return "There is no map until each arm has two known outcomes, and they vary."
        return ""

    @cached_property
    def _step(self) -> float:
        least = REACH * self.sd / _LINES_EACH_WAY
        power = 10.0 ** math.floor(math.log10(least))
        return next(n * power for n in (1, 2, 4, 5, 10) if n * power >= least) / _STEPS_A_LINE

    @cached_property
    def sides(self) -> list[Side]:
        (least, greatest), sides = continuous(self.context.question).range, list[Side]()
        for index, arm in self._arms():
            totals = self.context.totals[index]
            count = int(totals.pending + totals.lost)
            down, up = (
                int(min(room / self._step, _STEPS_A_LINE * _LINES_EACH_WAY)) * (count > 0)
                for room in (totals.mean - least, greatest - totals.mean)
            )
            sides.append(_Shifts(arm, count, down + up, down))
        return sides

    def totals(self, index: int, steps: Counts) -> ContinuousTotals:
        known, side = self.context.totals[index], self.sides[index]
        shift, size = (steps - side.expected) * self._step, known.known + side.count
        # The missing have the same sample variances and covariance as the known.
        spread = 1 + max(side.count - 1, 0) / (known.known - 1)
        return ContinuousTotals(
            enrolled=size,
            known=size,
            pending=0,
            lost=0,
            mean=known.mean + shift * side.count / size,
            squares=known.squares * spread + shift**2 * side.count * known.known / size,
            baseline_mean=known.baseline_mean,
            baseline_squares=known.baseline_squares * spread,
            products=known.products * spread,
        )

    def size(self, steps: int) -> float:
        return float(f"{steps * self._step:.6g}")

    def value(self, index: int, step: int) -> float:
        return self.size(step - self.sides[index].expected)

    def departure(self, steps: int) -> str:
        size = self.size(steps)
        return f"a shift of {as_written(size)} in all ({number(size / self.sd)} SD)"

    def title(self, index: int) -> str:
        side = self.sides[index]
        return f"Shift in the mean of the {side.count:,} missing on {side.arm}"

    def falling(self, index: int, step: int) -> str:
        shift = self.value(index, step)
        mean = number(self.context.totals[index].mean + shift, spread=self.sd)
        way = f" ({as_written(abs(shift))} {'higher' if shift > 0 else 'lower'})"
        return mean + way * bool(shift)

    def shown(self, falls: str) -> str:
        return f"a mean {self.name} of {falls}"

    def assumption(self) -> str:
        text = "The missing have the SD of their own arm's known outcomes, and their mean shifted."
        if continuous(self.context.question).baseline:
            text += (
                " Their baselines, and the slope on them, are taken to be like those of the known,"
                " so the shift is at the same baseline."
            )
        return text
