"""What the frequentist plugins share: a one-sided test of a null value, or of equal arms."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from trialmon_analyses.inference import Side
from trialmon_analyses.monitoring import Analysis, Question
from trialmon_analyses.monitoring.contract import Menus
from trialmon_analyses.phrasing import as_written, listed
from trialmon_analyses.problems import Problem, suggestion
from trialmon_analyses.settings import ALL_ARMS, Number

from .models import Model, model_of


def _by_arm(rates: Any) -> Any:
    return rates if isinstance(rates, dict) else {ALL_ARMS: rates}


#: A rate for the one arm, or a table with a rate for each arm.
Assumed = Annotated[dict[str, Annotated[Number, Field(ge=0, le=1)]], BeforeValidator(_by_arm)]


class OneSided(Analysis):
    null: Number | None = Field(
        default=None,
        title="Null value",
        description="With one arm: the rate or mean under the null.",
    )
    alpha: Annotated[Number, Field(ge=1e-9, lt=0.5)] = Field(
        default=0.025,
        title="One-sided alpha",
        description="Each comparison with the control has the whole of it.",
    )
    side: Side | None = Field(
        default=None,
        title="Side tested",
        description="Where the alternative lies; if not set, on the endpoint's better side.",
    )

    @classmethod
    def choices(cls, question: Question) -> Menus:
        return super().choices(question) | ({"null": {}} if len(question.arms) > 1 else {})

    def model(self, question: Question) -> Model:
        return model_of(question)

    def side_of(self, question: Question) -> Side:
        return self.side or ("below" if self.model(question).direction < 0 else "above")

    def sign(self, question: Question) -> int:
        return 1 if self.side_of(question) == "above" else -1

    def favour(self, question: Question) -> int | None:
        """Whether rejecting the null is good for the arm, or bad."""
        return self.model(question).direction * self.sign(question) or None

    def alternative(self, question: Question) -> str:
        quantity, side = f"the {self.model(question).quantity}", self.side_of(question)
        if self.null is not None:
            return f"{quantity} is {side} {as_written(self.null)}"
        arm, control = question.arms
        return (
            f"{quantity} is {'higher' if side == 'above' else 'lower'} on {arm} than on {control}"
        )

    def check(self, question: Question) -> Iterator[Problem]:
        model = self.model(question)
        yield from model.null_problems(self.null)
        if self.side is None and not model.direction:
            why = (
                'better = "neither"' if question.endpoint.better == "neither" else "no better side"
            )
            yield Problem("side", f'With {why}, say which to test: "above" or "below".')
        if question.protocol.allocator.adaptive:
            plugin = question.protocol.allocation.plugin
            yield Problem("", f'This test needs a fixed ratio, which "{plugin}" does not keep.')


def assumed_problems(assumed: Assumed, question: Question) -> Iterator[Problem]:
    arms = question.protocol.arms
    if not assumed or (len(arms) == 1 and set(assumed) == {ALL_ARMS}):
        return
    for name in assumed:
        if name not in (*arms, ALL_ARMS):
            yield Problem(f"assumed.{name}", f"This is not an arm. {suggestion(name, arms)}")
    if missing := [arm for arm in arms if arm not in assumed]:
        cause = f"Give a table with a rate for each arm. There is none for {listed(missing)}."
        yield Problem("assumed", cause)


def assumed_by_arm(assumed: Assumed, question: Question) -> dict[str, float]:
    return {arm: assumed[arm if arm in assumed else ALL_ARMS] for arm in question.protocol.arms}


def assumed_rates(assumed: Assumed, question: Question) -> list[float]:
    return [assumed_by_arm(assumed, question)[arm] for arm in question.arms]


def rates_in_words(rates: list[float], question: Question) -> str:
    if len(rates) == 1:
        return f"a rate of {as_written(rates[0])}"
    pairs = zip(rates, question.arms, strict=True)
    return "rates of " + listed(f"{as_written(rate)} on {arm}" for rate, arm in pairs)
