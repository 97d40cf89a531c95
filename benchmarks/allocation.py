"""Live assignments, and exact forecasts and designs under adaptive rules.

No peer computes these, so each is timed against a budget. All data are simulated.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trialmon_analyses.allocation import Results, Standing, kit_code
from trialmon_analyses.design import evaluate, evaluate_scenario
from trialmon_analyses.monitoring import BinaryTotals, Protocol, read_protocol
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.assignment import assign
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.schedule import as_planned
from trialmon_analyses.monitoring.standing import setup_of

from .timing import Row, best_time

ZELEN, URN = "play_the_winner", "randomised_play_the_winner"
SECRET = bytes(32)
#: For a workload with no target of its own.
NO_TARGET = ("one second", 1.0, None)
SCENARIO = "[scenarios.apart]\nsuccess = { A = 0.8, B = 0.6 }\n"
NULL = "[scenarios.null]\nnull = true\nsuccess = { A = 0.6, B = 0.6 }\n"
SUCCESS = """
[analyses.effect]
plugin = "regions"
parameter = "difference"
cuts = [0]
names = ["worse", "better"]
[[rules]]
signal = "success"
when = { metric = "effect.better", above = 0.975 }
"""
FORECAST = """
[analyses.forecast]
plugin = "predictive"
parameter = "difference"
above = 0
guarantee = 0.975
"""
# Under Zelen's rule the arms are a two-state Markov chain, so A's share has a closed form.
ZELEN_SHARE = 2 / 3 - (1 - 0.4**150) / (6 * 0.6 * 150)


def protocol_of(plugin: str, looks: list[int], more: str = "", arms: str = "AB") -> Protocol:
    return read_protocol(
        f'title = "Simulated"\narms = {list(arms)}\ncontrol = "B"\nlooks.at = {looks}\n'
        f'allocation.plugin = "{plugin}"\n'
        f'[endpoints.success]\ntype = "binary"\nbetter = "higher"\n{more}'
    )


def share(protocol: Protocol) -> float:
    return evaluate_scenario(protocol, "apart", engine="exact").expected_share["A"]


def forecast(protocol: Protocol) -> float:
    cut = Cut({"success": (BinaryTotals.of(25, 32), BinaryTotals.of(11, 18))})
    wanted = "forecast.probability"
    found = bind(protocol, "forecast").metrics(cut, as_planned(protocol, 0), [wanted])
    return float(found[wanted].value)


def assignment(protocol: Protocol, number: int) -> None:
    sizes = np.full(len(protocol.arms), number // len(protocol.arms))
    results = Results(sizes // 3, sizes - sizes // 3)
    assign(protocol, Standing(setup_of(protocol), sizes, results, results), None, SECRET, number)
    kit_code(SECRET, number)


def rows() -> Iterator[Row]:
    for name, rule in (("no rule", ""), ("a success rule", SUCCESS)):
        work = partial(share, protocol_of(ZELEN, [150], rule + SCENARIO))
        seconds = best_time(work, expected=ZELEN_SHARE)
        yield Row(f"Zelen's rule, design of 150, {name}", seconds, "budget", 0.03)
    protocol = protocol_of(ZELEN, [150], SUCCESS + SCENARIO + NULL)
    seconds = best_time(lambda: len(evaluate(protocol).scenarios), expected=2)
    yield Row("The same, with the power curve and worst case", seconds, *NO_TARGET)
    work = partial(share, protocol_of(URN, [50, 100, 150], SUCCESS + SCENARIO))
    yield Row("Urn, design of 150, three looks", best_time(work), *NO_TARGET)
    for name, plugin, left in [
        ("Zelen's rule", ZELEN, 100),
        ("Zelen's rule", ZELEN, 400),
        ("Urn", URN, 100),
        ("Urn, simulated", URN, 400),
    ]:
        work = partial(forecast, protocol_of(plugin, [50, 50 + left], FORECAST))
        yield Row(f"{name}, forecast of {left} places", best_time(work), *NO_TARGET)
    for plugin, arms in (("permuted_blocks", "AB"), (URN, "AB"), ("thompson", "ABCD")):
        protocol = protocol_of(plugin, [10_000, 20_000], arms=arms)
        for number in (10, 10_000):
            seconds = best_time(partial(assignment, protocol, number), spend=0.1)
            yield Row(f"{plugin}, assignment {number:,}", seconds, "budget", 0.05)
