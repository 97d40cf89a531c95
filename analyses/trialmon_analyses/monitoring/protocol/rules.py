"""`[[rules]]`: which metrics give which signal."""

from functools import cached_property
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from ...settings import Number, OneOrMany, Settings, Size
from .looks import Looks, Planned

Comparison = Literal["above", "at_least", "below", "at_most"]
COMPARISONS: tuple[Comparison, ...] = get_args(Comparison)


class Condition(Settings):
    metric: Annotated[str, Field(max_length=250)] = Field(
        title="Quantity", description="From one of the analyses."
    )
    above: OneOrMany[Number] | None = Field(
        default=None, title="Above", description="One number, or one for each look."
    )
    at_least: OneOrMany[Number] | None = Field(
        default=None, title="At least", description="One number, or one for each look."
    )
    below: OneOrMany[Number] | None = Field(
        default=None, title="Below", description="One number, or one for each look."
    )
    at_most: OneOrMany[Number] | None = Field(
        default=None, title="At most", description="One number, or one for each look."
    )

    @model_validator(mode="after")
    def _has_one_comparison(self) -> Self:
        if sum(getattr(self, name) is not None for name in COMPARISONS) != 1:
            raise ValueError("Give exactly one of `above`, `at_least`, `below` and `at_most`.")
        return self

    @cached_property
    def comparison(self) -> Comparison:
        return next(name for name in COMPARISONS if getattr(self, name) is not None)

    @property
    def thresholds(self) -> tuple[float, ...]:
        """One for all the rule's looks, or one for each."""
        return self.above or self.at_least or self.below or self.at_most or ()

    @property
    def analysis(self) -> str:
        return self.metric.partition(".")[0]


class Rule(Settings):
    signal: Literal["success", "futility", "harm", "drop"] = Field(
        title="Signal", description="What the look advises."
    )
    when: Annotated[OneOrMany[Condition], Field(max_length=10)] = Field(
        title="When", description="Every condition must hold."
    )
    at: OneOrMany[Planned] | None = Field(
        default=None,
        title="Only at the looks",
        description="Such as 100, 200. Blank is every look.",
    )
    binding: Annotated[bool, Field(strict=True)] = Field(
        default=False,
        title="Binding",
        description="For futility: the design counts on the rule being obeyed.",
    )
    automatic: Annotated[bool, Field(strict=True)] = Field(
        default=False,
        title="Automatic",
        description="For a drop: it does not wait for the statistician.",
    )
    from_count: Annotated[
        Size | None,
        Field(
            alias="from",
            title="Check continuously from",
            description="For harm: after every change of the data, from this many outcomes on.",
        ),
    ] = None

    @model_validator(mode="after")
    def _keys_fit_the_signal(self) -> Self:
        if self.from_count and self.signal != "harm":
            raise ValueError("Only a harm rule may have `from`.")
        if self.from_count and self.at:
            raise ValueError("A harm rule has `from` or `at`, not both.")
        if self.from_count and any(len(each.thresholds) > 1 for each in self.when):
            raise ValueError("A rule with `from` has one threshold, not a list.")
        if self.binding and self.signal != "futility":
            raise ValueError("Only a futility rule can be `binding`.")
        if self.automatic and self.signal != "drop":
            raise ValueError("Only a drop rule can be `automatic`.")
        return self

    def looks(self, looks: Looks) -> tuple[Planned, ...]:
        """The planned looks where the rule applies."""
        return self.at or looks.planned

    def thresholds_at(self, looks: Looks, index: int) -> tuple[float, ...] | None:
        """Each condition's threshold at a planned look, or None if the rule does not apply."""
        planned = looks.planned[index]
        if self.at and planned not in self.at:
            return None
        position = self.at.index(planned) if self.at else index
        return tuple(each.thresholds[position * (len(each.thresholds) > 1)] for each in self.when)
