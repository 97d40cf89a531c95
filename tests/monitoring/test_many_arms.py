import numpy as np
import pytest

from trialmon_analyses.monitoring import BinaryTotals, Signal, read_protocol
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.look import hold_look
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import as_planned
from trialmon_analyses.problems import Refusal

ARMS = ("A", "B", "C", "usual")
CONTROL = """
    control = "usual"
    analyses.effect = { plugin = "regions", parameter = "difference", cuts = [0], names = [
        "worse", "better"] }
"""


def rule(signal, metric, comparison, more=""):
    return (
        f'[[rules]]\nsignal = "{signal}"\nwhen = {{ metric = "{metric}", {comparison} }}\n{more}\n'
    )


WIN = rule("success", "effect.better", "above = 0.99")
DROP = rule("drop", "effect.better", "below = 0.05")
FUTILE = rule("futility", "effect.better", "below = 0.05")
BEST_WINS = rule("success", "best.probability", "above = 0.99")
BEST_DROPS = rule("drop", "best.probability", "below = 0.01")


def protocol_of(*rules, control=True, arms=ARMS):
    return read_protocol(f"""
        title = "Many arms"
        arms = {list(arms)}
        endpoints.cure = {{ type = "binary", better = "higher" }}
        looks.at = [200, 400]
        analyses.best.plugin = "best_arm"
        {CONTROL * control}
        {"".join(rules)}
    """)


def cut(events, dropped=""):
    active = tuple(arm not in dropped for arm in ARMS) if dropped else None
    return Cut({"cure": tuple(BinaryTotals.of(each, 50) for each in events)}, active=active)


def verdict(protocol, events, dropped="", look=0):
    return Rulebook(protocol).judge(cut(events, dropped), as_planned(protocol, look))


def test_a_live_look_tries_a_rule_for_each_arm_that_remains():
    protocol = protocol_of(WIN, DROP)
    look = hold_look(protocol, cut([45, 40, 25, 25], dropped="A"), as_planned(protocol, 0))
    assert look.conclusion.signal == Signal.SUCCESS
    assert [(each.signal, each.arm) for each in look.conclusion.fired] == [("success", "B")]
    assert {each.arm for each in look.conclusion.reasons} == {"B", "C"}


def test_a_look_says_which_arms_to_drop():
    protocol = protocol_of(WIN, DROP)
    found = verdict(protocol, [10, 26, 10, 25])
    assert (found.signal, found.arms_to_drop()) == (Signal.DROP, ("A", "C"))
    assert found.arms_to_drop(automatic_only=True) == ()
    assert verdict(protocol, [10, 26, 10, 25], dropped="A").arms_to_drop() == ("C",)
    assert verdict(protocol, [10, 26, 10, 25], dropped="AC").signal == Signal.CONTINUE


def test_a_drop_is_automatic_only_by_a_rule_that_says_so():
    hopeless = rule("drop", "effect.better", "below = 0.0001", "automatic = true")
    found = verdict(protocol_of(DROP, hopeless), [2, 26, 15, 25])
    assert found.arms_to_drop() == ("A", "C")
    assert found.arms_to_drop(automatic_only=True) == ("A",)


@pytest.mark.parametrize(
    ("events", "look", "signal"),
    [([10, 45, 25, 25], 0, Signal.SUCCESS), ([10, 26, 25, 25], 1, Signal.INCONCLUSIVE)],
)
def test_a_look_that_ends_the_trial_drops_nothing(events, look, signal):
    found = verdict(protocol_of(WIN, DROP), events, look=look)
    assert (found.signal, found.arms_to_drop()) == (signal, ())


def test_futility_must_hold_for_every_arm_that_remains():
    protocol = protocol_of(FUTILE)
    assert verdict(protocol, [10, 26, 10, 25]).signal == Signal.CONTINUE
    assert verdict(protocol, [10, 26, 10, 25], dropped="B").signal == Signal.FUTILITY
    assert verdict(protocol, [10, 10, 10, 25]).signal == Signal.FUTILITY


def test_rules_that_name_their_arms_end_the_trial_only_together():
    protocol = protocol_of(
        *(rule("futility", f"effect.{arm}.better", "below = 0.05") for arm in "ABC")
    )
    assert verdict(protocol, [10, 26, 26, 25]).signal == Signal.CONTINUE
    assert verdict(protocol, [10, 10, 10, 25]).signal == Signal.FUTILITY


@pytest.mark.parametrize(("events", "dropped"), [([10, 10, 10, 25], ""), ([26, 26, 10, 25], "AB")])
def test_dropping_the_last_arms_is_non_binding_futility_instead(events, dropped):
    found = verdict(protocol_of(DROP), events, dropped)
    assert (found.signal, found.arms_to_drop()) == (Signal.FUTILITY, ())
    ignored = found.binding_only()
    assert (ignored.signal, ignored.arms_to_drop()) == (Signal.CONTINUE, ())


def test_the_control_is_never_dropped_and_never_wins():
    assert verdict(protocol_of(BEST_DROPS), [25, 25, 25, 5]).signal == Signal.CONTINUE
    assert verdict(protocol_of(BEST_WINS), [5, 5, 5, 45]).signal == Signal.CONTINUE


def test_with_no_control_any_arm_can_be_dropped_or_win():
    protocol = protocol_of(BEST_WINS, BEST_DROPS, control=False)
    assert verdict(protocol, [25, 25, 25, 5]).arms_to_drop() == ("usual",)
    assert verdict(protocol, [5, 5, 5, 45]).fired("success", "usual")
    assert verdict(protocol, [45, 45, 45, 5], dropped="ABC").signal == Signal.SUCCESS


def test_two_arms_with_no_control_are_futile_only_together():
    protocol = protocol_of(
        rule("futility", "best.probability", "below = 0.6"), control=False, arms="AB"
    )
    assert verdict(protocol, [25, 25]).signal == Signal.FUTILITY
    assert verdict(protocol, [20, 30]).signal == Signal.CONTINUE


def test_a_batch_decides_as_its_looks_do():
    protocol, rng = protocol_of(WIN, DROP, BEST_DROPS), np.random.default_rng(0)
    events, active = rng.integers(12, 34, (4, 70)), rng.random((4, 70)) < 0.7
    active[2:] = True
    batch = Cut(cut(events).totals, active=tuple(active))
    found = Rulebook(protocol).judge(batch, as_planned(protocol, 0))
    assert all(found.signals[each].any() for each in ("success", "drop", "futility", "continue"))
    for trial in range(70):
        dropped = [arm for arm, kept in zip(ARMS, active[:, trial], strict=True) if not kept]
        one = verdict(protocol, events[:, trial], dropped)
        assert found.signals[one.signal][trial]
        assert one.arms_to_drop() == tuple(arm for arm in "ABC" if found.drops[arm][trial])


@pytest.mark.parametrize(
    ("written", "control"),
    [
        (rule("drop", "effect.worse", "below = 0.05"), True),
        (rule("drop", "effect.C.worse", "below = 0.05"), True),
        (rule("drop", "best.probability", "above = 0.9"), True),
        (rule("drop", "best.probability", "above = 0.9"), False),
        (rule("success", "best.probability", "below = 0.01"), False),
    ],
)
def test_a_rule_written_backwards_is_refused(written, control):
    with pytest.raises(Refusal, match="written backwards"):
        protocol_of(written, control=control)


def test_a_stern_drop_rule_is_not_taken_for_backwards():
    assert protocol_of(rule("drop", "best.probability", "below = 0.4")).rules[0].signal == "drop"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (rule("drop", "best.usual.probability", "below = 0.01"), "The control cannot be dropped"),
        (WIN + "automatic = true", "Only a drop rule can be `automatic`"),
        (
            '[[rules]]\nsignal = "drop"\nwhen = [{ metric = "effect.A.better", below = 0.1 },'
            '{ metric = "effect.B.better", below = 0.1 }]',
            "names no one arm to drop",
        ),
    ],
)
def test_a_drop_that_cannot_be_applied_is_refused(written, message):
    with pytest.raises(Refusal, match=message):
        protocol_of(written)
