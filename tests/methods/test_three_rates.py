"""Predictive values and the implication index, against integrals taken in another order."""

import itertools

import numpy as np
import pytest
from scipy import special

from trialmon_analyses.inference import JEFFREYS, UNIFORM, Difference, Ratio
from trialmon_analyses.inference.dirichlet import log_partition_marginals, partitions_of
from trialmon_analyses.inference.implication import ImplicationIndex
from trialmon_analyses.inference.predictive_values import predictive_value
from trialmon_analyses.inference.three_rates import UniformRate

# The tanh-sinh rule on (0, 1), which does not mind kinks at its ends.
STEPS = np.arange(-3, 3.01, 1 / 12)
NODES = special.expit(np.pi * np.sinh(STEPS))
WEIGHTS = np.pi * np.cosh(STEPS) * NODES * (1 - NODES) / 12


def over_quantiles(function, kink):
    """The mean of a function of a uniform variable."""
    return sum(
        (high - low) * WEIGHTS @ [function(low + (high - low) * node) for node in NODES]
        for low, high in [(0, kink), (kink, 1)]
    )


@pytest.mark.parametrize(
    ("right", "wrong", "prevalence", "x"),
    [
        ((5, 5), (3, 3), (1, 4), 0.3),
        ((0, 0), (0, 0), (0, 0), 0.7),
        ((900, 1000), (0, 20), (3000, 100_000), 0.5),
        ((9000, 10_000), (500, 10_000), (2, 10), 0.8),
        ((8, 10), (2, 10), UniformRate(0.001, 0.9), 0.5),
    ],
)
def test_predictive_value_at_an_uncertain_prevalence(right, wrong, prevalence, x):
    rates = JEFFREYS.updated(*right), JEFFREYS.updated(*wrong)
    if isinstance(prevalence, UniformRate):
        low, width = prevalence.low, prevalence.high - prevalence.low
        quantile, kink = (lambda p: low + width * p), (x - low) / width
    else:
        a, b = prevalence[0] + 0.5, prevalence[1] - prevalence[0] + 0.5
        quantile, kink = (lambda p: special.betaincinv(a, b, p)), special.betainc(a, b, x)
        prevalence = JEFFREYS.updated(*prevalence)
        if right[0] > 1000:  # so sharp a ratio is nearly a step, at this prevalence
            kink = special.betainc(a, b, special.expit(special.logit(x) - np.log(18)))

    def given(p):
        share = np.clip(quantile(p), 1e-200, 1 - 1e-16)
        return Ratio(*rates).below(x / (1 - x) * (1 - share) / share)

    found = predictive_value(*rates, prevalence)
    assert found.below(x) == pytest.approx(over_quantiles(given, kink), abs=2e-9)
    assert found.below(x) + found.above(x) == pytest.approx(1, abs=1e-12)
    assert found.density(x) == pytest.approx(found.between(x - 1e-5, x + 1e-5) / 2e-5, rel=1e-4)


@pytest.mark.parametrize(
    "table", [[[3, 0], [1, 4]], [[0, 0], [0, 0]], [[0, 5], [0, 9]], [[40, 2], [0, 0]]]
)
@pytest.mark.parametrize("x", [-0.4, 1e-4, 0.3])
def test_implication_index(table, x):
    (agree, exception), (other, neither) = table
    ratio = Ratio(
        JEFFREYS.updated(neither, other + neither), JEFFREYS.updated(exception, agree + exception)
    )
    a, b, odds = other + neither + 1, agree + exception + 1, x / (1 - x)

    def given(p):
        return ratio.below(1 + odds / max(special.betaincinv(a, b, p), 1e-200))

    expected = over_quantiles(given, special.betainc(a, b, abs(odds)))
    assert ImplicationIndex(np.array(table)).below(x) == pytest.approx(expected, abs=2e-9)


def test_the_index_matches_its_definition_on_simulated_tables():
    cells = np.random.default_rng(3).dirichlet([7.5, 2.5, 4.5, 9.5], 200_000).T
    index = 1 - cells[1] / ((cells[0] + cells[1]) * (cells[1] + cells[3]))
    found = ImplicationIndex(np.array([[7, 2], [4, 9]])).quantile([0.05, 0.5, 0.95])
    assert found == pytest.approx(np.quantile(index, [0.05, 0.5, 0.95]), abs=0.004)


def test_a_positive_index_is_a_higher_rate_in_the_first_row():
    tables = np.random.default_rng(4).integers(0, 30, (6, 2, 2))
    rows = [JEFFREYS.updated(tables[:, i, 0], tables[:, i].sum(axis=1)) for i in (0, 1)]
    expected = Difference(*rows).above(0)
    assert ImplicationIndex(tables).above(0) == pytest.approx(expected, abs=1e-10)


def test_partitions_number_the_bell_numbers_and_pool_their_blocks():
    assert [len(set(partitions_of(n))) for n in range(1, 9)] == [1, 2, 5, 15, 52, 203, 877, 4140]
    counts = np.random.default_rng(5).integers(0, 40, (3, 4, 2))
    found = log_partition_marginals(counts)
    for trial, (place, partition) in itertools.product(range(3), enumerate(partitions_of(4))):
        pooled = [counts[trial, list(block)].sum(axis=0) for block in partition]
        expected = sum(UNIFORM.updated(yes, yes + no).log_marginal() for yes, no in pooled)
        assert found[trial, place] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("x", "side"), [(-0.1, "above"), (0.2, "below"), (0.6, "above")])
def test_a_large_batch_agrees_with_its_tables(x, side):
    rng = np.random.default_rng(6)
    tables = rng.integers(0, 15, (24, 2, 2)) ** 2

    def distributions(table):
        rows = [JEFFREYS.updated(table[..., i, 0], table[..., i, :].sum(axis=-1)) for i in (0, 1)]
        return ImplicationIndex(table), predictive_value(*rows, JEFFREYS.updated(30, 100))

    alone = np.array([[each.tail(x, side) for each in distributions(table)] for table in tables])
    batch = np.array([each.tail(x, side) for each in distributions(tables)])
    assert batch == pytest.approx(alone.T, abs=1e-6)
