"""How events in follow-up have come so far, over all arms together. Times are in days."""

import numpy as np

from ..inference import Floats
from ..inference.survival import Accrual, GammaPrior, UntilEvent
from .endpoints import TimeToEvent
from .endpoints.time_to_event import NO_EVENT
from .records import Outcomes, State

#: A piece with fewer events than this goes with the one before it.
_FEWEST_EVENTS = 5


def until_events(endpoint: TimeToEvent, outcomes: Outcomes) -> tuple[UntilEvent | None, Floats]:
    """What will become of those at risk, once there is an event; and how long each was followed."""
    outcomes, days = outcomes.take(outcomes.state != State.LOST), endpoint.days_in_unit
    known = outcomes.state == State.KNOWN
    seen = endpoint.observed(
        np.where(known, outcomes.value, 0), np.where(known, outcomes.extra, NO_EVENT)
    )
    time = seen.time * days
    if not seen.event.any() or not time.any():
        return None, time[seen.at_risk]
    breaks = [each * days for each in endpoint.breaks]
    kept = tuple(each for each in breaks if np.sum(time[seen.event] > each) >= _FEWEST_EVENTS)
    loss = GammaPrior(0.5, 0).given(time, seen.lost) if seen.lost.any() else None
    hazards = GammaPrior(0.5, 0, kept).given(time, seen.event)
    return UntilEvent(hazards, loss, endpoint.longest * days), time[seen.at_risk]


def pace_of_events(events: int, days_followed: float, at_risk: int) -> Accrual | None:
    """Events as a Poisson process, if as many stay at risk as there are now."""
    return (
        Accrual(events, days_followed / at_risk) if events and days_followed and at_risk else None
    )
