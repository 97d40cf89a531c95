"""A look run again: on the same outcomes as corrected, and no new ones."""

from dataclasses import replace

import numpy as np

from .endpoints import Endpoint, Followed
from .protocol import Protocol
from .records import Outcomes, Records, State
from .replay import Moment, in_replay_order


def _as_followed_then(endpoint: Endpoint, then: Outcomes, now: Outcomes) -> Outcomes:
    value, extra, dated = now.value.copy(), now.extra.copy(), now.dated.copy()
    known = (then.state == State.KNOWN) & (now.state == State.KNOWN)
    for row in np.flatnonzero(known & ((then.value != value) | (then.extra != extra))):
        after = value[row], extra[row]
        if (kept := endpoint.as_corrected((then.value[row], then.extra[row]), after)) != after:
            (value[row], extra[row]), dated[row] = kept, then.dated[row]
    return replace(now, value=value, extra=extra, dated=dated)


def without_new_follow_up(protocol: Protocol, then: Records, corrected: Records) -> Records:
    """Corrected records, less the follow-up that was added since `then`."""
    if isinstance(then, tuple) or isinstance(corrected, tuple):
        return corrected
    position = {name: row for row, name in enumerate(then.ids)}
    rows = np.array([position[name] for name in corrected.ids], int)
    shortened = {
        name: _as_followed_then(endpoint, then.outcomes[name].take(rows), corrected.outcomes[name])
        for name, endpoint in protocol.endpoints.items()
        if isinstance(endpoint, Followed)
    }
    return replace(corrected, outcomes={**corrected.outcomes, **shortened})


def as_corrected(then: Records, now: Records) -> Records:
    """What was recorded `then`, with the values it has `now`."""
    if isinstance(then, tuple) and isinstance(now, tuple):
        dates = {entry.date for entry in then}
        return tuple(entry for entry in now if entry.date in dates)
    if isinstance(then, tuple) or isinstance(now, tuple):
        raise TypeError("a trial never mixes participants and totals")
    position = {name: row for row, name in enumerate(then.ids)}
    rows = np.array([position.get(name, -1) for name in now.ids], int)
    kept, rows = now.take(rows >= 0), rows[rows >= 0]
    outcomes = {}
    for name, each in kept.outcomes.items():
        was_pending = then.outcomes[name].state[rows] == State.PENDING
        outcomes[name] = replace(
            each,
            state=np.where(was_pending, State.PENDING, each.state),
            dated=np.where(was_pending, np.datetime64("NaT", "D"), each.dated),
            order=then.outcomes[name].order[rows],
        )
    events = now.adverse_events.among(then.adverse_events)
    return replace(kept, outcomes=outcomes, adverse_events=events)


def same_moment(protocol: Protocol, moment: Moment, then: Records, now: Records) -> Moment:
    """A replay's row limit, less those since removed, so that nobody new takes their place."""
    if moment.rows is None or isinstance(then, tuple) or isinstance(now, tuple):
        return moment
    first = in_replay_order(protocol, then)[0].ids[: moment.rows]
    return replace(moment, rows=len(set(first) & set(now.ids)))
