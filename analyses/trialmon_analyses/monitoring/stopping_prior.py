"""The sequential Jeffreys prior of a protocol, whose stopping rules may depend on that prior.

Start from the ordinary Jeffreys prior. Find where the rules stop the trial, take the Jeffreys prior
of that design, and repeat until the stops no longer change. If they never settle, keep the first
of those priors.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..inference import JEFFREYS, BetaPrior, Flags, Floats
from ..inference.sequential_prior import MAX_SIZE, sequential_jeffreys, sizes_at_stopping
from ..problems import Problem, refuse_if_any
from ..settings import ALL_ARMS
from .cut import Cut
from .endpoints import Beta, BinaryTotals
from .protocol import Protocol
from .rulebook import Rulebook
from .schedule import Place, as_planned
from .verdict import Signal

MAX_ROUNDS = 8
#: The interim looks and harm checks, times the final size.
MAX_WORK = 40_000


@dataclass(frozen=True)
class StoppingPrior:
    distribution: BetaPrior
    #: Whether it is the Jeffreys prior of the very design that it gives.
    settled: bool

    def describe(self) -> str:
        if self.distribution == JEFFREYS:
            return "No rule can end the trial early, so that is Beta(0.5, 0.5)."
        stops = (
            "under this same prior"
            if self.settled
            else "under Beta(0.5, 0.5), as repeating the step does not settle"
        )
        return (
            "That is Beta(0.5, 0.5) weighted by the square root of the trial's expected size at"
            f" each rate, with every rule obeyed and judged {stops}."
        )


def stopping_prior_problems(protocol: Protocol, endpoint: str) -> Iterator[Problem]:
    """What keeps the size at stopping from being a function of this endpoint's rate alone."""
    looks, needs = protocol.looks, []
    used = {each.analysis for rule in protocol.rules for each in rule.when} & set(protocol.analyses)
    if len(protocol.arms) > 1:
        return  # the endpoint says so itself
    if {protocol.primary, *map(protocol.endpoint_name, used)} != {endpoint}:
        needs.append("to be on the primary endpoint, and every rule to be about that endpoint")
    if looks.dates or looks.count != "outcomes":
        needs.append("looks that count outcomes")
    elif looks.counts[-1] > MAX_SIZE:
        needs.append(f"a final look at no more than {MAX_SIZE:,} outcomes")
    elif len(list(_places(protocol))) > (most := MAX_WORK // looks.counts[-1]):
        needs.append(f"no more than {most:,} interim looks and harm checks, at this final size")
    for need in needs:
        yield Problem("", f'The prior "sequential_jeffreys" of {endpoint} needs {need}.')


@dataclass(frozen=True)
class _Design:
    """A protocol, equal to any other that stops by the same rules."""

    protocol: Protocol = field(compare=False)
    key: str


def stopping_prior(protocol: Protocol, endpoint: str) -> StoppingPrior:
    refuse_if_any(stopping_prior_problems(protocol, endpoint))
    parts = protocol.arms, protocol.endpoints, protocol.looks, protocol.analyses, protocol.rules
    return _resolved(_Design(protocol, repr(parts)))


@lru_cache(maxsize=128)
def _resolved(design: _Design) -> StoppingPrior:
    seen = [_sizes(design.protocol, JEFFREYS)]
    prior = first = sequential_jeffreys(seen[0])
    for _ in range(MAX_ROUNDS):
        sizes = _sizes(design.protocol, prior)
        if np.array_equal(sizes, seen[-1]):
            return StoppingPrior(prior, settled=True)
        if any(np.array_equal(sizes, each) for each in seen):
            break
        seen.append(sizes)
        prior = sequential_jeffreys(sizes)
    return StoppingPrior(first, settled=False)


def _places(protocol: Protocol) -> Iterator[Place]:
    """Every count short of the last at which a rule is tried."""
    counts = protocol.looks.counts
    harm_from = min((rule.from_count for rule in protocol.rules if rule.from_count), default=None)
    for index, (before, count) in enumerate(zip((0, *counts), counts, strict=False)):
        for between in range(max(before + 1, harm_from or count), count):
            yield Place("harm_check", index, between, earlier=counts[:index])
        if index < protocol.looks.last:
            yield as_planned(protocol, index)


def _sizes(protocol: Protocol, prior: BetaPrior) -> Floats:
    name = protocol.primary
    # Unchecked, as it may have more components than a user could write.
    stated = Beta.model_construct(beta=prior.shapes, weights=prior.weights)
    endpoint = protocol.endpoints[name].changed(prior={ALL_ARMS: stated})
    rulebook = Rulebook(protocol.changed(endpoints={**protocol.endpoints, name: endpoint}))
    refuse_if_any(
        Problem(
            "", f'The prior "sequential_jeffreys" needs rules on totals, and {used} needs rows.'
        )
        for used, analysis in rulebook.analyses.items()
        if analysis.plugin.needs == "rows"
    )

    stops: dict[int, Flags] = {}
    fewest_events = fewest_others = 0  # among the trials still running, so as to judge no others
    for place in _places(protocol):
        events = np.arange(fewest_events, place.count + 1 - fewest_others)
        signals = rulebook.judge(
            Cut({name: (BinaryTotals.of(events, place.count),)}), place
        ).signals
        stops[place.count] = stopped = np.ones(place.count + 1, bool)
        stopped[events] = signals[Signal.SUCCESS] | signals[Signal.FUTILITY] | signals[Signal.HARM]
        if stopped.all():
            break
        fewest_events, fewest_others = int(stopped.argmin()), int(stopped[::-1].argmin())
    return sizes_at_stopping(stops, protocol.looks.counts[-1])
