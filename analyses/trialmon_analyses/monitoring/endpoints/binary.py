"""A yes-or-no endpoint, with a beta prior on each arm's rate."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, field_validator, model_validator

from ...inference import JEFFREYS, BetaPrior, Floats
from ...inference.priors import effective_sample_size, robustified
from ...phrasing import as_written, listed, number
from ...problems import Problem
from ...settings import ALL_ARMS, Number, Probability, Settings
from ..adverse_events import Severity
from .base import Count, Endpoint, Totals, by_arm_problems
from .entry import OutcomeField, TallyField

LEAST_SHAPE, GREATEST_SHAPE = 0.001, 1e6
SEQUENTIAL_JEFFREYS = "sequential_jeffreys"


def _possible_shape(shape: float) -> float:
    if not LEAST_SHAPE <= shape <= GREATEST_SHAPE:
        raise ValueError(
            f"A beta prior's shapes lie between {LEAST_SHAPE} and {GREATEST_SHAPE:,.0f},"
            f" which {shape:g} does not."
        )
    return shape


Shape = Annotated[Number, AfterValidator(_possible_shape)]


class Beta(Settings):
    """`{ beta = [a, b] }`, or a mixture: `{ beta = [[a, b], ...], weights = [...] }`."""

    beta: Annotated[tuple[tuple[Shape, Shape], ...], Field(min_length=1, max_length=10)] = Field(
        title="Beta shapes",
        description="Events, then non-events, such as 1, 1; a semicolon parts a mixture's pairs.",
    )
    weights: tuple[Annotated[Number, Field(ge=0)], ...] = Field(
        default=(1.0,),
        title="Mixture weights",
        description="One for each pair of shapes, adding up to 1.",
    )
    robust: Probability | None = Field(
        default=None,
        title="Robust weight",
        description="Of an added Beta(1, 1), which takes over if the data conflict with the rest.",
    )

    @field_validator("beta", mode="before")
    @classmethod
    def _as_components(cls, shapes: Any) -> Any:
        single = isinstance(shapes, list | tuple) and shapes and np.isscalar(shapes[0])
        return [shapes] if single else shapes

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if len(self.weights) != len(self.beta):
            raise ValueError(f"Give `weights`, one for each of the {len(self.beta)} components.")
        if not math.isclose(sum(self.weights), 1, abs_tol=1e-6):
            raise ValueError(f"The weights add up to {sum(self.weights):g}, not to 1.")
        return self

    @cached_property
    def distribution(self) -> BetaPrior:
        total = sum(self.weights)
        stated = BetaPrior.mixture(self.beta, [weight / total for weight in self.weights])
        return robustified(stated, self.robust) if self.robust else stated

    def describe(self) -> str:
        prior = self.distribution
        # A thousands separator would read as a third shape.
        shapes = [[as_written(each).replace(",", "") for each in pair] for pair in prior.shapes]
        names = [f"Beta({a}, {b})" for a, b in shapes]
        if len(names) == 1:
            return names[0]
        pairs = zip(names, prior.weights, strict=True)
        parts = listed(f"{name} with weight {weight:g}" for name, weight in pairs)
        worth = f"{number(effective_sample_size(prior, 'moment'))} by moments"
        if math.isfinite(elir := effective_sample_size(prior, "elir")):
            worth = f"{number(elir)} by ELIR, {worth}"
        return (
            f"a {'robust ' * bool(self.robust)}mixture of {parts} (effective sample size {worth})"
        )


def _beta_or_named(prior: Any) -> Any:
    if not isinstance(prior, str):
        return Beta.model_validate(prior)
    if prior != SEQUENTIAL_JEFFREYS:
        raise ValueError(
            f'A prior is a table such as {{ beta = [0.5, 0.5] }}, or "{SEQUENTIAL_JEFFREYS}".'
        )
    return prior


Prior = Annotated[Beta | str, PlainValidator(_beta_or_named)]


def _jeffreys_for_all() -> dict[str, Prior]:
    return {ALL_ARMS: Beta(beta=((0.5, 0.5),))}


@dataclass(frozen=True)
class BinaryTotals(Totals):
    events: Count

    @classmethod
    def of(cls, events: Count, known: Count, pending: Count = 0) -> Self:
        """Totals with nobody lost."""
        return cls(enrolled=known + pending, known=known, pending=pending, lost=0, events=events)


class Binary(Endpoint):
    title = "Binary"

    type: Literal["binary"]
    prior: dict[str, Prior] = Field(
        default_factory=_jeffreys_for_all,
        title="Prior",
        description="What is believed of each arm's rate before the trial.",
    )
    historical: Beta | None = Field(
        default=None,
        title="Historical control",
        description="For a trial of one arm: what is known of the rate that it is compared with.",
    )
    from_log: Severity | None = Field(
        default=None,
        title="From the adverse event log",
        description="Never entered: it is yes for whoever has had such an event.",
    )

    totals_type: ClassVar[Any] = BinaryTotals
    has_events = True
    column_keys = ("yes", "no")

    @field_validator("prior", mode="before")
    @classmethod
    def _by_arm(cls, prior: Any) -> Any:
        by_arm = isinstance(prior, dict) and any(
            isinstance(each, dict) or each == SEQUENTIAL_JEFFREYS for each in prior.values()
        )
        return prior if by_arm else {ALL_ARMS: prior}

    def problems(self, arms: Sequence[str]) -> Iterator[Problem]:
        if self.historical and len(arms) > 1:
            yield Problem("historical", "Only a trial of one arm has a historical control.")
        if self.knows_the_rules and len(arms) > 1:
            yield Problem("prior", f'"{SEQUENTIAL_JEFFREYS}" is for a trial of one arm.')
        yield from by_arm_problems(self.prior, arms)

    @property
    def knows_the_rules(self) -> bool:
        return any(isinstance(prior, str) for prior in self.prior.values())

    def without_the_rules(self) -> Self:
        return self.changed(prior=_jeffreys_for_all())

    def _stated_prior(self, arm: str) -> Prior:
        return self.prior.get(arm) or self.prior[ALL_ARMS]

    def prior_of(self, arm: str) -> BetaPrior:
        """The prior apart from the stopping rules. An analysis asks `Question.prior_of`."""
        stated = self._stated_prior(arm)
        return JEFFREYS if isinstance(stated, str) else stated.distribution

    @property
    def logged_severity(self) -> Severity | None:
        return self.from_log

    @property
    def outcome_form(self) -> tuple[OutcomeField, ...]:
        return (OutcomeField("outcome", "Outcome", choices={"yes": 1.0, "no": 0.0}),)

    @property
    def tally_form(self) -> tuple[TallyField, ...]:
        return (TallyField("yes", "Yes"), TallyField("no", "No"))

    def tallied(self, counts: Mapping[str, Any]) -> BinaryTotals:
        known = counts["yes"] + counts["no"]
        return self.counted(counts["yes"], known, pending=counts["pending"], lost=counts["lost"])

    def totals(self, values: Floats, extra: Floats, *, pending: int, lost: int) -> BinaryTotals:
        return self.counted(int(values.sum()), len(values), pending=pending, lost=lost)

    def counted(self, events: Count, known: Count, *, pending: Count, lost: Count) -> BinaryTotals:
        """Totals from observed counts, under the policy for the lost. Batched."""
        imputed = lost if self.lost == "worst" else 0
        return BinaryTotals(
            enrolled=known + pending + lost,
            known=known + imputed,
            pending=pending,
            lost=lost,
            events=events + imputed * (self.better == "lower"),
        )

    def extreme(self, size: int, *, good: bool) -> Floats:
        return np.full(size, float(good == (self.better == "higher")))

    def describe_prior(self, arm: str) -> str:
        if isinstance(stated := self._stated_prior(arm), str):
            return "the Jeffreys prior of the sequential design"
        return stated.describe()

    def describe_totals(self, totals: BinaryTotals) -> str:
        share = f" ({totals.events / totals.known:.1%})" if totals.known else ""
        return f"{totals.events:,} of {totals.known:,}{share}"
