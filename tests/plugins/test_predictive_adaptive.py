"""Forecasts that follow the allocator, against following every path in plain Python."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.allocation.trials import (
    THOMPSON,
    URN,
    ZELEN,
    first_is_higher,
    forecast,
    rows,
    trial,
    urn,
    zelen,
)
from trialmon_analyses.allocation import Latest, induction
from trialmon_analyses.inference.sampling import FULL, sampled_chance
from trialmon_analyses.monitoring import BinaryTotals, analyse
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.monitoring.schedule import as_planned

RULES = [
    (ZELEN, zelen),
    (URN, urn),
    (f"{URN}\ninitial = 2\nadd = 5", partial(urn, initial=2, add=5)),
]
DATA = [
    "",
    "A1 A1 A0 B0",
    "B1 B0 A1 A0",
    "A1 A0 B1 A0 A0 B0 A1",
    "A1 A0 B0 A? B? A? B?",
    "A1 A0 B0 B? B? A? A?",
    "B? B? Ax",
]


def asking(side="above", guarantee=0.8):
    return (
        '[analyses.f]\nplugin = "predictive"\nparameter = "difference"\n'
        f"{side} = 0\nguarantee = {guarantee}\n"
    )


def found(protocol, data):
    """The forecast from a stored cut, with its error and its explanation."""
    cut = data if isinstance(data, Cut) else cut_of(protocol, rows(data), None)
    finding = find(protocol, "f", Cut.from_json(protocol, cut.as_json()), as_planned(protocol, 0))
    assert not finding.failure
    name = next(iter(sorted(finding.values)))
    return (
        finding.values[name],
        finding.errors.get(name, 0),
        " ".join(b.text for b in finding.blocks),
    )


@pytest.mark.parametrize(("allocation", "rule"), RULES)
def test_exact_forecasts(allocation, rule):
    protocol = trial(allocation, looks="at = [4, 13]", more=asking())
    mirrored = trial(allocation, looks="at = [4, 13]", better="lower", more=asking("below"))
    for data in DATA:
        expected = pytest.approx((forecast(rule, data, 13), 0), abs=1e-12)
        assert found(protocol, data)[:2] == expected
        if data in DATA[1::3]:
            assert found(mirrored, data.translate(str.maketrans("01", "10")))[:2] == expected


@pytest.mark.parametrize(("allocation", "rule"), RULES[:2])
def test_past_the_budget_a_forecast_is_simulated(allocation, rule, monkeypatch):
    monkeypatch.setattr(induction, "MAX_WORK", 0)
    protocol = trial(allocation, looks="at = [4, 12]", more=asking())
    for data in DATA:
        value, error, text = found(protocol, data)
        assert 0 < error < 0.0051
        assert value == pytest.approx(forecast(rule, data, 12), abs=4 * error)
        assert "standard error" in text
    assert found(protocol, DATA[-1])[0] == value


@pytest.mark.parametrize(
    ("allocation", "latest", "expected"),
    [
        (ZELEN, Latest(1, False), 0.1516822201475034),
        (ZELEN, Latest(0, False), 0.17798209603374082),
        (URN, Latest(), 0.15740343918850858),
        (ZELEN, Latest(), (0.1516822201475034 + 0.17798209603374082) / 2),
    ],
)
def test_with_equal_failures_the_last_outcome_matters(allocation, latest, expected):
    """The values are those of the project's acceptance cases, with Jeffreys priors."""
    protocol = trial(allocation, looks="at = [50, 64]", more=asking(guarantee=0.975))
    jeffreys = type(protocol.endpoints["y"])(type="binary", better="higher")
    cut = Cut({"y": (BinaryTotals.of(25, 32), BinaryTotals.of(11, 18))}, latest=latest)
    value, _, text = found(protocol.changed(endpoints={"y": jeffreys}), cut)
    assert value == pytest.approx(expected, abs=1e-12)
    assert ("even chance" in text) == (allocation == ZELEN and latest == Latest())


@pytest.mark.parametrize("data", ["A1 A1 A0 B1", "B1 B0 A1 A1"])
def test_totals_show_zelens_next_arm_when_the_failures_differ(data):
    protocol = trial(ZELEN, looks="at = [4, 15]", more=asking())
    value, _, text = found(protocol, Cut(cut_of(protocol, rows(data), None).totals))
    assert value == pytest.approx(forecast(zelen, data, 15), abs=1e-12)
    assert "one failure fewer" in text


@pytest.mark.parametrize(("allocation", "rule"), RULES[:2])
def test_a_batch_gives_each_trial_its_own_forecast(allocation, rule):
    protocol = trial(allocation, looks="at = [4, 12]", more=asking())
    cuts = [cut_of(protocol, rows(data), None) for data in DATA]
    batch = Cut(
        {"y": tuple(BinaryTotals.stack([cut.primary[arm] for cut in cuts]) for arm in (0, 1))},
        latest=Latest(*np.array([[cut.latest.arm, cut.latest.good] for cut in cuts]).T),
        last_pending=np.array([cut.last_pending for cut in cuts]),
    )
    batch = replace(batch, latest=Latest(batch.latest.arm, batch.latest.good > 0))
    values = bind(protocol, "f").metrics(batch, as_planned(protocol, 0))["f.probability"].value
    assert values == pytest.approx([forecast(rule, data, 12) for data in DATA], abs=1e-12)


def test_thompson_after_every_outcome():
    protocol = trial(f'{THOMPSON}\nupdate = "every_outcome"', looks="at = [4, 12]", more=asking())
    value, error, _ = found(protocol, DATA[4])
    expected = forecast(lambda table, _: first_is_higher(table), DATA[4], 12)
    assert value == pytest.approx(expected, abs=4 * error)


def test_thompson_holds_its_chances_until_the_next_look():
    protocol = trial(THOMPSON, looks="at = [4, 14]", more=asking())
    value, error, _ = found(protocol, "A1 A1 A0 B0")
    expected = forecast(lambda *_: first_is_higher((2, 1, 0, 1)), "A1 A1 A0 B0", 14)
    assert value == pytest.approx(expected, abs=4 * error)


def test_a_dropped_arm_takes_no_places():
    protocol = trial(THOMPSON, arms="ABC", looks="at = [6, 16]", more=asking())
    cut = cut_of(protocol, rows("A1 A1 A0 B1 B1 C0"), None)
    value, error, _ = found(protocol, replace(cut, active=(True, False, True)))
    expected = forecast(lambda *_: first_is_higher((2, 1, 0, 1)), "A1 A1 A0 B0", 14)
    assert value == pytest.approx(expected, abs=4 * error)


def test_more_is_drawn_near_a_threshold_and_a_close_call_is_not_evaluated(monkeypatch):
    monkeypatch.setitem(sampled_chance.__kwdefaults__, "effort", replace(FULL, most=160_000))
    monkeypatch.setattr(induction, "MAX_WORK", 0)
    rule = '[[rules]]\nsignal = "futility"\nwhen = { metric = "f.probability", below = %.9f }'
    truth = forecast(urn, DATA[1], 8)
    looks = [
        analyse(trial(URN, looks="at = [4, 8]", more=asking() + rule % each), rows(DATA[1]))
        for each in (truth, truth + 0.1)
    ]
    near, far = (look.findings[0].errors["f.probability"] for look in looks)
    assert near < far / 3
    assert [look.conclusion.signal for look in looks] == ["not_evaluated", "futility"]


def test_another_endpoint_takes_the_places_that_the_primary_steers():
    """So lopsided an urn sends all four places to A. Then z is a one-arm beta-binomial."""
    second = '[endpoints.z]\ntype = "binary"\nbetter = "higher"\nprior = { beta = [1, 1] }\n'
    more = f'{second}{asking()}endpoint = "z"'
    protocol = trial(URN, looks="at = [200000, 200004]", more=more)
    z = tuple(BinaryTotals(100_000, known, 0, 100_000 - known, x) for known, x in ((3, 2), (1, 0)))
    y = BinaryTotals.of(100_000, 100_000), BinaryTotals.of(0, 100_000)
    value, error, text = found(protocol, Cut({"y": y, "z": z}))
    assert value == pytest.approx(forecast(lambda *_: 1, "A1 A1 A0 B0", 8), abs=4 * error)
    assert "independent of y" in text
