"""Questions about means."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import methods
from ...blocks import Axis, Block
from ...inference import Alternative, Side
from ...inference.jzs import DEFAULT_SCALE, SCALE_LIMITS
from ...methods import checks
from ...methods.contrasts import Layout
from ...methods.mean_planning import MAX_SEARCH
from ...methods.means import MeanParameter, Variances
from ...phrasing import as_written, counted, number, probability
from .. import fields as f
from .. import wording as w
from ..charts import factors_chart, posterior_chart, sizes_chart
from ..question import Question

Values = f.Numbers | methods.Sample

# Student's hours of sleep gained under two drugs, and each patient's difference.
_FIRST_DRUG = (0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0)
_SECOND_DRUG = (1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4)
_DIFFERENCES = (1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4)


def _values(example: f.Numbers = _DIFFERENCES) -> Any:
    help = 'Paste a column, or write a summary such as "n = 10, mean = 1.58, sd = 1.23".'
    return f.field("column", "Values", example, help)


def _control(example: f.Numbers | None = None) -> Any:
    return f.field("column", "Control group", example, "An independent group to subtract.")


def _minus() -> Any:
    return f.field("column", "Paired values", None, "Values to subtract, pair by pair.")


def _parameter() -> Any:
    labels = {"raw": "Effect", "standardised": "Standardised effect", "sd": "Standard deviation"}
    return f.field("choice", "Parameter", "raw", "What the cuts and interval are of.", **labels)


def _prior(title: str) -> Any:
    help = "Its mean, n, sd and df, such as 0.5, 0.5, 1.97, 9. Leave blank for no information."
    return f.field("list", title, None, help)


class _AboutMeans(Question):
    group = "Means"

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        for name in arguments.keys() & {"prior", "control_prior"}:
            if checks.numbers(name, arguments[name]).size != 4:
                checks.refuse(name, "Give four numbers: the prior's mean, n, sd and df.")
            with checks.blaming(name):
                arguments[name] = methods.NormalPrior(*arguments[name])
        return arguments

    def _effect(self) -> str:
        given = self.arguments()
        if "control" in given:
            return "the difference in means"
        return "the mean difference" if "minus" in given else "the mean"

    def _estimate(self, result: methods.Mean, noun: str, parameter: str) -> Iterator[Block]:
        others = {"standardised": "the standardised effect", "sd": "the standard deviation"}
        noun, test = others.get(parameter, noun), result.test
        yield w.say(
            w.estimated(noun, result.posterior),
            f"The test of no effect gives t({round(test.df, 1):,g}) = {number(test.t)},"
            f" two-sided {w.p_is(test.two_sided)}."
            if test
            else "",
        )
        yield posterior_chart(result.posterior, noun)
        yield w.table(
            "The data",
            ["Group", "n", "Mean", "Standard deviation"],
            [
                (str(place), f"{each.n:,}", f"{each.mean:.7g}".replace("-", "−"), number(each.sd))
                for place, each in enumerate(result.samples, 1)
            ],
        )


class OneMean(_AboutMeans):
    """How large is a mean, or a mean difference within pairs?"""

    slug = "one-mean"
    title = "One mean, or paired values"
    source = "Lecoutre 9.2 to 9.6 and 9.8"
    function = methods.one_mean

    values: Values = _values()
    minus: Values | None = _minus()
    parameter: MeanParameter = _parameter()
    cuts: f.Numbers | None = f.cuts(0.0, 1.0)
    level: float = f.level()
    prior: f.Numbers | None = _prior("Conjugate prior")

    def explain(self, result: methods.Mean) -> Iterator[Block]:
        return self._estimate(result, self._effect(), self.parameter)


class TwoMeans(_AboutMeans):
    """By how much do the means of two independent groups differ?"""

    slug = "two-means"
    title = "Two groups"
    source = "Lecoutre 9, with Student's two drugs taken as independent"
    function = methods.two_means

    values: Values = _values(_SECOND_DRUG)
    control: Values = _control(_FIRST_DRUG)
    variances: Variances = f.field(
        "choice",
        "Variances",
        "equal",
        "Unequal ones give the Behrens-Fisher posterior and Welch's test.",
        equal="Equal",
        unequal="Unequal",
    )
    parameter: MeanParameter = _parameter()
    cuts: f.Numbers | None = f.cuts(0.0)
    level: float = f.level()
    prior: f.Numbers | None = _prior("First group's conjugate prior")
    control_prior: f.Numbers | None = _prior("Control's conjugate prior")

    def explain(self, result: methods.Mean) -> Iterator[Block]:
        return self._estimate(result, self._effect(), self.parameter)


class Contrast(_AboutMeans):
    """How large is a combination of several means, such as their departure from a smooth trend?"""

    slug = "contrast"
    title = "A contrast of means"
    source = "Lecoutre 10"
    function = methods.contrast

    layout: Layout = f.field(
        "choice",
        "Each line is",
        "participants",
        "Repeated measurements, or independent groups with one variance.",
        participants="A participant's measurements",
        groups="A group's n, mean and sd",
    )
    rows: f.Rows = f.field(
        "table",
        "Data",
        (
            (0.8275, 0.88, 0.2475, 0.08),
            (0.2075, 0.405, 0.18, 0.02),
            (0.8625, 0.82, 0.0, 0.0),
            (1.0, 1.0, 0.0, 0.0),
        ),
        "Paste a table of numbers.",
    )
    coefficients: f.Numbers | None = f.field("list", "Coefficients", None, "One for each mean.")
    x: f.Numbers | None = f.field(
        "list",
        "Or the x of each mean",
        (0.03, 0.05, 0.07, 0.1),
        "For the departure of three means from a line, of four from a parabola, and so on.",
    )
    cuts: f.Numbers | None = f.cuts()
    level: float = f.level()

    def explain(self, result: methods.Contrast) -> Iterator[Block]:
        yield from self._estimate(result.effect, "the contrast", "raw")
        yield w.say(
            f"Each of these has a probability of {w.percent(self.level)}: the contrast is below"
            f" {number(result.one_sided.high)}; it is above {number(result.one_sided.low)}; its"
            f" absolute value is below {number(result.within)}."
        )
        rows = zip(result.coefficients, result.means, result.fitted, strict=True)
        header = ["Coefficient", "Mean", "Nearest mean with no contrast"]
        yield w.table("The means", header, [[*map(number, row)] for row in rows])


class MeanBayesFactor(_AboutMeans):
    """Do the data favour no effect on a mean, or some effect?"""

    slug = "mean-bayes-factor"
    title = "The default Bayes factor"
    source = "The JZS factor, on the data of Lecoutre 9"
    function = methods.mean_bayes_factor

    values: Values = _values()
    minus: Values | None = _minus()
    control: Values | None = _control()
    null: float = f.number("Null effect", 0.0, "The effect under the null hypothesis.")
    alternative: Alternative = f.alternative()
    scale: float = f.number(
        "Scale", DEFAULT_SCALE, "Of the Cauchy prior on the standardised effect.", *SCALE_LIMITS
    )

    def explain(self, result: methods.MeanBayesFactor) -> Iterator[Block]:
        noun, null = self._effect(), as_written(self.null)
        where = "not" if self.alternative == "two_sided" else self.alternative
        claims = f"{noun} is {where} {null}", f"{noun} is {null}"
        yield w.say(
            f"With t({result.df:,}) = {number(result.t)} and a Cauchy prior of scale"
            f" {self.scale:.3g}, {w.evidence(result, *claims)}"
        )
        values, control, *_ = *result.samples, None
        factors = {
            x: methods.mean_bayes_factor(values, control, None, self.null, x, self.alternative)
            for x in sorted([*np.geomspace(0.05, 5, 21).tolist(), self.scale])
        }
        axis = Axis(title="Scale of the prior", scale="log")
        yield factors_chart(factors, "How the evidence depends on the prior", axis, self.scale)
        yield w.hypotheses(result, *claims)


class _NewStudy(_AboutMeans):
    source = "Lecoutre 9.7"

    values: Values = _values()
    control: Values | None = _control()
    cut: float = f.number("Cut", 0.5, "The effect that the conclusion is about.")
    side: Side = f.claimed_side()
    guarantee: float = f.guarantee()

    def _concludes(self) -> str:
        return (
            f"concludes that {self._effect()} is {self.side} {as_written(self.cut)}, with a"
            f" guarantee of {as_written(self.guarantee)},"
        )


class Replication(_NewStudy):
    """What will a new study find, and will it reach the same conclusion?"""

    slug = "replication"
    title = "Predicting a replication"
    function = methods.replication

    future: int = f.integer("New size", 10, "Of the new study, or of each of its groups.", 1)
    level: float = f.level()

    def explain(self, result: methods.Replication) -> Iterator[Block]:
        estimate, size = result.estimate, counted(self.future, "value")
        chance = estimate.regions[self.side == "above"].probability
        yield w.say(
            f"In a new study of {size}{' a group' if self.control else ''}, {self._effect()} will"
            f" be {self.side} {as_written(self.cut)} with a probability of {probability(chance)}"
            f" ({w.percent(self.level)} prediction interval {w.span(estimate.interval)}).",
            f"The probability that it {self._concludes()} is {probability(result.conclusion)}."
            if result.conclusion is not None
            else "",
        )
        yield posterior_chart(estimate, "the new estimate", height="Predictive density")
        if result.t:
            yield posterior_chart(result.t, "the new t statistic", height="Predictive density")


class MeanSampleSize(_NewStudy):
    """Going by a pilot, how large must a new study be to reach a conclusion on its own?"""

    slug = "mean-sample-size"
    title = "Sample size for a mean"
    function = methods.mean_sample_size

    target: float = f.target(0.9)
    largest: int = f.integer("Largest size", 200, "How far to search.", 2, MAX_SEARCH)

    def explain(self, result: methods.MeanSampleSize) -> Iterator[Block]:
        yield w.say(
            f"The predictive probability that a new study {self._concludes()}"
            f" {w.reached(result.predictive, self.target)},"
            f" and tends to {probability(result.limit)}.",
            "Classical power, which takes the estimates for the truth,"
            f" {w.reached(result.classical, self.target)}.",
            "Sizes are for each group." if self.control else "",
        )
        named = {"Predictive probability": result.predictive, "Classical power": result.classical}
        yield sizes_chart(named, self.target, "The chance of the conclusion", "Sample size")
