"""Questions about one proportion: what it is, and the evidence about it."""

from collections.abc import Iterator

from ... import methods
from ...blocks import Block
from ...inference import Alternative, Side
from ...methods.one_proportion import IntervalKind, RateParameter
from ...methods.results import Sampling
from ...phrasing import as_written, number, probability
from .. import fields as f
from .. import wording as w
from ..charts import posterior_chart
from ..question import Question

GROUP = "One proportion"


class Proportion(Question):
    """Where does a rate lie, and how probable is each region of it?"""

    slug = "proportion"
    title = "Interval and regions"
    group = GROUP
    source = "Lecoutre 5.4.1 and 5.5.2"
    function = methods.proportion

    successes: int = f.successes(18)
    total: int = f.total(20)
    prior: f.Numbers = f.prior()
    parameter: RateParameter = f.field(
        "choice",
        "Parameter",
        "rate",
        "What the cuts and interval are of.",
        rate="Rate",
        odds="Odds",
    )
    cuts: f.Numbers | None = f.cuts(0.7, 0.85)
    level: float = f.level()
    interval: IntervalKind = f.field(
        "choice",
        "Interval",
        "equal_tailed",
        "The highest-density interval is the shortest, but depends on the parameter.",
        equal_tailed="Equal-tailed",
        highest_density="Highest density",
    )

    def explain(self, result: methods.Proportion) -> Iterator[Block]:
        noun = "the rate" if self.parameter == "rate" else "the odds of success"
        kind = "credible" if self.interval == "equal_tailed" else "highest-density"
        yield w.say(
            f"With {self.successes:,} of {self.total:,} and a {w.beta(*self.prior)} prior,"
            f" {w.estimated(noun, result.posterior, kind)}"
        )
        yield posterior_chart(result.posterior, noun)
        yield w.figures(
            "The posterior",
            {
                "Distribution of the rate": w.beta(*result.shapes),
                "Mean of the rate": number(result.mean),
                "Standard deviation of the rate": number(result.sd),
                "Probability below the interval": probability(result.tails[0]),
                "Probability above the interval": probability(result.tails[1]),
            },
        )


class BinomialTest(Question):
    """What are the exact p-values of a rate, and which posterior probabilities are they?"""

    slug = "binomial-test"
    title = "Exact test and its Bayesian reading"
    group = GROUP
    source = "Lecoutre 5.5.1 and 16"
    function = methods.binomial_test

    successes: int = f.successes(47)
    total: int = f.total(59)
    null: float = f.fraction("Null rate", 0.7, "The rate to test.")
    side: Side = f.side("above", "Where the rate lies if the null is false.")
    sampling: Sampling = f.sampling()

    def explain(self, result: methods.ExactTest) -> Iterator[Block]:
        null, prior = as_written(self.null), result.jeffreys.prior
        null_side = f"the rate is {w.OPPOSITE[self.side]} {null}"
        yield w.say(
            f"With {self.successes:,} of {self.total:,}, the exact test for a rate {self.side}"
            f" {null} gives {w.tested(result.p)}.",
            f"Under Jeffreys' prior, the probability that {null_side} is"
            f" {probability(result.jeffreys.probability)}.",
        )
        rate = methods.proportion(self.successes, self.total, prior, [self.null])
        yield posterior_chart(rate.posterior, "the rate")
        yield w.readings(result, null_side)


class RegionBayesFactor(Question):
    """By how much do the data change the odds that a rate is on one side of a cut?"""

    slug = "region-bayes-factor"
    title = "Bayes factor of two regions"
    group = GROUP
    source = "Lecoutre 5.6"
    function = methods.region_bayes_factor

    successes: int = f.successes(32)
    total: int = f.total(59)
    cut: float = f.fraction("Cut", 0.85, "The rate that divides the two regions.")
    side: Side = f.side("below", "The region whose odds are given.")
    prior: f.Numbers = f.prior((98.0, 2.0))

    def explain(self, result: methods.RegionBayesFactor) -> Iterator[Block]:
        cut, other = as_written(self.cut), w.OPPOSITE[self.side]
        claims = f"the rate is {self.side} {cut}", f"it is {other} {cut}"
        yield w.say(
            f"With {self.successes:,} of {self.total:,} and a {w.beta(*self.prior)} prior,"
            f" {w.evidence(result, *claims)}"
        )
        yield posterior_chart(result.posterior, "the rate")
        place = int(self.side == "above")
        yield w.table(
            f"A rate {self.side} {cut}",
            ["When", "Probability", "Odds"],
            [
                (when, probability(rate.regions[place].probability), w.magnitude(odds))
                for when, rate, odds in [
                    ("Before the data", result.prior, result.prior_odds),
                    ("After the data", result.posterior, result.posterior_odds),
                ]
            ],
        )


class ProportionBayesFactor(Question):
    """Do the data favour one exact rate, or some other rate?"""

    slug = "proportion-bayes-factor"
    title = "Bayes factor against one rate"
    group = GROUP
    source = "Noël, the coin and the directional test"
    function = methods.proportion_bayes_factor

    successes: int = f.successes(115)
    total: int = f.total(200)
    null: float = f.fraction("Null rate", 0.5, "The rate under the null hypothesis.")
    alternative: Alternative = f.alternative()
    prior: f.Numbers = f.prior((1.0, 1.0), "Prior under the alternative")

    def explain(self, result: methods.PointNullBayesFactor) -> Iterator[Block]:
        null = as_written(self.null)
        where = "not" if self.alternative == "two_sided" else self.alternative
        claims = f"the rate is {where} {null}", f"the rate is {null}"
        yield w.say(
            f"With {self.successes:,} of {self.total:,} and a {w.beta(*self.prior)} prior under the"
            f" alternative, {w.evidence(result, *claims)}"
        )
        rate = methods.proportion(self.successes, self.total, self.prior, [self.null]).posterior
        yield posterior_chart(rate, "the rate", height="Posterior density, if it may be any rate")
        yield w.hypotheses(result, *claims)
