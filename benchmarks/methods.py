"""The JZS Bayes factor beside BayesFactor, and batches of trials."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trialmon_analyses import methods
from trialmon_analyses.inference.implication import ImplicationIndex
from trialmon_analyses.inference.jzs import log_bf_jzs
from trialmon_analyses.inference.normal import REFERENCE, combination
from trialmon_analyses.inference.student import BehrensFisher

from ._r import in_r
from .timing import Row, best_time

GAINS = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
SIMULATED = np.random.default_rng(8).normal(0.1, 1, 200).round(3).tolist()
# name, values, control, alternative
W8 = [
    ("W8, one sample", GAINS, None, "two_sided"),
    ("W8, two samples", FIRST, SECOND, "two_sided"),
    ("W8, one-sided", GAINS, None, "above"),
    ("JZS, 200 values", SIMULATED, None, "two_sided"),
]
BATCH = 50_000


def _log_factor(values: list[float], control: list[float] | None, alternative: str) -> float:
    return methods.mean_bayes_factor(values, control, alternative=alternative).log_bf10


def _bayes_factors() -> Iterator[Row]:
    calls = []
    for _, values, control, alternative in W8:
        data = [f"c({', '.join(map(str, each))})" for each in (values, control) if each]
        side = [] if alternative == "two_sided" else ["nullInterval = c(0, Inf)"]
        calls.append(f"ttestBF({', '.join(data + side)})@bayesFactor$bf[1]")
    peers = in_r("BayesFactor", calls)
    for place, (name, *arguments) in enumerate(W8):
        work = partial(_log_factor, *arguments)
        if peers:
            seconds, expected = peers[place]
            ours = best_time(work, expected=expected, tolerance=1e-3, spend=0.4)
            yield Row(name, ours, "BayesFactor", seconds, 30)
        elif not place:
            yield Row(name, best_time(work), "BayesFactor", 2.4e-3, 30, quoted=True)


def _batches() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    arm, control = (
        REFERENCE.updated(50, rng.normal(0, 50**-0.5, BATCH), rng.chisquare(49, BATCH))
        for _ in range(2)
    )
    pooled = combination([arm, control], [1, -1])
    works = {
        "pooled difference": lambda: pooled.posterior().above(0),
        "Behrens-Fisher": lambda: BehrensFisher(arm.posterior(), control.posterior()).above(0),
        "standardised effect": lambda: pooled.standardised().above(0.2),
        "JZS": lambda: log_bf_jzs(pooled.t(), pooled.size, pooled.df),
        "JZS, one-sided": lambda: log_bf_jzs(pooled.t(), pooled.size, pooled.df, 1, "above"),
    }
    for name, work in works.items():
        yield Row(f"{BATCH:,} trials, {name}", best_time(work, spend=0.3), "budget", 1)
    tables = rng.multinomial(340, [0.06, 0.21, 0.05, 0.68], BATCH).reshape(-1, 2, 2)
    seconds = best_time(lambda: ImplicationIndex(tables).above(0.1), spend=0)
    yield Row(f"{BATCH:,} trials, implication index", seconds, "budget", 5)


def rows() -> Iterator[Row]:
    yield from _bayes_factors()
    yield from _batches()
