"""Kaplan-Meier curves, log-rank statistics and forecasts that complete the follow-up."""

import warnings

import numpy as np
import pytest
from scipy import integrate, stats

from tests import survival_data
from trialmon_analyses.inference.survival import (
    Accrual,
    End,
    Followed,
    GammaPrior,
    HazardClaim,
    LogRankTest,
    Outlook,
    UntilEvent,
    kaplan_meier,
    log_rank,
    simulated_waits,
)
from trialmon_analyses.survival_curves import kaplan_meier_chart

VAGUE = GammaPrior(0.1, 0.1)


def test_clean_files_have_dates_where_the_trial_does(trial_data, tmp_path):
    path = survival_data.write_csv(survival_data.cgd(trial_data), tmp_path / "cgd.csv")
    header, first, *rest = path.read_text().splitlines()
    assert header == "participant,arm,time,event,site,enrolled,ended"
    assert (first.endswith("1989-06-07,1990-01-12"), len(rest)) == (True, 127)


def test_a_batch_with_ties_and_absentees_against_scipy():
    rng = np.random.default_rng(3)
    time, event = rng.integers(-2, 9, (20, 40)).astype(float), rng.random((20, 40)) < 0.7
    on_arm = np.arange(40) % 2 == 0
    for t, e, z in zip(time, event, log_rank(time, event, on_arm).z, strict=True):
        arms = [
            stats.CensoredData.right_censored(t[k], ~e[k])
            for k in (on_arm & (t >= 0), ~on_arm & (t >= 0))
        ]
        assert z == pytest.approx(stats.logrank(*arms).statistic, abs=1e-12)


@pytest.mark.parametrize("size", [0, 4])
def test_no_events_is_no_information(size):
    found = log_rank(np.ones(size), np.zeros(size, bool), np.arange(size) < 2)
    assert (found.z, found.variance) == (0, 0)


def test_the_curve_against_scipy():
    rng = np.random.default_rng(4)
    time, event = rng.integers(0, 30, 60).astype(float), rng.random(60) < 0.6
    curve, at = kaplan_meier(time, event), np.array([5, 12.5, 20])
    expected = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    with warnings.catch_warnings(action="ignore"):  # its interval is undefined at the ends
        limits = expected.confidence_interval(method="log-log")
    assert curve.at(at) == pytest.approx(
        np.array([f.evaluate(at) for f in (expected, limits.low, limits.high)])
    )
    assert curve.at_risk_at(at).tolist() == [(time >= each).sum() for each in at]
    assert kaplan_meier(np.arange(1.0, 5), np.ones(4, bool)).median == 2.5


def test_the_chart_has_the_numbers_at_risk_even_for_an_empty_arm():
    curve = kaplan_meier(np.array([1.0, 2, 4, 6]), np.array([1, 0, 1, 0], bool))
    chart = kaplan_meier_chart(
        {"a": curve, "b": kaplan_meier(np.zeros(0), np.zeros(0, bool))}, title="T"
    )
    assert chart.series[0].y == [1, 0.75, 0.375, 0.375]
    assert [strip.labels for strip in chart.strips] == [list("4432211"), list("0000000")]


def small_trial(prior=VAGUE):
    rng, arms = np.random.default_rng(5), []
    for hazard in (0.05, 0.1):
        seen, time = rng.uniform(0, 10, 30), rng.exponential(1 / hazard, 30)
        arms.append(Followed(prior, np.minimum(seen, time), time < seen, time >= seen, to_come=15))
    return arms


@pytest.mark.parametrize("end", [End(events=45), End(after=6), End(follow_up=11, events=60)])
def test_ends_by_the_calendar_against_a_plain_loop(end):
    arms, rng, wins = small_trial(), np.random.default_rng(6), []
    arm = np.concatenate([np.repeat([0, 1], 30), np.tile([0, 1], 15)])
    seen = np.concatenate([arms[0].time, arms[1].time, np.zeros(30)])
    over = np.concatenate([arms[0].event, arms[1].event, np.zeros(30, bool)])
    for _ in range(2500):
        hazards = np.array([rng.gamma(0.1 + a.event.sum(), 1 / (0.1 + a.time.sum())) for a in arms])
        entry = np.append(-seen[:60], rng.exponential(1 / rng.gamma(60, 1 / 20), 30).cumsum())
        time = np.where(over, seen, seen + rng.exponential(1 / hazards[arm]))
        dates = np.where(time <= end.follow_up, entry + time, np.inf)
        last = min(end.after, np.sort(dates)[end.events - 1] if end.events else np.inf)
        event = np.isfinite(dates) & (dates <= last)
        time = np.minimum(np.minimum(time, end.follow_up), np.maximum(last - entry, 0))
        wins.append([(event[arm == k].sum(), time[arm == k].sum()) for k in (0, 1)])
    (a, b), (c, d) = np.transpose(wins, (1, 2, 0)) + 0.1
    expected = np.mean(stats.beta.cdf(b / (b + d), a, c) >= 0.95)
    found = Outlook(arms, end, Accrual(60, 20)).chance(
        HazardClaim("hazard_ratio", "below", 1, 0.95)
    )
    assert 0.1 < expected < 0.95
    assert found.value == pytest.approx(expected, abs=0.035)


def test_it_is_seeded_and_draws_more_near_a_threshold():
    outlook, test = Outlook(small_trial(), End(follow_up=12)), LogRankTest("below", -1.96)
    first = outlook.chance(test, seed=1)
    assert first == outlook.chance(test, seed=1, thresholds=[0.001])
    assert outlook.chance(test, seed=1, thresholds=[first.value + 0.012]).draws > first.draws


def test_with_the_events_in_nothing_is_simulated():
    found = Outlook(small_trial(), End(events=5), Accrual(9, 9)).chance(LogRankTest("below", 9))
    assert (found.value, found.error) == (1, 0)


def test_piecewise_times_follow_their_hazards():
    known = GammaPrior(1, 0, (3, 9)).updated(np.array([0.1, 0.02, 0.3]) * 1e9, 1e9)
    times = known.event_times(np.random.default_rng(7), 50_000, np.array([0, 5, 10.0]))
    assert (times > 11).mean(axis=0) == pytest.approx(np.exp([-1.02, -0.68, -0.3]), abs=0.008)


def test_the_wait_for_events():
    """The first of n events comes after a Lomax time, and with short follow-up may never come."""
    pooled, seen = GammaPrior(1, 0).updated(9, 100), np.ones(20)
    first, beyond = simulated_waits([1, 21], UntilEvent(pooled), seen).counts
    assert stats.kstest(first, stats.lomax(10, scale=5).cdf).pvalue > 0.01
    assert np.isinf(beyond).all()
    (short,) = simulated_waits([1], UntilEvent(pooled, follow_up=1.5), seen).counts
    assert np.isinf(short).mean() == pytest.approx(1.1**-10, abs=0.025)


def chance_of_the_event(end, since_entry=0.0, loss=None):
    """Of one participant under Gamma(1, 1), whose event alone can carry the claim."""
    flag = np.ones(1, bool)
    arm = Followed(GammaPrior(1, 1), np.zeros(1), ~flag, flag, since_entry=np.array([since_entry]))
    found = Outlook([arm], end, loss=loss).chance(HazardClaim("hazard", "above", 0.5, 0.7))
    return pytest.approx(found.value, abs=4 * found.error)


def test_an_event_counts_only_before_the_loss():
    expected = integrate.quad(lambda time: np.exp(-2 * time) / (1 + time) ** 2, 0, 1)[0]
    known = GammaPrior(1, 0).updated(2e9, 1e9)
    assert expected == chance_of_the_event(End(follow_up=1), loss=known)


def test_an_event_may_have_come_since_the_last_contact():
    assert chance_of_the_event(End(follow_up=1, after=0.25), since_entry=0.5) == 1 - 1 / 1.75
