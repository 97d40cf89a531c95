"""Both exact engines, against a recursion that shares no code with them: not even the plugins."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import betainc, betaln

from tests.design.designs import example
from trialmon_analyses.design import calibrate, evaluate
from trialmon_analyses.monitoring import read_protocol

LOOKS = (4, 7, 11)
#: Each beta's weight and shapes, on the arm and on the control.
PRIORS = ((1.0, 1, 2),), ((0.7, 6, 9), (0.3, 1, 1))
#: The arm's rate at which the parameter equals the cut, for a rate on the control.
CONTOURS = {
    "difference": lambda rate, cut: min(max(rate + cut, 0), 1),
    "ratio": lambda rate, cut: min(rate * cut, 1),
    "odds_ratio": lambda rate, cut: cut * rate / (1 - rate + cut * rate),
}
SIGNALS = ("success", "futility", "harm", "inconclusive")
ZELEN, URN = "play_the_winner", "randomised_play_the_winner"


def posterior(prior, events, others):
    parts = [
        (weight * math.exp(betaln(a + events, b + others) - betaln(a, b)), a + events, b + others)
        for weight, a, b in prior
    ]
    whole = sum(part[0] for part in parts)
    return [(weight / whole, a, b) for weight, a, b in parts]


def means(table):
    sides = posterior(PRIORS[0], *table[:2]), posterior(PRIORS[1], *table[2:])
    return [sum(weight * a / (a + b) for weight, a, b in side) for side in sides]


@cache
def below(parameter, cut, table):
    """A table is the arm's events and others, then the control's."""
    ((_, a, b),), control = posterior(PRIORS[0], *table[:2]), posterior(PRIORS[1], *table[2:])
    terms = [(weight / math.exp(betaln(c, d)), c - 1, d - 1) for weight, c, d in control]

    def height(rate):
        density = sum(scale * rate**c * (1 - rate) ** d for scale, c, d in terms)
        return density * betainc(a, b, CONTOURS[parameter](rate, cut))

    kinks = [each for each in (-cut, 1 - cut, 1 / cut if cut else 0) if 0 < each < 1]
    return quad(height, 0, 1, points=kinks or None)[0]


@dataclass(frozen=True)
class Design:
    #: A ratio of (arm, control), or an allocator's name.
    allocation: object
    better: str
    parameter: str
    cut: float
    binding: bool
    control_first: bool
    #: On the null line, and then with a benefit.
    null: tuple
    gain: tuple
    thresholds: tuple = (0.97, 0.8)

    @property
    def protocol(self):
        order = slice(None, None, -1 if self.control_first else 1)
        allocation = f'plugin = "{self.allocation}"'
        if isinstance(self.allocation, tuple):
            allocation = f"ratio = {list(self.allocation[order])}"
        side = "above" if self.better == "higher" else "below"
        return read_protocol(f"""
title = "Simulated"
arms = {["new", "old"][order]}
control = "old"
looks.at = {list(LOOKS)}
allocation.{allocation}
[endpoints.y]
type = "binary"
better = "{self.better}"
prior.new = {{ beta = [1, 2] }}
prior.old = {{ beta = [[6, 9], [1, 1]], weights = [0.7, 0.3] }}
[analyses.e]
plugin = "regions"
parameter = "{self.parameter}"
cuts = [{self.cut}]
names = ["lower", "higher"]
[analyses.f]
plugin = "predictive"
parameter = "{self.parameter}"
{side} = {self.cut}
guarantee = 0.77
[[rules]]
signal = "success"
at = [7, 11]
when = {{ metric = "e.{self.better}", above = {list(self.thresholds)} }}
[[rules]]
signal = "futility"
binding = {str(self.binding).lower()}
at = [4, 7]
when = {{ metric = "f.probability", below = [0.12, 0.27] }}
[[rules]]
signal = "harm"
from = 5
when = {{ metric = "e.{self.better}", below = 0.17 }}
[scenarios.null]
null = true
y = {{ new = {self.null[0]}, old = {self.null[1]} }}
[scenarios.gain]
y = {{ new = {self.gain[0]}, old = {self.gain[1]} }}
""")

    def benefit(self, table):
        lower = below(self.parameter, self.cut, table)
        return lower if self.better == "lower" else 1 - lower

    def chance_of_arm(self, table, last):
        for_arm = (0, 3) if self.better == "higher" else (1, 2)
        if self.allocation == ZELEN:
            return 0.5 if last is None else float(last in for_arm)
        if self.allocation == URN:
            return (1 + sum(table[cell] for cell in for_arm)) / (2 + sum(table))
        behind = self.allocation[0] * (sum(table) + 1) - sum(table[:2]) * sum(self.allocation)
        # The two arms' shortfalls add up to one place.
        lead = 2 * behind - sum(self.allocation)
        return float(lead > 0 or (lead == 0 and not self.control_first))

    def moves(self, table, last, rates):
        arm = self.chance_of_arm(table, last)
        chances = np.outer([arm, 1 - arm], [1, 1]) * [[rate, 1 - rate] for rate in rates]
        for cell, chance in enumerate(chances.ravel().tolist()):
            if chance:
                after = tuple(count + (at == cell) for at, count in enumerate(table))
                yield (after, cell if self.allocation == ZELEN else None), chance

    def signal(self, table, last, obey):
        size = sum(table)
        if size >= 5 and self.benefit(table) < 0.17:
            return "harm"
        if size in LOOKS[1:] and self.benefit(table) > self.thresholds[size == 11]:
            return "success"
        if obey and size in LOOKS[:2] and forecast(self, table, last) < {4: 0.12, 7: 0.27}[size]:
            return "futility"
        return "inconclusive" if size == LOOKS[-1] else None

    def endings(self, rates, *, obey=True):
        running, ended = {((0, 0, 0, 0), None): 1.0}, Counter()
        while running:
            reached = Counter()
            for state, chance in running.items():
                for after, step in self.moves(*state, rates):
                    reached[after] += chance * step
            running = {}
            for state, chance in reached.items():
                if signal := self.signal(*state, obey):
                    ended[signal, state[0]] += chance
                else:
                    running[state] = chance
        return ended

    def false_positives(self, control):
        rates = CONTOURS[self.parameter](control, self.cut), control
        ended = self.endings(rates, obey=self.binding)
        return sum(chance for (signal, _), chance in ended.items() if signal == "success")


@cache
def forecast(design, table, last):
    if sum(table) == LOOKS[-1]:
        return float(design.benefit(table) >= 0.77)
    moves = design.moves(table, last, means(table))
    return sum(chance * forecast(design, *after) for after, chance in moves)


DESIGNS = [
    Design((3, 2), "lower", "odds_ratio", 1.5, True, True, (0.6, 0.5), (0.2, 0.5)),
    Design((1, 3), "higher", "difference", -0.15, False, True, (0.25, 0.4), (0.7, 0.4)),
    Design((2, 1), "lower", "ratio", 1.25, False, False, (0.5, 0.4), (0.0, 0.45)),
    Design(ZELEN, "lower", "difference", 0.1, False, True, (0.5, 0.4), (0.15, 0.5)),
    Design(ZELEN, "higher", "ratio", 0.8, True, False, (0.4, 0.5), (1.0, 0.4)),
    Design(URN, "lower", "odds_ratio", 1.5, True, True, (0.6, 0.5), (0.2, 0.5)),
]
each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)


@each_design
def test_figures_bias_and_coverage(design):
    found = evaluate(design.protocol, engine="exact", estimation=True).scenarios["gain"]
    ended, true = design.endings(design.gain), design.gain[0] - design.gain[1]

    def mean(value, among=ended):
        return pytest.approx(sum(p * value(*key) for key, p in among.items()), abs=1e-11)

    def observed(table):
        return table[0] / max(sum(table[:2]), 1) - table[2] / max(sum(table[2:]), 1)

    for name in SIGNALS:
        assert getattr(found, name) == mean(lambda signal, _, name=name: signal == name)
    ignored = design.endings(design.gain, obey=design.binding)
    assert found.success_if_futility_ignored == mean(lambda s, _: s == "success", ignored)
    assert found.looks[1].harm == mean(lambda signal, t: signal == "harm" and sum(t) <= 7)
    assert found.expected_size == mean(lambda _, table: sum(table))
    assert found.expected_share["new"] == mean(lambda _, table: sum(table[:2]) / sum(table))
    if design.allocation in (ZELEN, URN):
        assert found.worse_arm_gets_more == mean(lambda _, t: sum(t[2:]) > sum(t[:2]))
        assert found.failures_avoided == mean(lambda _, t: (sum(t[:2]) - sum(t) / 2) * abs(true))
    estimates = found.estimation
    assert estimates.bias == mean(lambda _, table: observed(table) - true)
    assert estimates.posterior_mean_bias == mean(lambda _, t: np.subtract(*means(t)) - true)
    assert estimates.coverage == mean(lambda _, t: 0.025 <= below("difference", true, t) <= 0.975)


@each_design
def test_the_worst_case_and_the_curve(design):
    evaluation = evaluate(design.protocol, engine="exact")
    worst, curve = evaluation.scenarios["null"].worst_case, evaluation.curve
    peak = design.false_positives(worst.rates["old"])
    assert worst.false_positives == pytest.approx(peak, abs=1e-11)
    assert max(map(design.false_positives, np.linspace(*worst.searched, 15))) <= peak + 1e-9
    for point in (0, 17, 40):
        ended = design.endings((curve.effects[point] + design.null[1], design.null[1]))
        for name in SIGNALS[:3]:
            expected = sum(chance for (signal, _), chance in ended.items() if signal == name)
            assert getattr(curve, name)[point] == pytest.approx(expected, abs=1e-11)


def test_an_adaptive_design_is_calibrated_at_its_worst_control_rate():
    design = DESIGNS[3]
    option = calibrate(design.protocol, false_positives=0.1).first
    calibrated = replace(design, thresholds=(max(0.97, option.threshold), option.threshold))
    highest = max(map(calibrated.false_positives, np.linspace(0, 0.9, 19)))
    assert calibrated.false_positives(design.null[1]) < highest <= option.false_positives + 1e-9
    assert option.false_positives <= 0.1
    peak = calibrated.false_positives(option.worst_case.rates["old"])
    assert option.false_positives == pytest.approx(peak, abs=1e-11)


def test_a_certainty_is_exactly_one():
    curve = evaluate(read_protocol(example("teaching"))).curve
    assert (curve.futility[0], curve.success[-1]) == (1, 1)
