"""Catches a rule written backwards, by trying it on data as bad or as good as can be."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..allocation import fill_places
from ..inference.survival.counts import TooFarAhead
from ..phrasing import listed
from ..problems import Problem
from .cut import Cut, cut_of
from .endpoints import Binary, Endpoint
from .protocol import Protocol, Rule
from .protocol.model import Allocation
from .records import Outcomes, Participants
from .rulebook import Rulebook
from .schedule import Place
from .verdict import Test

#: For looks on dates, where the protocol gives no size.
TYPICAL_SIZE = 200


def _tried(protocol: Protocol, test: Test) -> tuple[str, ...]:
    """The arms that a test is about. With no control, the first stands against the rest."""
    if not protocol.control:
        return protocol.arms[:1] if test.arm in (None, protocol.arms[0]) else ()
    # Alone, or it would share the chance of being best with the other arms on trial.
    return (test.arm,) if test.arm and test.arm != protocol.control else protocol.compared_arms


def _extreme(protocol: Protocol, tried: tuple[str, ...], size: int, *, good: bool) -> Cut:
    """The arms that are tried at one extreme, and the rest at the other."""
    sizes = fill_places([0] * len(protocol.arms), protocol.ratio, size)
    rows = Participants.numbered(np.repeat(np.arange(len(sizes)), sizes), {})

    def outcomes(endpoint: Endpoint) -> Outcomes:
        arms = zip(protocol.arms, sizes, strict=True)
        values = [endpoint.extreme(count, good=good == (arm in tried)) for arm, count in arms]
        known = Outcomes.known(np.concatenate(values))
        return replace(known, extra=endpoint.typical_extra(len(rows)))

    made_up = {name: outcomes(endpoint) for name, endpoint in protocol.endpoints.items()}
    return cut_of(protocol, replace(rows, outcomes=made_up), None)


def _places(protocol: Protocol, rule: Rule) -> Iterator[Place]:
    """The rule's first and last looks."""
    looks, own = protocol.looks, rule.looks(protocol.looks)
    for planned in dict.fromkeys([own[0], own[-1]]):
        index = looks.planned.index(planned)
        size = planned if isinstance(planned, int) else looks.final_size or TYPICAL_SIZE
        earlier = looks.counts[:index]
        yield Place("planned", index, size, final=index == looks.last, earlier=earlier)


def backwards(protocol: Protocol, rule: Rule) -> Iterator[Problem]:
    # The direction does not depend on the allocator, and a fixed ratio is quick to forecast.
    fixed = Allocation(ratio=protocol.allocation.ratio)
    # Nor does it depend on a prior from the stopping rules, which is slow to work out.
    endpoints = {
        name: each.without_the_rules()
        if isinstance(each, Binary) and each.knows_the_rules
        else each
        for name, each in protocol.endpoints.items()
    }
    alone = protocol.changed(rules=(rule,), allocation=fixed, endpoints=endpoints)
    rulebook, good = Rulebook(alone), rule.signal != "success"
    places = list(_places(protocol, rule))
    test = rulebook.tests(places[0])[0]
    if rule.signal == "drop" and test.arm not in protocol.compared_arms:
        cause = "The control cannot be dropped." if test.arm else "This names no one arm to drop."
        yield Problem("when.metric", f"{cause} Use a metric of each arm, or of one arm on trial.")
        return
    names = {protocol.endpoint_name(condition.analysis) for condition in rule.when}
    tried = _tried(protocol, test)
    if not tried or not all(
        analysis.plugin.has_a_better_side(question)
        for analysis in rulebook.analyses.values()
        for question in analysis.questions.values()
    ):
        return
    for place in places:
        try:
            verdict = rulebook.judge(_extreme(alone, tried, place.count, good=good), place)
        except TooFarAhead:
            continue  # The made-up counts are at fault, and not the rule.
        if verdict.answers[0].fired:
            when = protocol.looks.when(protocol.looks.planned[place.index])
            stated = listed(f"{protocol.endpoints[name].better} {name}" for name in sorted(names))
            yield Problem(
                "",
                f"This {rule.signal} rule fires {when} on data where the arm is as"
                f" {'good' if good else 'bad'} as can be, so it looks written backwards."
                f" The protocol says that {stated} is better: check that, and the rule.",
            )
            return
