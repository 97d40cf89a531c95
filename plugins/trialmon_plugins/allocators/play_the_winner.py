"""Zelen's play-the-winner rule (Lecoutre, section 6)."""

import numpy as np

from trialmon_analyses.allocation import NO_ARM, Allocator, Standing
from trialmon_analyses.inference import Floats


class PlayTheWinner(Allocator):
    title = "Play the winner (Zelen's rule)"
    adaptive = True
    arms = 2
    foreseeable = True
    enumerable = "stay_or_switch"

    def describe(self) -> str:
        return (
            "Allocation follows Zelen's play-the-winner rule: the first arm is drawn at random,"
            " and then the arm stays after a success and switches after a failure."
        )

    def probabilities(self, standing: Standing) -> Floats:
        latest = standing.latest
        first = np.where(latest.arm == NO_ARM, 0.5, (latest.arm == 0) == latest.good)
        return standing.in_proportion([first, 1 - first])
