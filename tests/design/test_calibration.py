import numpy as np
import pytest
from scipy import stats

from tests.design.designs import example, one_arm
from trialmon_analyses.design import Option, calibrate, evaluate
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.problems import Refusal

SMALL = example("five-looks").replace("every = 100", "every = 20").replace("500", "60")


def applied(text, threshold, size, metric="effect.better"):
    unknown = dict.fromkeys(["false_positives", "worst_case", "power"])
    option = Option(metric=metric, threshold=threshold, size=size, simulated=False, **unknown)
    return option.applied_to(text)


@pytest.mark.parametrize(("null", "hoped"), [(0.7, 0.85), (0.2, 0.4), (0.05, 0.2)])
def test_one_look_gets_the_size_of_the_exact_binomial_test(null, hoped):
    text = one_arm([30], cut=null, guarantee=0.9, futility=0, rates=[null, hoped])
    found = calibrate(read_protocol(text), false_positives=0.05, power=0.8)
    sizes = np.arange(1, 300)
    critical = stats.binom.isf(0.05, sizes, null)
    powers = stats.binom.sf(critical, sizes, hoped)
    assert found.first.size == sizes[powers >= 0.8][0]
    assert found.steady.size == sizes[powers < 0.8][-1] + 1
    assert found.first.power == pytest.approx(powers[found.first.size - 1], abs=1e-12)


def test_the_threshold_is_the_loosest_that_holds_at_the_worst_control_rate():
    found = calibrate(read_protocol(SMALL), false_positives=0.05).first

    def worst(threshold):
        protocol = read_protocol(applied(SMALL, threshold, 60))
        return evaluate(protocol).scenarios["null"].worst_case.false_positives

    assert worst(found.threshold) == pytest.approx(found.false_positives, abs=1e-12)
    assert found.false_positives <= 0.05 < worst(round(found.threshold - 1e-4, 6))
    narrow = calibrate(read_protocol(SMALL), false_positives=0.05, control_rates=(0.2, 0.3)).first
    assert narrow.worst_case.searched == (0.2, 0.3)
    assert narrow.threshold <= found.threshold


def test_the_applied_protocol_has_the_promised_rates_and_keeps_its_comments():
    text, told = example("vaccine"), []
    found = calibrate(
        read_protocol(text), false_positives=0.025, power=0.6, progress=lambda x, _: told.append(x)
    ).first
    changed = found.applied_to(text)
    protocol = read_protocol(changed)
    null, hoped = evaluate(protocol).scenarios.values()
    assert null.success_if_futility_ignored == pytest.approx(found.false_positives, abs=1e-12)
    assert hoped.success == pytest.approx(found.power, abs=1e-12)
    assert (found.false_positives <= 0.025, found.power >= 0.6) == (True, True)
    assert protocol.rules[0].when[0].above == (*[0.995] * 4, found.threshold)
    assert protocol.analyses["forecast"].settings["guarantee"] == found.threshold
    assert protocol.rules[1].at == protocol.looks.at[:3]
    assert changed.splitlines()[:2] == text.splitlines()[:2]
    assert (min(told) > 0, told[-1]) == (True, 1)


HARM_FROM = (
    SMALL.replace('"harm"', '"harm"\nfrom = 4')
    .replace("0.35", "0.7")
    .replace('worse", above = 0.99', 'worse", above = 0.8')
)
KNOWS_THE_RULES = one_arm([10, 20], cut=0.2, guarantee=0.9, futility=0.1, rates=[0.2, 0.5]).replace(
    "prior.beta = [1, 1]", 'prior = "sequential_jeffreys"'
)


@pytest.mark.parametrize(
    ("text", "power"),
    [(HARM_FROM, 0.6), (KNOWS_THE_RULES, None)],
    ids=["maps of harm, from size to size", "metrics, from threshold to threshold"],
)
def test_what_the_search_keeps_between_tries_changes_no_figure(text, power):
    found = calibrate(read_protocol(text), false_positives=0.05, power=power).first
    null, hoped = evaluate(read_protocol(found.applied_to(text))).scenarios.values()
    worst = null.worst_case.false_positives if null.worst_case else null.success_if_futility_ignored
    assert (worst, hoped.success) == pytest.approx((found.false_positives, found.power), abs=1e-12)


def test_interim_thresholds_are_never_left_looser_than_the_final():
    protocol = read_protocol(applied(example("vaccine"), 0.999, 164, "share.efficacious"))
    assert protocol.rules[0].when[0].above == (0.999,) * 5


def test_the_harm_threshold_does_not_move():
    success, harm = read_protocol(applied(SMALL, 0.97, 60)).rules
    assert (success.when[0].above, harm.when[0].above) == ((0.97,), (0.99,))


@pytest.mark.parametrize(
    ("schedule", "size", "planned", "cap"),
    [
        ("every = 20\nfinal = 60\nmax_enrolled = 66", 100, (34, 68, 100), 110),
        ("every = 20\nfinal = 60", 4, (1, 3, 4), None),
        ("every = 2\nfinal = 60", 8, (2, 4, 6, 8), None),
        ("at = [1, 2, 60]", 6, (1, 2, 6), None),
        ("at = 60", 90, (90,), None),
    ],
)
def test_looks_follow_the_size(schedule, size, planned, cap):
    text = SMALL.replace("every = 20\nfinal = 60", schedule)
    looks = read_protocol(applied(text, 0.99, size)).looks
    assert (looks.planned, looks.max_enrolled) == (planned, cap)


def test_a_design_that_needs_simulation_is_calibrated_by_it():
    text = one_arm([15, 30], cut=0.2, guarantee=0.9, futility=0.05, rates=[0.2, 0.5])
    protocol = read_protocol(text.replace("null =", "loss_rate = 0.1\nnull ="))
    found = calibrate(protocol, false_positives=0.1, trials=1000).first
    assert found.simulated
    assert 0.02 < found.false_positives <= 0.1


@pytest.mark.parametrize(
    ("text", "asked", "cause"),
    [
        (SMALL, {}, "or both"),
        (SMALL, {"power": 80}, "between 0 and 1, such as 0.8"),
        (SMALL, {"power": 0.8, "scenario": "gian"}, 'Did you mean "gain"'),
        (SMALL, {"power": 0.8, "metric": "effect.worse"}, "No success rule"),
        (SMALL.replace("null = true", ""), {"false_positives": 0.05}, "null = true"),
        (SMALL, {"false_positives": 1e-12}, "No threshold"),
        (
            one_arm([30], cut=0.3, guarantee=0.9, futility=0, rates=[0.3, 0.2]),
            {"power": 0.8},
            "No size",
        ),
    ],
    ids=range(7),
)
def test_what_cannot_be_calibrated_is_refused(text, asked, cause):
    with pytest.raises(Refusal, match=cause):
        calibrate(read_protocol(text), **asked)
