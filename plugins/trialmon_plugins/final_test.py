"""The test at the final size that conditional and predictive power look ahead to."""

from collections.abc import Iterator, Sequence

from trialmon_analyses.inference import BetaPrior, Floats
from trialmon_analyses.inference.binomial_test import BinomialTest
from trialmon_analyses.inference.futures import ImproperBeta, Outlook, Progress
from trialmon_analyses.inference.z_test import TwoRateTest
from trialmon_analyses.monitoring import Context, Metric, Question, Sentence
from trialmon_analyses.phrasing import as_written, counted, probability, spoken
from trialmon_analyses.problems import Problem

from .one_sided import OneSided

P_VALUE = "p_value"


def progress(context: Context) -> list[Progress]:
    """Pending and future outcomes are to come alike."""
    arms = zip(context.totals, context.places, strict=True)
    return [Progress(arm.events, arm.known, arm.known + arm.pending + left) for arm, left in arms]


def to_come(context: Context) -> int:
    return sum(int(arm.final - arm.known) for arm in progress(context))


class FinalTest(OneSided):
    """The exact binomial test for one arm, and the pooled z test for two."""

    def check(self, question: Question) -> Iterator[Problem]:
        yield from super().check(question)
        if question.protocol.looks.final_size is None:
            yield Problem(
                "",
                "Power needs the final number of participants. Count the looks by outcomes or"
                " enrolment, or give looks on dates a `max_enrolled`.",
            )

    def shows(self, question: Question) -> str:
        test = "pooled z test" if self.null is None else "exact binomial test"
        return (
            f"the final {test} shows that {self.alternative(question)}, at the one-sided level"
            f" {as_written(self.alpha)}"
        )

    def declared_p_value(self, question: Question) -> Metric:
        meaning = f"the one-sided p-value that {self.alternative(question)}"
        return Metric(P_VALUE, "probability", meaning, label="p-value", charted=False)

    def p_value(self, context: Context) -> Floats:
        side, arm, control = self.side_of(context.question), context.totals[0], context.totals[-1]
        if self.null is not None:
            return BinomialTest(self.null, self.alpha, side).p_value(arm.events, arm.known)
        test = TwoRateTest(self.alpha, side)
        return test.p_value(arm.events, arm.known, control.events, control.known)

    def power(self, context: Context, outlooks: Sequence[Outlook]) -> Floats:
        side, arms = self.side_of(context.question), progress(context)
        if self.null is None:
            return TwoRateTest(self.alpha, side).power(arms[0], arms[1], outlooks)
        test, (arm,), (outlook,) = BinomialTest(self.null, self.alpha, side), arms, outlooks
        if isinstance(outlook, BetaPrior | ImproperBeta):
            return test.predictive_power(arm.events, arm.known, arm.final, outlook)
        return test.conditional_power(arm.events, arm.known, arm.final, outlook)

    def standing(self, context: Context) -> Iterator[Sentence]:
        """Where the test stands now, and what it would take to reject."""
        thresholds = [self.alpha, *context.thresholds.get(P_VALUE, ())]
        p_value = probability(float(self.p_value(context)), thresholds)
        if not (more := to_come(context)):
            yield Sentence(
                text=f"No outcomes are to come. The one-sided p-value that"
                f" {self.alternative(context.question)} is {p_value}, against a level of"
                f" {as_written(self.alpha)}."
            )
            return
        yield Sentence(
            text=f"With {counted(more, 'outcome')} to come, the one-sided p-value so far is"
            f" {p_value}. It makes no allowance for looking early."
        )
        if self.null is not None:
            yield Sentence(text=self._what_it_takes(context, self.null, more))

    def _what_it_takes(self, context: Context, null: float, more: int) -> str:
        side, (arm,) = self.side_of(context.question), progress(context)
        critical = int(BinomialTest(null, self.alpha, side).critical(arm.final))
        if not 0 <= critical <= arm.final:
            return f"No result among {counted(int(arm.final), 'outcome')} can reach this level."
        needed, bound = critical - int(arm.events), "at least" if side == "above" else "at most"
        takes = f"that takes {bound} {needed:,} of the {more:,} to come"
        fewest, most = (needed, more) if side == "above" else (0, needed)
        if max(fewest, 0) > min(most, more):
            takes = "that is now out of reach"
        elif fewest <= 0 and most >= more:
            takes = "that is now certain"
        outcomes = counted(critical, f"{spoken(context.question.endpoint_name)} outcome")
        return f"The final test rejects with {bound} {outcomes} of {int(arm.final):,}: {takes}."
