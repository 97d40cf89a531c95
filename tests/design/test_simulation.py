"""The simulation engine against published figures, exact sums and closed forms."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from trialmon_analyses.design.results import Characteristics
from trialmon_analyses.design.simulation import combine, plan_of, run_chunk, simulate
from trialmon_analyses.monitoring import Estimate, Metric, read_protocol
from trialmon_analyses.monitoring.contract import ANALYSES, Analysis
from trialmon_analyses.problems import Refusal
from trialmon_analyses.registry import Registry

EXAMPLES = Path(__file__).parents[2] / "examples"
FOUR_ARMS = (EXAMPLES / "four-arms.toml").read_text()
FIVE_LOOKS = (EXAMPLES / "five-looks.toml").read_text()
#: One a day.
DAILY = "accrual_per_month = 30.4375\n"


def figures(text, scenario="x", trials=2500, seed=1):
    protocol = read_protocol(text)
    return simulate(protocol, protocol.scenarios[scenario], trials=trials, seed=seed)


def near(result, name, expected, its_error=0.0, arm=None):
    found, error = getattr(result, name), getattr(result.errors, name)
    if arm:
        found, error = found[arm], error[arm]
    assert found == pytest.approx(expected, abs=4 * math.hypot(error, its_error) + 1e-12), name


def one_arm(looks, scenario, rules="", endpoint=""):
    return f"""
        title = "One arm"
        arms = ["drug"]
        looks = {{ {looks} }}
        [endpoints.cure]
        type = "binary"
        better = "higher"
        prior = {{ beta = [1, 1] }}
        {endpoint}
        [analyses.rate]
        plugin = "regions"
        parameter = "rate"
        cuts = [0.5]
        names = ["low", "high"]
        {rules}
        [scenarios.x]
        {scenario}
    """


def rule(signal, metric, comparison, more=""):
    return (
        f'[[rules]]\nsignal = "{signal}"\nwhen = {{ metric = "{metric}", {comparison} }}\n{more}\n'
    )


#: Of 20 outcomes, this takes 14 cures: Pr(rate > 0.5) is 0.961 with 14, and 0.905 with 13.
SURE = rule("success", "rate.high", "above = 0.95")
HALF = "cure = { drug = 0.5 }\n"


@pytest.fixture
def plugin(monkeypatch):
    """Puts a function of the context in the place of `bayes_factor`, as the metric `value`."""

    def install(function, needs_what="totals"):
        class Mine(Analysis):
            title = "Mine"
            needs = needs_what

            def describe(self, question):
                return "a number."

            def declares(self, question):
                return [Metric("value", "number", "the value", running=True)]

            def metrics(self, context):
                return {"value": function(context)}

        load = Registry.load
        mine = (ANALYSES, "bayes_factor")
        monkeypatch.setattr(
            Registry, "load", lambda *asked: Mine if asked == mine else load(*asked)
        )
        return '[analyses.mine]\nplugin = "bayes_factor"\n'

    return install


# From adaptr 1.4.0, 900 trials each: a figure and its standard error.
W6 = {
    "one_ahead": {
        "success": (0.224444, 0.013915),
        "expected_size": (1856.444, 12.142),
        "by_arm": [(128.221, 2.937), (129.838, 3.297), (353.472, 9.814), (1244.913, 13.366)],
    },
    "null": {
        "success": (0.002222, 0.001570),
        "expected_size": (1997.111, 2.188),
        "by_arm": [(505.368, 11.041), (492.360, 10.939), (499.010, 10.778), (500.373, 11.064)],
    },
    "no_stopping": {
        "success": (0, 0),
        "expected_size": (2000, 0),
        "by_arm": [(135.192, 2.733), (134.639, 2.701), (348.919, 9.053), (1381.25, 10.171)],
    },
}


@pytest.mark.parametrize("case", W6)
def test_four_adaptive_arms_agree_with_adaptr(case, monkeypatch):
    from trialmon_analyses.design.simulation import chunk

    text, reference, enrolled = FOUR_ARMS, W6[case], []
    if case == "no_stopping":
        text = text.replace("above = 0.99", "above = 1").replace("below = 0.01", "below = 0")
    # The reference has each arm's mean size, where the figures have its mean share.
    sums_of = chunk.sums_of
    monkeypatch.setattr(chunk, "sums_of", lambda *x: enrolled.append(x[2].enrolled) or sums_of(*x))
    result = figures(text, "null" if case == "null" else "one_ahead")
    near(result, "success", *reference["success"])
    near(result, "expected_size", *reference["expected_size"])
    for sizes, (expected, error) in zip(np.hstack(enrolled), reference["by_arm"], strict=True):
        assert sizes.mean() == pytest.approx(expected, abs=4 * math.hypot(error, stats.sem(sizes)))
    assert sum(result.winner.values()) == pytest.approx(result.success)
    if case == "one_ahead":
        near(result, "winner", 0.223333, 0.0139, arm="D")


@pytest.mark.parametrize("pace", ["", DAILY])
def test_five_looks_agree_with_an_exact_calculation_in_r(pace):
    result = figures(FIVE_LOOKS + pace, "gain", trials=5000)
    near(result, "success", 0.6167794432509032)
    near(result, "expected_size", 376.2737919195023)
    by_look = [0.1014214, 0.1412837, 0.1403043, 0.1271166, 0.1069846]
    for look, error, expected in zip(result.looks, result.errors.looks, by_look, strict=True):
        assert look.success + look.harm == pytest.approx(expected, abs=4 * error.success)
    assert [each.size for each in result.sizes] == [100, 200, 300, 400, 500]
    assert result.expected_share == {"new": 0.5, "standard": 0.5}


def test_the_numbers_are_the_same_however_the_chunks_are_spread():
    text = FOUR_ARMS.replace("final = 2000", "final = 400")
    whole = figures(text, "one_ahead", trials=5100)

    def plan():
        protocol = read_protocol(text)
        return plan_of(protocol, protocol.scenarios["one_ahead"], trials=5100, seed=1)

    assert plan().chunks == (2500, 2500, 100)
    sums = [json.loads(json.dumps(run_chunk(plan(), chunk))) for chunk in (2, 0, 1)]
    assert combine(plan(), sums) == whole
    assert Characteristics.model_validate(whole.model_dump(mode="json")) == whole
    assert figures(text, "one_ahead", trials=5100, seed=2) != whole
    with pytest.raises(ValueError, match="3 chunks, each once"):
        combine(plan(), [*sums[:2], sums[0]])


def test_progress_is_told_and_can_cancel():
    protocol, told = read_protocol(FIVE_LOOKS), []

    def cancel_at_half(done):
        told.append(done)
        if done == 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        simulate(
            protocol, protocol.scenarios["null"], trials=10_000, seed=0, progress=cancel_at_half
        )
    assert told == [0.25, 0.5]


def test_standard_errors_match_the_spread_between_seeds():
    protocol = read_protocol(one_arm("at = [10, 20]", "cure = { drug = 0.7 }", SURE))
    runs = [simulate(protocol, protocol.scenarios["x"], trials=100, seed=s) for s in range(200)]
    for name in ("success", "expected_size"):
        spread = np.std([getattr(run, name) for run in runs], ddof=1)
        stated = np.mean([getattr(run.errors, name) for run in runs])
        assert stated == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize("binding", [False, True])
def test_only_non_binding_futility_is_ignored(binding):
    # Futility is 5 cures of 10 or fewer.
    futile = rule(
        "futility", "rate.high", "at_most = 0.5", f"at = 10\nbinding = {str(binding).lower()}"
    )
    text = one_arm("at = [10, 20]", "cure = { drug = 0.6 }", SURE + "at = 20\n" + futile)
    result, first = figures(text, trials=20_000), np.arange(11)
    paths = stats.binom.pmf(first, 10, 0.6) * stats.binom.sf(13 - first, 10, 0.6)
    near(result, "futility", stats.binom.cdf(5, 10, 0.6))
    near(result, "success", paths[6:].sum())
    near(result, "success_if_futility_ignored", paths[6 * binding :].sum())


@pytest.mark.parametrize("pace", ["", DAILY])
def test_assurance_averages_over_the_prior(pace):
    prior = "cure = { drug = { beta = [[1, 1], [8, 2]], weights = [0.25, 0.75] } }\n"
    expected = 0.25 * 7 / 21 + 0.75 * stats.betabinom.sf(13, 20, 8, 2)
    near(figures(one_arm("at = 20", prior + pace, SURE), trials=10_000), "success", expected)


def test_drift_runs_from_the_first_participant_to_the_last():
    result = figures(one_arm("at = 20", "cure = { drug = 0.3 }\ndrift = 0.6", SURE), trials=10_000)
    near(result, "success", stats.poisson_binom.sf(13, np.linspace(0.3, 0.9, 20)))


@pytest.mark.parametrize(("endpoint", "delay"), [("", 12), ("window_days = 12", 5)])
def test_a_delay_leaves_outcomes_pending_at_a_look(endpoint, delay):
    scenario = f"cure = {{ drug = 1.0 }}\n{DAILY}delay_days = {delay}"
    result = figures(one_arm("at = [20, 200]", scenario, SURE, endpoint))
    assert result.looks[0].success == 1
    near(result, "expected_size", 20 + 12)
    near(result, "expected_duration_days", 19 + 12)


def test_the_lost_are_replaced_unless_enrolment_is_capped():
    scenario = "cure = { drug = 0.7 }\nloss_rate = 0.2\n"
    for pace in ("", DAILY + "delay_days = 9"):
        result = figures(one_arm("at = 20", scenario + pace, SURE))
        near(result, "expected_size", 25)
        near(result, "success", stats.binom.sf(13, 20, 0.7))
    capped = figures(one_arm("at = 20, max_enrolled = 20", scenario, SURE), trials=10_000)
    known, cures = np.ogrid[:21, :21]
    wins = stats.beta.sf(0.5, cures + 1, np.maximum(known - cures, 0) + 1) > 0.95
    chances = stats.binom.pmf(known, 20, 0.8) * stats.binom.pmf(cures, known, 0.7)
    near(capped, "success", chances[wins].sum())
    assert capped.expected_size == 20


def test_the_lost_can_count_as_the_worst():
    scenario = "cure = { drug = 0.9 }\nloss_rate = 0.2"
    result = figures(one_arm("at = 20", scenario, SURE, 'lost = "worst"'))
    near(result, "success", stats.binom.sf(13, 20, 0.72))
    assert result.expected_size == 20


def test_looks_go_by_events_enrolment_or_dates():
    by_events = figures(one_arm('at = 10, count = "events"', "cure = { drug = 0.25 }"))
    near(by_events, "expected_size", 40)
    slow = f"{HALF}{DAILY}delay_days = 30\nloss_rate = 0.3\nopens_on = 2030-01-01"
    by_enrolment = figures(one_arm('at = [10, 20], count = "enrolled"', slow))
    assert by_enrolment.expected_size == 20
    near(by_enrolment, "expected_duration_days", 19 + 30)
    by_dates = figures(one_arm("at = [2030-01-10, 2030-01-31]", slow))
    near(by_dates, "expected_size", 1 + 31)
    assert (by_dates.expected_duration_days, by_dates.inconclusive) == (31, 1)


def test_harm_is_checked_after_every_outcome_of_its_own_endpoint():
    bleeding = """
        [endpoints.bleed]
        type = "binary"
        better = "lower"
        prior = { beta = [1, 1] }
        [analyses.safety]
        plugin = "regions"
        endpoint = "bleed"
        parameter = "rate"
        cuts = [0.2]
        names = ["low", "high"]
    """ + rule("harm", "safety.high", "above = 0.95", "from = 4")
    result = figures(one_arm("at = 30", HALF + "bleed = { drug = 0.3 }", bleeding), trials=10_000)
    running, harm, size = np.ones(1), 0, 0
    for known in range(1, 31):
        size += running.sum()
        running, bleeds = np.convolve(running, [0.7, 0.3]), np.arange(known + 1)
        stops = (stats.beta.sf(0.2, bleeds + 1, known - bleeds + 1) > 0.95) & (known >= 4)
        harm += running[stops].sum()
        running[stops] = 0
    near(result, "harm", harm)
    near(result, "expected_size", size)
    assert result.looks[0].harm == result.harm


def test_play_the_winner_follows_its_markov_chain():
    text = FIVE_LOOKS.split("[[rules]]")[0].replace("every = 100\nfinal = 500", "at = 21")
    text += '[allocation]\nplugin = "play_the_winner"\n'
    result = figures(
        text + "[scenarios.x]\nresponse = { new = 0.7, standard = 0.4 }", trials=10_000
    )
    # By (the arm that is next, the number on the new arm so far).
    chain = np.zeros((2, 22))
    chain[:, 0] = 0.5
    for _ in range(21):
        chain = np.array([[0.7, 0.6], [0.3, 0.4]]) @ [np.roll(chain[0], 1), chain[1]]
    on_new = chain.sum(axis=0)
    near(result, "expected_share", on_new @ np.arange(22) / 21, arm="new")
    near(result, "worse_arm_gets_more", on_new[:11].sum())
    near(result, "failures_avoided", (on_new @ np.arange(22) - 10.5) * 0.3)


@pytest.mark.parametrize("pace", ["", DAILY])
def test_a_dropped_arm_gets_nobody_more_and_the_ratio_holds_for_the_rest(pace):
    text = FOUR_ARMS.replace('plugin = "thompson"', "ratio = [2, 1, 1, 1]")
    text = text.replace("every = 200\nfinal = 2000", "at = [50, 110]")
    result = figures(
        f"{text}[scenarios.x]\nresponse = {{ A = 1, B = 0, C = 1, D = 0 }}\n{pace}", trials=70
    )
    assert result.dropped == {"A": 0, "B": 1, "C": 0, "D": 1}
    expected = {"A": 60 / 110, "B": 10 / 110, "C": 30 / 110, "D": 10 / 110}
    assert result.expected_share == pytest.approx(expected)


def test_the_last_arm_left_wins_at_the_same_look():
    text = FOUR_ARMS.replace("below = 0.01", "below = 0.3").replace("above = 0.99", "at_least = 1")
    result = figures(text, "one_ahead", trials=200)
    assert result.looks[0].success > 0.5


def test_a_simulated_metric_is_taken_at_its_value(plugin):
    mine = plugin(lambda context: Estimate(context.totals[0].events, error=2.0))
    result = figures(one_arm("at = 20", HALF, mine + rule("success", "mine.value", "above = 11")))
    near(result, "success", stats.binom.sf(11, 20, 0.5))
    assert result.not_evaluated == 0


def test_a_metric_with_no_value_leaves_the_trial_not_evaluated(plugin):
    mine = plugin(lambda context: Estimate(np.where(context.totals[0].events == 10, np.nan, 0)))
    result = figures(one_arm("at = 20", HALF, mine + rule("success", "mine.value", "above = 1")))
    near(result, "not_evaluated", stats.binom.pmf(10, 20, 0.5))


def test_a_plugin_that_fails_is_named(plugin):
    mine = plugin(lambda context: Estimate(float(context.totals[0].events)))
    with pytest.raises(Refusal, match=r"analyses\.mine: The plugin failed on a simulated trial"):
        figures(one_arm("at = 20", HALF, mine + rule("success", "mine.value", "above = 11")))


@pytest.mark.parametrize("lost", ["excluded", "worst"])
def test_a_plugin_gets_each_trials_rows_and_history(plugin, lost):
    seen = []

    def first_three_cured(context):
        outcomes, totals = context.rows().outcomes["cure"], context.totals[0]
        pending, known, gone = (outcomes.state == state for state in range(3))
        assert (pending.sum(), gone.sum()) == (totals.pending, totals.lost)
        assert outcomes.value[known].sum() == totals.events
        seen.append((context.place.earlier, context.place.count, int(totals.known)))
        return Estimate(float(outcomes.value[known][:3].sum() == 3))

    rules = plugin(first_three_cured, "rows") + rule(
        "success", "mine.value", "above = 0.5", "at = 20"
    )
    scenario = f"cure = {{ drug = 0.8 }}\n{DAILY}delay_days = 3\nloss_rate = 0.2"
    endpoint = f'window_days = 8\nlost = "{lost}"'
    result = figures(one_arm("at = [10, 20]", scenario, rules, endpoint), trials=300)
    near(result, "success", 0.8**3)
    assert set(seen) == {((10,), 20, 20)}


@pytest.mark.parametrize(
    ("looks", "scenario", "trials", "message"),
    [
        ("at = 20", HALF, 5, "Simulate from 10 to 10,000,000 trials"),
        ("at = 400000", HALF + DAILY, 100_000, r"limit is 30\. Simulate at most [\d,]+ trials"),
        ("at = 20", "null = true", 100, "needs each arm's true value for cure"),
        ("at = 2030-01-01", HALF + DAILY, 100, "Looks on dates need `opens_on`"),
        ("at = 2030-01-01", HALF + DAILY + "opens_on = 2030-01-02", 100, "after the first look"),
        ('at = 5, count = "events"', "cure = { drug = 0 }", 100, "`max_enrolled`"),
        ('at = 5, count = "events"', "cure.drug.beta = [1, 1]", 100, "`max_enrolled`"),
        ("at = 20", HALF + "delay_days = 3", 100, "Give `accrual_per_month`"),
        ("at = 20", HALF + "drift = 0.6", 100, "takes this rate to 1.1"),
        ("at = 20", HALF + "loss = 0.1", 100, 'Did you mean "loss_rate"'),
        ("at = 20", HALF + "loss_rate.drugs = 0.1", 100, 'not an arm. Did you mean "drug"'),
        ("at = 20", 'cure = { drug = "high" }', 100, "Give a number, or a prior"),
        ("at = 20", "cure = { drug = 30 }", 100, "between 0 and 1, not 30"),
    ],
)
def test_what_cannot_be_simulated_is_refused(looks, scenario, trials, message):
    with pytest.raises(Refusal, match=message):
        figures(one_arm(looks, scenario), trials=trials)
