"""What an analysis plugin is, and what it is given."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from .. import phrasing
from ..allocation import fill_places
from ..blocks import Block
from ..inference import BetaPrior, Floats, Rate
from ..problems import Problem
from ..registry import Registry
from ..settings import Settings
from .cut import Cut
from .endpoints import Binary, Count, Endpoint, Followed
from .protocol import Protocol
from .records import Participants
from .schedule import Place

#: By setting, the values on offer, each with its words.
Menus = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Metric:
    """A number that an analysis gives at every look, and that rules can use."""

    name: str
    #: An analysis's `region` metrics add up to 1, and are charted as a stack.
    kind: Literal["region", "probability", "log10_bayes_factor", "number"]
    #: A phrase that can start a sentence: "the probability that the rate is above 0.7".
    meaning: str
    #: A few words, for a legend.
    label: str = ""
    #: From -1, where a high value is bad for the arm, to 1, where it is good. It sets the colour.
    favour: float | None = None
    #: Whether the dashboard follows it over time even if no rule uses it.
    charted: bool = True
    #: Whether it is cheap enough, and means enough, to be drawn between looks too.
    running: bool = False
    #: Metrics of the same analysis that a rule's sentence quotes, to say what this one comes from.
    made_of: tuple[str, ...] = ()

    def show(self, value: float, thresholds: Sequence[float] = ()) -> str:
        if self.kind in {"region", "probability"} and np.isfinite(value):
            return phrasing.probability(value, thresholds)
        return phrasing.number(value, thresholds)


@dataclass(frozen=True)
class Estimate:
    value: Floats | float
    #: The standard error of a simulated value; 0 when exact.
    error: Floats | float = 0.0


@dataclass(frozen=True)
class Question:
    """What an analysis is asked about, before there are any data."""

    protocol: Protocol
    endpoint_name: str
    #: One arm; an arm and then the control; or, for an analysis of all arms, all of them.
    arms: tuple[str, ...]

    @property
    def endpoint(self) -> Endpoint:
        return self.protocol.endpoints[self.endpoint_name]

    @property
    def binary(self) -> Binary:
        if not isinstance(self.endpoint, Binary):
            raise TypeError(f"a {self.endpoint.type} endpoint has no rate")
        return self.endpoint

    def prior_of(self, arm: str) -> BetaPrior:
        if self.binary.knows_the_rules and len(self.protocol.arms) == 1:
            return self._stopping_prior
        return self.binary.prior_of(arm)

    @cached_property
    def _stopping_prior(self) -> BetaPrior:
        from .stopping_prior import stopping_prior  # it runs analyses, so it imports this module

        return stopping_prior(self.protocol, self.endpoint_name).distribution

    def prior_problems(self) -> Iterable[Problem]:
        """Whatever in the rest of the protocol keeps the prior from being worked out."""
        if not self.endpoint.knows_the_rules:
            return ()
        from .stopping_prior import stopping_prior_problems

        return stopping_prior_problems(self.protocol, self.endpoint_name)


@dataclass(frozen=True)
class Context:
    """The data for a question, at one look or as a batch of possible looks.

    In a batch the totals are arrays that broadcast against each other.
    """

    question: Question
    cut: Cut
    place: Place
    #: The metrics that will be used. An analysis may skip the others.
    wanted: frozenset[str]
    #: The thresholds that rules hold each metric to.
    thresholds: Mapping[str, Sequence[float]]
    seed: int = 0

    def _of_arms(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(values[self.question.protocol.arms.index(arm)] for arm in self.question.arms)

    @cached_property
    def totals(self) -> tuple[Any, ...]:
        """The endpoint's totals, for each of the question's arms."""
        return self._of_arms(self.cut.totals[self.question.endpoint_name])

    @cached_property
    def rates(self) -> tuple[Rate, ...]:
        """For a binary endpoint, the posterior of each arm's rate."""
        priors = map(self.question.prior_of, self.question.arms)
        arms = zip(priors, self.totals, strict=True)
        return tuple(prior.updated(each.events, each.known) for prior, each in arms)

    @cached_property
    def places_left(self) -> Count:
        """How many more participants will be enrolled, over all arms."""
        protocol, looks = self.question.protocol, self.question.protocol.looks
        size = looks.final_size
        if isinstance(protocol.endpoints[protocol.primary], Followed):
            size = size or looks.max_enrolled
        if self.place.final or size is None:
            return 0
        left = size - sum(self._filled)
        if looks.max_enrolled:
            left = np.minimum(left, looks.max_enrolled - self.cut.overall("enrolled"))
        return np.maximum(left, 0)

    @cached_property
    def _filled(self) -> list[Count]:
        """Each arm's places that count towards the final size. Else the lost are replaced."""
        looks = self.question.protocol.looks
        if looks.count != "outcomes" or looks.dates:
            return [arm.enrolled for arm in self.cut.primary]
        return [arm.known + arm.pending for arm in self.cut.primary]

    @cached_property
    def places(self) -> tuple[Count, ...]:
        """Where the places left go under the protocol's ratio, for each of the question's arms."""
        protocol = self.question.protocol
        ratio = [share * self.cut.is_active(arm) for arm, share in enumerate(protocol.ratio)]
        return self._of_arms(list(fill_places(self._filled, ratio, self.places_left)))

    def rows(self) -> Participants:
        """The participants, with outcomes that do not count yet shown as pending."""
        return self.cut.rows()

    def probability(self, metric: str, value: Any) -> str:
        """A probability as text, never rounded across one of the metric's thresholds."""
        shown = phrasing.number if np.isnan(value) else phrasing.probability
        return shown(float(value), self.thresholds.get(metric, ()))


class Analysis(Settings):
    """A pure function from data to named metrics. Its fields are its settings."""

    title: ClassVar[str]
    endpoint_types: ClassVar[tuple[str, ...]] = ("binary",)
    #: `history` is totals and the counts of earlier looks; `rows` is each participant's data.
    needs: ClassVar[Literal["totals", "history", "rows"]] = "totals"
    #: A `comparison` is run once for each arm against the control.
    scope: ClassVar[Literal["comparison", "all_arms"]] = "comparison"
    #: Whether it reads other endpoints or tries the rules. If so, no view of safety shows it.
    #: If not, on an endpoint of safety it is given no efficacy.
    reads_whole_trial: ClassVar[bool] = False

    @classmethod
    def choices(cls, question: Question) -> Menus:
        """The editor's menus, of the values that fit this question.

        A setting with no values to offer has no bearing on the question, and is left out.
        """
        return {}

    def suited_to(self, protocol: Protocol, endpoint: Endpoint) -> "Analysis":
        """Itself, or a variant with the same settings where this endpoint changes its `needs`."""
        return self

    def check(self, question: Question) -> Iterable[Problem]:
        """Whatever keeps these settings from answering the question."""
        return ()

    def has_a_better_side(self, question: Question) -> bool:
        """Whether its rules can be tried on the best and worst data, to catch a backwards one."""
        return question.endpoint.better != "neither"

    @abstractmethod
    def describe(self, question: Question) -> str:
        """What it computes, in a sentence."""

    @abstractmethod
    def declares(self, question: Question) -> Sequence[Metric]: ...

    @abstractmethod
    def metrics(self, context: Context) -> Mapping[str, Estimate]:
        """The wanted metrics, for a batch as for one look."""

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterable[Block]:
        """What a committee should see of one look."""
        return ()


ANALYSES = Registry("trialmon.analyses", Analysis)  # type: ignore[type-abstract]
