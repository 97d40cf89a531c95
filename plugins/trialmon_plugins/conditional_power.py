"""The chance that the final test rejects, at supposed rates (Lecoutre, section 5.2)."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import Field

from trialmon_analyses.inference.futures import Outlook
from trialmon_analyses.monitoring import Block, Context, Estimate, Metric, Question, Table
from trialmon_analyses.phrasing import capitalised, listed
from trialmon_analyses.problems import Problem

from .final_test import P_VALUE, FinalTest, to_come
from .one_sided import Assumed, assumed_problems, assumed_rates, rates_in_words


class ConditionalPower(FinalTest):
    title = "Conditional power"

    assumed: Assumed = Field(
        default={},
        title="Assumed rates",
        description="For the outcomes to come: one rate, or by arm, as in new = 0.35, standard = "
        "0.25.",
    )

    def _suppositions(self, question: Question) -> dict[str, tuple[str, Sequence[Outlook]]]:
        """For each metric, what the outcomes to come follow: in words, and for each arm."""
        trend: list[Outlook] = ["trend"] * len(question.arms)
        found: dict[str, tuple[str, Sequence[Outlook]]] = {"at_trend": ("the trend so far", trend)}
        null = [] if self.null is None else [self.null]
        if self.assumed:
            rates = assumed_rates(self.assumed, question)
            found["at_assumed"] = rates_in_words(rates, question), rates
            null = null or [rates[-1]] * 2
        if null:
            found["at_null"] = f"the null, with {rates_in_words(null, question)}", null
        return found

    def check(self, question: Question) -> Iterator[Problem]:
        yield from super().check(question)
        yield from assumed_problems(self.assumed, question)

    def describe(self, question: Question) -> str:
        supposed = listed((words for words, _ in self._suppositions(question).values()), "or")
        return f"the chance that {self.shows(question)}, if the outcomes to come follow {supposed}."

    def declares(self, question: Question) -> list[Metric]:
        powers = [
            Metric(
                name,
                "probability",
                f"the conditional power under {words}",
                label=f"under {words}",
                favour=self.favour(question),
            )
            for name, (words, _) in self._suppositions(question).items()
        ]
        return [*powers, self.declared_p_value(question)]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        supposed = self._suppositions(context.question)
        return {
            name: Estimate(
                self.p_value(context) if name == P_VALUE else self.power(context, supposed[name][1])
            )
            for name in context.wanted
        }

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        yield from self.standing(context)
        if to_come(context):
            yield Table(
                title=f"The chance that {self.shows(context.question)}",
                header=["If the outcomes to come follow", "Conditional power"],
                rows=[
                    [capitalised(words), context.probability(name, metrics[name].value)]
                    for name, (words, _) in self._suppositions(context.question).items()
                ],
            )
