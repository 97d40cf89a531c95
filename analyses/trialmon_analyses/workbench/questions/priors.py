"""Questions about the prior of a proportion."""

from collections.abc import Iterator

from ... import methods
from ...blocks import Block, Series
from ...methods.results import Sampling
from ...methods.sampling import MAX_OUTCOMES
from ...phrasing import as_written, counted, listed, number, probability
from .. import fields as f
from .. import wording as w
from ..charts import bars, overlaid, posterior_chart, side_by_side
from ..question import Question

GROUP = "Priors for a proportion"


class ComparePriors(Question):
    """How much does the answer depend on the prior: non-informative, sceptical or enthusiastic?"""

    slug = "compare-priors"
    title = "Priors side by side"
    group = GROUP
    source = "Lecoutre 5.5.2 and 5.5.3"
    function = methods.compare_priors

    successes: int = f.successes(19)
    total: int = f.total(20)
    priors: f.Rows = f.priors(methods.NON_INFORMATIVE)
    cuts: f.Numbers | None = f.cuts(0.7, 0.85)
    level: float = f.level()

    def explain(self, result: tuple[methods.Proportion, ...]) -> Iterator[Block]:
        named = {w.beta(*x): each.posterior for x, each in zip(self.priors, result, strict=True)}
        lows = [each.interval.low for each in named.values()]
        highs = [each.interval.high for each in named.values()]
        low, high = (w.span(methods.Interval(min(ends), max(ends))) for ends in (lows, highs))
        yield w.say(
            f"With {self.successes:,} of {self.total:,}, across {counted(len(named), 'prior')} the"
            f" {w.percent(self.level)} credible interval of the rate has a lower limit from {low}"
            f" and an upper limit from {high}."
        )
        numbers = side_by_side("The rate under each prior", named, "Prior")
        yield overlaid(named, "The posterior under each prior", "Rate", numbers)
        yield numbers


class Mixture(Question):
    """What do the data make of a prior that hedges between several opinions?"""

    slug = "mixture-prior"
    title = "A mixture of priors"
    group = GROUP
    source = "Lecoutre 5.5.3, 5.5.4 and 11.1.2"
    function = methods.mixture

    successes: int = f.successes(3)
    total: int = f.total(10)
    priors: f.Rows = f.priors(((10.0, 20.0), (20.0, 10.0)))
    weights: f.Numbers = f.field("list", "Weights", (0.5, 0.5), "One for each prior, adding to 1.")
    cuts: f.Numbers | None = f.cuts()
    level: float = f.level()

    def explain(self, result: methods.Mixture) -> Iterator[Block]:
        yield w.say(
            f"With {self.successes:,} of {self.total:,} and the mixture prior,"
            f" {w.estimated('the rate', result.posterior)}",
            f"Its mean is {number(result.mean)}, and the weights become"
            f" {listed(map(probability, result.weights))}.",
        )
        yield posterior_chart(result.posterior, "the rate")
        parts = self.priors, self.weights, result.marginals, result.shapes, result.weights
        yield w.table(
            "Each part of the mixture",
            ["Prior", "Weight before", "Probability of the data", "Posterior", "Weight after"],
            [
                (
                    w.beta(*prior),
                    as_written(before),
                    w.magnitude(fit),
                    w.beta(*shapes),
                    probability(after),
                )
                for prior, before, fit, shapes, after in zip(*parts, strict=True)
            ],
        )


class FitPrior(Question):
    """Which beta prior says what you believe about a rate?"""

    slug = "fit-prior"
    title = "A prior from two quantiles"
    group = GROUP
    source = "Lecoutre 5.5.3"
    function = methods.fit_prior

    low: float = f.fraction("A low rate", 0.138, "A rate that you doubt the truth is below.")
    below_low: float = f.fraction("Probability below it", 0.05, "How likely a lower rate is.")
    high: float = f.fraction("A high rate", 0.269, "A rate that you doubt the truth is above.")
    below_high: float = f.fraction("Probability below it", 0.95, "How likely a lower rate is.")

    def explain(self, result: methods.Proportion) -> Iterator[Block]:
        yield w.say(
            f"The prior {w.beta(*(float(f'{each:.4g}') for each in result.shapes))} gives a"
            f" probability of {as_written(self.below_low)} to a rate below {as_written(self.low)},"
            f" and of {as_written(self.below_high)} to a rate below {as_written(self.high)}.",
            f"Its mean is {number(result.mean)}, and it weighs as much as"
            f" {number(sum(result.shapes))} outcomes.",
        )
        yield posterior_chart(result.posterior, "the rate", height="Prior density")


class Coverage(Question):
    """How often do credible limits hold the true rate, in repeated sampling?"""

    slug = "coverage"
    title = "Exact coverage"
    group = GROUP
    source = "Lecoutre 16.1 and 16.2"
    function = methods.coverage

    sampling: Sampling = f.sampling()
    size: int = f.integer("Fixed number", 10, "Of trials, or of successes.", 1, MAX_OUTCOMES)
    rate: float = f.fraction("True rate", 0.5, "The rate that the limits should hold.")
    priors: f.Rows = f.priors(((0.0, 1.0), (0.5, 0.5), (1.0, 0.0)))
    level: float = f.level()

    def explain(self, result: methods.Coverage) -> Iterator[Block]:
        named, level = {w.beta(*each.prior): each for each in result.priors}, w.percent(self.level)
        shares = [f"{probability(x.upper_limit)} under {name}" for name, x in named.items()]
        yield w.say(
            f"When the rate is {as_written(self.rate)}, the one-sided {level} upper credible limit"
            f" lies above it with a probability of {listed(shares)}."
        )
        numbers = w.table(
            f"Coverage of {level} limits",
            ["Prior", "Upper limit alone", "Lower limit alone", "Equal-tailed interval"],
            [
                (name, *map(probability, (x.upper_limit, x.lower_limit, x.equal_tailed)))
                for name, x in named.items()
            ],
        )
        upper = {name: each.upper_limit for name, each in named.items()}
        chart = bars(
            upper, "How often the upper limit holds the rate", "Prior", "Coverage", numbers
        )
        nominal = Series(
            name=f"Nominal {level}",
            x=[*upper],
            y=[self.level] * len(upper),
            style="threshold",
            colour="ink",
        )
        yield chart.model_copy(update={"series": [*chart.series, nominal]})
        yield numbers
