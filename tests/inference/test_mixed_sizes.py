"""Batches whose arms differ in size, against the careful routine that a live look uses."""

import numpy as np
import pytest

from trialmon_analyses.inference import JEFFREYS, BetaPrior, Difference, OddsRatio, Ratio

MIXTURE = BetaPrior.mixture([(12, 30), (0.5, 0.5)], [0.8, 0.2])
PRIORS = [(JEFFREYS, JEFFREYS), (BetaPrior(0.001, 0.001), MIXTURE), (MIXTURE, BetaPrior(900, 2))]


def scattered(rng):
    totals = rng.integers(0, 60, (2, 1500))
    return rng.integers(0, totals + 1), totals


def running(rng):
    """The tables of one simulated trial, outcome by outcome."""
    arms = rng.integers(0, 2, 1500) == np.arange(2)[:, None]
    return (arms & (rng.random((2, 1500)) < [[0.3], [0.26]])).cumsum(axis=1), arms.cumsum(axis=1)


def large(rng):
    first = rng.binomial(40_000, 0.5, 1500)
    totals = np.array([first, 40_000 - first])
    return rng.binomial(totals, 0.02), totals


@pytest.mark.parametrize("tables", [scattered, running, large])
@pytest.mark.parametrize(
    ("kind", "cut", "priors"),
    [(Difference, -0.01, PRIORS[0]), (Ratio, 1, PRIORS[1]), (OddsRatio, 0.8, PRIORS[2])],
)
def test_tails(tables, kind, cut, priors):
    events, totals = tables(np.random.default_rng(1))
    batch = kind(*map(BetaPrior.updated, priors, events, totals))
    some = np.arange(1500) % 23 == 0
    for side in ("above", "below"):
        careful = batch.careful_tail(cut, side, some)
        assert batch.tail(cut, side)[some] == pytest.approx(careful, rel=1e-7, abs=1e-16)


@pytest.mark.parametrize("priors", PRIORS)
def test_logarithms_keep_the_smallest_tails(priors):
    events, totals = scattered(np.random.default_rng(2))
    events, totals = events + np.array([[0], [110]]), totals + 110
    logs = Difference(*map(BetaPrior.updated, priors, events, totals)).log_superiority("above")
    for table in [*range(0, 1500, 300), logs.argmin()]:
        alone = Difference(*map(BetaPrior.updated, priors, events[:, table], totals[:, table]))
        assert logs[table] == pytest.approx(alone.log_superiority("above"), abs=1e-8)
