"""A protocol under a scenario: what a simulated trial has to follow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...inference import Counts
from ...monitoring.analyses import BoundAnalysis
from ...monitoring.protocol import AT_ONCE, Protocol, Scenario
from ...monitoring.protocol.scenarios import DAYS_A_MONTH
from ...monitoring.rulebook import Rulebook
from ...monitoring.standing import setup_of
from ...monitoring.truths import Nature, OutcomeNature, nature_of
from ...phrasing import as_written, listed
from ...problems import Problem
from ...settings import MAX_PARTICIPANTS

#: The most events that are drawn for one trial.
MOST_EVENTS = 5_000_000
_SURE = 7  # standard deviations


@dataclass(frozen=True)
class Setting:
    protocol: Protocol
    scenario: Scenario
    #: Whether runs at other truths are to use the same random numbers in the same places.
    common: bool = False

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.protocol)

    @cached_property
    def natures(self) -> dict[str, Nature]:
        """The primary endpoint, and the others that rules read."""
        protocol = self.protocol
        names = [protocol.primary, *map(protocol.endpoint_name, self.rulebook.analyses)]
        truths = self.scenario.truths
        return {name: nature_of(protocol.endpoints[name], truths.get(name, {})) for name in names}

    @cached_property
    def one_outcome(self) -> dict[str, OutcomeNature]:
        return {
            name: each for name, each in self.natures.items() if isinstance(each, OutcomeNature)
        }

    @cached_property
    def followed(self) -> list[str]:
        """The endpoints that follow participants over time."""
        return [name for name in self.natures if name not in self.one_outcome]

    @cached_property
    def watched(self) -> list[str]:
        """The endpoints of harm rules with `from`."""
        return list(dict.fromkeys(map(self.protocol.endpoint_name, self.protocol.harm_analyses)))

    @cached_property
    def read_between_looks(self) -> list[str]:
        """A plain posterior reads only its own endpoint. Anything else may read them all."""
        analyses = [self.rulebook.analyses[name] for name in self.protocol.harm_analyses]
        plain = all(each.plugin.needs == "totals" and not each.is_forecast for each in analyses)
        return self.watched if plain else list(self.natures)

    @cached_property
    def counted_at_once(self) -> tuple[str, ...]:
        """The endpoints whose events a harm rule counts before their window ends."""
        twins = [name for name in self.rulebook.analyses if name.endswith(AT_ONCE)]
        return tuple(dict.fromkeys(map(self.protocol.endpoint_name, twins)))

    def needs(self, what: str) -> bool:
        return any(each.plugin.needs == what for each in self.rulebook.analyses.values())

    def completes_follow_up(self, analysis: BoundAnalysis) -> bool:
        """Whether it is a forecast that simulates the rest of everyone's follow-up."""
        followed = self.protocol.endpoint_name(analysis.name) in self.followed
        return followed and analysis.is_forecast and analysis.plugin.needs == "rows"

    @cached_property
    def first_harm_check(self) -> int | None:
        return min(
            (rule.from_count for rule in self.protocol.rules if rule.from_count), default=None
        )

    @cached_property
    def drops_arms(self) -> bool:
        return any(rule.signal == "drop" for rule in self.protocol.rules)

    @cached_property
    def steers_by_outcome(self) -> bool:
        allocator = self.protocol.allocator
        return allocator.adaptive and allocator.changes == "every_outcome"

    @property
    def in_blocks(self) -> bool:
        """Whether all the outcomes between two looks can be drawn at once."""
        looks = self.protocol.looks
        by_size = bool(looks.counts) and looks.count != "events"
        one_by_one = self.steers_by_outcome or self.first_harm_check or self.needs("rows")
        return by_size and self.scenario.is_ideal and not one_by_one

    @property
    def accrual_per_day(self) -> float:
        """0 where the scenario has no time."""
        return (self.scenario.accrual_per_month or 0.0) / DAYS_A_MONTH

    def lag(self, endpoint: str) -> float:
        """Days from enrolment until an outcome counts at a look."""
        window = self.protocol.endpoints[endpoint].window_days or 0
        return max(self.scenario.delay_of(endpoint), window) if self.accrual_per_day else 0.0

    def drift_at(self, endpoint: str, places: Counts) -> Any:
        """How far the truth has drifted for the participants in those places."""
        drift = self.scenario.drift_of(endpoint)
        return drift and drift * np.minimum(places / max(self.planned_size - 1, 1), 1)

    @cached_property
    def look_days(self) -> list[int]:
        """The end of each look's date, in days from the first enrolment."""
        opens = self.scenario.opens_on
        return [(day - opens).days + 1 for day in self.protocol.looks.dates] if opens else []

    @cached_property
    def planned_size(self) -> float:
        """The planned number of participants or, where that is open, about how many it takes."""
        protocol, looks = self.protocol, self.protocol.looks
        if looks.dates:
            size = 1 + self.look_days[-1] * self.accrual_per_day
        elif looks.count == "events":
            name = protocol.primary
            drift, truths = self.scenario.drift_of(name), self.scenario.truths[name]
            chances = [self.natures[name].event_chance(truths[arm], drift) for arm in protocol.arms]
            chance = sum(map(math.prod, zip(chances, protocol.ratio, strict=True)))
            # An adaptive rule or a drop may leave only the arm with the fewest events.
            shifting = protocol.allocator.adaptive or self.drops_arms
            chance = min(chances) if shifting else chance / sum(protocol.ratio)
            size = looks.counts[-1] / chance if chance > 0 else math.inf
        else:
            size = looks.counts[-1]
        return min(size, looks.max_enrolled or math.inf)

    @property
    def most_pending(self) -> float:
        """About how many participants await an outcome at one time."""
        return min(self.accrual_per_day * max(map(self.lag, self.natures)), self.planned_size)

    @property
    def most_enrolled(self) -> float:
        """About how many a trial enrols if it runs to its end, replacing the lost."""
        size = self.planned_size / (1 - max(map(self.scenario.loss_of, self.protocol.arms)))
        if self.protocol.looks.count == "events":
            size += self.accrual_per_day * self.lag(self.protocol.primary)
        return min(size, self.protocol.looks.max_enrolled or math.inf)

    @property
    def replaces_the_lost(self) -> bool:
        protocol, looks = self.protocol, self.protocol.looks
        left_out = protocol.endpoints[protocol.primary].lost == "excluded"
        return bool(looks.counts) and looks.count == "outcomes" and left_out

    @property
    def places(self) -> int:
        """More than any trial will enrol, bar a chance of one in a trillion."""
        looks, size = self.protocol.looks, self.planned_size
        if looks.counts and looks.count == "events":
            size = math.inf
        elif looks.dates:
            size += _SURE * math.sqrt(size) + _SURE**2
        elif self.replaces_the_lost and (
            loss := max(map(self.scenario.loss_of, self.protocol.arms))
        ):
            size = (size + _SURE * math.sqrt(size * loss) + _SURE**2) / (1 - loss)
        return math.ceil(min(size, looks.max_enrolled or math.inf))

    @cached_property
    def events_each(self) -> float:
        """Roughly the most events that one participant has on the endpoints that count them."""
        looks, most = self.protocol.looks, 0.0
        for name in self.followed:
            if (endpoint := self.natures[name].endpoint).type == "events":
                rates = self._hazards(name)
                days = self.look_days[-1] if looks.dates else self._rough_days
                mean = rates.max() * min(days, endpoint.longest * endpoint.days_in_unit)
                most += 1.5 * (mean + 5 * math.sqrt(mean) + 3)
        return most

    def _hazards(self, name: str) -> Any:
        """A sample of the daily hazards, as they may have a prior."""
        truths = list(self.scenario.truths[name].values())
        return self.natures[name].parameters(truths, 200, np.random.default_rng(0))

    @property
    def _rough_days(self) -> float:
        """How long a slow trial lasts, where its looks go by a count."""
        protocol, accrual = self.protocol, self.places / self.accrual_per_day
        if protocol.primary in self.one_outcome:
            return accrual + self.lag(protocol.primary)
        endpoint = self.natures[protocol.primary].endpoint
        each = 2 * protocol.looks.counts[-1] / self.places / self._hazards(protocol.primary).min()
        return float(accrual + min(each, endpoint.longest * endpoint.days_in_unit))

    def _follow_up_problems(self) -> Iterator[str]:
        looks = self.protocol.looks
        if not self.accrual_per_day:
            yield "Follow-up over time needs `accrual_per_month` in the scenario."
        if looks.counts and looks.count == "events" and not looks.max_enrolled:
            yield "Give the looks a `max_enrolled`, which says how many are followed for events."
        if self.steers_by_outcome:
            yield "An allocator that every outcome steers cannot be simulated beside follow-up."

    def problems(self) -> Iterator[Problem]:
        """What keeps these trials from being simulated."""
        protocol, scenario, looks = self.protocol, self.scenario, self.protocol.looks
        if faults := list(scenario.problems(protocol.endpoints, protocol.arms)):
            yield from faults
            return
        if protocol.allocator.adaptive and protocol.allocator.first_memory(setup_of(protocol)).size:
            yield Problem("", "An adaptive allocator with a memory cannot be simulated.")
        if missing := [name for name in self.natures if name not in scenario.truths]:
            yield Problem("", f"The scenario needs each arm's true value for {listed(missing)}.")
        elif self.followed and (causes := list(self._follow_up_problems())):
            yield from (Problem("", cause) for cause in causes)
        elif looks.dates and not (scenario.opens_on and scenario.accrual_per_month):
            cause = "Looks on dates need `opens_on` and `accrual_per_month` in the scenario."
            yield Problem("", cause)
        elif looks.dates and self.look_days[0] < 1:
            yield Problem(
                "opens_on", f"This is after the first look, {as_written(looks.dates[0])}."
            )
        elif self.most_enrolled > MAX_PARTICIPANTS:
            yield Problem(
                "",
                f"Under this scenario a trial could take over {MAX_PARTICIPANTS:,} participants"
                " to reach its final look. Give the looks a `max_enrolled`.",
            )
        elif self.followed and self.places * self.events_each > MOST_EVENTS:
            yield Problem(
                "",
                f"Under this scenario a trial could have over {MOST_EVENTS:,} events, which is the"
                " limit. Check that the rates are in the endpoint's `unit`.",
            )
