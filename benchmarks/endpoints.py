"""Continuous and categorical endpoints: a look at a simulated file, and a design."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from trialmon_analyses.design import evaluate_scenario
from trialmon_analyses.monitoring import Protocol, analyse, read_protocol
from trialmon_analyses.tables import read_records

from ._r import in_r
from .timing import Row, best_time

EXAMPLES = Path(__file__).parents[1] / "examples"
TRIALS = 100_000
FIVE_LOOKS = """
title = "Five looks at a mean"
arms = ["new", "standard"]
control = "standard"
endpoints.score = { type = "continuous", better = "higher" }
looks.at = [100, 200, 300, 400, 500]
analyses.efficacy.plugin = "spending"
rules = [{ signal = "success", when = { metric = "efficacy.margin", at_least = 0 } }]
scenarios.gain.score = { new = { mean = 0.25, sd = 1 }, standard = { mean = 0, sd = 1 } }
"""
IN_RPACT = (
    'getSimulationMeans(getDesignGroupSequential(kMax = 5, typeOfDesign = "asOF"),'
    " alternative = 0.25, plannedSubjects = 1:5 * 100, normalApproximation = FALSE,"
    f" maxNumberOfIterations = {TRIALS}, seed = 1)$overallReject"
)


def _file(example: str, size: int) -> bytes:
    rng = np.random.default_rng(size)
    first, second = rng.uniform(10, 50, (2, size)).round(1)
    header, arms, outcomes = {
        "depression": ("rownames,treatment,bdi.pre,bdi.2m", ["BtheB", "TAU"], second),
        "anorexia": ("rownames,Treat,Prewt,Postwt", ["CBT", "FT", "Cont"], second),
        "streptomycin": (
            "patient_id,arm,age,rad_num",
            ["streptomycin", "control"],
            rng.integers(1, 7, size),
        ),
    }[example]
    rows = (f"{row},{arms[row % len(arms)]},{first[row]},{outcomes[row]}" for row in range(size))
    return "\n".join([header, *rows]).encode()


def _look(protocol: Protocol, data: bytes) -> None:
    look = analyse(protocol, read_records(protocol, data))
    if failures := look.as_json()["failures"]:
        raise RuntimeError(failures)


def _success(protocol: Protocol, scenario: str, trials: int) -> float:
    return evaluate_scenario(protocol, scenario, trials=trials).success


def rows() -> Iterator[Row]:
    for name in ("depression", "anorexia", "streptomycin"):
        protocol = read_protocol((EXAMPLES / f"{name}.toml").read_bytes())
        for size, budget in ((60, 0.5), (100_000, 5)):
            seconds = best_time(partial(_look, protocol, _file(name, size)), spend=0.2)
            yield Row(f"{name}, a look at {size:,} rows", seconds, "budget", budget)
        seconds = best_time(partial(_success, protocol, "null", 10_000), spend=0)
        yield Row(f"{name}, 10,000 trials with a forecast", seconds, "budget", 5)
    work, name = (
        partial(_success, read_protocol(FIVE_LOOKS), "gain", TRIALS),
        "five looks at a mean",
    )
    if peers := in_r("rpact", [IN_RPACT]):
        seconds, power = peers[0]
        ours = best_time(work, expected=power, tolerance=0.008)
        yield Row(f"{name}, {TRIALS:,} trials", ours, "rpact", seconds, 2)
    else:
        yield Row(f"{name}, {TRIALS:,} trials", best_time(work), "budget", 2)
