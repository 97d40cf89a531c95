from dataclasses import replace

import numpy as np
import pytest

from trialmon_analyses.monitoring import BinaryTotals, read_protocol
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import as_planned
from trialmon_analyses.problems import Refusal


def protocol_of(better="higher", arms='["A", "B", "C"]', rules=""):
    return read_protocol(f"""
        title = "Best arm"
        arms = {arms}
        endpoints.cure = {{ type = "binary", better = "{better}", prior = {{ beta = [1, 1] }} }}
        looks.at = [60, 120]
        analyses.best.plugin = "best_arm"
        {rules}
    """)


def cut(events, known):
    return Cut({"cure": tuple(map(BinaryTotals.of, events, known))})


def finding(protocol, data):
    found = find(protocol, "best", data, as_planned(protocol, 0))
    assert not found.failure
    return found


def test_each_arm_has_its_probability_with_no_control():
    # All cured: the densities are x^0, x^2 and x^5, so the chances are as 1 to 3 to 6.
    found = finding(protocol_of(), cut([0, 2, 5], [0, 2, 5]))
    expected = {"best.A.probability": 0.1, "best.B.probability": 0.3, "best.C.probability": 0.6}
    assert found.values == pytest.approx(expected, abs=1e-9)
    assert {(each.kind, each.favour) for each in found.declared} == {("region", None)}
    sentence, table = found.blocks
    assert sentence.text == (
        "The arm most likely to have the highest cure rate is C, with a probability of 0.6000."
    )
    assert table.rows[1] == ["B", "2 of 2 (100.0%)", "0.3000"]


def test_the_best_has_the_lowest_rate_where_lower_is_better():
    found = finding(protocol_of("lower"), cut([0, 0, 0], [0, 2, 5]))
    assert found.values["best.C.probability"] == pytest.approx(0.6, abs=1e-9)
    assert "lowest cure rate" in found.blocks[0].text


def test_a_dropped_arm_is_left_out_and_a_tie_names_both():
    found = finding(protocol_of(), replace(cut([3, 3, 9], [9] * 3), active=(True, True, False)))
    assert list(found.values.values()) == pytest.approx([0.5, 0.5, 0], abs=1e-9)
    assert found.blocks[0].text == (
        "Leaving out C, the arms most likely to have the highest cure rate are A and B,"
        " with a probability of 0.5000 each."
    )
    assert found.blocks[1].rows[2][2] == "dropped"


@pytest.mark.parametrize("nudge", [-2e-9, 2e-9])
def test_a_large_batch_decides_as_a_live_look_does(nudge):
    plain, live = protocol_of(), cut([14, 9, 8], [20] * 3)
    value = bind(plain, "best").metrics(live, as_planned(plain, 0))["best.A.probability"].value
    when = f'{{ metric = "best.probability", above = {float(value) + nudge} }}'
    protocol = protocol_of(rules=f'rules = [{{ signal = "success", when = {when} }}]')
    events = np.arange(21)
    grid = cut([events[:, None], events, 8], [20] * 3)
    verdict = Rulebook(protocol).judge(grid, as_planned(protocol, 0))
    assert verdict.fired("success", "A")[14, 9] == (nudge < 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"better": "neither"}, "no arm is the best"), ({"arms": '["A"]'}, "at least two arms")],
)
def test_a_question_with_no_best_arm_is_refused(changes, message):
    with pytest.raises(Refusal, match=message):
        protocol_of(**changes)
