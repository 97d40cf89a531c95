"""Maps of every type of endpoint, against looks at files in which the missing are filled in.

The data are simulated, and each file is completed by the recipe in docs/robustness.md.
"""

import math
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from scipy import optimize, stats

from tests.endpoints.followed import COUNTS, TIMES, as_file, refused
from tests.endpoints.made_up import (
    CONTINUOUS,
    GRADES,
    look_at,
    predictive,
    protocol,
    regions,
    rule,
    said,
)
from trialmon_analyses.inference.sampling import FULL
from trialmon_analyses.monitoring.look import hold_look

FRAGILITY = 'plugin = "fragility"'
ADJUSTED = CONTINUOUS + "baseline = true"
RULES = rule("success", "a.high", "above = 0.975") + rule("futility", "a.high", "below = 0.4")
ON_Z = rule("success", "a.margin", "at_least = 0")
SPENDING = 'plugin = "spending"\nfunction = "pocock"'


def maps(look):
    return [block for block in look.findings[-1].blocks if block.kind == "map"]


def agree(endpoint, analysis, header, rows_with, *, arms="AB", settings="", rules=RULES, at=None):
    """`rows_with` takes each arm's place on its axis, or None to leave its outcomes missing."""
    options = {"arms": arms, "at": at or "[10, 1000]", "more": rules}
    plain = protocol(endpoint, analysis, **options)

    def look(trial, places):
        rows = [(arm, *row) for arm in arms for row in rows_with(arm, places.get(arm))]
        return look_at(trial, as_file(rows, f"arm,{header}"))

    def signal_with(places):
        with patch.dict(hold_look.__kwdefaults__, explained=False):
            return look(plain, places).conclusion.signal

    held = look(protocol(endpoint, analysis, f"{FRAGILITY}\n{settings}", **options), {})
    assert len(maps(held)) == max(len(arms) - 1, 1)
    for arm, drawn in zip(arms, maps(held), strict=False):
        assert f"on {arm}" in drawn.x.title
        cells = np.array(drawn.cells)
        # The cells on either side of a change are those that a small error would flip.
        edges = np.argwhere(np.diff(cells, axis=1))
        assert len(edges) or arm != "A"
        for (row, column), side in [((0, 0), 0), *product(edges[:: len(edges) // 3 + 1], (0, 1))]:
            places = {arms[-1]: drawn.rows[row]} | {arm: drawn.columns[column + side]}
            signal = signal_with(places)
            assert drawn.zones[cells[row, column + side]].name.lower() == signal, places
        pin = drawn.pins[-1]
        if len(drawn.pins) == 2:
            assert signal_with({arms[-1]: pin.y} | {arm: pin.x}) != held.conclusion.signal
    return held


def measurements(arm, shift):
    rng = np.random.default_rng(ord(arm))
    baseline = rng.normal(20, 4, 25)
    known = np.c_[0.6 * baseline + rng.normal({"A": 2, "B": 1}.get(arm, 1), 3, 25), baseline]
    if shift is None:
        return [*known.round(9).tolist(), *[("", "")] * 5, *[("lost", "")] * 2]
    drawn = rng.normal(size=(7, 2))
    drawn -= drawn.mean(axis=0)
    white = drawn @ np.linalg.inv(np.linalg.cholesky(np.cov(drawn.T))).T
    filled = white @ np.linalg.cholesky(np.cov(known.T)).T + known.mean(axis=0) + [shift, 0]
    return np.vstack([known, filled]).round(9).tolist()


@pytest.mark.parametrize(
    ("endpoint", "analysis", "arms", "rules"),
    [
        (CONTINUOUS, regions("difference", 0), "AB", RULES),
        (CONTINUOUS, regions("mean", 13), "A", RULES),
        (CONTINUOUS + 'variances = "unequal"', regions("difference", 0), "AB", RULES),
        (ADJUSTED, regions("difference", 0), "AB", RULES),
        (ADJUSTED, regions("difference", 1), "ABC", RULES),
        (ADJUSTED, SPENDING, "AB", ON_Z),
    ],
)
def test_measurements(endpoint, analysis, arms, rules):
    held = agree(endpoint, analysis, "y,y_baseline", measurements, arms=arms, rules=rules)
    if len(arms) < 3:
        pin = maps(held)[0].pins[-1]
        assert held.metrics["b.shift_to_change"] == pytest.approx(abs(pin.x) + abs(pin.y))


def test_the_least_shift_is_where_the_t_test_tips():
    def p_value(shift):
        return stats.ttest_1samp(np.array(measurements("A", shift))[:, 0], 12).pvalue

    held = agree(CONTINUOUS, regions("mean", 12), "y,x", measurements, arms="A")
    tips = -optimize.brentq(lambda shift: p_value(shift) - 0.05, -6, 0)
    assert tips <= held.metrics["b.shift_to_change"] <= tips + 0.05


def test_a_shift_stays_within_the_range():
    endpoint = CONTINUOUS + "range = [0, 22]"
    trial = protocol(endpoint, regions("mean", 13), FRAGILITY, arms="A", at=[10, 99], more=RULES)
    held = look_at(trial, as_file([("A", *row) for row in measurements("A", None)], "arm,y,x"))
    mean = held.cut.primary[0].mean
    assert 21.9 < mean + maps(held)[0].columns[-1] <= 22


NAMES = ["low", "mid", "high"]
KNOWN = {"A": [6, 12, 12], "B": [9, 9, 12], "C": [12, 9, 9]}


def grades(arm, moved):
    known = np.repeat(NAMES, KNOWN[arm]).tolist()
    missing = np.repeat(NAMES, np.array(KNOWN[arm]) // 3).tolist()
    if moved is None:
        missing = [""] * 7 + ["lost"] * 3
    elif moved := int(moved):
        missing = missing[moved:] + ["high"] * moved if moved > 0 else missing[:moved]
        missing += ["low"] * -moved
    return [(each, 0) for each in known + missing]


@pytest.mark.parametrize(
    ("endpoint", "analysis", "arms", "rules"),
    [
        (GRADES, SPENDING, "AB", ON_Z),
        (GRADES + 'lost = "worst"', SPENDING, "AB", ON_Z),
        (GRADES, regions("rate", 0.35, 'categories = ["high"]'), "A", RULES),
        (GRADES, regions("difference", 0.05, 'categories = ["mid", "high"]'), "ABC", RULES),
    ],
)
def test_ordered_categories(endpoint, analysis, arms, rules):
    drawn = maps(agree(endpoint, analysis, "y,x", grades, arms=arms, rules=rules))[0]
    assert (drawn.columns[0], drawn.columns[-1]) == (-8, 6)


def test_categories_without_an_order_vary_those_that_a_rule_names():
    def rows(arm, chosen):
        if chosen is None:
            return grades(arm, None)
        return grades(arm, 0)[:30] + [("mid", 0)] * int(chosen) + [("low", 0)] * int(10 - chosen)

    endpoint = f'type = "categorical"\ncategories = {NAMES}\nbetter = "neither"'
    held = agree(endpoint, regions("difference", 0, 'categories = ["mid"]'), "y,x", rows)
    assert "mid in 4 of 10 on A and 3 of 10 on B" in said(held)


@pytest.mark.parametrize(
    ("length", "analysis", "arms"),
    [(100, regions("efficacy", 0), "AB"), (None, regions("efficacy", 0.1), "ABC")],
)
def test_counts(length, analysis, arms):
    def rows(arm, events):
        known = [(index % 2 + (arm == arms[-1] and index < 5), 90) for index in range(20)]
        if events is None:
            return known + [("", "")] * 6
        each = length or 90
        return [(count, each) for count, _ in known] + [(int(events), each)] + [(0, each)] * 5

    endpoint = COUNTS + (f"follow_up = {length}" if length else "")
    at = '[10, 1000]\ncount = "events"'
    agree(endpoint, analysis, "y,y_exposure", rows, arms=arms, at=at)


def times(arm, events, horizon=300):
    rng = np.random.default_rng(ord(arm))
    event, seen = rng.exponential(260 if arm == "A" else 190, 40), rng.uniform(20, 290, 40)
    rows = [
        (round(min(a, b), 3), 1 if a < b else "lost" if index % 5 == 0 else 0)
        for index, (a, b) in enumerate(zip(event, seen, strict=True))
    ]
    rows += [(horizon, 0), ("", ""), ("", "")]
    if events is None:
        return rows
    done = [row for row in rows if row[1] == 1 or row[0] == horizon]
    starts = sorted(row[0] or 0 for row in rows if row not in done)
    hazard = sum(row[1] == 1 for row in rows) / sum(row[0] or 0 for row in rows)
    ranks = stats.rankdata([(1 + 5**0.5) / 2 * (index + 1) % 1 for index in range(len(starts))])
    waits = stats.expon.ppf((ranks - 0.5) / len(starts), scale=1 / hazard)
    bounds = [0, *sorted(waits / (horizon - np.array(starts))), math.inf]
    multiple = min(max(1, bounds[int(events)] * (1 + 1e-9)), bounds[int(events) + 1] * (1 - 1e-9))
    ends = starts + waits / multiple
    assert sum(ends < horizon) == events
    return done + [(round(end, 5), 1) if end < horizon else (horizon, 0) for end in ends.tolist()]


@pytest.mark.parametrize(
    ("endpoint", "analysis", "arms", "rules"),
    [
        (TIMES, regions("efficacy", 0), "AB", RULES),
        (TIMES + "follow_up = 300", regions("median", 150), "A", RULES),
        (TIMES, regions("survival_difference", 0, "landmark = 200"), "AB", RULES),
        (TIMES, SPENDING, "AB", ON_Z),
        (TIMES, SPENDING, "ABC", ON_Z),
    ],
)
def test_times(endpoint, analysis, arms, rules, monkeypatch):
    if endpoint == TIMES and "efficacy" not in analysis:  # each cell of these is dear
        monkeypatch.setattr("trialmon_plugins.fragility.times.MOST_LINES", 12)
    at = '[10, 150]\ncount = "events"'
    agree(endpoint, analysis, "y,y_event", times, arms=arms, rules=rules, at=at)


def survival_look(endpoint, analysis, rules, at, rows=None):
    trial = protocol(endpoint, analysis, FRAGILITY, at=f'{at}\ncount = "events"', more=rules)
    rows = rows or [(arm, *row) for arm in "AB" for row in times(arm, None)]
    return look_at(trial, as_file(rows, "arm,y,y_event")), trial


def test_a_rule_on_the_survival_forecast_reads_the_filled_in_rows(monkeypatch):
    monkeypatch.setattr("trialmon_plugins.fragility.tipping.FEWER_LINES", 4)
    effort = replace(FULL, first=2_000, most=2_000)
    monkeypatch.setattr("trialmon_plugins.models.hazard_forecasts.FULL", effort)
    futility = rule("futility", "a.probability", "below = 0.2", "at = [10]")
    forecast = predictive("hazard_ratio", "below = 1", 0.975, 'test = "log_rank"')
    held, _ = survival_look(TIMES, forecast, futility, "[10, 150]\nmax_enrolled = 160")
    plain = protocol(TIMES, forecast, at='[10, 150]\nmax_enrolled = 160\ncount = "events"')
    [drawn] = maps(held)
    assert {"Futility", "Continue"} <= {zone.name for zone in drawn.zones}
    for row, column in [(0, 0), (0, -1), (2, 2), (-1, 0), (-1, 3)]:
        places = {"A": drawn.columns[column], "B": drawn.rows[row]}
        rows = [(arm, *each) for arm in "AB" for each in times(arm, places[arm])]
        chance = look_at(plain, as_file(rows, "arm,y,y_event")).metrics["a.probability"]
        signal = drawn.zones[drawn.cells[row][column]].name
        assert signal == ("Futility" if chance < 0.2 else "Continue") or abs(chance - 0.2) < 0.05


def test_at_the_final_look_those_at_risk_are_complete():
    held, _ = survival_look(TIMES, regions("efficacy", 0), RULES, "[10]")
    missing = sum(row[1] in {"lost", ""} for arm in "AB" for row in times(arm, None))
    assert f"incomplete for {missing} participants" in said(held)
    assert "followed on to 300 days from entry" in said(held)


def test_a_piecewise_map_does_not_depend_on_the_order_of_the_rows():
    endpoint = TIMES + 'model = "piecewise"\nbreaks = [60, 400]'
    rows = [(arm, *row) for arm in "AB" for row in times(arm, None)]
    one, other = (
        maps(survival_look(endpoint, regions("efficacy", 0), RULES, "[10, 150]", each)[0])
        for each in (rows, rows[::-1])
    )
    assert one == other
    assert len(one[0].zones) == 3


def test_times_as_totals():
    def look(*analyses, a="40,10,4000,6", b="40,16,4000,5"):
        options = {"at": '[10, 150]\ncount = "events"', "trial": 'entry = "totals"', "more": RULES}
        trial = protocol(TIMES, regions("efficacy", 0), *analyses, **options)
        text = f"date,arm,n,events,exposure,pending\n2020-01-01,A,{a}\n2020-01-01,B,{b}"
        return look_at(trial, text.encode())

    [drawn] = maps(look(FRAGILITY))
    assert (drawn.columns[-1], drawn.rows[-1]) == (6, 5)
    # With no event each is followed for the mean so far, which is 100 days.
    filled = look(a="46,10,4600,0", b="45,16,4500,0")
    assert drawn.zones[drawn.cells[0][0]].name.lower() == filled.conclusion.signal


@pytest.mark.parametrize(
    ("endpoint", "analysis", "header", "rows_with"),
    [
        (ADJUSTED, regions("difference", 0), "y,y_baseline", measurements),
        (GRADES, regions("superiority", 0.5), "y,x", grades),
    ],
)
def test_a_sceptic_is_less_sure_than_an_enthusiast(endpoint, analysis, header, rows_with):
    trial = protocol(endpoint, analysis, FRAGILITY, at="[10, 120]", more=RULES)
    rows = [(arm, *row) for arm in "AB" for row in rows_with(arm, None)]
    table = look_at(trial, as_file(rows, f"arm,{header}")).findings[1].blocks[-1]
    own, sceptical, enthusiastic = (float(row[2]) for row in table.rows)
    assert 0.5 < sceptical < own < enthusiastic


def test_a_prior_on_an_adjusted_difference_is_one_more_row_of_the_regression():
    guess = "{{ mean = {}, n = {}, sd = 3, df = 2 }}".format
    prior = f"\nprior = {{ A = {guess(7, 6)}, B = {guess(4, 12)} }}"
    rows = [(arm, *row) for arm in "AB" for row in measurements(arm, 0)]
    trial = protocol(ADJUSTED + prior, regions("difference", 1))
    found = look_at(trial, as_file(rows, "arm,y,y_baseline")).metrics["a.high"]
    # The difference of 3 is worth 1 / (1/6 + 1/12) = 4, and so has a weight of 2.
    x = np.array([*([arm == "A", 1, baseline] for arm, _, baseline in rows), [2, 0, 0]], float)
    fit, [squares], *_ = np.linalg.lstsq(x, [*(row[1] for row in rows), 2 * 3])
    df = len(x) - 3 + 4
    scale = math.sqrt((squares + 4 * 3**2) / df * np.linalg.inv(x.T @ x)[0, 0])
    assert found == pytest.approx(stats.t.sf(1, df, fit[0], scale), abs=1e-9)


@pytest.mark.parametrize(
    ("endpoint", "analysis", "header", "a", "b"),
    [
        (CONTINUOUS, regions("difference", 0), "y,x", ["1,0", ",0"], ["1,0", "2,0"]),
        (ADJUSTED, regions("difference", 0), "y,y_baseline", ["1,1", "1,1", ","], ["1,1", "1,1"]),
        (GRADES, regions("superiority", 0.5), "y,x", [",0"], ["low,0", "lost,0"]),
        (COUNTS, regions("efficacy", 0), "y,y_exposure", ["0,9", ","], ["1,9"]),
        (COUNTS, regions("efficacy", 0), "y,y_exposure", [","], ["1,9"]),
        (TIMES, regions("efficacy", 0), "y,y_event", ["5,0", ","], ["9,1"]),
        (TIMES, regions("efficacy", 0), "y,y_event", [","], ["9,1"]),
    ],
)
def test_hardly_any_data(endpoint, analysis, header, a, b):
    at = "[1, 50]" + '\ncount = "events"' * (endpoint in {COUNTS, TIMES})
    trial = protocol(endpoint, analysis, FRAGILITY, at=at, more=RULES)
    held = look_at(trial, as_file([*product("A", a), *product("B", b)], f"arm,{header}"))
    assert bool(maps(held)) != ("There is no map until" in said(held))


def test_refusals():
    assert "is not a category" in refused(GRADES, FRAGILITY + '\ncategories = ["top"]')
    assert "for a categorical endpoint" in refused(CONTINUOUS, FRAGILITY + '\ncategories = ["a"]')
    assert "for a binary endpoint" in refused(GRADES, FRAGILITY + "\ncentre = 0.5")
    prior = "\nprior = { mean = 0, n = 5, sd = 1, df = 0 }"
    assert "only under the default prior" in refused(ADJUSTED + prior, 'plugin = "best_arm"')
