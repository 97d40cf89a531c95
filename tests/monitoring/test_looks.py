"""Expected posteriors come from SciPy's own beta distribution, or from the sources named."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy import stats

from tests.protocols import alternating, as_csv, example, one_arm, treated
from trialmon_analyses.monitoring import analyse, read_protocol, replay_looks
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_records

DATED = "participant,enrolled,response"
START = date(2024, 1, 1)
FORECAST = """
[analyses.forecast]
plugin = "predictive"
parameter = "rate"
above = 0.5
guarantee = 0.95
"""
HARM_FROM = ("[0.999, 0.99, 0.98] }", "0.95 }\nfrom = 5")


def look(text, data, **options):
    protocol = read_protocol(text)
    return analyse(protocol, read_records(protocol, data), **options)


def history(text, data):
    protocol = read_protocol(text)
    return replay_looks(protocol, read_records(protocol, data))


def high(yes, no):
    return pytest.approx(stats.beta.sf(0.5, 1 + yes, 1 + no), abs=1e-12)


def daily(outcomes):
    rows = alternating(treated=outcomes)
    return as_csv([(name, START + timedelta(i), x) for i, (name, _, x) in enumerate(rows)], DATED)


def test_an_overrun_look_follows_the_latest_planned_look_reached():
    found = look(one_arm(), treated("1" * 18 + "0" * 6))
    assert (found.place.index, found.place.count, found.conclusion.signal) == (1, 24, "success")
    assert found.metrics["rate.high"] == high(18, 6)


def test_a_blank_outcome_is_pending_and_never_a_failure():
    """Lee and Liu's design with 100 participants; the values are from a direct sum."""
    text = one_arm(("[10, 20, 40]", "[10, 20, 100]"), more=FORECAST)
    found = look(text, treated("1" * 12 + "0" * 8 + "." * 10)).metrics
    assert found["rate.high"] == high(12, 8)
    assert found["forecast.probability"] == pytest.approx(0.542669, abs=1e-6)
    assert found["forecast.probability_if_stopped"] == pytest.approx(0.202034, abs=1e-6)


@pytest.mark.parametrize(("policy", "expected"), [("excluded", 0.808345), ("worst", 0.140521)])
def test_the_lost_follow_the_policy(policy, expected):
    found = look(one_arm(endpoint=f'lost = "{policy}"'), treated("1" * 12 + "0" * 8 + "x" * 10))
    assert found.metrics["rate.high"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("cap", "to_come"), [("", 20), ("max_enrolled = 42", 17)])
def test_the_lost_are_replaced_up_to_the_cap(cap, to_come):
    found = look(one_arm(looks=cap, more=FORECAST), treated("1" * 14 + "0" * 6 + "x" * 5))
    more = np.arange(to_come + 1)
    wins = stats.beta.sf(0.5, 15 + more, 7 + to_come - more) >= 0.95
    expected = stats.betabinom.pmf(more, to_come, 15, 7)[wins].sum()
    assert found.metrics["forecast.probability"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("comparison", "signal"), [("above", "continue"), ("at_least", "success")])
def test_a_tie_fires_only_an_inclusive_rule(comparison, signal):
    """With one failure, Pr(rate > 0.7) is 0.09 exactly, which floating point misses."""
    text = one_arm(
        ("[10, 20, 40]", "[1, 20, 40]"),
        ("[0.5]", "[0.7]"),
        ('"higher"', '"neither"'),
        ("above = [0.999, 0.99, 0.95]", f"{comparison} = 0.09"),
    )
    assert look(text, treated("0")).conclusion.signal == signal


def test_harm_comes_before_success_and_every_rule_that_fired_is_listed():
    text = one_arm(('"higher"', '"neither"'), ('"rate.low"', '"rate.high"'))
    conclusion = look(text, treated("1" * 20)).conclusion
    assert conclusion.signal == "harm"
    assert [reason.signal for reason in conclusion.decisive] == ["harm", "success"]


def test_short_of_the_first_look_only_harm_rules_apply():
    text = one_arm(("[10, 20, 40]", "[15, 20, 40]"))
    good, bad = look(text, treated("1" * 12)), look(text, treated("0" * 12))
    assert (good.as_json()["planned"], good.conclusion.signal) == (None, "continue")
    assert bad.conclusion.signal == "harm"


@pytest.mark.parametrize(("yes", "no", "signal"), [(25, 13, "success"), (25, 12, "inconclusive")])
def test_a_final_look_below_95_percent_keeps_the_interim_threshold(yes, no, signal):
    assert 0.95 < stats.beta.sf(0.5, 1 + yes, 1 + no) < 0.99
    assert look(one_arm(), treated("1" * yes + "0" * no), final=True).conclusion.signal == signal


def test_a_look_declared_final_knows_the_looks_before_it():
    assert look(one_arm(), treated("10" * 15), final=True).place.earlier == (10, 20)


@pytest.mark.parametrize(
    ("looks", "outcomes", "final"),
    [
        ("max_enrolled = 40", "10" * 15 + "x" * 10, True),
        ("max_enrolled = 40", "10" * 15 + "x" * 9 + ".", False),
        ('count = "enrolled"', "10" * 19 + "x.", False),
        ('count = "enrolled"', "10" * 19 + "xx", True),
        ('count = "events"', "10" * 39, False),
        ('count = "events"', "10" * 40, True),
    ],
)
def test_when_the_final_look_is_due(looks, outcomes, final):
    assert look(one_arm(looks=looks), treated(outcomes)).place.final == final


def test_an_outcome_waits_for_its_window():
    text, data = one_arm(endpoint="window_days = 30"), daily("1" * 10 + "0" * 10)
    found = look(text, data, on=START + timedelta(39))
    assert (found.place.count, found.cut.primary[0].pending) == (10, 10)
    assert found.metrics["rate.high"] == high(10, 0)


@pytest.mark.parametrize(
    ("outcomes", "signal"), [("0" * 8 + "..", "harm"), ("00" + "." * 8, "continue")]
)
def test_a_harm_rule_with_from_counts_events_at_once_among_all_enrolled(outcomes, signal):
    found = look(
        one_arm(HARM_FROM, endpoint="window_days = 30"), daily(outcomes), on=START + timedelta(10)
    )
    failures = outcomes.count("0")
    assert found.place.count == 0
    assert found.metrics["rate_at_once.high"] == high(10 - failures, failures)
    assert found.conclusion.signal == signal


def test_a_replay_cuts_at_each_count_and_goes_on_past_a_signal():
    looks = history(one_arm(), treated("1" * 10 + ".." + "0" * 15))
    assert [(each.place.count, each.conclusion.signal) for each in looks] == [
        (10, "success"),
        (20, "continue"),
    ]
    assert looks[1].cut.primary[0].pending == 2


def test_a_replay_goes_by_date_whatever_the_order_of_rows():
    random = np.random.default_rng(5)
    outcomes = "".join(random.choice(["0", "1"], 45))
    header, *rows = daily(outcomes).split(b"\n")
    shuffled = b"\n".join([header, *random.permutation(rows)])
    for each, count in zip(history(one_arm(), shuffled), (10, 20, 40), strict=True):
        yes = outcomes[:count].count("1")
        assert each.metrics["rate.high"] == high(yes, count - yes)


def test_a_replay_with_a_window_shows_later_entrants_as_pending():
    first = history(one_arm(endpoint="window_days = 5"), daily("1" * 10 + "0" * 15))[0]
    assert (first.cut.primary[0].known, first.cut.primary[0].events) == (10, 10)
    assert first.cut.primary[0].pending == 5


def test_a_replay_of_looks_on_dates():
    text = one_arm(("[10, 20, 40]", "[2024-01-05, 2024-01-12, 2999-01-01]"))
    assert [each.place.count for each in history(text, daily("1" * 30))] == [5, 12]


def test_undated_rows_sorted_by_arm_are_not_replayed():
    rows = sorted(alternating(new="10" * 50, standard="10" * 50), key=lambda row: row[1])
    with pytest.raises(Refusal, match="sorted by arm"):
        history(example("five-looks"), as_csv(rows))


def test_totals_give_the_same_look_as_rows():
    data = b"date,yes,no,pending,lost\n2024-01-01,5,5,,\n2024-02-01,14,6,3,2\n"
    by_totals = look(one_arm(trial='entry = "totals"', more=FORECAST), data)
    by_rows = look(one_arm(more=FORECAST), treated("1" * 14 + "0" * 6 + "...xx"))
    assert by_totals.metrics == by_rows.metrics
