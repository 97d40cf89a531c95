"""Small protocols for the tests of design, and a slow, plain evaluation to check against."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from trialmon_analyses.monitoring import BinaryTotals, read_protocol
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import Place

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return (EXAMPLES / f"{name}.toml").read_text()


def one_arm(looks, *, cut, guarantee, futility, prior=(1, 1), rates=(), side="below"):
    """Success at the last look, and futility before it by the forecast. The first rate is null."""
    scenarios = "".join(
        f'[scenarios."{rate}"]\nnull = {str(rate == rates[0]).lower()}\nresponse.new = {rate}\n'
        for rate in rates
    )
    return f"""
title = "One arm"
arms = ["new"]
endpoints.response = {{ type = "binary", better = "higher", prior.beta = {list(prior)} }}
looks.at = {list(looks)}
[analyses]
rate = {{ plugin = "regions", parameter = "rate", cuts = [{cut}], names = ["low", "high"] }}
forecast = {{ plugin = "predictive", parameter = "rate", above = {cut}, guarantee = {guarantee} }}
[[rules]]
signal = "success"
at = [{looks[-1]}]
when = {{ metric = "rate.high", above = {guarantee} }}
[[rules]]
signal = "futility"
at = {list(looks[:-1] or looks)}
when = {{ metric = "forecast.probability", {side} = {futility} }}
{scenarios}"""


def random_protocol(seed, largest=16):
    """One or two arms in any order and ratio, with every kind of rule."""
    rng = np.random.default_rng(seed)
    arms = [["new"], ["new", "old"], ["old", "new"]][seed % 3]
    looks = sorted(rng.choice(range(3, largest + 1), 3, replace=False).tolist())
    parameter, cut = "rate", 0.4
    if len(arms) == 2:
        parameter, cut = [("difference", 0), ("difference", -0.1), ("odds_ratio", 1.2)][
            rng.integers(3)
        ]
    prior = rng.choice(["beta = [1, 1]", "beta = [[2, 6], [0.5, 0.5]], weights = [0.6, 0.4]"])
    rates = ", ".join(f"{arm} = {rng.uniform(0.2, 0.7):.2f}" for arm in arms)
    return read_protocol(f"""
title = "Random"
arms = {arms}
{'control = "old"' * (len(arms) == 2)}
endpoints.response = {{ type = "binary", better = "higher", prior = {{ {prior} }} }}
looks.at = {looks}
allocation.ratio = {rng.integers(1, 3, len(arms)).tolist()}
[analyses]
effect = {{plugin = "regions", parameter = "{parameter}", cuts = [{cut}], names = ["low", "high"]}}
forecast = {{ plugin = "predictive", parameter = "{parameter}", above = {cut}, guarantee = 0.8 }}
[[rules]]
signal = "success"
when = {{ metric = "effect.high", at_least = [0.95, 0.9, {rng.choice([0.5, 0.8])}] }}
[[rules]]
signal = "futility"
binding = {str(seed % 4 == 0).lower()}
at = {looks[:2]}
when = {{ metric = "forecast.probability", below = {rng.uniform(0.1, 0.3):.2f} }}
[[rules]]
signal = "harm"
{f"from = {rng.integers(1, 6)}" * (seed % 2)}
when = {{ metric = "effect.low", above = 0.85 }}
[scenarios.true]
response = {{ {rates} }}
""")


def cut_of_counts(protocol, events, sizes):
    return Cut({protocol.primary: tuple(map(BinaryTotals.of, events, sizes))})


def step_by_step(protocol, rates, *, obey=True, order=None, counts=None, verdicts=None):
    """Each ending's chance by (signal, look, events, sizes), judging each table on its own.

    Two runs through the same looks may share their `verdicts`.
    """
    verdicts = {} if verdicts is None else verdicts
    rulebook, counts = Rulebook(protocol), counts or protocol.looks.counts
    sizes, ratio = [0] * len(rates), protocol.ratio
    running, endings = {tuple(sizes): 1.0}, defaultdict(float)
    for count in range(1, counts[-1] + 1):
        behind = [
            share * count - size * sum(ratio) for share, size in zip(ratio, sizes, strict=True)
        ]
        arm = order[count - 1] if order else behind.index(max(behind))
        sizes[arm] += 1
        moved = defaultdict(float)
        for events, chance in running.items():
            moved[events] += chance * (1 - rates[arm])
            moved[tuple(x + (at == arm) for at, x in enumerate(events))] += chance * rates[arm]
        index = sum(each < count for each in counts)
        kind = "planned" if count in counts else "harm_check"
        place, running = Place(kind, index, count, final=count == counts[-1]), {}
        if kind == "harm_check" and not any(rule.from_count for rule in protocol.rules):
            running = moved
            continue
        for events, chance in moved.items():
            if (key := (events, *sizes)) not in verdicts:
                verdicts[key] = rulebook.judge(cut_of_counts(protocol, events, sizes), place)
            verdict = verdicts[key]
            signal = (verdict if obey else verdict.binding_only()).signal
            if signal == "continue":
                running[events] = chance
            else:
                endings[signal.value, index, events, tuple(sizes)] += chance
    return endings


def total(endings, signal, look=None):
    return sum(x for key, x in endings.items() if key[0] == signal and look in {None, key[1]})
