from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from scipy import stats

from tests.allocation.trials import THOMPSON, URN, ZELEN, first_is_higher, plus, rows, trial, urn
from trialmon_analyses.allocation import rerun
from trialmon_analyses.monitoring import analyse
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.schedule import as_planned
from trialmon_analyses.problems import Refusal

TEST = '[analyses.t]\nplugin = "randomisation_test"\n'
ECMO = "A1 B0" + " A1" * 10
MIXED = "A1 B0 A1 B1 A0 A1 B0 B0 A1 A1"


def p_of(allocation, data, settings="", **options):
    protocol = trial(allocation, more=TEST + settings, **options)
    (finding,) = analyse(protocol, rows(data) if isinstance(data, str) else data).findings
    assert not finding.failure
    text = " ".join(block.text for block in finding.blocks)
    return finding.values["t.p_value"], finding.errors.get("t.p_value", 0), text


def successes(arms, good):
    return sum(outcome for arm, outcome in zip(arms, good, strict=True) if arm == 0)


def difference(arms, good):
    if not 0 < sum(arms) < len(arms):
        return 0
    first = successes(arms, good)
    return Fraction(first, arms.count(0)) - Fraction(sum(good) - first, arms.count(1))


def enumerated(rule, data, statistic=successes, known=lambda participant: participant):
    """Every sequence of arms. `known` is how many outcomes are in use at an assignment."""
    real, good = [int(w[0] == "B") for w in data.split()], [int(w[1]) for w in data.split()]
    total = 0.0
    for arms in product((0, 1), repeat=len(real)):
        if statistic(arms, good) >= statistic(real, good):
            chance, tables = 1.0, [(0, 0, 0, 0)]
            for participant, arm in enumerate(arms):
                first = rule(tables[known(participant)], None)
                chance *= 1 - first if arm else first
                tables.append(plus(tables[-1], 2 * arm + 1 - good[participant]))
            total += chance
    return total


def test_ecmo_gives_two_in_thirty_nine():
    value, error, text = p_of(URN, ECMO)
    assert (value, error) == pytest.approx((2 / 39, 0), abs=1e-14)
    assert "0.0513" in text
    deaths = ECMO.translate(str.maketrans("01", "10"))
    assert p_of(URN, deaths, better="lower")[0] == pytest.approx(2 / 39, abs=1e-14)


@pytest.mark.parametrize("statistic", [successes, difference])
@pytest.mark.parametrize("exact", [True, False])
def test_the_urn_against_every_sequence(statistic, exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(rerun, "_MOST_WORK", 0)
    value, error, _ = p_of(URN, MIXED, f'statistic = "{statistic.__name__}"')
    assert (error == 0) == exact
    assert value == pytest.approx(enumerated(urn, MIXED, statistic), abs=4 * error + 1e-13)


def test_late_outcomes_steer_only_once_they_are_known():
    data = rows(MIXED)
    enrolled = np.datetime64("2020-01-01") + 2 * np.arange(10)
    outcomes = {"y": replace(data.outcomes["y"], dated=enrolled + 5)}
    value, *_ = p_of(
        URN, replace(data, enrolled=enrolled, outcomes=outcomes).take(np.arange(10)[::-1])
    )
    assert value == pytest.approx(enumerated(urn, MIXED, known=lambda i: max(i - 2, 0)), abs=1e-13)


def test_thompson_is_updated_at_its_looks():
    value, *_ = p_of(THOMPSON, MIXED, looks="at = [4, 8, 12]")
    expected = enumerated(
        lambda table, _: first_is_higher(table), MIXED, known=lambda i: i // 4 * 4
    )
    assert value == pytest.approx(expected, abs=1e-4)


def test_simple_randomisation_gives_a_binomial_tail():
    simple = 'plugin = "simple"\nratio = [2, 1]'
    assert p_of(simple, MIXED)[0] == pytest.approx(stats.binom.sf(4, 6, 2 / 3))
    worse = p_of(simple, MIXED, 'alternative = "worse"')[0]
    assert worse == pytest.approx(stats.binom.cdf(5, 6, 2 / 3))


def test_one_block_gives_fishers_test():
    expected = stats.fisher_exact([[5, 1], [1, 5]], alternative="greater").pvalue
    assert p_of("sizes = 12", MIXED + " B0 B0")[0] == pytest.approx(expected)


@pytest.mark.parametrize("exact", [True, False])
def test_blocks_of_varying_size_within_sites(exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(rerun, "_MOST_WORK", 0)
    data = replace(rows("A1 A1 A1 A1 B0 B0 B0 B0"), site=np.array(list("xyxyxyxy"), object))
    value, error, _ = p_of("sizes = [2, 4]\nby_site = true", data)
    # Each site needs a block of four, and one order of its six.
    assert value == pytest.approx((1 / 2 / comb(4, 2)) ** 2, abs=4 * error + 1e-14)


def test_under_zelens_rule_it_says_that_it_says_nothing():
    value, _, text = p_of(ZELEN, "A1 A1 A1 A1 A1 A0 B0 A1 A1")
    assert value == 0.5
    assert "deterministic" in text
    assert "says nothing" in text


@pytest.mark.parametrize(
    ("allocation", "data", "stray"),
    [(ZELEN, "A1 A0 A1", 3), ("sizes = [2, 4]", "A1 B0 B1 B0 B0", 5)],
)
def test_assignments_that_the_rule_cannot_give_have_no_p_value(allocation, data, stray):
    value, _, text = p_of(allocation, data)
    assert value is None
    assert f"at participant {stray}." in text


def test_with_nobody_enrolled_it_is_one():
    assert p_of(URN, "")[0] == 1


def test_what_cannot_be_run_again_is_refused():
    with pytest.raises(Refusal, match="does not hold sex"):
        trial('factors = { sex = ["f", "m"] }', more=TEST)
    with pytest.raises(Refusal, match="each participant's data"):
        trial(URN, top='entry = "totals"', more=TEST)


def test_a_simulated_p_value_counts_the_trial_itself(monkeypatch):
    monkeypatch.setattr(rerun, "_MOST_WORK", 0)
    assert p_of('plugin = "simple"', "A1 B0 " * 30)[0] == 1 / 10_001


@pytest.mark.parametrize("exact", [True, False])
def test_each_of_many_arms_has_its_own_tail(exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(rerun, "_MOST_WORK", 0)
    protocol = trial('plugin = "simple"\nratio = [1, 2, 1]', arms="ABC", more=TEST)
    (found,) = analyse(protocol, rows("A1 A1 B1 B1 B1 B0 C1 C0")).findings
    for name, tail in [("A", stats.binom.sf(1, 6, 1 / 4)), ("B", stats.binom.sf(2, 6, 1 / 2))]:
        error = found.errors.get(f"t.{name}.p_value", 0)
        assert found.values[f"t.{name}.p_value"] == pytest.approx(tail, abs=4 * error + 1e-13)


def test_one_plugin_answers_each_cut_afresh():
    protocol = trial('plugin = "simple"', more=TEST)
    bound, place = bind(protocol, "t"), as_planned(protocol, 0)
    for data, expected in [("A1 A1 B0", 1 / 4), ("A1 B1 B0", 3 / 4)]:
        found = bound.metrics(cut_of(protocol, rows(data), None), place)
        assert found["t.p_value"].value == pytest.approx(expected)
