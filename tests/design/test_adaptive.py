"""Exact designs under Zelen's rule and the urn, against following every path in plain Python."""

from collections import Counter
from functools import cache

import pytest

from tests.allocation.trials import (
    THOMPSON,
    URN,
    ZELEN,
    first_is_higher,
    forecaster,
    plus,
    trial,
    urn,
    zelen,
)
from trialmon_analyses.design import evaluate
from trialmon_analyses.design.engines import Engines
from trialmon_analyses.design.signal_maps import SignalMaps

# Recomputed by exact recursion, independently: 25 participants, one ball each, add one.
URN_SHARES = {
    (0.1, 0.3): 0.44451,
    (0.1, 0.5): 0.377068,
    (0.3, 0.5): 0.431404,
    (0.5, 0.7): 0.412468,
    (0.7, 0.9): 0.384372,
    (0.5, 0.5): 0.5,
}
EFFECT = """
[analyses.e]
plugin = "regions"
parameter = "difference"
cuts = [0]
names = ["lower", "higher"]
[analyses.f]
plugin = "predictive"
parameter = "difference"
{side} = 0
guarantee = 0.8
"""
RULES = """
[[rules]]
signal = "success"
when = {{ metric = "e.{good}", above = 0.93 }}
[[rules]]
signal = "futility"
at = [6, 12]
when = {{ metric = "{futile}", below = 0.31 }}
[[rules]]
signal = "harm"
from = 9
when = {{ metric = "e.{good}", below = 0.11 }}
"""


def evaluated(allocation, truths, more="", **options):
    scenarios = "".join(
        f"[scenarios.s{index}]\ny = {{ A = {a}, B = {b} }}\n" for index, (a, b) in enumerate(truths)
    )
    protocol = trial(allocation, more=more + scenarios, **options)
    return list(evaluate(protocol, engine="exact").scenarios.values())


def test_the_urns_shares():
    found = evaluated(URN, URN_SHARES, looks="at = [25]")
    shares = [each.expected_share["A"] for each in found]
    assert shares == pytest.approx(list(URN_SHARES.values()), abs=5e-7)
    assert (found[-1].worse_arm_gets_more, found[-1].failures_avoided) == (None, 0)
    assert all((each.inconclusive, each.expected_size) == (1, 25) for each in found)


def test_zelens_share_is_that_of_a_two_state_markov_chain():
    (found,) = evaluated(ZELEN, [(0.8, 0.6)], looks="at = [150]")
    limit, decay = 0.4 / (0.2 + 0.4), 0.8 + 0.6 - 1
    share = limit + (0.5 - limit) * (1 - decay**150) / (1 - decay) / 150
    assert found.expected_share["A"] == pytest.approx(share, abs=1e-12)
    assert found.failures_avoided == pytest.approx(150 * (share - 0.5) * 0.2, abs=1e-10)


def never(table, last):
    return False


def unpromising(table, last):
    return first_is_higher(table) < 0.31


@cache
def endings(rule, rates, futile):
    """The chance of each (signal, table) at which the trial of RULES ends."""
    running, ended = {((0, 0, 0, 0), None): 1.0}, Counter()
    cells = [rates[0], 1 - rates[0], rates[1], 1 - rates[1]]
    for size in range(1, 25):
        reached = Counter()
        for (table, last), chance in running.items():
            first = rule(table, last)
            for cell, arm in enumerate([first, first, 1 - first, 1 - first]):
                if arm:
                    reached[plus(table, cell), cell] += chance * arm * cells[cell]
        running = {}
        for (table, last), chance in reached.items():
            # Some tables lie exactly on a threshold, and a tie does not fire.
            if size >= 9 and round(first_is_higher(table), 12) < 0.11:
                ended["harm", table] += chance
            elif size in (6, 12, 24) and round(first_is_higher(table), 12) > 0.93:
                ended["success", table] += chance
            elif size in (6, 12) and futile(table, last):
                ended["futility", table] += chance
            elif size == 24:
                ended["inconclusive", table] += chance
            else:
                running[table, last] = chance
    return ended


def check(found, rule, rates, futile):
    ended = endings(rule, rates, futile)

    def mean(value):
        return pytest.approx(sum(p * value(*key) for key, p in ended.items()), abs=1e-11)

    for name in ("success", "futility", "harm", "inconclusive"):
        assert getattr(found, name) == mean(lambda signal, _, name=name: signal == name)
    assert found.expected_size == mean(lambda _, table: sum(table))
    assert found.expected_share["A"] == mean(lambda _, table: sum(table[:2]) / sum(table))
    assert found.looks[1].harm == mean(lambda signal, table: signal == "harm" and sum(table) <= 12)
    equal = 1 - sum(rates) / 2
    assert found.failures_avoided == mean(lambda _, t: sum(t) * equal - t[1] - t[3])
    assert found.worse_arm_gets_more == mean(lambda _, table: sum(table[2:]) > sum(table[:2]))
    ignored = endings(rule, rates, never)
    success = sum(chance for (signal, _), chance in ignored.items() if signal == "success")
    assert found.success_if_futility_ignored == pytest.approx(success, abs=1e-11)


@pytest.mark.parametrize(("allocation", "rule"), [(ZELEN, zelen), (URN, urn)])
@pytest.mark.parametrize("better", ["higher", "lower"])
def test_rules_at_looks_and_between_them(allocation, rule, better):
    side = "above" if better == "higher" else "below"
    more = EFFECT.format(side=side) + RULES.format(good=better, futile=f"e.{better}")
    goods = [(0.75, 0.5), (1.0, 0.0)]
    truths = goods if better == "higher" else [(1 - a, 1 - b) for a, b in goods]
    found = evaluated(allocation, truths, more, looks="at = [6, 12, 24]", better=better)
    for each, rates in zip(found, goods, strict=True):
        check(each, rule, rates, unpromising)


@pytest.mark.parametrize(("allocation", "rule"), [(ZELEN, zelen), (URN, urn)])
def test_a_futility_rule_on_the_forecast(allocation, rule):
    more = EFFECT.format(side="above") + RULES.format(good="higher", futile="f.probability")
    (found,) = evaluated(allocation, [(0.7, 0.5)], more, looks="at = [6, 12, 24]")
    onward = forecaster(rule, 24)
    check(found, rule, (0.7, 0.5), lambda table, last: onward(table, last) < 0.31)


@pytest.mark.parametrize(
    ("allocation", "looks"),
    [
        (URN, "at = [600]"),
        (ZELEN, "at = [500000]"),
        (THOMPSON, "at = [20]"),
        (URN, 'at = [20]\ncount = "events"'),
        (URN, "at = [2031-01-01]"),
    ],
)
def test_what_does_not_fit(allocation, looks):
    assert Engines(SignalMaps(trial(allocation, looks=looks))).summing is None
