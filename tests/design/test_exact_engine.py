"""The exact engine against a plain recursion, live looks and textbook sums."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.design.designs import (
    cut_of_counts,
    example,
    one_arm,
    random_protocol,
    step_by_step,
    total,
)
from trialmon_analyses.design import (
    Evaluation,
    check_size,
    evaluate,
    evaluate_as_run,
    evaluate_exactly,
    evaluate_scenario,
)
from trialmon_analyses.design.boundaries import boundary_at
from trialmon_analyses.design.exact import ExactEngine
from trialmon_analyses.design.signal_maps import SignalMaps
from trialmon_analyses.design.stages import sides_of
from trialmon_analyses.monitoring import Estimate, read_protocol
from trialmon_analyses.monitoring.look import hold_look
from trialmon_analyses.monitoring.schedule import Place, as_planned
from trialmon_analyses.problems import Refusal
from trialmon_plugins.regions import Regions


def close(value):
    return pytest.approx(value, abs=1e-11)


def rates_in(protocol):
    return protocol.scenarios["true"].values("response", protocol.arms)


@pytest.mark.parametrize("seed", range(12))
def test_it_agrees_with_a_plain_recursion(seed):
    protocol = random_protocol(seed, largest=12)
    found, verdicts = evaluate(protocol).scenarios["true"], {}
    endings = step_by_step(protocol, rates_in(protocol), verdicts=verdicts)
    for signal in ("success", "futility", "harm"):
        by_look = [getattr(look, signal) for look in found.looks]
        assert by_look == close([total(endings, signal, look) for look in range(3)])
    assert found.inconclusive == close(total(endings, "inconclusive"))
    assert found.expected_size == close(sum(x * sum(key[3]) for key, x in endings.items()))
    share = sum(x * key[3][0] / sum(key[3]) for key, x in endings.items())
    assert found.expected_share[protocol.arms[0]] == close(share)
    assert sum(each.probability for each in found.sizes) == close(1)
    ignoring = step_by_step(protocol, rates_in(protocol), obey=False, verdicts=verdicts)
    assert found.success_if_futility_ignored == close(total(ignoring, "success"))


@pytest.mark.parametrize("seed", range(6))
def test_a_live_look_gives_the_printed_signal(seed):
    protocol, rng = random_protocol(seed, largest=120), np.random.default_rng(seed)
    order = [sides_of(protocol).index(arm) for arm in protocol.arms]
    engine = ExactEngine(SignalMaps(protocol))
    for index, boundary in enumerate(boundary_at(engine, each) for each in engine.looks):
        control = int(rng.integers(sum(boundary.sizes[1:]) + 1))
        stops = boundary.given(control)
        ends = [end for each in stops.success + stops.futility + stops.harm for end in each]
        tried = {end + step for end in ends for step in (-1, 0, 1)}
        for events in tried & set(range(boundary.sizes[0] + 1)):
            counts = (
                [values[side] for side in order] for values in ([events, control], boundary.sizes)
            )
            cut, place = cut_of_counts(protocol, *counts), as_planned(protocol, index)
            look = hold_look(protocol, cut, place, explained=False)
            otherwise = "inconclusive" if index == 2 else "continue"
            assert look.conclusion.signal == (stops.signal_at(events) or otherwise)


@pytest.mark.parametrize("seed", range(6))
def test_simulation_agrees(seed):
    protocol = random_protocol(seed, largest=60)
    exact = evaluate_scenario(protocol, "true", engine="exact")
    simulated = evaluate_scenario(protocol, "true", engine="simulation", trials=10_000, seed=seed)
    assert (exact.method, simulated.method) == ("exact", "simulation")
    for name in ("success", "futility", "harm", "success_if_futility_ignored", "expected_size"):
        error = max(getattr(simulated.errors, name), 1e-4)
        assert getattr(simulated, name) == pytest.approx(getattr(exact, name), abs=4 * error)


def altered(monkeypatch, change):
    """Make the regions plugin's values pass through `change`."""
    original = Regions.metrics

    def metrics(self, context):
        return {name: change(each.value, context) for name, each in original(self, context).items()}

    monkeypatch.setattr(Regions, "metrics", metrics)


def test_a_close_call_is_settled_as_a_live_look_would(monkeypatch):
    threshold = float(stats.beta.sf(0.3, 10, 12)) + 1e-9  # just past 9 of 20
    protocol = read_protocol(one_arm([20], cut=0.3, guarantee=threshold, futility=0))
    altered(monkeypatch, lambda value, _: Estimate(value + 5e-8 * (np.size(value) > 1)))
    assert evaluate(protocol).boundaries[0].success == [(10, 20)]


def test_nan_is_not_evaluated(monkeypatch):
    protocol = read_protocol(one_arm([20], cut=0.3, guarantee=0.9, futility=0, rates=[0.3]))
    altered(monkeypatch, lambda x, at: Estimate(np.where(at.totals[0].events == 6, np.nan, x)))
    found = evaluate(protocol)
    assert found.boundaries[0].not_evaluated == [(6, 6)]
    assert found.scenarios["0.3"].not_evaluated == close(stats.binom.pmf(6, 20, 0.3))


def test_a_simulated_metric_goes_to_simulation(monkeypatch):
    protocol = read_protocol(example("vaccine"))
    altered(monkeypatch, lambda value, _: Estimate(value, 1e-4))
    found = evaluate_exactly(protocol)
    assert not found.boundaries
    assert "itself simulated" in found.to_simulate["efficacy_30"]


def test_a_failing_plugin_is_named(monkeypatch):
    protocol = read_protocol(example("vaccine"))
    altered(monkeypatch, lambda value, _: 1 / 0)
    with pytest.raises(Refusal, match=r"analyses\.share: The plugin failed"):
        evaluate(protocol)


def test_assurance_averages_power_over_the_prior():
    text = one_arm([10, 30], cut=0.3, guarantee=0.9, futility=0.1)
    nodes, weights = np.polynomial.legendre.leggauss(20)  # exact, as power is a polynomial
    rates = (nodes + 1) / 2
    text += "[scenarios.prior]\nresponse.new = { beta = [3, 4] }\n"
    text += "".join(f"[scenarios.n{at}]\nresponse.new = {x}\n" for at, x in enumerate(rates))
    assurance, *powers = (x.success for x in evaluate(read_protocol(text)).scenarios.values())
    assert assurance == close(np.sum(weights / 2 * stats.beta.pdf(rates, 3, 4) * powers))


@pytest.mark.parametrize("gap", [0, -0.1])
def test_no_control_rate_beats_the_worst_case(gap):
    text = example("five-looks").replace("every = 100", "every = 20").replace("500", "60")
    text = text.replace("cuts = [0]", f"cuts = [{gap}]").replace(
        "new = 0.25", f"new = {0.25 + gap}"
    )
    worst = evaluate(read_protocol(text)).scenarios["null"].worst_case
    for at, rate in enumerate([worst.rates["standard"], *np.linspace(-gap, 1, 150)]):
        text += f"[scenarios.n{at}]\nresponse = {{ new = {rate + gap}, standard = {rate} }}\n"
    _, _, there, *others = (x.success for x in evaluate(read_protocol(text)).scenarios.values())
    assert worst.false_positives == close(there)
    assert max(others) <= there + 1e-9


def test_a_large_trial_is_summed_over_its_likely_counts():
    text = one_arm([50_000, 100_000], cut=0.3, guarantee=0.975, futility=0, rates=[0.3, 0.9])
    text = text.replace("forecast.probability", "rate.high")
    found = evaluate(read_protocol(text))
    least = found.boundaries[-1].success[0][0]
    assert found.scenarios["0.3"].success == pytest.approx(
        stats.binom.sf(least - 1, 100_000, 0.3), rel=1e-8
    )
    assert found.scenarios["0.9"].success == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("seed", [0, 3])
def test_bias_and_coverage_of_one_rate(seed):
    protocol = random_protocol(seed)
    endpoint = protocol.endpoints["response"]
    protocol = protocol.changed(
        endpoints={"response": type(endpoint)(type="binary", better="higher")}
    )
    (rate,) = rates_in(protocol)
    expected = np.zeros(3)
    for (_, _, (x,), (n,)), chance in step_by_step(protocol, [rate]).items():
        low, high = stats.beta.interval(0.95, x + 0.5, n - x + 0.5)
        expected += chance * np.array(
            [x / n - rate, (x + 0.5) / (n + 1) - rate, low <= rate <= high]
        )
    found = evaluate(protocol, estimation=True).scenarios["true"].estimation
    assert [found.bias, found.posterior_mean_bias, found.coverage] == close(expected)


def test_bias_of_a_difference_with_the_control_listed_first():
    protocol = random_protocol(2)
    old, new = rates_in(protocol)
    endings = step_by_step(protocol, [old, new]).items()
    bias = sum(p * (x[1] / n[1] - x[0] / n[0] - new + old) for (_, _, x, n), p in endings)
    assert evaluate(protocol, estimation=True).scenarios["true"].estimation.bias == close(bias)


def test_error_rates_at_the_real_sizes():
    protocol = random_protocol(4)
    protocol = protocol.changed(
        looks=protocol.looks.changed(at=(6, 10, 16)),
        allocation=protocol.allocation.changed(ratio=(1, 1)),
        rules=(protocol.rules[0], protocol.rules[1].changed(at=(6, 10))),
    )
    held = [(replace(as_planned(protocol, 0), count=7), cut_of_counts(protocol, [0, 0], [5, 2]))]
    order = [0] * 5 + [1] * 5 + [0, 1] * 3
    endings = step_by_step(protocol, rates_in(protocol), order=order, counts=[7, 10, 16])
    found = evaluate_as_run(protocol, held).scenarios["true"]
    assert [x.success for x in found.looks] == close(
        [total(endings, "success", x) for x in range(3)]
    )
    assert found.futility == close(total(endings, "futility"))
    with pytest.raises(Refusal, match="fewer outcomes"):
        evaluate_as_run(
            protocol, [*held, (Place("planned", 1, 10), cut_of_counts(protocol, [0, 0], [4, 6]))]
        )


def test_a_skipped_look_cannot_stop_the_trial():
    protocol = read_protocol(example("vaccine"))
    held = [(Place("planned", 2, 94, skipped=2), cut_of_counts(protocol, [4], [94]))]
    looks = evaluate_as_run(protocol, held).scenarios["efficacy_30"].looks
    most = max(x for x in range(95) if stats.beta.cdf(7 / 17, 0.700102 + x, 95 - x) > 0.995)
    assert [each.success for each in looks[:3]] == close([0, 0, stats.binom.cdf(most, 94, 7 / 17)])


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("null = true", "null = true\nloss_rate = 0.1", "loss"),
        ("final = 500", "final = 100000", "limit of 150,000,000"),
    ],
)
def test_the_exact_engine_says_why_it_cannot(old, new, why):
    protocol = read_protocol(example("five-looks").replace(old, new))
    with pytest.raises(Refusal, match=f"scenarios.null: This has to be simulated.*{why}"):
        check_size(protocol, engine="exact")


def test_exact_and_simulated_scenarios_share_an_evaluation():
    text = example("vaccine").replace("null = true", "null = true\nloss_rate = 0.1")
    found = evaluate(read_protocol(text), trials=200)
    assert found.scenarios["efficacy_60"].method == "exact"
    assert found.scenarios["efficacy_30"].why.startswith("The scenario has accrual over time, loss")
    assert not found.to_simulate
    assert Evaluation.model_validate(found.model_dump(mode="json")) == found
