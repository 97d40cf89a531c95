"""Questions about two proportions, and tables of counts."""

from collections.abc import Iterator

from ... import methods
from ...blocks import Block
from ...inference import SHAPE_LIMITS, Side
from ...inference.basics import opposite
from ...methods.comparisons import Comparison
from ...methods.results import Sampling
from ...methods.two_by_two import Cell
from ...phrasing import listed, number, probability, spoken
from .. import fields as f
from .. import wording as w
from ..charts import bars, masses_chart, posterior_chart, side_by_side, tail_of
from ..question import Question

GROUP = "Two proportions and tables"
_MOST_PARTITIONS = 15


class TwoProportions(Question):
    """By how much do two rates differ?"""

    slug = "two-proportions"
    title = "Difference, ratio and odds ratio"
    group = GROUP
    source = "Lecoutre 6.3 and 13.2"
    function = methods.two_proportions

    successes: int = f.successes(74)
    total: int = f.total(94)
    control_successes: int = f.integer("Control successes", 35, "In the group to compare with.")
    control_total: int = f.integer("Out of", 56, "All the outcomes in the control group.")
    parameter: Comparison = f.field(
        "choice",
        "Parameter",
        "difference",
        "The first group against the control.",
        difference="Difference",
        ratio="Ratio",
        odds_ratio="Odds ratio",
    )
    cuts: f.Numbers | None = f.cuts()
    level: float = f.level()
    prior: f.Numbers = f.prior()
    control_prior: f.Numbers | None = f.field(
        "beta", "Control's prior", None, "Leave blank to use the same prior for both."
    )

    def explain(self, result: methods.TwoProportions) -> Iterator[Block]:
        noun, joint = f"the {spoken(self.parameter)}", result.joint
        yield w.say(
            f"With {self.successes:,} of {self.total:,} against {self.control_successes:,} of"
            f" {self.control_total:,}, {w.estimated(noun, result.posterior)}",
            f"The probability that the first rate is higher is {probability(result.superiority)}.",
        )
        yield posterior_chart(result.posterior, noun, log=self.parameter != "difference")
        yield w.say(
            f"With a joint probability of {w.percent(self.level)}, the first rate is {joint.side}"
            f" {number(joint.limit)} and the control's is {opposite(joint.side)}"
            f" {number(joint.control_limit)}."
        )
        moments = {"Mean": number(result.mean), "Standard deviation": number(result.sd)}
        yield w.figures(f"Moments of {noun}", moments)


class FisherTest(Question):
    """What are the p-values of Fisher's test, and which posterior probabilities are they?"""

    slug = "fisher-test"
    title = "Fisher's test and its Bayesian reading"
    group = GROUP
    source = "Lecoutre 8.3.2, 16.4 and 16.5"
    function = methods.fisher_test

    table: f.CountRows = f.field(
        "counts", "Counts", ((1, 78), (13, 265)), "A line for each group: successes, then failures."
    )
    side: Side = f.side("below", "Where the first rate lies from the second, if they differ.")
    sampling: Sampling = f.sampling("What was fixed in advance in each group.")

    def explain(self, result: methods.FisherTest) -> Iterator[Block]:
        null_side = f"the first rate is {opposite(self.side)} the second"
        yield w.say(
            f"Fisher's exact test for a first rate {self.side} the second gives"
            f" {w.tested(result.p)}.",
            f"Under Jeffreys' prior, the probability that {null_side} is"
            f" {probability(result.jeffreys.probability)}.",
        )
        is_binomial = self.sampling == "binomial"
        axis = f"{'Successes' if is_binomial else 'Trials'} in the first group"
        tail = tail_of(result.observed, self.side if is_binomial else opposite(self.side))
        yield masses_chart(result.null_masses, "What equal rates would give", axis, *tail)
        yield w.readings(result, null_side)


class Diagnosis(Question):
    """How likely is the disease after a positive test, and its absence after a negative one?"""

    slug = "diagnosis"
    title = "A diagnostic test"
    group = GROUP
    source = "Lecoutre 7"
    function = methods.diagnosis

    true_positives: int = f.integer("True positives", 17, "The ill who tested positive.")
    ill: int = f.integer("Out of", 20, "All those tested who have the disease.")
    false_positives: int = f.integer("False positives", 1, "The well who tested positive.")
    well: int = f.integer("Out of", 40, "All those tested who do not have it.")
    cases: int | None = f.integer("Survey cases", 7, "If a survey estimates the prevalence.")
    surveyed: int | None = f.integer("Out of", 30, "The size of that survey.")
    prevalence: float | None = f.fraction("Known prevalence", None, "Clear the survey to use this.")
    prevalence_range: f.Numbers | None = f.field(
        "list", "Range of the prevalence", None, "In place of either: its lowest and highest."
    )
    prior: f.Numbers = f.prior()
    cuts: f.Numbers | None = f.field(
        "list", "Cuts", None, "Rising values that divide the positive predictive value's regions."
    )
    level: float = f.level()

    def explain(self, result: methods.Diagnosis) -> Iterator[Block]:
        positive, negative = "the positive predictive value", "the negative predictive value"
        yield w.say(w.estimated(positive, result.positive), w.estimated(negative, result.negative))
        yield posterior_chart(result.positive, positive)
        yield posterior_chart(result.negative, negative)
        rates = {"Sensitivity": result.sensitivity, "Specificity": result.specificity}
        if result.prevalence:
            rates["Prevalence"] = result.prevalence
        yield side_by_side("What the predictive values rest on", rates, "Rate")


class Implication(Question):
    """How nearly does one attribute imply another?"""

    slug = "implication"
    title = "The implication index"
    group = GROUP
    source = "Lecoutre 8"
    function = methods.implication

    table: f.CountRows = f.field(
        "counts", "Counts", ((20, 72), (17, 231)), "Two rows and two columns, without totals."
    )
    empty: Cell = f.field(
        "choice",
        "Implication",
        "top_right",
        "Each says that one cell would be empty.",
        top_right="Row 1 implies column 1",
        top_left="Row 1 implies column 2",
        bottom_left="Column 1 implies row 1",
        bottom_right="Column 2 implies row 1",
    )
    prior: f.Rows = f.field(
        "table", "Prior", ((0.5, 0.5), (0.5, 0.5)), "Dirichlet weights, laid out as the counts are."
    )
    cuts: f.Numbers | None = f.cuts()
    level: float = f.level(0.9)

    def explain(self, result: methods.Implication) -> Iterator[Block]:
        noun = "the implication index"
        yield w.say(
            f"For the {self.empty.replace('_', '-')} cell, {w.estimated(noun, result.posterior)}",
            f"The observed index is {number(result.observed)}, where 1 is a strict implication and"
            " 0 is independence.",
        )
        yield posterior_chart(result.posterior, noun)


class Partitions(Question):
    """Which of several groups share a proportion, or a distribution over categories?"""

    slug = "partitions"
    title = "Which groups are alike"
    group = GROUP
    source = "Noël, three proportions and categorical distributions"
    function = methods.partitions

    table: f.CountRows = f.field(
        "counts",
        "Counts",
        ((48, 97), (20, 31), (12, 3)),
        "A line for each of up to eight groups, with its count in each category. No totals.",
    )
    hypothesis: f.Numbers | None = f.field(
        "list",
        "Your hypothesis",
        (1.0, 1.0, 2.0),
        "A number for each group; alike groups share one.",
    )
    prior: float = f.number(
        "Prior", 1.0, "The weight of each category; 1 is uniform.", *SHAPE_LIMITS
    )

    def explain(self, result: methods.Partitions) -> Iterator[Block]:
        def name(model: methods.PartitionModel) -> str:
            return " ≠ ".join(" = ".join(str(row + 1) for row in x) for x in model.blocks)

        def support(model: methods.PartitionModel) -> str:
            return listed(
                [
                    f"a posterior probability of {probability(model.probability)}",
                    f"a Bayes factor of {w.factor(model.against_pooled)} against no difference",
                ]
            )

        best, named = result.best, result.named
        yours = ", as hypothesised" if named == best else ""
        yield w.say(
            f"Of the {len(result.models):,} partitions of the groups, the most probable is"
            f" {name(best)}{yours}, with {support(best)}.",
            f"The hypothesis, {name(named)}, has {support(named)}." if named and not yours else "",
        )
        shown = sorted(result.models, key=lambda each: -each.log_marginal)[:_MOST_PARTITIONS]
        numbers = w.table(
            "The most probable partitions, from equal prior probabilities",
            ["Groups", "Bayes factor against no difference", "Posterior probability"],
            [(name(x), w.factor(x.against_pooled), probability(x.probability)) for x in shown],
        )
        chances = {name(each): each.probability for each in shown}
        yield bars(chances, "Which groups are alike", "Groups", "Posterior probability", numbers)
        yield numbers
