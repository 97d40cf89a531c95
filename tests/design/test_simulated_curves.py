"""The curve of a simulated design."""

import numpy as np
import pytest
from scipy import stats

from tests.design.designs import example
from trialmon_analyses.design import Evaluation, evaluate, evaluate_exactly, evaluate_scenario
from trialmon_analyses.design.charts import chance, curve_charts
from trialmon_analyses.design.simulation.inversion import Inverting
from trialmon_analyses.monitoring import read_protocol


def test_the_simulated_points_lie_on_the_exact_curve():
    text = example("five-looks")
    curve = evaluate(read_protocol(text), engine="simulation").curve
    assert curve.effects == [0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.125, 0.15]
    assert (curve.scenarios, curve.trials) == ({"null": 0, "gain": 0.1}, 2000)
    for at, effect in enumerate(curve.effects):
        exact = evaluate_scenario(read_protocol(text.replace("0.35", f"{0.25 + effect}")), "gain")
        for name in ("success", "expected_size"):
            within = 4 * curve.errors[name][at]
            assert getattr(curve, name)[at] == pytest.approx(getattr(exact, name), abs=within)


@pytest.mark.parametrize(
    ("name", "hoped", "barely", "measure"),
    [
        ("five-looks", "new = 0.35", "new = 0.2500001", "difference in rates"),
        ("event-driven", "hazard_ratio = 0.7 ", "hazard_ratio = 0.999999 ", "hazard ratio"),
    ],
)
@pytest.mark.parametrize("pace", ["", "accrual_per_month = 30\ndelay_days = 60\nloss_rate = 0.1"])
def test_the_points_share_their_random_numbers(name, hoped, barely, measure, pace):
    text = example(name).replace(hoped, barely).replace("final = 500", "final = 200")
    protocol = read_protocol(text + pace * (name == "five-looks"))
    curve = evaluate(protocol, engine="simulation", trials=100).curve
    assert curve.measure == measure
    assert len(curve.success) == 8
    assert len({*zip(curve.success, curve.futility, curve.expected_size, strict=True)}) == 1


@pytest.mark.parametrize("name", ["depression", "streptomycin", "event-driven"])
def test_power_rises_to_beyond_the_hoped_for_effect(name):
    protocol = read_protocol(example(name))
    evaluation = evaluate(protocol, trials=500)
    assert evaluation == Evaluation.model_validate(evaluation.model_dump(mode="json"))
    success = evaluation.curve.success
    assert success == sorted(success)
    assert success[0] < 0.1 < 0.9 < success[-1]
    power, *_ = curve_charts({"": (protocol, evaluation)})
    assert len({len(row[0].partition(".")[2]) for row in power.table.rows}) == 1
    assert "±" in power.table.rows[4][1]
    assert "100 simulated trials" in power.note


def test_a_curve_that_still_waits_is_not_drawn():
    protocol = read_protocol(example("depression"))
    assert not list(curve_charts({"": (protocol, evaluate_exactly(protocol))}))


def test_a_size_that_never_varies_has_no_chart_and_a_certainty_is_one():
    protocol = read_protocol(example("five-looks").replace("every = 100", "every = 500"))
    (power,) = curve_charts({"": (protocol, evaluate(protocol))})
    assert power.x.title == 'True difference in rates of "response", new against standard'
    assert [chance(each) for each in (0, 1 - 1e-15, 1 - 1e-6)] == ["0", "1", "> 0.9999"]


def test_counts_by_inversion_are_the_quantiles():
    sizes, rates = np.array([0, 1, 40, 40, 40, 9000]), np.array([0.5, 0.3, 0, 1, 0.2, 0.61])
    uniforms = np.random.Generator(np.random.PCG64(4)).random(6)
    counts = Inverting(np.random.PCG64(4)).binomial(sizes, rates)
    assert counts.tolist() == stats.binom.ppf(uniforms, sizes, rates).tolist()
    chances = np.tile([0.2, 0, 0.5, 0.3, 0], (4000, 1))
    tables = Inverting(np.random.PCG64(4)).multinomial(np.full(4000, 10), chances)
    assert set(tables.sum(axis=1)) == {10}
    assert tables.mean(axis=0) == pytest.approx(10 * chances[0], abs=0.1)
