"""Expected values are those of the acceptance cases, which were calculated independently."""

import pytest

from tests.plugins.by_protocol import assert_grid_agrees_with_looks, look, protocol, refusal, said

UNIFORM = "prior = { beta = [1, 1] }"


def regions(parameter, cuts):
    names = ["low", "high"] if len(cuts) == 1 else ["low", "middle", "high"]
    return f'plugin = "regions"\nparameter = "{parameter}"\ncuts = {cuts}\nnames = {names}'


@pytest.mark.parametrize(
    ("events", "known", "expected"),
    [
        (10, 20, [0.9706999939756448, 0.029199758019828454, 0.0001002480045267917]),
        (18, 20, [0.017574557613350555, 0.26507419101538476, 0.7173512513712649]),
        (47, 59, [0.04862887820966921, 0.8241495314065552, 0.12722159038377534]),
    ],
)
def test_lecoutres_teaching_method(events, known, expected):
    metrics = look(protocol(regions("rate", [0.7, 0.85])), (events, known)).metrics
    assert [metrics[f"it.{name}"] for name in ("low", "middle", "high")] == pytest.approx(
        expected, abs=1e-12
    )
    assert metrics["it.middle_or_lower"] == pytest.approx(sum(expected[:2]), abs=1e-12)
    assert metrics["it.middle_or_higher"] == pytest.approx(sum(expected[1:]), abs=1e-12)
    assert metrics["it.low_or_higher"] == 1


def test_pending_outcomes_are_not_failures():
    metrics = look(protocol(regions("rate", [0.7])), (12, 20, 25)).metrics
    assert metrics["it.low"] == pytest.approx(0.8361307779294627, abs=1e-12)


def test_better_never_flips_the_difference():
    for better in ("lower", "higher"):
        trial = protocol(regions("difference", [-0.03, 0]), arms=2, better=better)
        metrics = look(trial, (27, 295), (52, 307)).metrics  # indomethacin against placebo
        assert metrics["it.low"] == pytest.approx(0.9602192761895116, abs=1e-9)
        assert metrics["it.high"] == pytest.approx(0.0021938412358714836, abs=1e-9)


@pytest.mark.parametrize(("parameter", "cut"), [("difference", 0), ("ratio", 1), ("odds_ratio", 1)])
def test_every_comparison_agrees_on_which_arm_is_higher(parameter, cut):
    trial = protocol(regions(parameter, [cut]), arms=2, endpoint=UNIFORM)
    metrics = look(trial, (40, 107, 9), (24, 97, 4)).metrics
    assert metrics["it.high"] == pytest.approx(0.9734413694742603, abs=1e-9)


def test_each_of_many_arms_is_compared_with_the_control():
    trial = protocol(regions("difference", [0]), arms=3, endpoint=UNIFORM)
    metrics = look(trial, (20, 50), (13, 50), (13, 50)).metrics
    assert metrics["it.new.high"] == pytest.approx(0.929527977950332, abs=1e-9)
    assert metrics["it.other.high"] == pytest.approx(0.5, abs=1e-9)


def test_no_responders_or_all():
    trial = protocol(regions("rate", [0.5]), endpoint=UNIFORM)
    assert "from 0.00230 to 0.285" in said(look(trial, (0, 10)))
    assert "from 0.715 to 0.998" in said(look(trial, (10, 10)))


def test_a_grid_agrees_with_live_looks():
    trial = protocol(regions("difference", [-0.1, 0.05]), arms=2)
    assert_grid_agrees_with_looks(trial, [10, 10], tolerance=1e-9)


@pytest.mark.parametrize(
    ("analysis", "arms", "cause"),
    [
        (regions("rate", [0.8, 0.7]), 1, "above the one before"),
        (regions("rate", [70]), 1, "between 0 and 1"),
        (regions("ratio", [0]), 2, "lies above 0"),
        (regions("rate", [0.5]), 2, "With a control"),
        (regions("rate", [0.5]).replace("high", "low"), 1, "name of its own"),
    ],
)
def test_bad_settings_are_refused(analysis, arms, cause):
    assert cause in refusal(analysis, arms=arms)
