import json

import numpy as np
import pytest
from scipy import stats

from tests.endpoints.made_up import (
    CONTINUOUS,
    GRADES,
    as_file,
    graded,
    look_at,
    predictive,
    protocol,
    regions,
    rule,
)
from trialmon_analyses.design import calibrate, evaluate
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.monitoring.sentences import describe_protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_records

ADJUSTED, TOTALS = CONTINUOUS + "baseline = true", 'entry = "totals"'


def column(*cells, mapping="", endpoint=CONTINUOUS):
    mine = protocol(endpoint, arms="A", more=f"[columns.y]\n{mapping}")
    rows = [f"{number};{cell}" for number, cell in enumerate(cells)]
    return read_records(mine, "\n".join(["participant;y;before", *rows]).encode()).outcomes["y"]


@pytest.mark.parametrize(
    ("cells", "mapping", "values"),
    [
        (["1,5", "−2,25", "1,234", "1.234,5", "1 234,5"], "", [1.5, -2.25, 1.234, 1234.5, 1234.5]),
        (["1.234", "1e3", "+.5", "1,234.5", "1,234,567"], "", [1.234, 1000, 0.5, 1234.5, 1234567]),
        (["1,234", "7"], 'decimal = "."', [1234, 7]),
        (["1,234", "1.234"], 'decimal = ","', [1.234, 1234]),
        (["80.2;80.7", "1.1;1.6"], 'minus = "before"', [-0.5, -0.5]),
    ],
)
def test_numbers_as_people_save_them(cells, mapping, values):
    assert column(*cells, mapping=mapping).value.tolist() == values


def test_codes_come_before_numbers():
    assert column("3", "", "−99", "-1.0", mapping="lost = -99\npending = -1").state.tolist() == [
        1,
        0,
        2,
        0,
    ]


@pytest.mark.parametrize(
    ("cells", "mapping", "cause"),
    [
        (["7", "1,234"], "", 'Row 3, column "y": "1,234" could be 1234 or 1.234'),
        (["2,5", "1.234"], "", "could be 1234 or 1.234"),
        (["<5"], "", "not a number"),
        (["inf"], "", "not a number"),
        (["1e999"], "", "too large"),
        (["9999"], "", "above the greatest possible value, 2,000"),
        (["5;"], 'minus = "before"', 'column "before": This is needed'),
        (["5"], 'baseline = "before"', "baseline = true"),
        (["5"], "yes = 1\nno = 0", "does not take this key"),
    ],
)
def test_doubtful_numbers_are_refused(cells, mapping, cause):
    with pytest.raises(Refusal, match=cause):
        column(*cells, mapping=mapping, endpoint=CONTINUOUS + "range = [0, 2000]")


def test_totals_give_what_their_rows_give():
    x, y = np.random.default_rng(1).normal(5, 2, (2, 2, 8))
    rows = [
        f"2024-01-01,{arm},8,{b.mean()},{b.std(ddof=1)},"
        f"{a.mean()},{a.std(ddof=1)},{np.corrcoef(a, b)[0, 1]}"
        for arm, a, b in zip("AB", x, y, strict=True)
    ]
    header = "date,arm,n,mean,sd,baseline_mean,baseline_sd,correlation"
    found = look_at(
        protocol(ADJUSTED, regions("difference", 0), trial=TOTALS),
        "\n".join([header, *rows]).encode(),
    )
    assert found.metrics == pytest.approx(
        look_at(protocol(ADJUSTED, regions("difference", 0)), y, x).metrics
    )
    found = look_at(
        protocol(GRADES, arms="A", trial=TOTALS), b"date,low,mid,high\n2024-01-01,1,0,3"
    )
    assert found.cut.primary == look_at(protocol(GRADES, arms="A"), graded([1, 0, 3])).cut.primary


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,5,2", "at least two outcomes"),
        ("3,5,", "needed from two"),
        ("3,5,-1", "below the least"),
        (",5,1", "required"),
    ],
)
def test_impossible_totals_are_refused(row, cause):
    with pytest.raises(Refusal, match=cause):
        read_records(
            protocol(CONTINUOUS, arms="A", trial=TOTALS),
            f"date,n,mean,sd\n2024-01-01,{row}".encode(),
        )


@pytest.mark.parametrize(
    ("endpoint", "analysis", "values"),
    [
        (ADJUSTED, regions("difference", 0), [[1, 4, 2], [0, 3, 1]]),
        (GRADES, regions("difference", 0, 'categories = "high"'), graded([1, 0, 2], [1, 1, 1])),
    ],
)
def test_a_stored_cut_gives_a_running_path_that_ends_at_the_look(endpoint, analysis, values):
    mine = protocol(endpoint, analysis, 'plugin = "bayes_factor"', at=6)
    data = as_file(values, [[1, 2, 4], [3, 1, 1]])
    cut, look = cut_of(mine, read_records(mine, data), None, path=True), look_at(mine, data)
    stored = Cut.from_json(mine, json.loads(json.dumps(cut.as_json(), allow_nan=False)))
    for name, metric in [("a", "a.high"), ("b", "b.log10_bf10")]:
        path = find(mine, name, stored, look.place).path[metric]
        assert (len(path), path[-1]) == (7, pytest.approx(look.metrics[metric]))
    assert "failed" not in str(describe_protocol(mine))


def scenario(name, arm, control, more=""):
    return f"[scenarios.{name}]\n{more}\ny = {{ A = {arm}, B = {control} }}\n"


def normal(mean, more=""):
    return f"{{ mean = {mean}, sd = 2 {more} }}"


@pytest.mark.parametrize(
    ("timing", "correlation"), [("", None), ("accrual_per_month = 10\ndelay_days = 30", 0.6)]
)
def test_simulated_power_is_that_of_the_t_test(timing, correlation):
    extra = f", correlation = {correlation}" if correlation else ""
    more = rule("success", "a.high", "above = 0.975") + scenario(
        "s", normal(1e9 + 1, extra), normal(1e9, extra), timing
    )
    mine = protocol(
        ADJUSTED if correlation else CONTINUOUS, regions("difference", 0), at=40, more=more
    )
    shift, df = np.sqrt(10) / 2, 38
    if correlation:  # the baselines' imbalance is itself a t on 38 degrees of freedom
        imbalance = stats.t.ppf((np.arange(500) + 0.5) / 500, 38)
        shift, df = shift / 0.8 / np.sqrt(1 + imbalance**2 / 38), 37
    power = np.mean(stats.nct.sf(stats.t.ppf(0.975, df), df, shift))
    assert evaluate(mine, trials=20_000).scenarios["s"].success == pytest.approx(power, abs=0.012)


def test_calibration_finds_the_size_of_the_t_test():
    """17 an arm give 80% power against one standard deviation (Cohen's tables)."""
    more = rule("success", "a.high", "above = 0.9") + scenario("gain", normal(2), normal(0))
    more += scenario("null", normal(0), normal(0), "null = true")
    found = calibrate(
        protocol(CONTINUOUS, regions("difference", 0), more=more), false_positives=0.025, power=0.8
    )
    assert found.first.threshold == pytest.approx(0.975, abs=0.004)
    assert 32 <= found.first.size <= 36


@pytest.mark.parametrize("timing", ["", "accrual_per_month = 10\ndelay_days = 30"])
def test_a_categorical_design_matches_the_exact_binary_one(timing):
    rules, analysis = rule("success", "a.high", "above = 0.95"), regions("difference", 0)
    binary = 'type = "binary"\nbetter = "higher"\nprior = { beta = [0.5, 1] }'
    exact = evaluate(protocol(binary, analysis, more=rules + scenario("s", 0.5, 0.3))).scenarios[
        "s"
    ]
    more = rules + scenario("s", [0.1, 0.4, 0.5], [0.5, 0.2, 0.3], timing)
    found = evaluate(protocol(GRADES, analysis + 'categories = "high"', more=more)).scenarios["s"]
    assert found.success == pytest.approx(exact.success, abs=4 * found.errors.success)


@pytest.mark.parametrize(
    ("endpoint", "parameter", "cut", "truths"),
    [
        (CONTINUOUS, "standardised_difference", 0, (normal(1, ", uncertainty = 1"), normal(0))),
        (CONTINUOUS + 'variances = "unequal"', "difference", 0, (normal(1), normal(0))),
        (GRADES, "superiority", 0.5, ("{ dirichlet = [2, 3, 5] }", [0.4, 0.3, 0.3])),
    ],
)
def test_a_forecast_stops_designs_that_would_seldom_succeed(endpoint, parameter, cut, truths):
    more = rule("success", "a.high", "above = 0.95", "at = [80]") + scenario("s", *truths)
    more += rule("futility", "b.probability", "below = 0.05", "at = [40]")
    analyses = regions(parameter, cut), predictive(parameter, f"above = {cut}", 0.95)
    found = evaluate(protocol(endpoint, *analyses, at=[40, 80], more=more), trials=500).scenarios[
        "s"
    ]
    assert found.futility > 0.02
    assert found.success_if_futility_ignored - found.success < 0.2 * found.futility


@pytest.mark.parametrize(
    ("endpoint", "truth", "cause"),
    [
        (CONTINUOUS, 0.3, "Give a mean and an sd"),
        (ADJUSTED, normal(0), "Give the outcome's `correlation`"),
        (GRADES, [0.5, 0.5], "each of the 3 categories"),
        (GRADES, [0.5, 0.4, 0.3], "add up to 1.2"),
    ],
)
def test_a_truth_must_suit_its_endpoint(endpoint, truth, cause):
    with pytest.raises(Refusal, match=cause):
        protocol(endpoint, more=scenario("s", truth, truth))
