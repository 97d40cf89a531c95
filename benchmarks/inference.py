"""Forecasts and intervals through the public API, from counts to answer, with nothing cached.

The expected values of the W workloads were calculated independently in R, and agree with
RBesT 1.9-0. All priors are Jeffreys'.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trialmon_analyses.inference import (
    JEFFREYS,
    Claim,
    Counts,
    Difference,
    Floats,
    predictive_probability,
)

from . import _baseline
from .timing import Row, best_time

# name, events on each arm, known and final size of each, margin, guarantee, answer, RBesT, goal
TWO_ARM_FORECASTS = [
    ("W2a", (30, 22), 50, 100, 0.0, 0.975, 0.6360913099650328, 0.523, 1000),
    ("W2b", (120, 100), 200, 500, 0.0, 0.975, 0.8442519863320773, 4.68, 1000),
    ("W2c", (30, 22), 50, 100, 0.05, 0.9, 0.5870120460210608, None, 500),
]


def one_arm_forecast() -> Floats:
    claim = Claim("rate", "above", 0.55, 0.975)
    return predictive_probability(claim, [JEFFREYS.updated(120, 200)], [800])


def two_arm_forecast(
    events: tuple[int, int], known: int, final: int, margin: float, guarantee: float
) -> Floats:
    claim = Claim("difference", "above", margin, guarantee)
    rates = [JEFFREYS.updated(count, known) for count in events]
    return predictive_probability(claim, rates, [final - known] * 2)


def interval() -> list[float]:
    found = Difference(JEFFREYS.updated(74, 94), JEFFREYS.updated(35, 56)).interval()
    return [found.low, found.high]


def every_table_at_ten_looks() -> Floats:
    claim, forecasts = Claim("difference", "above", 0, 0.975), {}
    for known in range(50, 501, 50):
        events = np.arange(known + 1)
        rates = [JEFFREYS.updated(events[:, None], known), JEFFREYS.updated(events[None], known)]
        forecasts[known] = predictive_probability(claim, rates, [500 - known] * 2)
    return np.asarray(forecasts[200][120, 100])  # the table of W2b


def mixed_sizes(events: Counts, totals: Counts) -> Floats:
    arm, control = map(JEFFREYS.updated, events, totals)
    return Difference(arm, control).above(0.02)


def _mixed_sizes() -> Iterator[Row]:
    """Simulated tables whose arms differ in size, beside the routine for single tables."""
    rng = np.random.default_rng(0)
    first = rng.binomial(300, rng.beta(8, 5, 10_000))
    totals = np.array([first, 300 - first])
    arms = rng.integers(0, 2, 2000) == np.arange(2)[:, None]
    path = (arms & (rng.random(2000) < 0.3)).cumsum(axis=1), arms.cumsum(axis=1)
    batches = {"10,000 adaptive trials": (rng.binomial(totals, 0.3), totals), "Path of 2,000": path}
    for name, counts in batches.items():
        batch = Difference(*map(JEFFREYS.updated, *counts))
        singly = best_time(partial(batch.careful_tail, 0.02, "above", np.ones(batch.shape, bool)))
        seconds = best_time(partial(mixed_sizes, *counts))
        yield Row(f"{name}, mixed sizes", seconds, "table by table", singly, goal=None)


def rows() -> Iterator[Row]:
    seconds = best_time(one_arm_forecast, expected=0.7333926879100154)
    yield Row("W1b one-arm forecast", seconds, "budget", 60e-6)
    yield Row("W1b one-arm forecast", seconds, "ph2bayes", 245e-6, goal=None, quoted=True)

    for name, events, known, final, margin, guarantee, answer, peer, goal in TWO_ARM_FORECASTS:
        ours = partial(two_arm_forecast, events, known, final, margin, guarantee)
        arm, control = ((count + 0.5, known - count + 0.5) for count in events)
        plain = partial(_baseline.forecast, arm, control, final - known, margin, guarantee)
        workload, seconds = f"{name} two-arm forecast", best_time(ours, expected=answer)
        yield Row(workload, seconds, "plain SciPy", best_time(plain, expected=answer), goal)
        if peer:
            yield Row(workload, seconds, "RBesT", peer, goal=None, quoted=True)

    limits = [0.013298441320411877, 0.3118033380024782]
    seconds = best_time(interval, expected=limits, tolerance=1e-9)
    yield Row("W3q interval of a difference", seconds, "budget", 1e-3)
    yield Row("W3q interval of a difference", seconds, "RBesT", 38e-3, goal=None, quoted=True)

    seconds = best_time(every_table_at_ten_looks, expected=0.8442519863320773)
    yield Row("Forecasts for every table, ten looks to 1,000", seconds, "budget", 1)

    yield from _mixed_sizes()

    # Equal finishes never win, and by symmetry a guarantee just over one half is met by half of
    # the others.
    equal = np.sum(JEFFREYS.updated(0, 0).predictive(50_000) ** 2)
    largest = partial(two_arm_forecast, (0, 0), 0, 50_000, 0, 0.5001)
    seconds = best_time(largest, expected=(1 - equal) / 2, spend=2)
    yield Row("Forecast from no data to 100,000", seconds, "budget", 1)
