"""The plugins on times to an event and on counts, against published and independent values."""

import json

import numpy as np
import pytest
from scipy import integrate, stats

from tests import survival_data
from tests.endpoints.followed import COUNTS, TIMES, as_file, simulated
from tests.endpoints.made_up import CONTINUOUS, look_at, predictive, protocol, regions, rule, said
from tests.protocols import example
from trialmon.cli import main
from trialmon_analyses.inference.survival import GammaPrior
from trialmon_analyses.inference.survival.best import best_of_hazards
from trialmon_analyses.monitoring import read_protocol

#: Events, and z against the last arm, by R's survdiff.
TRIALS = {
    "veteran": {"test": (64, 0.0907), "standard": (64, None)},
    "cgd": {"interferon": (14, -3.4267), "placebo": (30, None)},
    "udca": {"udca": (27, -3.6310), "placebo": (45, None)},
    "colon": {"Lev": (161, -0.2387), "Lev+5FU": (123, -3.1568), "Obs": (168, None)},
    "actg175": {
        "with_didanosine": (103, -5.8147),
        "with_zalcitabine": (109, -5.3659),
        "didanosine": (128, -4.6248),
        "zidovudine": (181, None),
    },
}


@pytest.mark.parametrize("name", TRIALS)
def test_public_trials_through_the_command(name, trial_data, tmp_path, capsys):
    *arms, control = expected = TRIALS[name]
    rows = getattr(survival_data, name)(trial_data)
    data, file = survival_data.write_csv(rows, tmp_path / "data.csv"), tmp_path / "trial.toml"
    time = 'date = "ended"' if rows[0].enrolled else 'time = "time"'
    file.write_text(
        f'title = "T"\narms = {list(expected)}\ncontrol = "{control}"\nlooks.at = [40]\n'
        f'analyses.a.plugin = "spending"\ncolumns.y = {{ {time}, event = "event" }}\n'
        f"[endpoints.y]\n{TIMES}"
    )
    main(["analyse", str(file), str(data), "--json"])
    [look] = json.loads(capsys.readouterr().out)["looks"]
    for arm, (events, z) in expected.items():
        assert look["totals"]["y"][arm]["events"] == events
        found = look["metrics"].get(f"a.{arm}.z" if len(arms) > 1 else "a.z")
        assert arm == control or found == pytest.approx(z, abs=5e-5)


@pytest.mark.parametrize(
    ("claim", "expected", "errors"),
    [
        # By goldilocks 0.6.0.9000, and for the log-rank test by a calculation in R.
        (("survival_difference", "above = 0", "landmark = 12"), (0.6924, 0.819), (0.0065, 0.0054)),
        (("hazard_ratio", "below = 1", 'test = "log_rank"'), (0.68182, 0.82), (0.0015, 0.0012)),
    ],
)
def test_w9(trial_data, claim, expected, errors):
    trial = protocol(
        TIMES + 'unit = "months"\nfollow_up = 12\nprior = { gamma = [0.1, 0.1] }',
        predictive(*claim[:2], 0.975, claim[2]),
        arms="10",
        at='[300, 600]\ncount = "enrolled"',
        more='[columns]\narm = "treatment"\ny = { time = "time", event = "event" }',
    )
    look = look_at(trial, (trial_data.parent / "reference/survival-interim.csv").read_bytes())
    [found] = look.findings
    names = ("a.probability_if_stopped", "a.probability")
    for name, value, error in zip(names, expected, errors, strict=True):
        assert abs(found.values[name] - value) < 4 * np.hypot(error, found.errors[name])
    assert "300 still to enrol" in said(look)
    assert "standard error" in said(look)


def cases(vaccine, placebo):
    rows = [
        ("2020-11-14,vaccine,17411", vaccine, 2214),
        ("2020-11-14,placebo,17511", placebo, 2222),
    ]
    trial = read_protocol(example("vaccine-efficacy"))
    return look_at(trial, as_file(rows, "date,arm,n,events,exposure"))


def test_the_final_analysis_of_bnt162b2():
    """Polack et al. (2020): 95.0% (90.3% to 97.6%)."""
    look = cases(8, 162)
    assert look.place.final
    assert look.conclusion.signal == "success"
    assert look.metrics["effect.too_little"] == pytest.approx(
        stats.beta.sf(0.7 * 2214 / (0.7 * 2214 + 2222), 8.700102, 163), rel=1e-9, abs=0
    )
    assert "from 0.903 to 0.976" in said(look)


def test_the_forecast_of_cases_is_beta_binomial():
    more = np.arange(133)
    sure = stats.beta.cdf(0.7 * 2214 / (0.7 * 2214 + 2222), 10.700102 + more, 23 + 132 - more)
    expected = stats.betabinom.pmf(more, 132, 10.700102, 23) @ (sure >= 0.986)
    assert cases(10, 22).metrics["forecast.probability"] == pytest.approx(expected, rel=1e-9)


def test_the_forecast_of_counts_at_a_final_exposure_is_negative_binomial():
    forecast = predictive("rate", "below = 0.2", 0.9)
    trial = protocol(COUNTS + "follow_up = 10", forecast, arms="A", at='[3, 8]\ncount = "enrolled"')
    found, more = look_at(trial, b"arm,y,y_exposure\nA,1,10\nA,1,5\nA,,").metrics, np.arange(400)
    for name, final in [("a.probability", 80), ("a.probability_if_stopped", 30)]:
        sure = stats.gamma.cdf(0.2, 2.5 + more, scale=1 / final) >= 0.9
        assert found[name] == pytest.approx(stats.nbinom.pmf(more, 2.5, 15 / final) @ sure)


def test_a_forecast_to_a_number_of_events_is_near_the_normal_approximation():
    forecast = predictive("hazard_ratio", "below = 1", 0.975, 'test = "log_rank"')
    trial = protocol(TIMES, forecast, 'plugin = "spending"', at="[100, 300]\nmax_enrolled = 400")
    look = look_at(trial, as_file(simulated(4, size=160, means=(260, 200))))
    share, z = look.place.count / 300, -look.metrics["b.z"]
    expected = stats.norm.cdf((z - 1.96 * share**0.5) / (1 - share) ** 0.5)
    assert 0.1 < expected < 0.9
    assert look.metrics["a.probability"] == pytest.approx(expected, abs=0.05)


def test_one_arms_parameters_and_the_score_statistic():
    asked = (
        regions("hazard", 0.02),
        regions("median", 40),
        regions("survival", 0.5, "landmark = 40"),
    )
    found = look_at(protocol(TIMES, *asked, arms="A"), b"y,y_event\n30,1\n70,0\n20,1").metrics
    hazard = stats.gamma(2.5, scale=1 / 120)
    assert found["a.low"] == pytest.approx(hazard.cdf(0.02))
    assert [found["b.high"], found["c.high"]] == pytest.approx([hazard.cdf(np.log(2) / 40)] * 2)
    look = look_at(protocol(COUNTS, 'plugin = "spending"'), b"arm,y,y_exposure\nA,20,300\nB,16,100")
    assert look.metrics["a.z"] == pytest.approx((20 - 27) / (36 * 0.75 * 0.25) ** 0.5)


@pytest.mark.parametrize("events", [(30, 41, 36), (0, 3, 1), (0, 0, 900)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_hazard_agrees_with_quadrature(events, sign):
    exposures = (100, 130, 90)
    arms = [stats.gamma(0.5 + d, scale=1 / t) for d, t in zip(events, exposures, strict=True)]

    def wins(p, own):
        at = own.ppf(p)
        return np.prod([(a.cdf if sign > 0 else a.sf)(at) for a in arms if a is not own], axis=0)

    expected = [integrate.tanhsinh(lambda p, own=own: wins(p, own), 0, 1).integral for own in arms]
    for size, tolerance in [(1, 1e-7), (3, 2e-3)]:
        pairs = zip(events, exposures, strict=True)
        batch = [GammaPrior(0.5, 0).updated(np.full(size, d), t) for d, t in pairs]
        assert best_of_hazards(batch, [True] * 3, sign)[0] == pytest.approx(expected, abs=tolerance)


def test_the_best_arm_has_the_longest_times():
    trial = protocol(TIMES, 'plugin = "best_arm"', arms="ABC")
    found = look_at(trial, as_file(simulated(5, means=(80, 500, 100)))).metrics
    assert found["a.B.probability"] > 0.99


@pytest.mark.parametrize(
    ("endpoint", "parameter", "good", "header"),
    [
        (TIMES, regions("hazard_ratio", 1), "low", "y,y_event"),
        (TIMES + 'model = "piecewise"\nbreaks = [9]', regions("efficacy", 0), "high", "y,y_event"),
        (COUNTS, regions("rate_ratio", 1), "low", "y_exposure,y"),
        (CONTINUOUS, regions("difference", 0), "high", "y,other"),
    ],
)
def test_a_sceptic_is_less_sure_of_a_benefit_and_an_enthusiast_more(
    endpoint, parameter, good, header
):
    success = rule("success", f"a.{good}", "above = 0.99")
    trial = protocol(endpoint, parameter, 'plugin = "fragility"', more=success)
    rows = [(arm, day + 3 * (arm == "A"), 1) for day in range(1, 31) for arm in "AB"]
    table = look_at(trial, as_file(rows, f"arm,{header}")).findings[1].blocks[-1]
    own, sceptical, enthusiastic = (float(row[2]) for row in table.rows)
    assert 0.5 < sceptical < own < enthusiastic


def test_a_rule_may_forecast_counts_over_a_long_follow_up():
    forecast = predictive("rate_ratio", "below = 1", 0.975)
    futility = rule("futility", "a.probability", "below = 0.1", "at = [40]")
    at = '[40, 400]\ncount = "enrolled"'
    trial = protocol(COUNTS + "follow_up = 365", forecast, at=at, more=futility)
    rows = [(arm, 3 if arm == "A" else 1, 365) for arm in "AB" * 20]
    assert look_at(trial, as_file(rows, "arm,y,y_exposure")).conclusion.signal == "futility"


def test_a_forecast_expects_more_to_be_lost_at_the_pace_so_far():
    """The claim holds just if the one at risk has the event. Both waits are Lomax."""
    endpoint = TIMES + "follow_up = 1\nprior = { gamma = [1, 1] }"
    forecast, at = predictive("hazard", "above = 0.4", 0.7), '[1, 2]\ncount = "enrolled"'
    look = look_at(protocol(endpoint, forecast, arms="A", at=at), b"y,y_event\n0.5,lost\n0,0")
    event, loss = stats.lomax(1, scale=1.5), stats.lomax(1.5, scale=0.5)
    expected = integrate.fixed_quad(lambda time: event.pdf(time) * loss.sf(time), 0, 1, n=20)[0]
    assert look.metrics["a.probability"] == pytest.approx(expected, abs=0.016)  # 4 errors
