"""Designs whose figures were published, or computed by other software."""

import pytest
from scipy.stats import beta

from tests.design.designs import example, one_arm
from trialmon_analyses.design import evaluate
from trialmon_analyses.monitoring import read_protocol


def evaluated(text):
    return evaluate(read_protocol(text))


def first_size_of_each_bound(boundaries):
    found = {}
    for each in boundaries:
        if each.futility:
            found.setdefault(each.futility[0][1], each.planned)
    return found


def test_w4_five_looks():
    # An independent calculation in R; adaptr 1.4.0 agrees within simulation error.
    null, gain = evaluated(example("five-looks")).scenarios.values()
    assert (null.success, null.harm) == pytest.approx([0.029860962272777715] * 2, abs=1e-11)
    assert (gain.success, gain.harm) == pytest.approx(
        [0.6167794432509032, 0.00033119327714672747], abs=1e-11
    )
    assert (null.expected_size, gain.expected_size) == pytest.approx(
        [485.4371475164344, 376.2737919195023], abs=1e-9
    )
    stops = [0.10142144791943786, 0.14128367025355193, 0.14030433099128473, 0.1271166163839956]
    assert [each.probability for each in gain.sizes[:4]] == pytest.approx(stops, abs=1e-11)
    assert [each.success + each.harm for each in gain.looks] == pytest.approx(
        [*stops, 0.10698457097977981], abs=1e-11
    )


W5 = {"cut": 0.3, "guarantee": 0.95, "futility": 0.05, "prior": (0.5, 0.5)}


def test_w5_predictive_futility():
    # An independent calculation in R, compared with phase1b 1.0.0.
    results = evaluated(one_arm([10, 20, 30, 40, 50, 59], **W5, rates=[0.3, 0.5])).scenarios
    null, hoped = ([x.success, x.futility, x.expected_size] for x in results.values())
    assert null == pytest.approx(
        [0.047520903582772764, 0.8276715114695444, 32.985709958163085], abs=1e-10
    )
    assert hoped == pytest.approx(
        [0.9198173641691811, 0.045689492393490704, 57.50650650891619], abs=1e-10
    )


def test_w5_bounds():
    # ph2bayes 0.0.2.
    sizes = [
        4,
        8,
        11,
        15,
        17,
        20,
        23,
        26,
        28,
        31,
        33,
        36,
        38,
        40,
        43,
        45,
        47,
        49,
        51,
        53,
        55,
        57,
        58,
    ]
    boundaries = evaluated(one_arm(range(1, 60), **W5, side="at_most")).boundaries
    assert first_size_of_each_bound(boundaries) == dict(enumerate(sizes))
    assert boundaries[-1].success == [(24, 59)]


def test_ph2bayes_manual():
    text = one_arm(range(1, 41), cut=0.3, guarantee=0.85, futility=0.05, prior=(0.6, 1.4))
    sizes = list(first_size_of_each_bound(evaluated(text).boundaries).values())
    assert sizes[:10] == [4, 8, 11, 14, 17, 20, 22, 25, 27, 29]


@pytest.mark.parametrize(("futility", "most"), [(0.5655588, 15), (0.5655590, 16)])
def test_lee_and_liu_2008(futility, most):
    # At 16 of 23 the forecast is 0.5655589, and 28 of 40 are needed.
    text = one_arm([23, 40], cut=0.6, guarantee=0.9, futility=futility, prior=(0.6, 0.4))
    interim, final = evaluated(text).boundaries
    assert (interim.futility, final.success) == ([(0, most)], [(28, 40)])


@pytest.mark.parametrize(
    ("weights", "events", "printed"), [([0.5, 0.5], 10, 0.05559802), ([0.6, 0.4], 16, 0.8226271)]
)
def test_phase1b_mixtures(weights, events, printed):
    for nudge, least in [(-1e-7, events), (1e-7, events + 1)]:
        text = one_arm([23], cut=0.6, guarantee=printed + nudge, futility=0).replace(
            "prior.beta = [1, 1]", f"prior = {{ beta = [[0.6, 0.4], [1, 1]], weights = {weights} }}"
        )
        assert evaluated(text).boundaries[0].success == [(least, 23)]


def test_chen_2019():
    found = evaluated(one_arm([25, 50], cut=0.3, guarantee=0.95, futility=0.2, rates=[0.3, 0.5]))
    assert (found.boundaries[0].futility, found.boundaries[1].success) == ([(0, 8)], [(21, 50)])
    figures = [x for each in found.scenarios.values() for x in (each.success, each.futility)]
    assert figures == pytest.approx([0.0435, 0.6769, 0.8763, 0.0539], abs=5e-5)


#: Protocol C4591001, tables 6 to 8: success at each of five looks, then futility at three.
PFIZER = {
    0.3: [0.0064, 0.0027, 0.0022, 0.0022, 0.0075, 0.3147, 0.2311, 0.2393],
    0.5: [0.0544, 0.0514, 0.0626, 0.0752, 0.1957, 0.0777, 0.0565, 0.1026],
    0.6: [0.1498, 0.1604, 0.175, 0.1604, 0.2201, 0.0212, 0.0103, 0.0186],
    0.7: [0.3682, 0.3102, 0.195, 0.0848, 0.0363, 0.0026, 0.0005, 0.0006],
    0.8: [0.7223, 0.238, 0.0365, 0.0029, 0.0002, 0.0001, 0.0, 0.0],
}


def test_pfizer():
    more = [f'[scenarios."{ve}"]\nvaccinated.cases = {(1 - ve) / (2 - ve)}\n' for ve in PFIZER]
    found = evaluated(example("vaccine") + "".join(more))
    assert [each.success for each in found.boundaries] == [[(0, x)] for x in (6, 15, 25, 35, 53)]
    assert [each.futility for each in found.boundaries[:3]] == [[(15, 32)], [(26, 62)], [(35, 92)]]
    for efficacy, expected in PFIZER.items():
        looks = found.scenarios[str(efficacy)].looks
        figures = [each.success for each in looks] + [each.futility for each in looks[:3]]
        assert figures == pytest.approx(expected, abs=5e-5)
    assert found.scenarios["0.3"].success_if_futility_ignored == pytest.approx(0.0218, abs=5e-5)


def with_bounds(looks, rules, rate):
    """Rules on counts, each as the threshold halfway between two counts' probabilities."""
    text = one_arm(looks, cut=0.5, guarantee=0.5, futility=0).partition("[[rules]]")[0]
    for signal, side, edges in rules:
        levels = [float(beta.sf(0.5, 1 + x, 1 + n - x)) for n, x in edges.items()]
        text += f'[[rules]]\nsignal = "{signal}"\nat = {list(edges)}\n'
        text += f'when = {{ metric = "rate.high", {side} = {levels} }}\n'
    return evaluated(text + f"[scenarios.x]\nresponse.new = {rate}").scenarios["x"]


@pytest.mark.parametrize(
    ("cases", "least", "percent"),
    list(
        zip(
            range(5, 16),
            [5, 6, 7, 7, 8, 9, 9, 10, 10, 11, 12],
            [3.125, 1.562, 0.781, 3.516, 1.953, 1.074, 3.271, 1.929, 4.614, 2.869, 1.758],
            strict=True,
        )
    ),
)
def test_pfizer_severe_case_rule(cases, least, percent):
    # Protocol C4591001, table 10.
    found = with_bounds([cases], [("success", "above", {cases: least - 0.5})], 0.5)
    assert 100 * found.success == pytest.approx(percent, abs=6e-4)


def test_a_non_binding_rule_is_not_shown_as_binding():
    futility = ("futility", "below", {10: 2.5, 20: 6.5, 30: 10.5, 40: 15.5})
    found = with_bounds([10, 20, 30, 40, 50], [("success", "above", {50: 20.5}), futility], 0.3)
    assert found.success == pytest.approx(0.036660, abs=1e-6)
    assert found.success_if_futility_ignored == pytest.approx(0.047764, abs=1e-6)


def test_rbest_oc2s():
    # RBesT 1.9-0: 40 against 20, with a robust mixture prior on the control.
    found = evaluated("""
title = "RB-oc2S"
arms = ["new", "old"]
control = "old"
allocation.ratio = [2, 1]
looks.at = [60]
analyses.effect = { plugin = "regions", parameter = "difference", cuts = [0], names = ["a", "b"] }
rules = [{ signal = "success", when = { metric = "effect.b", above = 0.975 } }]
[endpoints.response]
type = "binary"
better = "higher"
prior.new.beta = [1, 1]
prior.old = { beta = [[19, 58], [3.5, 9.5], [1, 1]], weights = [0.48, 0.32, 0.2] }
[scenarios]
low.response = { new = 0.25, old = 0.25 }
gain.response = { new = 0.5, old = 0.25 }
high.response = { new = 0.5, old = 0.5 }
""")
    expected = [0.013494837236868812, 0.6882292216671461, 0.09402761460989113]
    assert [each.success for each in found.scenarios.values()] == pytest.approx(expected, abs=1e-9)
