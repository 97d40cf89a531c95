"""The hierarchical model, against a calculation by Gauss's rules that shares none of its code."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from tests.plugins.by_protocol import protocol, refusal, rule
from trialmon.ui.plots import plot
from trialmon_analyses.inference.centres import Hierarchy, Likelihoods
from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.monitoring.records import Participants, State

EVENTS = np.array([[3, 0, 9, 1, 2], [7, 4, 8, 0, 12]])
KNOWN = np.array([[20, 11, 30, 1, 25], [21, 10, 28, 0, 24]])


def log_likelihood(arms, group, effect):
    (a, c), (n, m) = EVENTS[:, group], KNOWN[:, group]
    if arms == 1:
        return stats.binom.logpmf(a, n, special.expit(np.clip(effect, -30, 30)))
    k = np.arange(a + c + 1)
    ways = special.comb(n, k) * special.comb(m, a + c - k)
    return -np.log(np.exp(effect[..., None] * (k - a)) @ ways)


def gauss(*edges, size=24):
    x, w = np.polynomial.legendre.leggauss(size)
    half = np.diff(edges)[:, None] / 2
    return (np.array(edges[:-1])[:, None] + half * (1 + x)).ravel(), (half * w).ravel()


@pytest.mark.parametrize("arms", [1, 2])
def test_against_nested_quadrature(arms):
    (mean, dm), (spread, ds) = gauss(-7, -1.5, 4, size=36), gauss(0, 0.5, 3, size=16)
    z, dz = gauss(-7, 0, 7, size=28)
    effect, dz = mean[:, None, None] + spread[:, None] * z, dz * stats.norm.pdf(z)
    each = [np.exp(log_likelihood(arms, group, effect)) for group in range(5)]
    mass = np.outer(dm * stats.norm.pdf(mean, 0, 2.5), ds * stats.norm.pdf(spread, 0, 0.5))
    mass = mass * np.prod([own @ dz for own in each], axis=0)
    mass /= mass.sum()
    groups = (
        Likelihoods.of_rates(EVENTS[0], KNOWN[0])
        if arms == 1
        else Likelihoods.of_odds_ratios(EVENTS, KNOWN)
    )
    model = Hierarchy(groups, 2.5, 0.5)
    assert model.mean_below(-1.5) == pytest.approx(mass[mean < -1.5].sum(), abs=1e-6)
    assert model.spread_below(0.5) == pytest.approx(mass[:, spread < 0.5].sum(), abs=1e-6)
    # A group's posterior mean is the area above its distribution function.
    x, dx = gauss(-9, -3, 0, 7, size=30)
    means = [(mass * ((own * effect) @ dz) / (own @ dz)).sum() for own in each]
    assert 7 - dx @ model.effects_below(x) == pytest.approx(means, abs=1e-5)
    for level, found in zip((0.025, 0.5), model.effect_quantiles((0.025, 0.5)), strict=True):
        assert model.effects_below(found).diagonal() == pytest.approx(level, abs=3e-4)


def test_with_no_information_the_posterior_is_the_prior():
    model = Hierarchy(Likelihoods.of_odds_ratios(0 * EVENTS, KNOWN), 2.5, 0.5)
    assert model.mean_below(1) == pytest.approx(stats.norm.cdf(0.4), abs=1e-7)
    assert model.spread_below(0.3) == pytest.approx(stats.halfnorm.cdf(0.6), abs=1e-7)


@pytest.mark.parametrize("events", [[0, 0], [0, 5000], [1000, 1010]])
def test_large_groups_mirror_when_the_outcome_is_turned_round(events):
    events, known = np.array(events), np.array([5000, 5000])
    one, other = (
        Hierarchy(Likelihoods.of_rates(e, known), 2.5, 0.5) for e in (events, known - events)
    )
    assert one.mean_quantile(0.1) == pytest.approx(-other.mean_quantile(0.9), abs=1e-4)


def test_groups_in_conflict_against_the_normal_approximation():
    scale = 0.05  # so that the data pull the spread far past its prior
    events, known = np.array([20_000, 180_000]), np.array([200_000, 200_000])
    spread = np.linspace(0.05, 5, 20_000)
    variance = spread**2 + 1 / 18_000
    logs = -(np.log(9) ** 2) / variance - np.log(variance * (variance + 12.5)) / 2
    weights = special.softmax(logs - (spread / scale) ** 2 / 2)
    found = Hierarchy(Likelihoods.of_rates(events, known), 2.5, scale).spread_quantile(0.5)
    assert found == pytest.approx(np.interp(0.5, weights.cumsum(), spread), abs=5e-4)


def rows(arms, names=("<b>A</b>", "B", "C", "D", "")):
    cells = [
        (arm, site, float(place < EVENTS[arm, group]))
        for arm in range(arms)
        for group, site in enumerate(names)
        for place in range(KNOWN[arm, group])
    ]
    arm, site, value = zip(*cells, strict=True)
    return replace(
        Participants.numbered(np.array(arm), {"response": np.array(value)}),
        site=np.array(site, object),
    )


def test_a_look_has_metrics_for_rules_and_a_forest_of_escaped_names():
    harm = rule("harm", "it.worst_group", "above = 0.95")
    look = analyse(protocol('plugin = "centres"', arms=2, rest=harm), rows(2))
    model = Hierarchy(Likelihoods.of_odds_ratios(EVENTS, KNOWN), 2.5, 0.5)
    assert look.metrics["it.overall_below"] == pytest.approx(model.mean_below(0))
    assert look.conclusion.signal == "harm"
    forest = look.findings[0].blocks[1]
    assert [row.name for row in forest.rows] == [
        "C",
        "(not given)",
        "<b>A</b>",
        "B",
        "D",
        "Typical site",
    ]
    assert forest.rows[0].spans[0].value == pytest.approx(9 * 20 / (21 * 8))
    assert forest.rows[4].spans[0] is None
    assert "<b>A" not in str(plot(forest))


def test_one_arm_shrinks_rates_towards_each_other():
    forest = analyse(protocol('plugin = "centres"\ncut = 0.2'), rows(1)).findings[0].blocks[1]
    raw, shrunken = np.array([[span.value for span in row.spans] for row in forest.rows[:-1]]).T
    assert (raw.min(), raw.max()) == (0, 1)
    assert 0.05 < shrunken.min() < shrunken.max() < 0.3
    assert "a rate" in refusal('plugin = "centres"\ncut = 2')


def test_no_data_and_an_unknown_grouping():
    nobody = rows(2).take(np.zeros(0, int))
    assert analyse(protocol('plugin = "centres"', arms=2), nobody).metrics[
        "it.overall"
    ] == pytest.approx(1)
    failure = (
        analyse(protocol('plugin = "centres"\nby = "sight"', arms=2), rows(2)).findings[0].failure
    )
    assert 'Did you mean "site"?' in failure


def test_the_stroke_trial_stays_readable(trial_data):
    hospital, arm, code = np.loadtxt(
        trial_data / "trials/ist.csv",
        str,
        delimiter=",",
        skiprows=1,
        usecols=(0, 12, 19),
        unpack=True,
    )
    data = Participants.numbered((arm == "N") * 1, {"dependence": np.isin(code, ["1", "2"]) * 1.0})
    data = replace(data, site=hospital.astype(object)).take(~np.isin(code, ["0", "9"]))
    look = analyse(
        read_protocol((Path(__file__).parents[2] / "examples/centres.toml").read_text()), data
    )
    forest = look.findings[1].blocks[1]
    assert (len(forest.rows), len(forest.table.rows)) == (21, len(set(data.site)))
    assert look.metrics["hospitals.overall"] == pytest.approx(6000 / 3639 / (6125 / 3521), abs=0.02)


def test_groups_with_the_same_counts_each_count():
    events, known = np.array([3, 9, 3, 3, 0]), np.array([20, 30, 20, 20, 11])
    shared = Likelihoods.of_rates(events, known)
    apart = Likelihoods(shared.table[:, shared.kind_of], np.arange(5))
    one, other = (Hierarchy(each, 2.5, 0.5) for each in (shared, apart))
    assert shared.table.shape[1] == 3
    assert one.spread_below(0.4) == pytest.approx(other.spread_below(0.4), abs=1e-12)
    assert one.effect_quantiles([0.1]) == pytest.approx(other.effect_quantiles([0.1]), abs=1e-9)
    assert one.effects_below(-1.5) == pytest.approx(other.effects_below(-1.5), abs=1e-12)


def test_the_metrics_where_lower_is_better_and_the_lost_are_counted_as_events():
    data = rows(2)
    outcomes = data.outcomes["response"]
    lost = np.where(outcomes.value == 1, State.LOST, State.KNOWN)
    data = replace(data, outcomes={"response": replace(outcomes, state=lost)})
    trial = protocol('plugin = "centres"', arms=2, better="lower", endpoint='lost = "worst"')
    metrics = analyse(trial, data).metrics
    model = Hierarchy(Likelihoods.of_odds_ratios(EVENTS, KNOWN), 2.5, 0.5)
    assert metrics["it.worst_group"] == pytest.approx(1 - model.effects_below(0).min())
    assert metrics["it.spread_above"] == pytest.approx(1 - model.spread_below(0.5))
    assert metrics["it.overall_above"] == pytest.approx(1 - model.mean_below(0))
