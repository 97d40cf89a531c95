"""The simulation engine: many trials at once, judged by the code that judges a live look.

`simulate` does a whole run. To spread one over workers, make the same `Plan` in each, call
`run_chunk` for each of its chunks, and `combine` the sums.
"""

from collections.abc import Callable

from ...monitoring.protocol import Protocol, Scenario
from ..results import Characteristics
from .chunk import run_chunk
from .plan import MAX_SECONDS, MAX_TRIALS, Plan, common_plans, plan_of
from .sums import Sums, combine

__all__ = [
    "MAX_SECONDS",
    "MAX_TRIALS",
    "Plan",
    "Sums",
    "combine",
    "common_plans",
    "plan_of",
    "run",
    "run_chunk",
    "simulate",
]


def simulate(
    protocol: Protocol,
    scenario: Scenario,
    *,
    trials: int,
    seed: int,
    progress: Callable[[float], None] | None = None,
) -> Characteristics:
    """A design's figures under a scenario, or a Refusal.

    `progress` is told the share done after each chunk. To cancel the run, let it raise.
    """
    return run(plan_of(protocol, scenario, trials=trials, seed=seed), progress)


def run(plan: Plan, progress: Callable[[float], None] | None = None) -> Characteristics:
    sums = []
    for chunk in range(len(plan.chunks)):
        sums.append(run_chunk(plan, chunk))
        if progress:
            progress(len(sums) / len(plan.chunks))
    return combine(plan, sums)
