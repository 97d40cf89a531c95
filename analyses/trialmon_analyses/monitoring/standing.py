"""From a protocol and its data to what the allocator is told."""

from collections.abc import Sequence
from typing import Any

from ..allocation import Results, Setup, Standing
from .cut import Cut
from .endpoints import Binary
from .protocol import Protocol


def setup_of(protocol: Protocol) -> Setup:
    endpoint, arms = protocol.endpoints[protocol.primary], protocol.arms
    return Setup(
        ratio=protocol.ratio,
        control=arms.index(protocol.control) if protocol.control in arms else None,
        priors=tuple(map(endpoint.prior_of, arms)) if isinstance(endpoint, Binary) else (),
        events_are_good=endpoint.better != "lower",
    )


def results_of(setup: Setup, totals: Sequence[Any]) -> Results:
    """The primary endpoint's totals as good and bad outcomes. Only a binary one has any."""
    if not setup.priors:
        return Results.none(setup.arms)
    events = [arm.events for arm in totals]
    others = [arm.known - arm.events for arm in totals]
    return Results(events, others) if setup.events_are_good else Results(others, events)


def standing_of(protocol: Protocol, cut: Cut, latest_look: Cut | None = None) -> Standing:
    """The standing at a cut, given the cut of the latest planned look if there has been one."""
    setup = setup_of(protocol)
    return Standing(
        setup,
        assigned=[arm.enrolled for arm in cut.primary],
        now=results_of(setup, cut.primary),
        at_look=results_of(setup, latest_look.primary) if latest_look else Results.none(setup.arms),
        latest=cut.latest,
        active=cut.active,
    )
