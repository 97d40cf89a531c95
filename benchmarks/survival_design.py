"""Simulated designs that follow participants over time, through `simulate`."""

from collections.abc import Iterator
from pathlib import Path

from trialmon_analyses.design.simulation import simulate
from trialmon_analyses.monitoring import read_protocol

from ._r import in_r
from .timing import Row, best_time

TRIALS = 5000
_EXAMPLE = (Path(__file__).parents[1] / "examples" / "event-driven.toml").read_text("utf-8")
_HEAD = _EXAMPLE.partition("[analyses")[0]
_SCENARIOS = "".join(_EXAMPLE.partition("[scenarios")[1:])
_LOG_RANK = f"""{_HEAD}
[analyses.test]
plugin = "spending"
[[rules]]
signal = "success"
when = {{ metric = "test.margin", at_least = 0 }}
{_SCENARIOS}"""
_RPACT_DESIGN = 'design <- getDesignGroupSequential(kMax = 4, alpha = 0.025, typeOfDesign = "asOF")'
_RPACT = """getSimulationSurvival(design, median2 = 12, hazardRatio = 0.7, directionUpper = FALSE,
  plannedEvents = 1:4 * {events}, maxNumberOfSubjects = {size}, accrualTime = 0,
  accrualIntensity = 25, dropoutRate1 = 0.05, dropoutRate2 = 0.05, dropoutTime = 12,
  maxNumberOfIterations = {trials}, seed = 1)$overallReject"""


def _seconds(text: str, power: float | None = None) -> float:
    protocol = read_protocol(text)

    def run() -> float:
        return simulate(protocol, protocol.scenarios["hoped"], trials=TRIALS, seed=1).success

    # Four standard errors of the difference between two runs, at the worst.
    return best_time(run, expected=power, tolerance=4 * (0.5 / TRIALS) ** 0.5, spend=2)


def rows() -> Iterator[Row]:
    name, posterior = f"600 followed, posterior rules, {TRIALS:,} trials", _seconds(_EXAMPLE)
    yield Row(name, posterior, "budget", 1.0)
    for size, events in [(600, 90), (100, 15), (3000, 450)]:
        text = _LOG_RANK.replace("max_enrolled = 600", f"max_enrolled = {size}")
        text = text.replace("[90, 180, 270, 360]", str([events * look for look in (1, 2, 3, 4)]))
        call = _RPACT.format(events=events, size=size, trials=TRIALS)
        for peer, power in in_r("rpact", [call], _RPACT_DESIGN):
            if size == 600:
                yield Row(name, posterior, "rpact", peer, goal=2)
            workload = f"{size:,} followed, log-rank spending, {TRIALS:,} trials"
            yield Row(workload, _seconds(text, power), "rpact", peer, goal=2)
    pieces = _EXAMPLE.replace("[looks]", 'model = "piecewise"\nbreaks = [4, 12]\n[looks]')
    harm = _EXAMPLE.replace('signal = "harm"', 'signal = "harm"\nfrom = 20')
    for name, text, budget in [("three pieces", pieces, 2), ("harm after each event", harm, 10)]:
        yield Row(f"600 followed, {name}, {TRIALS:,} trials", _seconds(text), "budget", budget)
