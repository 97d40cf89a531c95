"""The slowest look that each bundled analysis was found to have, on simulated data.

Each is timed as a worker runs it: metrics, explanation and running path, in a fresh fork.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from multiprocessing import get_context

from trialmon_analyses.monitoring.finding import Finding

from ._simulated_look import Trial
from .timing import Row

MIXTURE = "prior = { beta = [[30, 70], [8, 12], [1, 1]], weights = [0.5, 0.3, 0.2] }"
PIECES = 'model = "piecewise"\nbreaks = [30, 90, 180]'
EIGHT = (1,) * 8


def regions(parameter: str, cuts: list[float]) -> str:
    names = list("abcd")[: len(cuts) + 1]
    return f'plugin = "regions", parameter = "{parameter}", cuts = {cuts}, names = {names}'


def forecast(parameter: str, claim: str) -> str:
    return f'plugin = "predictive", parameter = "{parameter}", {claim}, guarantee = 0.975'


RULES = f"""
analyses.effect = {{ {regions("difference", [0])} }}
analyses.forecast = {{ {forecast("difference", "above = 0")} }}
rules = [
  {{ signal = "success", when = {{ metric = "effect.b", above = 0.975 }} }},
  {{ signal = "futility", when = {{ metric = "forecast.probability", below = 0.2 }} }},
]"""
FRAGILITY, CENTRES = 'plugin = "fragility"', 'plugin = "centres"'
RERUN = 'plugin = "randomisation_test"'
TABLE = (
    'plugin = "two_by_two", above = { implication = 0.01, positive_value = 0.1 },'
    " prevalence.beta = [10, 90]"
)
LARGE = Trial(100_000)
MIXED, MANY = replace(LARGE, endpoint=MIXTURE), replace(LARGE, ratio=EIGHT)
MEANS, TIMES = Trial(20_000, "continuous"), Trial(20_000, "time_to_event")
LOOKS = {
    "regions, mixture": (MIXED, regions("difference", [-0.01, 0, 0.02])),
    "predictive, mixture and margin": (MIXED, forecast("difference", "above = -0.001")),
    "predictive, eight odds ratios": (MANY, forecast("odds_ratio", "above = 1.02")),
    "predictive_power, eight arms": (MANY, 'plugin = "predictive_power"'),
    "conditional_power, eight arms": (MANY, 'plugin = "conditional_power"'),
    "bayes_factor, one-sided mixture": (MIXED, 'plugin = "bayes_factor", alternative = "above"'),
    "best_arm, eight arms": (MANY, 'plugin = "best_arm"'),
    "partitions, eight arms": (MANY, 'plugin = "partitions"'),
    "spending, eight arms": (MANY, 'plugin = "spending"'),
    "fragility of a forecast": (replace(LARGE, tables=RULES), FRAGILITY),
    "fragility of a forecast, mixture": (replace(MIXED, tables=RULES), FRAGILITY),
    "fragility of a forecast, eight arms": (replace(MANY, tables=RULES), FRAGILITY),
    "centres, 2,000 sites": (replace(LARGE, sites=2_000), CENTRES),
    "centres, 2,000 sites, rare events": (replace(LARGE, sites=2_000, rate=0.002), CENTRES),
    "centres, five sites and eight arms": (replace(MANY, sites=5), CENTRES),
    "two_by_two, uncertain prevalence": (Trial(200), TABLE),
    "randomisation_test, eight arms": (Trial(10_000, ratio=EIGHT), RERUN),
    "fragility of an adjusted forecast": (
        replace(MEANS, endpoint="baseline = true", tables=RULES),
        FRAGILITY,
    ),
    "regions, eight superiorities": (
        Trial(200, "categorical", EIGHT),
        regions("superiority", [0.5]),
    ),
    "regions, piecewise medians": (
        replace(TIMES, endpoint=PIECES),
        regions("median_difference", [0, 30]),
    ),
    "predictive, log-rank": (TIMES, forecast("hazard_ratio", 'below = 1, test = "log_rank"')),
}


def _seconds_in_a_fork(look: Callable[[], Finding]) -> float:
    """Processor time, which a busy machine disturbs less."""
    fork = get_context("fork")
    hearing, telling = fork.Pipe(duplex=False)

    def timed() -> None:
        start, failure = time.process_time(), look().failure
        telling.send((time.process_time() - start, failure))

    (child := fork.Process(target=timed)).start()
    telling.close()
    seconds, failure = hearing.recv()
    child.join()
    if failure:
        raise RuntimeError(failure)
    return float(seconds)


def rows() -> Iterator[Row]:
    for name, (trial, analysis) in LOOKS.items():
        look = trial.look(analysis)
        seconds = min(_seconds_in_a_fork(look) for _ in range(2))
        budget = 1 if trial.kind == "binary" else 5
        yield Row(f"{name}, at {trial.size:,}", seconds, "budget", budget)
