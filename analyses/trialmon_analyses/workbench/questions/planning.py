"""Questions about planning a study of one proportion, and predicting how it will end."""

import math
from collections.abc import Iterator

from ... import methods
from ...blocks import Block
from ...inference import Side
from ...methods.proportion_planning import MAX_PILOT_SIZE
from ...methods.results import Sampling
from ...methods.sampling import MAX_FUTURE, MAX_WAIT
from ...phrasing import as_written, counted, number, probability
from .. import fields as f
from .. import wording as w
from ..charts import masses_chart, sizes_chart, tail_of
from ..question import Question

GROUP = "Planning for a proportion"


def _needs(count: int | None, side: Side, total: int) -> str:
    if count is None:
        return f"is out of reach with {counted(total, 'outcome')}"
    return f"takes {count:,} {w.OR_BEYOND[side]} successes out of {total:,}"


class BinomialDesign(Question):
    """How large must a study be for the exact test, and what are its real size and power?"""

    slug = "binomial-design"
    title = "Size and power of the exact test"
    group = GROUP
    source = "Lecoutre 5.2.1"
    function = methods.binomial_design

    null: float = f.fraction("Null rate", 0.7, "The rate to rule out.")
    alternative: float = f.fraction("Hoped-for rate", 0.85, "The rate at which power is reckoned.")
    alpha: float = f.fraction("Alpha", 0.05, "The one-sided level of the test.", 0.5)
    power: float = f.fraction("Power", 0.8, "The power that you want.")
    total: int | None = f.integer("Sample size", 59, "Leave blank to have it found.", 1)

    def explain(self, result: methods.BinomialDesign) -> Iterator[Block]:
        yield w.say(
            f"Rejecting a rate of {as_written(self.null)}"
            f" {_needs(result.critical, result.side, result.total)}: the test has a size of"
            f" {probability(result.size, [self.alpha])} and a power of"
            f" {probability(result.power, [self.power])} at {as_written(self.alternative)}.",
            f"Power {w.reached(result.search, self.power)}.",
        )
        yield sizes_chart({"Power": result.search}, self.power, "Power by size", "Sample size")


class _Interim(Question):
    group = GROUP

    def _ending(self, masses: methods.Masses, count: int | None, side: Side) -> Block:
        return masses_chart(
            masses, "How the study may end", "Final successes", *tail_of(count, side)
        )


class InterimPower(_Interim):
    """Part of the way through, what is the chance that the exact test will reject at the end?"""

    slug = "interim-power"
    title = "Conditional and predictive power"
    source = "Lecoutre 5.2.2 and 5.3"
    function = methods.interim_power

    successes: int = f.successes(20)
    total: int = f.total(20)
    final: int = f.integer("Final size", 59, "The outcomes that the study will end with.", 1)
    null: float = f.fraction("Null rate", 0.7, "The rate that the final test is of.")
    side: Side = f.side("above", "Where the rate lies if the null is false.")
    alpha: float = f.fraction("Alpha", 0.05, "The one-sided level of the test.", 0.5)
    rates: f.Numbers | None = f.field(
        "list",
        "Supposed rates",
        (0.7, 0.85, 0.95),
        "True rates at which to give conditional power.",
    )
    prior: f.Numbers = f.prior((0.0, 1.0))

    def explain(self, result: methods.InterimPower) -> Iterator[Block]:
        yield w.say(
            f"Rejecting a rate of {as_written(self.null)}"
            f" {_needs(result.critical, self.side, self.final)}.",
            f"After {self.successes:,} of {self.total:,}, the predictive power is"
            f" {probability(result.predictive)} under a {w.beta(*self.prior)} prior.",
        )
        yield self._ending(result.final_masses, result.critical, self.side)
        if self.rates:
            rows = zip(
                map(as_written, self.rates), map(probability, result.conditional), strict=True
            )
            yield w.table("Conditional power", ["True rate", "Chance of rejecting"], rows)


class ProportionForecast(_Interim):
    """Part of the way through, what is the chance of the Bayesian conclusion at the end?"""

    slug = "proportion-forecast"
    title = "Predictive probability of a conclusion"
    source = "Lecoutre 5.4.2"
    function = methods.proportion_forecast

    successes: int = f.successes(18)
    total: int = f.total(20)
    final: int = f.integer("Final size", 59, "The outcomes that the study will end with.", 1)
    cut: float = f.fraction("Cut", 0.7, "The rate that the conclusion is about.")
    side: Side = f.claimed_side()
    guarantee: float = f.guarantee()
    prior: f.Numbers = f.prior()

    def explain(self, result: methods.ProportionForecast) -> Iterator[Block]:
        yield w.say(
            f"Concluding that the rate is {self.side} {as_written(self.cut)}, with a guarantee of"
            f" {as_written(self.guarantee)}, {_needs(result.boundary, self.side, self.final)}.",
            f"After {self.successes:,} of {self.total:,}, its predictive probability is"
            f" {probability(result.probability)}.",
        )
        yield self._ending(result.final_masses, result.boundary, self.side)


class PilotSampleSize(Question):
    """Going by a pilot, how large must a new study be to reach a conclusion on its own?"""

    slug = "pilot-sample-size"
    title = "Sample size from a pilot"
    group = GROUP
    source = "Lecoutre 5.4.3"
    function = methods.pilot_sample_size

    successes: int = f.successes(10)
    total: int = f.total(10)
    cut: float = f.fraction("Cut", 0.85, "The rate that the conclusion is about.")
    side: Side = f.claimed_side()
    guarantee: float = f.guarantee()
    target: float = f.target(0.8)
    prior: f.Numbers = f.prior(title="Prior before the pilot")
    analysis_prior: f.Numbers = f.prior(title="Prior of the new study")
    largest: int = f.integer("Largest size", 150, "How far to search.", 1, MAX_PILOT_SIZE)

    def explain(self, result: methods.PilotSampleSize) -> Iterator[Block]:
        yield w.say(
            f"After a pilot with {self.successes:,} of {self.total:,}, the probability that a new"
            f" study shows a rate {self.side} {as_written(self.cut)}, with a guarantee of"
            f" {as_written(self.guarantee)}, {w.reached(result.search, self.target)}."
        )
        named, title = {"Predictive probability": result.search}, "The chance of the conclusion"
        yield sizes_chart(named, self.target, title, "Sample size")


class Prediction(Question):
    """How many successes will further trials bring, or how many trials will more successes take?"""

    slug = "prediction"
    title = "Predicting a future sample"
    group = GROUP
    source = "Lecoutre 12 and 13.1"
    function = methods.prediction

    successes: int = f.successes(10)
    total: int = f.total(20)
    sampling: Sampling = f.sampling("What is fixed in the future sample.")
    future: int = f.integer("Fixed number", 39, "Of trials, or of successes.", 1, MAX_FUTURE)
    prior: f.Numbers = f.prior()
    level: float = f.level()

    def explain(self, result: methods.Prediction) -> Iterator[Block]:
        if self.sampling == "binomial":
            what, axis = f"successes in {counted(self.future, 'further trial')}", "Successes"
        else:
            more = counted(self.future, "more success", "more successes")
            what, axis = f"trials needed for {more}", "Trials"
        low, high = (
            f"{end:,}" if math.isfinite(end) else f"over {MAX_WAIT:,}"
            for end in (result.interval.low, result.interval.high)
        )
        name = f"{w.percent(self.level)} prediction interval"
        yield w.say(
            f"After {self.successes:,} of {self.total:,}, the number of {what} has a {name} from"
            f" {low} to {high} (mean {number(result.mean)},"
            f" standard deviation {number(result.sd)})."
        )
        yield masses_chart(result.masses, f"The number of {what}", axis, name, result.interval)
