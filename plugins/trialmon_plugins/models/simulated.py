"""A chance that no sum gives: seeded, with its error, and drawn more often near a threshold."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trialmon_analyses.inference import Counts, Flags
from trialmon_analyses.inference.sampling import MAX_WORK, sampled_chance
from trialmon_analyses.monitoring import Estimate

#: In a design each trial has few draws, as their noise is small beside the simulation's own.
_DRAWS_IN_A_BATCH = 300


def simulated(
    hits_in: Callable[[Counts], Flags], wanted: Any, thresholds: Sequence[float], work: int
) -> Estimate:
    """`hits_in` draws once for each flat position that it is given. Where not wanted, it is NaN."""
    shape, cases = np.shape(wanted), np.flatnonzero(wanted)
    value, error = np.full(math.prod(shape), np.nan), np.zeros(math.prod(shape))
    if len(cases):
        if value.size > 1:
            work = MAX_WORK // (_DRAWS_IN_A_BATCH * len(cases))
        found = sampled_chance(lambda some: hits_in(cases[some]), len(cases), thresholds, work)
        value[cases], error[cases] = found.value, found.error
    return Estimate(value.reshape(shape), error.reshape(shape))
