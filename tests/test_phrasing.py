import numpy as np
import pytest

from trialmon_analyses.phrasing import as_written, number, power_of_ten, probability


@pytest.mark.parametrize(
    ("value", "thresholds", "shown"),
    [
        (0.9602192, [], "0.9602"),
        (0.9949900542, [0.995], "0.99499"),
        (0.99500001, [0.995], "0.99500001"),
        (0.30000000000000004, [0.3], "0.3000"),
        (1.0, [], "> 0.9999"),
        (1.96e-28, [], "< 0.0001"),
        (0.9999999, [0.99999], "> 0.99999"),
        (0.99998, [0.99999], "0.99998"),
        (3e-9, [1e-6], "< 0.000001"),
    ],
)
def test_a_probability_keeps_its_side_and_is_never_0_or_1(value, thresholds, shown):
    assert probability(value, thresholds) == shown


def test_no_probability_is_shown_across_its_threshold():
    random = np.random.default_rng(1)
    for threshold in [0.001, 0.05, 0.975, 0.995, 0.9999, 0.999999]:
        for gap in random.choice([-1, 1], 200) * 10 ** random.uniform(-11, -3, 200):
            value = min(max(threshold + gap, 0), 1)
            text = probability(value, [threshold])
            shown = float(text.lstrip("<> "))
            assert 0 < shown < 1
            if text[0] in "<>":
                assert shown >= threshold if text[0] == ">" else shown <= threshold
            else:
                assert np.sign(shown - threshold) == np.sign(gap)


def test_numbers():
    assert number(-0.07751) == "−0.0775"
    assert number(0.99996, [1]) == "0.99996"
    assert power_of_ten(20.222) == "1.7 × 10²⁰"
    assert power_of_ten(5000.9999) == "1.0 × 10⁵⁰⁰¹"
    assert as_written(0.700102) == "0.700102"
    assert as_written(7 / 17) == "0.41176…"
