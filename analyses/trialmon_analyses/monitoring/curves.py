"""A look's Kaplan-Meier curves. They are drawn from its rows, and frozen with its cut."""

from dataclasses import replace

from ..blocks import Chart
from ..inference.survival import kaplan_meier
from ..phrasing import spoken
from ..survival_curves import kaplan_meier_chart
from .cut import Cut
from .endpoints import TimeToEvent
from .protocol import Protocol
from .records import Participants, State


def _chart(protocol: Protocol, name: str, endpoint: TimeToEvent, rows: Participants) -> Chart:
    outcomes, curves = rows.outcomes[name], {}
    for index, arm in enumerate(protocol.arms):
        own = (rows.arm == index) & (outcomes.state == State.KNOWN)
        seen = endpoint.observed(outcomes.value[own], outcomes.extra[own])
        curves[arm] = kaplan_meier(seen.time, seen.event)
    title = f"Kaplan-Meier {'curves' if len(curves) > 1 else 'curve'} for {spoken(name)}"
    return kaplan_meier_chart(curves, title=title, axis=f"{endpoint.unit.capitalize()} from entry")


def with_curves(protocol: Protocol, cut: Cut) -> Cut:
    # Each step is one participant's event, which would tell their site the arm that they are on.
    unmasking = (
        protocol.results == "shared" and protocol.treatment == "masked" and len(protocol.arms) > 1
    )
    if unmasking or protocol.entry == "totals":
        return cut
    curves = {
        name: _chart(protocol, name, endpoint, cut.rows())
        for name, endpoint in protocol.endpoints.items()
        if isinstance(endpoint, TimeToEvent) and any(arm.known for arm in cut.totals[name])
    }
    return replace(cut, curves=curves)
