"""Lan-DeMets boundaries, recomputed at the information that each look really had."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtr

from trialmon_analyses.inference import TIE, Floats
from trialmon_analyses.inference.crossing import Drift
from trialmon_analyses.inference.spending import MAX_LOOKS, AlphaSpending, Family
from trialmon_analyses.monitoring import (
    Axis,
    Block,
    Chart,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Series,
    Table,
)
from trialmon_analyses.monitoring.contract import Menus
from trialmon_analyses.phrasing import as_written, capitalised, counted, number, power_of_ten
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number

from .information import information_problems
from .models import Modelled, types_with
from .one_sided import (
    Assumed,
    OneSided,
    assumed_by_arm,
    assumed_problems,
    assumed_rates,
    rates_in_words,
)
from .spending_plan import Plan

#: The least margin. It stands for minus infinity, which a look could not record.
OUT_OF_REACH = -999.0
_NAMES = {
    "obrien_fleming": "O'Brien-Fleming",
    "pocock": "Pocock",
    "hwang_shih_decani": "Hwang-Shih-DeCani",
}
_MOST_ROWS = 20
_HIGHEST_DRAWN = 9


def _small(probability: float) -> str:
    """Early looks spend amounts that four decimals would hide."""
    return power_of_ten(math.log10(probability)) if probability else "0"


class Spending(Modelled, OneSided):
    title = "Spending boundaries"
    needs = "history"
    endpoint_types = types_with("z")

    function: Family = Field(
        default="obrien_fleming",
        title="Spending function",
        description="How alpha is shared out over the looks.",
    )
    gamma: Number | None = Field(
        default=None,
        title="Gamma",
        description="For Hwang-Shih-DeCani only, from −40 to 40: the lower, the less is spent "
        "early.",
    )
    assumed: Assumed = Field(
        default={},
        title="Assumed rates",
        description="For conditional power: one rate, or by arm, as in new = 0.35, standard = "
        "0.25.",
    )

    @model_validator(mode="after")
    def _gamma_fits(self) -> Self:
        AlphaSpending(self.function, self.alpha, self.gamma)
        return self

    @cached_property
    def _spending(self) -> AlphaSpending:
        return AlphaSpending(self.function, self.alpha, self.gamma)

    def _suppositions(self, question: Question) -> dict[str, tuple[str, Drift]]:
        """For each conditional power, what the outcomes to come follow."""
        found: dict[str, tuple[str, Drift]] = {"power_at_trend": ("the trend so far", "trend")}
        if self.assumed:
            rates = assumed_rates(self.assumed, question)
            drift = self.model(question).drift(assumed_by_arm(self.assumed, question), self.null)
            found["power_at_assumed"] = rates_in_words(rates, question), self.sign(question) * drift
        return found | {"power_at_null": ("the null", 0.0)}

    @classmethod
    def choices(cls, question: Question) -> Menus:
        return super().choices(question) | {"function": _NAMES}

    def check(self, question: Question) -> Iterator[Problem]:
        model = self.model(question)
        yield from [*model.problems(), *model.z_problems()] or super().check(question)
        if self.assumed:
            yield from [*model.assumed_problems()] or assumed_problems(self.assumed, question)
        yield from information_problems(question)
        if (looks := len(question.protocol.looks.planned)) > MAX_LOOKS:
            yield Problem("", f"There are {looks:,} looks; spending takes at most {MAX_LOOKS:,}.")

    def describe(self, question: Question) -> str:
        gamma = "" if self.gamma is None else f" with gamma {as_written(self.gamma)}"
        statistic = self.model(question).name_of_z()
        return (
            f"whether the {statistic} shows that {self.alternative(question)}."
            f" A one-sided alpha of {as_written(self.alpha)} is spent by the Lan-DeMets method,"
            f" with the {_NAMES[self.function]} function{gamma}."
        )

    def declares(self, question: Question) -> list[Metric]:
        favour = self.favour(question)
        margin = f"the margin over the boundary for showing that {self.alternative(question)}"
        statistic = f"the {self.model(question).name_of_z()}"
        return [
            Metric(
                "margin",
                "number",
                margin,
                "z past the boundary",
                favour,
                charted=False,
                made_of=("z", "boundary"),
            ),
            Metric("z", "number", statistic, "z", running=True),
            Metric("boundary", "number", "the spending boundary for z", "boundary", charted=False),
            Metric("alpha_spent", "probability", "the alpha spent so far", charted=False),
            *(
                Metric(
                    name,
                    "probability",
                    f"the chance of crossing a spending boundary under {words}",
                    f"under {words}",
                    favour,
                    charted=False,
                )
                for name, (words, _) in self._suppositions(question).items()
            ),
        ]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        plan, sign = Plan(self._spending, context), self.sign(context.question)
        z = self.model(context.question).z(context, self.null)

        def value(name: str) -> Floats | float:
            if name == "z":
                return z
            if not plan.knows_its_past:
                return math.nan
            if name == "margin":
                return np.maximum(sign * z - plan.boundary, OUT_OF_REACH)
            if name == "boundary":
                return sign * plan.boundary
            if name == "alpha_spent":
                return plan.spent_so_far
            power = plan.power(
                sign * np.nan_to_num(z), self._suppositions(context.question)[name][1]
            )
            return np.where(np.isnan(z), np.nan, power)

        return {name: Estimate(value(name)) for name in context.wanted}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        plan, z = Plan(self._spending, context), float(metrics["z"].value)
        if math.isnan(z):
            yield Sentence(text=self.model(context.question).obstacle(context))
            return
        if not plan.knows_its_past:
            yield Sentence(
                text=f"z is {number(z)}. Its boundary depends on the counts at the earlier looks,"
                " which are not known. Replay the data to find them."
            )
            return
        yield Sentence(text=self._verdict(plan, z))
        yield Sentence(text=self._account(plan))
        if plan.fractions:
            yield self._chart(plan, z)
        if plan.ahead and metrics["margin"].value < -TIE:
            yield Table(
                title="The chance of crossing a later boundary",
                header=["If the outcomes to come follow", "Conditional power"],
                rows=[
                    [capitalised(words), context.probability(name, metrics[name].value)]
                    for name, (words, _) in self._suppositions(context.question).items()
                ],
            )

    def _verdict(self, plan: Plan, z: float) -> str:
        question = plan.context.question
        if math.isinf(plan.boundary):
            return f"z is {number(z)}. This look spends no alpha, so it has no boundary to cross."
        sign = self.sign(question)
        boundary, crossed = sign * plan.boundary, sign * z >= plan.boundary - TIE
        # Each is rounded away from their midpoint, so that they read in the right order.
        middle = [(z + boundary) / 2]
        return (
            f"z is {number(z, middle)}, which {'crosses' if crossed else 'does not cross'} the"
            f" boundary of {number(boundary, middle)} for showing that"
            f" {self.alternative(question)}."
        )

    def _account(self, plan: Plan) -> str:
        place, looks = plan.context.place, plan.context.question.protocol.looks
        earlier = len(plan.held) - plan.spends_now
        text = (
            f"With {place.count:,} of {plan.maximum:,} {looks.unit()}, and"
            f" {counted(earlier, 'earlier look') if earlier else 'no earlier look'},"
            f" {_small(plan.spent_so_far)} of the one-sided alpha of {as_written(self.alpha)} is"
            " spent."
        )
        if not plan.spends_all:
            text += " The trial ends far short of its plan, so the rest stays unspent."
        return text

    def _chart(self, plan: Plan, z: float) -> Chart:
        question = plan.context.question
        sign, unit = self.sign(question), capitalised(question.protocol.looks.unit())
        counts, now = plan.held + plan.ahead, len(plan.held) - plan.spends_now
        shown = range(len(counts))[:: math.ceil(len(counts) / _MOST_ROWS)]
        table = Table(
            title="The boundary at each look" if len(shown) == len(counts) else "Some boundaries",
            header=["Look", unit, "Information", "Boundary for z", "Nominal p", "Alpha spent"],
            rows=[
                [
                    "Held" if look < now else "This look" if look < len(plan.held) else "Planned",
                    f"{counts[look]:,}",
                    f"{plan.fractions[look]:.1%}",
                    number(sign * plan.boundaries[look]),
                    _small(ndtr(-plan.boundaries[look])),
                    _small(plan.spent[look]),
                ]
                for look in sorted({*shown, min(now, len(counts) - 1), len(counts) - 1})
            ],
        )
        favour = self.favour(question)
        highest = max(_HIGHEST_DRAWN, abs(z), plan.boundaries.min())
        line = [sign * each if each <= highest else None for each in plan.boundaries.tolist()]
        return Chart(
            title="z against the spending boundaries",
            x=Axis(title=unit),
            y=Axis(title="z"),
            series=[
                Series(
                    name="Boundary",
                    x=[float(count) for count in counts],
                    y=line,
                    style="threshold",
                    colour="muted" if favour is None else "success" if favour > 0 else "harm",
                ),
                Series(
                    name="This look",
                    x=[plan.context.place.count],
                    y=[z],
                    style="points",
                    colour="ink",
                ),
            ],
            note="Later boundaries move if their looks do not fall as planned." * bool(plan.ahead),
            table=table,
        )
