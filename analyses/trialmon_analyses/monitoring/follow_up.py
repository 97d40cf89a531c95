"""Follow-up on the calendar: when each participant's ends, and how it stood on an earlier day."""

from dataclasses import replace

import numpy as np

from ..inference import Counts
from .endpoints import Followed, TimeToEvent
from .endpoints.time_to_event import NO_EVENT
from .records import Dates, Outcomes, State


def last_days(endpoint: Followed, enrolled: Dates, outcomes: Outcomes) -> Dates:
    """The date of each event or last contact: as given, or else from the time followed."""
    time = np.where(
        outcomes.state == State.KNOWN, endpoint.time_of(outcomes.value, outcomes.extra), 0
    )
    reached = enrolled + endpoint.whole_days(time).astype("timedelta64[D]")
    return np.where(np.isnat(outcomes.dated), reached, outcomes.dated)


def as_of(endpoint: Followed, enrolled: Dates, outcomes: Outcomes, day: np.datetime64) -> Outcomes:
    """A time that runs past the day is censored at it.

    A count does not say when its events fell, so it is pending until its follow-up has ended.
    """
    later = last_days(endpoint, enrolled, outcomes) > day
    if not isinstance(endpoint, TimeToEvent):
        return replace(outcomes, state=np.where(later, State.PENDING, outcomes.state))
    placed = (outcomes.state == State.KNOWN) & ~np.isnat(enrolled)
    dated = np.where(later & placed, day, outcomes.dated)
    # Dates come before a stored time, so that a corrected date of enrolment moves the time too.
    by_dates = (dated - enrolled).astype(float) / endpoint.days_in_unit
    return replace(
        outcomes,
        state=np.where(later & ~placed, State.PENDING, outcomes.state),
        value=np.where(placed & ~np.isnat(dated), by_dates, outcomes.value),
        extra=np.where(later, NO_EVENT, outcomes.extra),
        dated=dated,
    )


def events_added(endpoint: Followed, outcomes: Outcomes) -> Counts:
    """Each participant's events."""
    known = outcomes.state == State.KNOWN
    return np.where(
        known, endpoint.events_of(np.where(known, outcomes.value, 0), outcomes.extra), 0
    )
