"""Questions about a finite population."""

from collections.abc import Iterator

from ... import methods
from ...blocks import Block
from ...inference import Side
from ...methods.finite_population import MAX_POPULATION
from ...phrasing import counted, number, probability
from .. import fields as f
from ..charts import masses_chart, tail_of
from ..question import Question
from ..wording import percent, say, span, table, tested


class _Drawn(Question):
    group = "A finite population"

    successes: int = f.successes(1)
    total: int = f.integer("Out of", 5, "The sample, drawn without replacement.")
    population: int = f.integer("Population", 20, "How many units in all.", 1, MAX_POPULATION)


class PopulationTest(_Drawn):
    """Is a sample compatible with a stated number of successes in its population?"""

    slug = "population-test"
    title = "Hypergeometric test and limits"
    source = "Lecoutre 2.1"
    function = methods.population_test

    null: int = f.integer("Null", 15, "The successes that the population is said to hold.")
    side: Side = f.side("below", "Where the true number lies if the null is false.")
    level: float = f.level()

    def explain(self, result: methods.PopulationTest) -> Iterator[Block]:
        yield say(
            f"With {self.successes:,} of {self.total:,} in the sample, the hypergeometric test of"
            f" {self.null:,} successes among {self.population:,} gives {tested(result.p)}.",
            f"The {percent(self.level)} confidence interval for the population's proportion is"
            f" {span(result.equal_tailed)}.",
        )
        title, tail = "What the null expects of a sample", tail_of(self.successes, self.side)
        yield masses_chart(result.null_masses, title, "Successes in the sample", *tail)
        yield table(
            f"{percent(self.level)} confidence limits",
            ["Kind", "Proportion", "Coverage if the null is true"],
            [
                ("One-sided", span(result.one_sided), probability(result.one_sided_coverage)),
                ("Two-sided", span(result.equal_tailed), probability(result.equal_tailed_coverage)),
            ],
        )


class PopulationPosterior(_Drawn):
    """How many successes does the population hold, and how many will further draws bring?"""

    slug = "population-posterior"
    title = "Posterior and prediction"
    source = "Lecoutre 2.2"
    function = methods.population_posterior

    prior_rate: float | None = f.fraction(
        "Prior rate", 0.6, "Each unit's chance of being a success. Leave blank if it is uncertain."
    )
    prior: f.Numbers = f.prior((1.0, 1.0), "Prior of an uncertain rate")
    future: int = f.integer("Further draws", 5, "The size of a second sample to predict.")
    level: float = f.level()

    def explain(self, result: methods.PopulationPosterior) -> Iterator[Block]:
        name, held = f"{percent(self.level)} interval", result.interval
        drawn = result.future.interval(self.level)
        yield say(
            f"The population of {self.population:,} holds an estimated {number(result.mean)}"
            f" successes (posterior mean; {name} {held.low:,} to {held.high:,}).",
            f"The data had a prior probability of {number(result.marginal)}.",
            f"In {counted(self.future, 'further draw')}, expect {drawn.low:,} to {drawn.high:,}."
            * bool(self.future),
        )
        yield masses_chart(result.posterior, "What the population holds", "Successes", name, held)
        if self.future:
            yield masses_chart(result.future, "What further draws bring", "Successes", name, drawn)
