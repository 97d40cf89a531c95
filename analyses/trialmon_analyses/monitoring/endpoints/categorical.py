"""One of several named categories, with a Dirichlet prior on each arm's probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from ...inference import Counts, Floats
from ...phrasing import as_written, capitalised, listed, spoken
from ...problems import Problem
from ...settings import ALL_ARMS, Flag, Label, Number, OneOrMany, Settings
from .base import Endpoint, Totals, by_arm_problems, for_each_arm
from .entry import OutcomeField, TallyField

MAX_CATEGORIES = 50
#: A file of totals has these columns beside one for each category.
_RESERVED = ("pending", "lost", "date", "arm", "endpoint")

#: Grades are often numbers.
Category = Annotated[Label, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


class Dirichlet(Settings):
    """`{ dirichlet = 0.5 }` for every category, or a list with a shape for each."""

    dirichlet: OneOrMany[Annotated[Number, Field(ge=0.001, le=10_000)]] = Field(
        title="Dirichlet shapes",
        description="One for all categories or one for each, worth their sum in outcomes.",
    )

    def objection(self, categories: int) -> str:
        if len(self.dirichlet) in {1, categories}:
            return ""
        return f"Give one shape, or one for each of the {categories} categories."

    def shapes(self, categories: int) -> Floats:
        return np.broadcast_to(self.dirichlet, categories)

    def describe(self) -> str:
        if len(self.dirichlet) == 1:
            return f"Dirichlet({as_written(self.dirichlet[0])} for each category)"
        return f"Dirichlet({', '.join(map(as_written, self.dirichlet))})"


@dataclass(frozen=True, eq=False)
class CategoricalTotals(Totals):
    #: With the categories on the last axis.
    counts: Counts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Totals) and self.as_json() == other.as_json()


class Categorical(Endpoint):
    """An outcome's value is the position of its category, from 0."""

    title = "Categorical"

    type: Literal["categorical"]
    categories: Annotated[tuple[Category, ...], Field(min_length=2, max_length=MAX_CATEGORIES)] = (
        Field(
            title="Categories",
            description="With commas between them and, if ordered, from the lowest to the highest.",
        )
    )
    ordered: Flag = Field(
        default=False, title="Ordered", description="Only ordered categories have a better end."
    )
    prior: dict[str, Dirichlet] = Field(
        default_factory=lambda: {ALL_ARMS: Dirichlet(dirichlet=(0.5,))},
        title="Prior",
        description="What is believed of each arm's categories before the trial.",
    )

    totals_type: ClassVar[Any] = CategoricalTotals
    column_keys = ("codes",)

    _by_arm = field_validator("prior", mode="before")(for_each_arm)

    @field_validator("categories")
    @classmethod
    def _are_distinct(cls, categories: tuple[str, ...]) -> tuple[str, ...]:
        names = [spoken(each).replace("-", " ").casefold() for each in categories]
        for name, category in zip(names, categories, strict=True):
            if name in _RESERVED:
                raise ValueError(f'"{category}" is reserved. Give the category another name.')
            if names.count(name) > 1:
                raise ValueError(f'"{category}" is listed twice.')
        return categories

    @model_validator(mode="after")
    def _better_needs_an_order(self) -> Self:
        if self.better != "neither" and not self.ordered:
            raise ValueError(
                f"Without an order no category is {self.better}. List them from the lowest to the"
                ' highest and add ordered = true, or write better = "neither".'
            )
        return self

    def problems(self, arms: Sequence[str]) -> Iterator[Problem]:
        yield from by_arm_problems(self.prior, arms)
        for prior in self.prior.values():
            if cause := prior.objection(len(self.categories)):
                yield Problem("prior", cause)

    def _stated_prior(self, arm: str) -> Dirichlet:
        return self.prior.get(arm) or self.prior[ALL_ARMS]

    def prior_of(self, arm: str) -> Floats:
        return self._stated_prior(arm).shapes(len(self.categories))

    @property
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        choices = {name: float(position) for position, name in enumerate(self.categories)}
        return (OutcomeField("outcome", "Outcome", choices=choices),)

    @property
    def tally_form(self) -> tuple[TallyField, ...]:
        return tuple(TallyField(name, capitalised(spoken(name))) for name in self.categories)

    def tallied(self, counts: Mapping[str, Any]) -> CategoricalTotals:
        observed = np.array([counts[name] for name in self.categories], np.int64)
        return self._counted(observed, counts["pending"], counts["lost"])

    def totals(
        self, values: Floats, extra: Floats, *, pending: int, lost: int
    ) -> CategoricalTotals:
        observed = np.bincount(values.astype(np.int64), minlength=len(self.categories))
        return self._counted(observed, pending, lost)

    def _counted(self, counts: Counts, pending: int, lost: int) -> CategoricalTotals:
        enrolled = int(counts.sum()) + pending + lost
        if self.lost == "worst":
            counts[self.end(good=False)] += lost
        return CategoricalTotals(enrolled, int(counts.sum()), pending, lost, counts)

    def end(self, *, good: bool) -> int:
        """The position of the best category, or of the worst."""
        return len(self.categories) - 1 if good == (self.better == "higher") else 0

    def extreme(self, size: int, *, good: bool) -> Floats:
        return np.full(size, float(self.end(good=good)))

    def describe_type(self) -> str:
        names = listed(map(spoken, self.categories), "or")
        return f"one of {names}" + ", from the lowest to the highest" * self.ordered

    def describe_prior(self, arm: str) -> str:
        return self._stated_prior(arm).describe()

    def describe_totals(self, totals: CategoricalTotals) -> str:
        pairs = zip(self.categories, totals.counts.tolist(), strict=True)
        return "; ".join(
            f"{spoken(name)}: {count:,} ({count / max(int(totals.known), 1):.0%})"
            for name, count in pairs
        )
