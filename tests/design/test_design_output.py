"""What people and programs are shown of a design."""

import json

import pytest

from tests.design.designs import EXAMPLES, cut_of_counts, example, random_protocol
from trialmon.cli import main
from trialmon_analyses.design import (
    comparison_blocks,
    decision_tables,
    design_blocks,
    evaluate,
    path_chart,
)
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.schedule import Place, as_planned

VACCINE = str(EXAMPLES / "vaccine.toml")


def lines(chart):
    return {series.name: series.y for series in chart.series}


def test_a_charter_needs_no_scenarios():
    protocol = read_protocol(example("vaccine").partition("[scenarios")[0])
    assert next(decision_tables(protocol, evaluate(protocol))).text == (
        "At 32 outcomes, going by the vaccinated count, stop for success with 6 or fewer and stop"
        " for futility with 15 or more. Otherwise continue."
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_block_is_whole(seed):
    protocol = random_protocol(seed)
    design = protocol, evaluate(protocol, estimation=True)
    blocks = [
        *design_blocks(*design),
        *decision_tables(*design),
        *comparison_blocks({"A": design, "B": design}),
    ]
    charts = [each for each in blocks if each.kind == "chart"]
    assert len(charts) >= 7
    assert all(len(series.x) == len(series.y) for chart in charts for series in chart.series)
    for table in [each for each in blocks if each.kind == "table"] + [x.table for x in charts]:
        assert {len(row) for row in table.rows} == {len(table.header)}


def test_one_arms_path_has_boundaries_at_the_real_counts():
    protocol = read_protocol(example("vaccine"))
    held = [(Place("planned", 2, 94, skipped=2), cut_of_counts(protocol, [4], [94]))]
    chart = path_chart(protocol, held)
    assert chart.series[0].x == [94, 120, 164]
    assert lines(chart)["success: at or below"] == [26, 35, 53]
    assert lines(chart)["at the looks"] == [4]


def test_two_arms_path_is_drawn_on_the_decision_table():
    protocol = read_protocol(example("five-looks"))
    chart = path_chart(
        protocol, [(as_planned(protocol, 0), cut_of_counts(protocol, [20, 10], [50, 50]))]
    )
    expected = [
        each.given(each.sizes[1] // 5).success[0][0] / each.sizes[0] - 0.2
        for each in evaluate(protocol).boundaries
    ]
    assert lines(chart)["success: at or above"] == pytest.approx(expected)
    assert lines(chart)["at the looks"] == pytest.approx([0.2])


def test_the_command_writes_json(capsys):
    assert main(["design", VACCINE, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["scenarios"]["efficacy_30"]["success"] == pytest.approx(0.020967565249692725)
    assert answer["boundaries"][0]["futility"] == [[15, 32]]


def test_the_command_saves_a_calibration_and_overwrites_nothing(tmp_path, capsys):
    saved = tmp_path / "calibrated.toml"
    command = ["design", VACCINE, "--false-positives", "0.05", "--write", str(saved)]
    assert main(command) == 0
    assert "Threshold on share.efficacious" in capsys.readouterr().out
    text = saved.read_text()
    assert read_protocol(text).rules[0].when[0].above[-1] < 0.986
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err
    assert saved.read_text() == text


def test_the_command_sets_designs_side_by_side(capsys):
    assert main(["design", VACCINE, "--compare", str(EXAMPLES / "five-looks.toml")]) == 0
    assert 'The designs under "efficacy_60"' in capsys.readouterr().out


def test_a_design_too_large_for_tables_with_no_scenario_is_refused(capsys, tmp_path):
    path = tmp_path / "stroke.toml"
    path.write_text((EXAMPLES / "stroke.toml").read_text().partition("[scenarios")[0])
    assert main(["design", str(path)]) == 2
    assert "limit of 150,000,000" in capsys.readouterr().err
