"""Historical controls, robust mixtures and the sequential Jeffreys prior, through protocols."""

from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

from tests.plugins.by_protocol import (
    assert_grid_agrees_with_looks,
    look,
    protocol,
    refusal,
    rule,
    said,
)
from trialmon_analyses.inference import JEFFREYS
from trialmon_analyses.monitoring import Question, read_protocol
from trialmon_analyses.monitoring.sentences import describe_protocol

SEQUENTIAL = 'prior = "sequential_jeffreys"'
MAP = "beta = [[19, 58], [3.5, 9.5]], weights = [0.6, 0.4]"
HISTORICAL = "historical = { beta = [30, 70] }"


def halves(parameter, cut):
    return f'plugin = "regions"\nparameter = "{parameter}"\ncuts = [{cut}]\nnames = ["low", "high"]'


def read_back(trial):
    return " ".join(describe_protocol(trial)["Endpoints"])


def test_thall_and_simons_design():
    # The Multc tutorial's design, recomputed independently.
    path = Path(__file__).parents[2] / "examples/historical-control.toml"
    trial = read_protocol(path.read_bytes())
    assert look(trial, (0, 6), at=5).metrics["effect.worse"] == pytest.approx(0.964594, abs=1e-6)
    assert look(trial, (0, 5), at=4).metrics["effect.worse"] == pytest.approx(0.948573, abs=1e-6)
    for events, first in enumerate([6, 12, 17, 22, 27]):
        signals = [look(trial, (events, n), at=n - 1).conclusion.signal for n in (first - 1, first)]
        assert signals == ["continue", "futility"]
    assert "historical control is Beta(30, 70): a mean of 0.300" in read_back(trial)
    rules = describe_protocol(trial)["Rules"]
    assert "lower on experimental than on the historical control" in rules[0]


@pytest.mark.parametrize(
    ("analysis", "endpoint", "events", "expected"),
    [
        (halves("rate", 0.6), "[[0.6, 0.4], [1, 1]], weights = [0.5, 0.5] }", 10, 0.05559802),
        (halves("rate", 0.6), "[[0.6, 0.4], [1, 1]], weights = [0.6, 0.4] }", 16, 0.8226271),
        (halves("difference", 0.1), "[0.6, 0.4] }\nhistorical.beta = [0.6, 0.4]", 16, 0.44310666),
    ],
)
def test_the_cases_of_phase1b(analysis, endpoint, events, expected):
    held = look(protocol(analysis, endpoint="prior = { beta = " + endpoint), (events, 23))
    assert held.metrics["it.high"] == pytest.approx(expected, abs=1e-7)


def test_a_forecast_against_a_historical_control():
    forecast = 'plugin = "predictive"\nparameter = "difference"\nabove = 0\nguarantee = 0.9'
    trial = protocol(forecast, endpoint=HISTORICAL, looks="at = [10, 20]")
    rates = np.linspace(0, 1, 4001)
    finals = 4.5 + np.arange(11)[:, None]
    beats = stats.beta.sf(rates, finals, 21 - finals) * stats.beta.pdf(rates, 30, 70)
    expected = stats.betabinom.pmf(np.arange(11), 10, 4.5, 6.5) @ (np.trapezoid(beats, rates) > 0.9)
    assert look(trial, (4, 10)).metrics["it.probability"] == pytest.approx(expected, abs=1e-12)
    assert_grid_agrees_with_looks(trial, [10])


def test_better_holds_against_a_historical_control():
    parts = {"endpoint": HISTORICAL, "rest": rule("success", "it.low", "above = 0.95")}
    assert "backwards" in refusal(halves("ratio", 1), better="higher", **parts)
    held = look(protocol(halves("ratio", 1), better="lower", **parts), (1, 20))
    assert held.conclusion.signal == "success"
    assert "over that on the historical control" in said(held)


def test_a_robust_prior_matches_rbest():
    priors = f"prior.new = {{ beta = [25, 17] }}\nprior.standard = {{ {MAP}, robust = 0.2 }}"
    trial = protocol(halves("difference", 0.1), arms=2, endpoint=priors)
    assert look(trial, (0, 0), (14, 20)).metrics["it.high"] == pytest.approx(0.119344028, abs=1e-5)
    assert "Beta(1, 1) with weight 0.2 (effective sample size 25.0 by ELIR, 5.63 by moments)" in (
        read_back(trial)
    )


def stopping_density(stops_at_20):
    """For looks at 20 and 59, with the rate as sin² of an angle. Not normalised."""

    def density(angle):
        stopped = stats.binom.pmf(stops_at_20, 20, np.sin(angle) ** 2).sum()
        return np.sqrt(59 - 39 * stopped)

    return density


def chance_below(cut, events, known, density):
    def joint(angle):
        return density(angle) * stats.binom.pmf(events, known, np.sin(angle) ** 2)

    ends = np.arcsin(np.sqrt([0, cut, 1]))
    below, above = (integrate.quad(joint, *ends[i : i + 2], epsabs=1e-13)[0] for i in (0, 1))
    return below / (below + above)


def test_the_sequential_prior_is_that_of_the_stops_it_gives():
    # Under Beta(0.5, 0.5), 10 of 20 gives 0.9707 and stops. Under the prior of that design it
    # does not, so the stops have to be found again.
    trial = protocol(
        halves("rate", 0.7), endpoint=SEQUENTIAL, rest=rule("futility", "it.low", "above = 0.97")
    )
    stops = [x for x in range(7, 13) if look(trial, (x, 20)).conclusion.signal == "futility"]
    assert stops == [7, 8, 9]
    density = stopping_density(np.arange(10))
    for events, known, index in [(10, 20, 0), (18, 20, 0), (40, 59, 1)]:
        found = look(trial, (events, known), at=index).metrics["it.low"]
        assert found == pytest.approx(chance_below(0.7, events, known, density), abs=1e-8)
    assert "under this same prior" in read_back(trial)


def test_stops_that_never_settle_are_those_under_jeffreys():
    # 10 of 20 gives just over the threshold under Beta(0.5, 0.5) and the prior of stopping at 9,
    # and just under it with the prior of stopping at 10.
    def trial_with(threshold):
        futility = rule("futility", "it.low", f"above = {threshold}")
        return protocol(halves("rate", 0.7), endpoint=SEQUENTIAL, rest=futility)

    at_9, at_10 = (chance_below(0.7, 10, 20, stopping_density(np.arange(n))) for n in (10, 11))
    trial = trial_with((at_9 + at_10) / 2)
    assert look(trial, (10, 20)).metrics["it.low"] == pytest.approx(at_10, abs=1e-8)
    assert "does not settle" in read_back(trial)


def test_harm_checks_between_looks_shape_the_sequential_prior():
    # Only one event in the first outcome stops: E[N] = p + 2 (1 - p).
    harm = rule("harm", "it.high", "above = 0.7", "from = 1")
    trial = protocol(
        halves("rate", 0.5), endpoint=SEQUENTIAL, better="lower", looks="at = [2]", rest=harm
    )
    expected = chance_below(0.5, 1, 2, lambda angle: np.sqrt(2 - np.sin(angle) ** 2))
    assert look(trial, (1, 2)).metrics["it.low"] == pytest.approx(expected, abs=1e-8)


def test_with_no_early_stop_the_sequential_prior_is_jeffreys():
    final_only = rule("success", "it.high", "above = 0.9", "at = [59]")
    trial = protocol(halves("rate", 0.7), endpoint=SEQUENTIAL, rest=final_only)
    assert Question(trial, "response", ("new",)).prior_of("new") == JEFFREYS


@pytest.mark.parametrize(
    "analysis",
    [
        'plugin = "predictive"\nparameter = "rate"\nabove = 0.5\nguarantee = 0.9',
        'plugin = "predictive_power"\nnull = 0.5',
    ],
)
def test_forecasts_work_under_the_sequential_prior(analysis):
    futility = rule("futility", "it.probability", "below = 0.1")
    trial, plain = (protocol(analysis, endpoint=each, rest=futility) for each in (SEQUENTIAL, ""))
    assert_grid_agrees_with_looks(trial, [20])
    # Low rates stop early, so they weigh less.
    chances = [look(each, (11, 20)).metrics["it.probability"] for each in (trial, plain)]
    assert chances[0] > chances[1] + 0.005


@pytest.mark.parametrize(
    ("parameter", "parts", "cause"),
    [
        ("difference", {}, "`historical = { beta = [a, b] }`"),
        ("difference", {"arms": 2, "endpoint": HISTORICAL}, "Only a trial of one arm"),
        ("rate", {"endpoint": "prior = { beta = [2, 3], robust = 20 }"}, "prior.robust"),
        ("rate", {"endpoint": 'prior = "sequential"'}, '"sequential_jeffreys"'),
        ("difference", {"arms": 2, "endpoint": SEQUENTIAL}, "for a trial of one arm"),
        ("rate", {"endpoint": SEQUENTIAL, "looks": "at = [2030-01-01]"}, "count outcomes"),
        ("rate", {"endpoint": SEQUENTIAL, "looks": "at = [100, 9000]"}, "no more than 2,000"),
        ("rate", {"endpoint": SEQUENTIAL, "looks": "every = 1\nfinal = 400"}, "100 interim"),
    ],
)
def test_bad_priors_are_refused(parameter, parts, cause):
    assert cause in refusal(halves(parameter, 0.1), **parts)
