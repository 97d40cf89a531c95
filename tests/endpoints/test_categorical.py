import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.endpoints.made_up import GRADES, graded, look_at, predictive, protocol, regions, rule
from tests.protocols import example
from trialmon_analyses import methods
from trialmon_analyses.inference.sampling import FULL, sampled_chance
from trialmon_analyses.inference.superiority import Superiority
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.problems import Refusal

A, B = np.array([2, 4, 7]), np.array([5, 5, 3])
BINARY = 'type = "binary"\nbetter = "higher"\n'


def superior(arm, control, draws, seed=1):
    rng, size = np.random.default_rng(seed), len(arm)
    wins = np.tril(np.ones((size, size)), -1) + np.eye(size) / 2
    return ((rng.dirichlet(arm, draws) @ wins) * rng.dirichlet(control, draws)).sum(axis=1)


def yes_and_no(*counts):
    return [["yes"] * yes + ["no"] * no for yes, no in counts]


def test_a_set_of_categories_is_a_binary_endpoint_with_the_shapes_added():
    analyses = [
        regions("odds_ratio", 1.5),
        predictive("difference", "above = 0", 0.95),
        *(
            f'plugin = "{name}"\n'
            for name in ("bayes_factor", "best_arm", "spending", "partitions")
        ),
    ]
    of_set = [each + 'categories = ["mid", "high"]' for each in analyses]
    found = look_at(protocol(GRADES + "prior = { dirichlet = [1, 2, 0.5] }", *of_set), graded(A, B))
    binary = look_at(
        protocol(BINARY + "prior = { beta = [2.5, 1] }", *analyses), yes_and_no((11, 2), (8, 5))
    )
    assert found.metrics == pytest.approx(binary.metrics)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_superiority_is_of_doing_better(better):
    look = look_at(
        protocol(GRADES.replace("higher", better), regions("superiority", 0.55)), graded(A, B)
    )
    drawn = superior(A + 0.5, B + 0.5, 300_000)
    expected = np.mean((drawn if better == "higher" else 1 - drawn) > 0.55)
    assert look.metrics["a.high"] == pytest.approx(
        expected, abs=4 * look.as_json()["errors"]["a.high"]
    )
    assert look.metrics["a.high"] + look.metrics["a.low"] == pytest.approx(1)


def test_superiority_draws_more_near_a_threshold(monkeypatch):
    monkeypatch.setitem(sampled_chance.__kwdefaults__, "effort", replace(FULL, most=160_000))

    def error(threshold):
        rules = rule("success", "a.high", f"above = {threshold}")
        look = look_at(
            protocol(GRADES, regions("superiority", 0.5), at=26, more=rules), graded(A, B)
        )
        return look.as_json()["errors"]["a.high"]

    assert error(round(np.mean(superior(A + 0.5, B + 0.5, 100_000) > 0.5), 3)) < error(0.5) / 3


@pytest.mark.parametrize(
    ("arm", "control"),
    [(A, B), ([4, 6, 5, 2, 10, 28], [14, 6, 12, 3, 13, 4]), ([0, 1, 19], [2, 3, 60])],
)
def test_the_moments_are_exact_and_the_approximation_close(arm, control):
    shapes = np.add(arm, 0.5), np.add(control, 0.5)
    posterior, drawn = Superiority(*shapes), superior(*shapes, 500_000)
    mean, variance, third = posterior.moments
    assert (mean, variance) == pytest.approx((drawn.mean(), drawn.var()), rel=0.01)
    assert third / variance**1.5 == pytest.approx(stats.skew(drawn), abs=0.02)
    for level in (0.025, 0.5, 0.975):
        assert posterior.below(np.quantile(drawn, level)) == pytest.approx(
            level, abs=0.03 if 0 in arm else 0.002
        )


def test_the_forecast_of_superiority_matches_a_sum_over_endings():
    look = look_at(
        protocol(GRADES, predictive("superiority", "above = 0.5", 0.95), at=32), graded(A, B)
    )
    endings = [each for each in itertools.product(range(4), repeat=3) if sum(each) == 3]
    least = most = 0
    rng, wins = np.random.default_rng(1), np.tril(np.ones((3, 3)), -1) + np.eye(3) / 2
    arms = {a: rng.dirichlet(A + a + 0.5, 30_000) @ wins for a in endings}
    controls = {b: rng.dirichlet(B + b + 0.5, 30_000) for b in endings}
    for a, b in itertools.product(endings, repeat=2):
        chance = stats.dirichlet_multinomial.pmf([a, b], [A + 0.5, B + 0.5], [3, 3]).prod()
        sure = np.mean(np.einsum("ij,ij->i", arms[a], controls[b]) > 0.5)
        least, most = least + chance * (sure > 0.953), most + chance * (sure > 0.947)
    assert most - least < 0.1
    assert least - 0.015 < look.metrics["a.probability"] < most + 0.015


def test_the_bayes_factors_and_the_rank_test():
    def marginal(counts):
        return 2 * math.prod(map(math.factorial, counts)) / math.factorial(sum(counts) + 2)

    found = look_at(
        protocol(GRADES, 'plugin = "bayes_factor"', 'plugin = "spending"'), graded(A, B)
    ).metrics
    assert 10 ** found["a.log10_bf10"] == pytest.approx(marginal(A) * marginal(B) / marginal(A + B))
    ranks = (np.repeat(range(3), each) for each in (A, B))
    test = stats.mannwhitneyu(
        *ranks, use_continuity=False, alternative="greater", method="asymptotic"
    )
    assert stats.norm.sf(found["b.z"]) == pytest.approx(test.pvalue)
    one = protocol(GRADES, 'plugin = "bayes_factor"\nnull = [0.5, 0.25, 0.25]', arms="A")
    assert 10 ** look_at(one, graded(A)).metrics["a.log10_bf10"] == pytest.approx(
        marginal(A) * 2**2 * 4**11
    )


@pytest.mark.parametrize(("better", "counts"), [("higher", [2, 1, 0]), ("lower", [0, 1, 2])])
def test_the_lost_can_count_as_the_worst_category(better, counts):
    mine = protocol(GRADES.replace("higher", better) + 'lost = "worst"', arms="A")
    assert look_at(mine, [["mid", "lost", "lost", ""]]).cut.primary[0].counts.tolist() == counts


def test_rules_are_checked_for_direction_where_there_is_one():
    for analysis in (regions("superiority", 0.5), regions("difference", 0, 'categories = "high"')):
        with pytest.raises(Refusal, match="backwards"):
            protocol(GRADES, analysis, more=rule("success", "a.low", "above = 0.9"))
    middle = predictive("difference", "above = 0", 0.9, 'categories = "mid"')
    assert protocol(GRADES, middle, more=rule("futility", "a.probability", "below = 0.1")).rules


@pytest.mark.parametrize(
    ("endpoint", "analysis", "cause"),
    [
        (GRADES.replace("true", "false"), regions("superiority", 0.5), "Without an order"),
        (
            GRADES.replace("true", "false").replace("higher", "neither"),
            regions("superiority", 0.5),
            "needs ordered",
        ),
        (GRADES.replace('"mid"', '"LOW"'), regions("superiority", 0.5), "listed twice"),
        (GRADES.replace('"mid"', '"lost"'), regions("superiority", 0.5), "reserved"),
        (GRADES + "prior = { dirichlet = [1, 1] }", regions("superiority", 0.5), "each of the 3"),
        (GRADES, regions("difference", 0), "Name the `categories`"),
        (GRADES, regions("difference", 0, 'categories = "hihg"'), 'Did you mean "high"'),
        (GRADES, 'plugin = "best_arm"\ncategories = "mid"', "lowest category or the highest"),
        (GRADES, 'plugin = "bayes_factor"\nalternative = "above"', "has no sides"),
        (GRADES, 'plugin = "partitions"\nhypotheses.h = [["A", "Z"]]', '"Z" is not an arm'),
        (BINARY, 'plugin = "two_by_two"\nabove.positive_value = 0.5', "needs the prevalence"),
        (BINARY, 'plugin = "two_by_two"\nabove.implication = 0\ncell_prior = 0.25', "0.5"),
        (
            BINARY,
            'plugin = "two_by_two"\nabove.positive_value = 0.5\nprevalence.beta = [0.2, 9]',
            "shape below 0.5",
        ),
        (
            BINARY,
            'plugin = "two_by_two"\nabove.positive_value = 0.5\nprevalence = 2',
            "prevalence: This should be less",
        ),
    ],
)
def test_what_does_not_fit_is_refused(endpoint, analysis, cause):
    with pytest.raises(Refusal, match=cause):
        protocol(endpoint, analysis)


def test_partitions_in_a_trial_are_those_of_the_table():
    table = [[2, 4, 7], [9, 5, 1], [3, 3, 8]]
    mine = protocol(GRADES, 'plugin = "partitions"\nhypotheses.ends = [["C", "A"]]', arms="ABC")
    found, expected = look_at(mine, graded(*table)).metrics, methods.partitions(table, "xyx")
    assert found["a.ends"] == pytest.approx(expected.named.probability)
    assert found["a.log10_bf_ends"] * math.log(10) == pytest.approx(
        expected.named.against_pooled.log_bf10
    )
    assert found["a.all_alike"] == pytest.approx(expected.models[0].probability)
    assert found["a.all_different"] == pytest.approx(expected.models[-1].probability)


@pytest.mark.parametrize(
    ("implication", "empty", "prevalence"),
    [
        ("arm_implies_yes", 1, "0.2"),
        ("arm_implies_no", 0, "0.2"),
        ("yes_implies_arm", 2, "{ beta = [4, 16] }"),
        ("no_implies_arm", 3, "0.2"),
    ],
)
def test_the_two_by_two_table_matches_draws(implication, empty, prevalence):
    cut = 0.5 if empty in {1, 2} else -0.6
    cuts = "sensitivity = 0.8, specificity = 0.7, positive_value = 0.4, negative_value = 0.94"
    cuts += f", implication = {cut}"
    settings = f'above = {{ {cuts} }}\nprevalence = {prevalence}\nimplication = "{implication}"'
    found = look_at(
        protocol(BINARY, f'plugin = "two_by_two"\n{settings}'), yes_and_no((17, 3), (8, 22))
    ).metrics
    rng, draws = np.random.default_rng(2), 200_000
    cells = rng.dirichlet([17.5, 3.5, 8.5, 22.5], draws).reshape(-1, 2, 2)
    hit, alarm = (cells[:, :, 0] / cells.sum(axis=2)).T
    ill, (row, column) = 0.2 if prevalence == "0.2" else rng.beta(4, 16, draws), divmod(empty, 2)
    expected = {
        "a.sensitivity": hit > 0.8,
        "a.specificity": alarm < 0.3,
        "a.positive_value": ill * hit / (ill * hit + (1 - ill) * alarm) > 0.4,
        "a.negative_value": 1 / (1 + ill * (1 - hit) / ((1 - ill) * (1 - alarm))) > 0.94,
        "a.implication": 1
        - cells[:, row, column] / cells[:, row].sum(1) / cells[:, :, column].sum(1)
        > cut,
    }
    assert found == pytest.approx({name: each.mean() for name, each in expected.items()}, abs=0.005)


def test_streptomycin(trial_data):
    """The counts are those published with the data."""
    look = look_at(
        read_protocol(example("streptomycin")), (trial_data / "trials/strep_tb.csv").read_bytes()
    )
    counts = [[4, 6, 5, 2, 10, 28], [14, 6, 12, 3, 13, 4]]
    assert [arm.counts.tolist() for arm in look.cut.primary] == counts
    large = np.mean(superior(*np.add(counts, 0.5), 200_000) > 0.65)
    assert look.metrics["overall.large"] == pytest.approx(large, abs=0.007)
    assert look.conclusion.signal == "success"


def test_ordered_categories_are_stacked_by_arm():
    trial = protocol(GRADES, regions("superiority", 0.5), regions("superiority", 0.6), at=20)
    first, second = look_at(trial, graded([1, 3, 6], [5, 5, 0])).findings
    chart = first.blocks[-1]
    bars = {(each.x[0], each.name): each.y[0] for each in chart.series}
    assert [bars["A", name] for name in ("Low", "Mid", "High")] == [0.1, 0.3, 0.6]
    assert chart.table.rows[-1] == ["High", "6 (60%)", "0 (0%)"]
    assert chart not in second.blocks


def test_partitions_and_the_implication_take_their_own_priors():
    alike = 'plugin = "partitions"\nprior.dirichlet = [2, 1]'
    index = 'plugin = "two_by_two"\nabove.implication = 0\ncell_prior = 1'
    found = look_at(protocol(BINARY, alike, index), yes_and_no((1, 0), (0, 1))).metrics
    # A yes and then a no have a chance of 1/6 at one Beta(2, 1) rate, and of 2/9 at two.
    assert found["a.all_alike"] == pytest.approx(3 / 7)
    # The index is positive when Beta(2, 1) exceeds Beta(1, 2).
    assert found["b.implication"] == pytest.approx(5 / 6, abs=1e-8)
