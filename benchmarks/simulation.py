"""Simulated designs through `simulate`, from a checked protocol to its figures.

Where a figure is known from elsewhere, the run must come within four standard errors of it.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trialmon_analyses.design.simulation import simulate
from trialmon_analyses.inference import UNIFORM
from trialmon_analyses.inference.best import probability_best
from trialmon_analyses.monitoring import read_protocol

from ._r import in_r
from .timing import Row, best_time

EXAMPLES = Path(__file__).parents[1] / "examples"
SLOW = "accrual_per_month = 30\ndelay_days = 60\nloss_rate = 0.1\n"
_RPACT = """getSimulationRates(design, pi1 = 0.35, pi2 = 0.25, plannedSubjects = 1:5 * 100,
  maxNumberOfIterations = 100000, seed = 1)$overallReject"""
_RPACT_DESIGN = 'design <- getDesignGroupSequential(kMax = 5, alpha = 0.03, typeOfDesign = "P")'


def _example(name: str) -> str:
    return (EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")


def _seconds(
    text: str, scenario: str, trials: int, success: float | None = None, error: float = 0.0
) -> float:
    protocol = read_protocol(text)

    def run() -> float:
        return simulate(protocol, protocol.scenarios[scenario], trials=trials, seed=1).success

    return best_time(run, expected=success, tolerance=4 * error, spend=2)


def _four_arms() -> Iterator[Row]:
    text = _example("four-arms")
    endless = text.replace("above = 0.99", "above = 1").replace("below = 0.01", "below = 0")
    # The chance of a winner in 900 trials of adaptr 1.4.0, and its standard error.
    for name, protocol, scenario, success, error in [
        ("W6alt", text, "one_ahead", 0.2244, 0.0139),
        ("W6null", text, "null", 0.0022, 0.0016),
        ("W6alt-nostop", endless, "one_ahead", 0, 0),
    ]:
        seconds = _seconds(protocol, scenario, 12_000, success, error)
        yield Row(f"{name}, 12,000 trials", seconds, "budget", 1.0)
        if name == "W6alt":
            yield Row(f"{name}, 12,000 trials", seconds, "adaptr", 400.0, goal=None, quoted=True)


def _other_shapes() -> Iterator[Row]:
    five, four = _example("five-looks"), _example("four-arms")
    seconds = _seconds(five, "gain", 100_000, 0.6167794432509032, 0.0016)
    for peer, _ in in_r("rpact", [_RPACT], _RPACT_DESIGN):
        yield Row("W4 simulated, 100,000 trials", seconds, "rpact", peer, goal=2)
    yield Row("W4 simulated, 100,000 trials", seconds, "budget", 1.0)

    urn = five.replace("[looks]", '[allocation]\nplugin = "randomised_play_the_winner"\n[looks]')
    harm = five.replace('signal = "harm"', 'signal = "harm"\nfrom = 20')
    for name, text, scenario, budget in [
        ("Five looks, delay and loss", five + SLOW, "gain", 1),
        ("Forecasts, window and loss", _example("delayed-outcomes"), "gain", 1),
        ("Five looks, the urn", urn, "gain", 1),
        ("Harm after each of 500 outcomes", harm, "gain", 1),
        ("W6 with delay and loss", four + SLOW, "one_ahead", 2),
        (
            "Four equal arms, drops, delay",
            four.replace('plugin = "thompson"', "") + SLOW,
            "one_ahead",
            3,
        ),
    ]:
        yield Row(f"{name}, 2,500 trials", _seconds(text, scenario, 2500), "budget", budget)


def _best_arm() -> Iterator[Row]:
    events = np.random.default_rng(0).binomial(5000, 0.3, 20).tolist()
    rates = [UNIFORM.updated(each, 5000) for each in events]
    seconds = best_time(lambda: probability_best(rates, highest=True), spend=0.2)
    yield Row("Pr(best), 20 arms of 5,000", seconds, "budget", 5e-3)


def rows() -> Iterator[Row]:
    yield from _four_arms()
    yield from _other_shapes()
    yield from _best_arm()
