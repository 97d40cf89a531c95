"""The texts' worked examples on two proportions, tables and means."""

import math
from typing import Any

import numpy as np

from .. import methods as m
from .proportions import ends, readings, three_p
from .reference import ByName, require, solves


def compared(successes: Any, failures: Any, prior: Any, parameter: Any) -> Any:
    totals = np.add(successes, failures)
    return m.two_proportions(
        successes[0], totals[0], successes[1], totals[1], parameter, prior=prior
    )


@solves("two-arm-", "ratio-moments")
def _(**counts: Any) -> Any:
    difference, ratio, odds = (
        compared(**counts, parameter=each) for each in ("difference", "ratio", "odds_ratio")
    )
    joint = difference.joint
    return ByName(
        statement={"each": joint.each, "p1_lower": joint.limit, "p2_upper": joint.control_limit},
        superiority=difference.superiority,
        difference=ends(difference.posterior),
        sample=ends(difference.posterior),
        odds_ratio=ends(odds.posterior),
        ratio=ends(ratio.posterior),
        moments={"mean": ratio.mean, "second": ratio.mean**2 + ratio.sd**2, "sd": ratio.sd},
    )


@solves("ratio-above")
def _(threshold: Any, **counts: Any) -> Any:
    ratio = compared(**counts, parameter="ratio").posterior
    return {"probability": ratio.above(threshold), "q05": ratio.quantile(0.05)}


@solves("ratio-rectangle")
def _(successes: Any, failures: Any, prior: Any, threshold: Any) -> Any:
    first, second = (
        m.proportion(yes, yes + no, prior).posterior
        for yes, no in zip(successes, failures, strict=True)
    )
    exact = compared(successes, failures, prior, "ratio").posterior.above(threshold)

    def rectangles(start: Any, count: Any) -> Any:
        edges = np.linspace(start, 0.8, count + 1)
        strips = np.diff([second.below(x) for x in edges])
        tails = np.array([first.above(threshold * x) for x in edges])
        bounds = [strips @ tails[1:], strips @ tails[:-1]]
        require(bounds[0] < exact < bounds[1], "the rectangles enclose the exact value")
        return strips, tails, bounds

    strips, tails, bounds = rectangles(0, 10)
    return {
        "strip_mass": strips,
        "edge_tail": tails,
        "bounds_10": bounds,
        "midpoint_10": np.mean(bounds),
        "bounds_1000_truncated": rectangles(0.32, 1000)[2],
        "bounds_1000": rectangles(0, 1000)[2],
        "p2_below_32": second.below(0.32),
    }


@solves("ratio-integer")
def _(p1: Any, p2: Any, threshold: Any) -> Any:
    found = m.two_proportions(0, 0, 0, 0, "ratio", prior=p1, control_prior=p2)
    return found.posterior.above(threshold)


def counts_behind(shapes: Any) -> Any:
    """The events and total that take Jeffreys' prior to these shapes."""
    return int(shapes[0]), round(sum(shapes)) - 1


@solves("ppv-fixed", "ppv-beta", "ppv-uniform")
def _(sensitivity_posterior: Any, false_positive_posterior: Any, level: Any, **given: Any) -> Any:
    def limits(**prevalence: Any) -> Any:
        counts = *counts_behind(sensitivity_posterior), *counts_behind(false_positive_posterior)
        return ends(m.diagnosis(*counts, level=level, **prevalence).positive)

    if "prevalence" in given:
        return [limits(prevalence=each) for each in given["prevalence"]]
    if "prevalence_uniform" in given:
        return limits(prevalence_range=given["prevalence_uniform"])
    cases, surveyed = counts_behind(given["prevalence_posterior"])
    return limits(cases=cases, surveyed=surveyed)


@solves("infarct-", "death-", "treated-")
def _(table: Any, prior: Any, empty_cell: Any, level: Any) -> Any:
    cell: Any = f"{['top', 'bottom'][empty_cell[0]]}_{['left', 'right'][empty_cell[1]]}"
    found = m.implication(table, cell, prior, level=level)
    return {"observed": found.observed, "interval": ends(found.posterior)}


@solves("implication-from")
def _(table: Any) -> Any:
    (a, b), (c, d) = np.divide(table, np.sum(table))
    r, row, column = a * d / (b * c), a + b, a + c
    root = math.sqrt((1 + (row + column) * (r - 1)) ** 2 - 4 * row * column * r * (r - 1))
    top = 1 + (r - 1) * (row + column - 2 * row * column) - root
    observed = m.implication(table).observed
    by_formula = top / (2 * (r - 1) * row * (1 - column))
    require(math.isclose(observed, by_formula, rel_tol=1e-6), "the text's formula gives the index")
    return observed


@solves("fisher-treated")
def _(table: Any, priors: Any = None) -> Any:
    test = m.fisher_test(table, "below")
    return readings(test, priors) if priors else three_p(test)


@solves("fisher-tiny")
def _(table: Any, priors: Any) -> Any:
    test = m.fisher_test(table, "below", "binomial" if priors[0][0] else "pascal")
    masses = test.null_masses.probabilities
    return {"pmf": masses, "posterior": readings(test, priors), **three_p(test)}


def mean_statistics(found: Any) -> Any:
    return {"mean": found.estimate, "sd": found.sd, "se": found.standard_error, **vars(found.test)}


@solves("sleep-t-test")
def _(data: Any) -> Any:
    found = m.one_mean(data)
    return {
        **mean_statistics(found),
        "sd_n": math.sqrt(found.samples[0].squares / len(data)),
        "t975": (found.posterior.interval.high - found.estimate) / found.standard_error,
        "interval": ends(found.posterior),
    }


@solves("sleep-regions")
def _(data: Any) -> Any:
    mean = m.one_mean(data, cuts=[0, 1]).posterior
    negative, between, above = (each.probability for each in mean.regions)
    return {"negative": negative, "positive": mean.above(0), "between": between, "above_1": above}


@solves("sleep-future-mean")
def _(data: Any, future_n: Any) -> Any:
    found = m.replication(data, future_n)
    tails = {"above_0": found.estimate.above(0), "above_half": found.estimate.above(0.5)}
    return {"scale": found.scale, **tails}


@solves("sleep-future-lower")
def _(data: Any, future_n: Any, guarantee: Any) -> Any:
    zero, half = (m.replication(data, future_n, cut, guarantee=guarantee) for cut in (0, 0.5))
    return {"above_0": zero.conclusion, "above_half": half.conclusion}


@solves("sleep-predictive")
def _(data: Any, cut: Any, guarantee: Any, target: Any, future_n: Any) -> Any:
    search = m.mean_sample_size(data, cut, "above", guarantee, target).predictive
    return {"probability": [search.at(n) for n in future_n], "n": search.first}


@solves("sleep-classical")
def _(data: Any, cut: Any, alpha: Any, target: Any) -> Any:
    search = m.mean_sample_size(data, cut, "above", 1 - alpha, target).classical
    return {"power": [search.at(12), search.at(13)], "n": search.first}


@solves("sleep-conjugate")
def _(data: Any, prior: Any) -> Any:
    found = m.one_mean(data, prior=m.NormalPrior(**prior))
    student = {"location": found.estimate, "scale": found.standard_error, "df": found.df}
    return {"sd": found.sd, "interval": ends(found.posterior), **student}


@solves("cliff-")
def _(x: Any, rows: Any = None) -> Any:
    if rows is None:
        return m.polynomial_contrast(x)
    found = m.contrast(rows, x=x)
    return {
        **vars(found),
        **mean_statistics(found.effect),
        "contrasts": found.scores,
        "residuals": np.subtract(found.means, found.fitted),
        "abs_bound": found.within,
        "upper_bound": found.one_sided.high,
    }


@solves("partitions-")
def _(table: Any, partitions: Any) -> Any:
    found = m.partitions(table, hypothesis="aab")
    blocks = [list(map(list, each.blocks)) for each in found.models]
    require(blocks == partitions, "the partitions are the text's")
    require(found.named == found.best == found.models[1], "the named partition is the best")
    return {
        "log_marginal": [each.log_marginal for each in found.models],
        "bf_vs_pooled": [each.against_pooled.bf10 for each in found.models],
        "posterior": [each.probability for each in found.models],
    }
