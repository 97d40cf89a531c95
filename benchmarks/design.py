"""Exact design evaluation: W4 beside rpact, a large design, and calibration."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from trialmon_analyses.design import calibrate, evaluate, evaluate_scenario
from trialmon_analyses.monitoring import read_protocol

from .timing import Row, best_time

FIVE_LOOKS = Path(__file__).parent.parent / "examples" / "five-looks.toml"
#: The chance of a winner under rates of 0.35 and 0.25, from an independent calculation in R.
W4_WINNER = 0.6171106365280499
FUTILITY = """
[[rules]]
signal = "futility"
when = { metric = "forecast.probability", below = 0.05 }
"""
#: rpact's nearest design: five equal looks, with one boundary at every look.
RPACT = """
suppressMessages(library(rpact))
design <- getDesignGroupSequential(kMax = 5, alpha = 0.03, typeOfDesign = "P")
run <- function(trials) getSimulationRates(design, pi1 = 0.35, pi2 = 0.25,
  plannedSubjects = 100 * (1:5), maxNumberOfIterations = trials, seed = 1)
invisible(run(100))
cat(min(replicate(2, system.time(run(100000))[["elapsed"]])))
"""


def _w4() -> Iterator[Row]:
    protocol = read_protocol(FIVE_LOOKS.read_bytes())

    def winner() -> float:
        figures = evaluate_scenario(protocol, "gain")
        return figures.success + figures.harm

    name, seconds = "W4, five looks", best_time(winner, expected=W4_WINNER)
    if not (rscript := shutil.which("Rscript")):
        yield Row(name, seconds, "rpact, 100,000 trials", 3.8, 200, quoted=True)
        return
    ran = subprocess.run([rscript, "-e", RPACT], capture_output=True, text=True, check=True)
    peer = float(ran.stdout)
    yield Row(name, seconds, "rpact, 100,000 trials", peer, 200)
    whole = best_time(lambda: evaluate(protocol).scenarios["gain"].success)
    yield Row("W4 with tables, curve and worst case", whole, "rpact, 100,000 trials", peer, None)


def _large() -> Iterator[Row]:
    text = FIVE_LOOKS.read_text().replace("final = 500", "final = 1000") + FUTILITY
    for step in range(18):
        text += f"[scenarios.s{step}]\nresponse = {{ new = 0.{20 + step}, standard = 0.25 }}\n"
    protocol = read_protocol(text)
    seconds = best_time(lambda: len(evaluate(protocol).scenarios), expected=20, spend=2)
    yield Row("1,000 participants, ten looks, forecast, 20 scenarios", seconds, "budget", 1)


def _calibration() -> Iterator[Row]:
    protocol = read_protocol(FIVE_LOOKS.read_bytes())
    seconds = best_time(lambda: calibrate(protocol, false_positives=0.025).first.threshold)
    yield Row("W4's threshold, at the worst control rate", seconds, "budget", 1)
    seconds = best_time(lambda: calibrate(protocol, false_positives=0.025, power=0.8).first.size)
    yield Row("W4's threshold and size", seconds, "budget", 10)


def rows() -> Iterator[Row]:
    for part in (_w4, _large, _calibration):
        yield from part()
