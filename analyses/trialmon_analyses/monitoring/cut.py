"""A cut: what the data say at one moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np

from ..allocation import NO_ARM, Latest
from ..blocks import Chart
from ..inference import Counts
from .adverse_events import Severity
from .endpoints import Binary, Count, Endpoint, Followed, Totals
from .follow_up import as_of, events_added, last_days
from .protocol import Protocol
from .records import DatedTotals, Dates, Mask, Outcomes, Participants, Records, State

ByEndpoint = Mapping[str, tuple[Totals, ...]]
PATH_POINTS = 60


def _no_rows() -> Participants:
    raise LookupError("this trial has totals only, and no rows")


@dataclass(frozen=True)
class Cut:
    """Totals for each endpoint and each arm, in the protocol's order. They may be a batch."""

    totals: ByEndpoint
    #: For endpoints with a window: events so far, among all enrolled.
    at_once: ByEndpoint = field(default_factory=dict)
    #: The primary endpoint's totals as they built up, as a batch.
    path: tuple[Totals, ...] = ()
    #: Whether each arm is still in the trial, if any has been dropped. May be a batch.
    active: tuple[Any, ...] | None = None
    rows: Callable[[], Participants] = _no_rows
    #: The most recent outcome of a binary primary endpoint. Totals alone do not tell it.
    latest: Latest = field(default_factory=Latest)
    #: The arm of the last participant enrolled whose primary outcome is pending. May be a batch.
    last_pending: Any = NO_ARM
    #: The day of the cut, if it has one.
    on: date | None = None
    #: Kaplan-Meier curves by endpoint, once the cut is a look's.
    curves: Mapping[str, Chart] = field(default_factory=dict)
    #: Whether it is one of many made-up cuts that are judged one by one, and so merits few draws.
    made_up: bool = False

    @property
    def primary(self) -> tuple[Totals, ...]:
        return next(iter(self.totals.values()))

    def overall(self, what: str) -> Count:
        """One of the primary endpoint's totals, over all arms."""
        total: Count = sum(getattr(arm, what) for arm in self.primary)
        return total

    def count(self, protocol: Protocol) -> int:
        """The count that the looks go by."""
        counted = protocol.looks.count
        return int(self.overall("known" if counted == "outcomes" else counted))

    def is_active(self, arm: int) -> Any:
        return True if self.active is None else self.active[arm]

    def as_json(self) -> dict[str, Any]:
        def plain(by_endpoint: ByEndpoint) -> list[Any]:
            return [[name, [arm.as_json() for arm in arms]] for name, arms in by_endpoint.items()]

        # Lists of pairs, as a database may reorder the keys of an object.
        return {
            "totals": plain(self.totals),
            "at_once": plain(self.at_once),
            "path": [arm.as_json() for arm in self.path],
            "active": self.active,
            "latest": self.latest.as_json(),
            "last_pending": np.asarray(self.last_pending).tolist(),
            "on": self.on and self.on.isoformat(),
            "curves": {name: each.model_dump(mode="json") for name, each in self.curves.items()},
        }

    @classmethod
    def from_json(cls, protocol: Protocol, data: Mapping[str, Any]) -> Self:
        def typed(name: str, arms: list[Any]) -> tuple[Totals, ...]:
            return tuple(map(protocol.endpoints[name].totals_type.from_json, arms))

        return cls(
            totals={name: typed(name, arms) for name, arms in data["totals"]},
            at_once={name: typed(name, arms) for name, arms in data["at_once"]},
            path=typed(protocol.primary, data["path"]),
            active=data["active"] and tuple(data["active"]),
            latest=Latest(**data["latest"]),
            last_pending=data["last_pending"],
            on=data["on"] and date.fromisoformat(data["on"]),
            curves={name: Chart.model_validate(each) for name, each in data["curves"].items()},
        )


def counts_from(endpoint: Endpoint, enrolled: Dates, outcomes: Outcomes) -> Dates:
    """The date from which each outcome counts: its own, or the end of its window if later."""
    if isinstance(endpoint, Followed):
        return last_days(endpoint, enrolled, outcomes)
    dates: Dates = np.fmax(
        enrolled + np.timedelta64(endpoint.window_days or 0, "D"), outcomes.dated
    )
    return dates


def cut_of(protocol: Protocol, records: Records, on: date | None, *, path: bool = False) -> Cut:
    """What counts on a date. Without a date, everything does."""
    if not isinstance(records, Participants):
        return _cut_of_totals(protocol, [each for each in records if not on or each.date <= on])
    day = np.datetime64(on or date.max, "D")
    late = records.enrolled > day
    present = records.take(~late) if late.any() else records
    present = replace(present, adverse_events=present.adverse_events.of(present.ids, on))
    counting, at_once = {}, {}
    for name, endpoint in protocol.endpoints.items():
        if severity := endpoint.logged_severity:
            counting[name] = _from_log(present, severity)
            continue
        outcomes = present.outcomes[name]
        if isinstance(endpoint, Followed):
            counting[name] = as_of(endpoint, present.enrolled, outcomes, day)
            continue
        outcomes = replace(
            outcomes, state=np.where(outcomes.dated > day, State.PENDING, outcomes.state)
        )
        waiting = counts_from(endpoint, present.enrolled, outcomes) > day
        if endpoint.lost == "excluded":
            # No outcome will come for the lost, so there is nothing to wait for.
            waiting &= outcomes.state != State.LOST
        counting[name] = replace(outcomes, state=np.where(waiting, State.PENDING, outcomes.state))
        if endpoint.counts_at_once:
            at_once[name] = _by_arm(protocol, name, present.arm, _so_far(endpoint, outcomes))
    rows = replace(present, outcomes=counting)
    return Cut(
        totals={name: _by_arm(protocol, name, rows.arm, each) for name, each in counting.items()},
        at_once=at_once,
        path=_path(protocol, rows) if path else (),
        rows=lambda: rows,
        latest=_latest(protocol, rows),
        last_pending=_last_pending(protocol, rows),
        on=on,
    )


def _from_log(rows: Participants, severity: Severity) -> Outcomes:
    """Everyone enrolled is at risk, and has had no event unless the log has one."""
    affected = rows.adverse_events.affected(severity)
    return Outcomes.known(np.array([each.casefold() in affected for each in rows.ids], float))


def known_and_good(protocol: Protocol, rows: Participants, name: str) -> tuple[Mask, Mask]:
    """Whose outcome on a binary endpoint is in the analysis, and whose is good."""
    endpoint, outcomes = protocol.endpoints[name], rows.outcomes[name]
    if not isinstance(endpoint, Binary):
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    known = outcomes.state == State.KNOWN
    imputed = (outcomes.state == State.LOST) & (endpoint.lost == "worst")
    return known | imputed, known & (outcomes.value == (endpoint.better != "lower"))


def _latest(protocol: Protocol, rows: Participants) -> Latest:
    counts, good = known_and_good(protocol, rows, protocol.primary)
    if not counts.any():
        return Latest()
    order = arrival_order(protocol, rows)
    last = order[counts[order]][-1]
    return Latest(int(rows.arm[last]), bool(good[last]))


def _last_pending(protocol: Protocol, rows: Participants) -> int:
    pending = np.flatnonzero(rows.outcomes[protocol.primary].state == State.PENDING)
    in_order = pending[np.argsort(rows.enrolled[pending], kind="stable")]
    return int(rows.arm[in_order[-1]]) if len(pending) else NO_ARM


def _so_far(endpoint: Endpoint, outcomes: Outcomes) -> Outcomes:
    """Those still in their window have come to no harm so far."""
    pending = outcomes.state == State.PENDING
    unharmed = endpoint.extreme(len(pending), good=True)
    return replace(
        outcomes,
        state=np.where(pending, State.KNOWN, outcomes.state),
        value=np.where(pending, unharmed, outcomes.value),
    )


def _by_arm(protocol: Protocol, name: str, arm: Counts, outcomes: Outcomes) -> tuple[Totals, ...]:
    endpoint, totals, known = protocol.endpoints[name], {}, {}
    for index, each in enumerate(protocol.arms):
        state = np.where(arm == index, outcomes.state, -1)
        known[each] = outcomes.value[state == State.KNOWN], outcomes.extra[state == State.KNOWN]
        totals[each] = endpoint.totals(
            *known[each],
            pending=int(np.count_nonzero(state == State.PENDING)),
            lost=int(np.count_nonzero(state == State.LOST)),
        )
    if protocol.control in known:
        for each in protocol.compared_arms:
            totals[each] = endpoint.compared(totals[each], known[each], known[protocol.control])
    return tuple(totals.values())


def arrival_order(protocol: Protocol, participants: Participants) -> Counts:
    """The rows in the order that their primary outcomes came to count."""
    outcomes = participants.outcomes[protocol.primary]
    dates = counts_from(protocol.endpoints[protocol.primary], participants.enrolled, outcomes)
    if np.isnat(dates).any():
        return np.argsort(outcomes.order, kind="stable")
    return np.lexsort((outcomes.order, dates))


def _path_of_follow_up(
    protocol: Protocol, endpoint: Followed, rows: Participants
) -> tuple[Totals, ...]:
    """The trial on the dates of evenly spaced events, or without dates, at their rows."""
    name, rows = protocol.primary, rows.take(arrival_order(protocol, rows))
    outcomes = rows.outcomes[name]
    events = np.flatnonzero(events_added(endpoint, outcomes))
    if not len(events):
        return ()
    ends = np.unique(events[np.linspace(0, len(events) - 1, PATH_POINTS).round().astype(int)])

    def on(day: np.datetime64) -> tuple[Totals, ...]:
        present, then = rows.enrolled <= day, as_of(endpoint, rows.enrolled, outcomes, day)
        return _by_arm(protocol, name, rows.arm[present], then.take(present))

    def up_to(row: int) -> tuple[Totals, ...]:
        return _by_arm(protocol, name, rows.arm[: row + 1], outcomes.take(np.arange(row + 1)))

    if np.isnat(rows.enrolled).any():
        steps = list(map(up_to, ends))
    else:
        steps = list(map(on, np.unique(last_days(endpoint, rows.enrolled, outcomes)[ends])))
    return tuple(arm[0].stack(arm) for arm in zip(*steps, strict=True))


def _path(protocol: Protocol, rows: Participants) -> tuple[Totals, ...]:
    endpoint = protocol.endpoints[protocol.primary]
    if isinstance(endpoint, Followed):
        return _path_of_follow_up(protocol, endpoint, rows)
    order = arrival_order(protocol, rows)
    order = order[rows.outcomes[protocol.primary].state[order] != State.PENDING]
    arm, outcomes = rows.arm[order], rows.outcomes[protocol.primary].take(order)
    ends = np.unique(np.linspace(0, len(order), PATH_POINTS + 1).round().astype(int))

    def of(index: int) -> Totals:
        known = np.flatnonzero((arm == index) & (outcomes.state == State.KNOWN))
        lost = np.flatnonzero((arm == index) & (outcomes.state == State.LOST))
        values, extra = outcomes.value[known], outcomes.extra[known]
        sizes = zip(known.searchsorted(ends), lost.searchsorted(ends), strict=True)
        steps = [
            endpoint.totals(values[:size], extra[:size], pending=0, lost=int(gone))
            for size, gone in sizes
        ]
        return steps[0].stack(steps)

    return tuple(map(of, range(len(protocol.arms))))


def _cut_of_totals(protocol: Protocol, entries: list[DatedTotals]) -> Cut:
    if not entries:
        nobody = Participants.numbered(
            np.zeros(0, np.int64), dict.fromkeys(protocol.endpoints, np.zeros(0))
        )
        return Cut(cut_of(protocol, nobody, None).totals)
    by_arm = zip(*(entry.totals[protocol.primary] for entry in entries), strict=True)
    return Cut(entries[-1].totals, path=tuple(steps[0].stack(steps) for steps in by_arm))
