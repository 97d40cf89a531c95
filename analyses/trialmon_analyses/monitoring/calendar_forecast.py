"""When will the next look be? For blinded roles, so it rests on pooled data alone.

No arm is read, and no outcome's value unless the looks count events.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from scipy.special import betaincinv

from ..blocks import Block, Sentence, Table
from ..inference import Floats
from ..inference.survival import (
    Accrual,
    Course,
    KaplanMeier,
    UntilOutcome,
    kaplan_meier,
    simulated_waits,
)
from ..phrasing import as_written, capitalised, counted, number
from ..settings import MAX_PARTICIPANTS
from .cut import counts_from, cut_of
from .endpoints import Binary, Followed, TimeToEvent
from .pooled_follow_up import pace_of_events, until_events
from .protocol import Protocol
from .records import DatedTotals, Participants, Records, State

#: The median date, then a 90% interval.
LEVELS = (0.5, 0.05, 0.95)
#: The rate of accrual is that of this many days, or of as many as it took to enrol so many.
RECENT_DAYS, RECENT_PARTICIPANTS = 180, 30
FEWEST_PARTICIPANTS, NEXT_LOOKS, HORIZON_YEARS = 3, 3, 50


@dataclass(frozen=True)
class Pooled:
    """All that a forecast knows of a trial. Times are in days."""

    as_of: date
    enrolled: int
    #: The count that the looks go by.
    count: int
    #: How long ago each entered, of those whose outcome is still to come.
    waiting: Floats
    accrual: Accrual | None
    #: What will become of them, if that can be told yet.
    course: Course | None
    #: The beta shapes of the chance that a participant adds to the count.
    counted: float = 1
    missed: float = 0
    #: How fast the count rises, where no participant's course can be drawn.
    pace: Accrual | None = None


def recent_accrual(ages: Floats, longest: float = math.inf) -> Accrual | None:
    """From the days since each entry. Sites open and tire, so the distant past is left out."""
    if len(ages) < FEWEST_PARTICIPANTS:
        return None
    ages = np.sort(ages)
    span = min(max(RECENT_DAYS, ages[:RECENT_PARTICIPANTS][-1]), ages[-1], longest)
    # Whoever entered on the day that opens the span only starts the clock.
    count = int(np.count_nonzero(ages < span))
    return Accrual(count, float(span)) if count else None


def _queue_delay(ages: Floats, pending: int, window: int) -> float | None:
    """With undated outcomes: how long the oldest has waited, if outcomes come in order of entry."""
    if pending == len(ages):
        return window or None
    return max(window, float(np.sort(ages)[pending - 1])) if pending else window


def _with_counts(
    protocol: Protocol,
    as_of: date,
    waiting: Floats,
    accrual: Accrual | None,
    delay: float | KaplanMeier | None,
    *,
    known: int,
    lost: int,
    events: int,
) -> Pooled:
    """`known` and `events` include what is imputed for the lost. `lost` are the others."""
    enrolled, counting = known + lost + len(waiting), protocol.looks.count
    count = {"enrolled": enrolled, "outcomes": known, "events": events}[counting]
    shapes = {
        "outcomes": (known + 1.0, lost),
        "events": (events + 0.5, known + lost - events + 0.5),
    }
    chance = shapes.get(counting, (1.0, 0.0))
    course = None if delay is None else UntilOutcome(delay, *chance)
    return Pooled(as_of, enrolled, count, waiting, accrual, course, *chance)


def _of_follow_up(
    protocol: Protocol,
    endpoint: Followed,
    records: Records,
    on: date,
    ages: Floats,
    pace: Accrual | None,
) -> Pooled:
    """`ages` are the days since each entry, and `pace` that of enrolment."""
    days, size = endpoint.days_in_unit, len(ages)
    if protocol.looks.count != "events":
        length = endpoint.longest * days
        course = UntilOutcome(length) if endpoint.follow_up else None
        return Pooled(on, size, size, ages[ages < length], pace, course)
    cut = cut_of(protocol, records, on)
    events, at_risk = int(cut.overall("events")), int(cut.overall("unfinished"))
    pooled = Pooled(
        on, size, events, ages[:0], pace, None, events + 0.5, max(size - events, 0) + 0.5
    )
    if isinstance(endpoint, TimeToEvent) and isinstance(records, Participants):
        until, waiting = until_events(endpoint, cut.rows().outcomes[protocol.primary])
        return replace(pooled, course=until, waiting=waiting)
    followed = float(cut.overall("exposure")) * days
    return replace(pooled, pace=pace_of_events(events, followed, at_risk))


def _of_rows(protocol: Protocol, rows: Participants, today: date) -> Pooled | None:
    endpoint, day = protocol.endpoints[protocol.primary], np.datetime64(today, "D")
    if np.isnat(rows.enrolled).any():
        return None
    present = rows.enrolled <= day
    entry, outcomes = rows.enrolled[present], rows.outcomes[protocol.primary].take(present)
    ages, counts_on = (day - entry).astype(float), counts_from(endpoint, entry, outcomes)
    if isinstance(endpoint, Followed):
        return _of_follow_up(protocol, endpoint, rows, today, ages, recent_accrual(ages))
    lost = (outcomes.state == State.LOST) & ~(outcomes.dated > day)
    excluded = lost & (endpoint.lost == "excluded")
    known = (outcomes.state != State.PENDING) & (counts_on <= day) & ~excluded
    pending = ~known & ~excluded
    delay: float | KaplanMeier | None
    if known.any() and not np.isnat(outcomes.dated[known & ~lost]).any():
        times = np.where(known, (counts_on - entry).astype(float), ages)
        delay = kaplan_meier(times[~excluded], known[~excluded])
    else:
        delay = _queue_delay(ages[~excluded], int(pending.sum()), endpoint.window_days or 0)
    events = 0
    if protocol.looks.count == "events" and isinstance(endpoint, Binary):
        seen, imputed = int(outcomes.value[known & ~lost].sum()), int((known & lost).sum())
        events = int(endpoint.counted(seen, seen, pending=0, lost=imputed).events)
    counts = {"known": int(known.sum()), "lost": int(excluded.sum()), "events": events}
    return _with_counts(protocol, today, ages[pending], recent_accrual(ages), delay, **counts)


def _of_totals(protocol: Protocol, entries: list[DatedTotals]) -> Pooled | None:
    """Participants are taken to have entered evenly between reports, and at that pace before."""

    def overall(entry: DatedTotals, what: str) -> int:
        return int(sum(getattr(arm, what) for arm in entry.totals[protocol.primary]))

    sizes = np.maximum.accumulate([overall(each, "enrolled") for each in entries] or [0])
    if sizes[-1] == sizes[0]:
        return None
    last = entries[-1]
    reported = np.array([(last.date - each.date).days for each in entries], float)
    places = np.arange(overall(last, "enrolled")) + 0.5
    earlier = np.maximum(sizes[0] - places, 0) * reported[0] / (sizes[-1] - sizes[0])
    ages = np.sort(np.interp(places, sizes, reported) + earlier)
    if isinstance(endpoint := protocol.endpoints[protocol.primary], Followed):
        pace = recent_accrual(ages, reported[0])
        return _of_follow_up(protocol, endpoint, tuple(entries), last.date, ages, pace)
    known, pending = overall(last, "known"), overall(last, "pending")
    window = protocol.endpoints[protocol.primary].window_days or 0
    return _with_counts(
        protocol,
        last.date,
        ages[:pending],
        recent_accrual(ages, reported[0]),
        _queue_delay(ages, pending, window),
        known=known,
        lost=len(ages) - known - pending,
        events=overall(last, "events") if protocol.looks.count == "events" else 0,
    )


def calendar_forecast(protocol: Protocol, records: Records, today: date) -> list[Block]:
    if isinstance(records, Participants):
        pooled, needs = _of_rows(protocol, records, today), "a date of enrolment for everyone"
    else:
        pooled = _of_totals(protocol, [each for each in records if each.date <= today])
        needs = "totals on two dates, with some enrolment between them"
    if pooled is None:
        return [Sentence(text=f"A forecast of dates needs {needs}.")]
    return list(forecast_from(protocol, pooled, today))


@dataclass(frozen=True)
class _Milestone:
    name: str
    #: The wait at each of the levels.
    days: Floats
    #: The chance that it never comes.
    never: float = 0.0

    @classmethod
    def simulated(cls, name: str, waits: Floats) -> "_Milestone":
        days = np.quantile(waits, LEVELS, method="inverted_cdf")
        return cls(name, days, float(np.isinf(waits).mean()))


def _places_left(protocol: Protocol, pooled: Pooled) -> int:
    """The cap, or as many as the final count could plausibly take."""
    looks = protocol.looks
    left = (looks.max_enrolled or MAX_PARTICIPANTS) - pooled.enrolled
    if looks.counts:
        more = looks.counts[-1] - pooled.count
        if pooled.missed:
            least = max(float(betaincinv(pooled.counted, pooled.missed, 0.002)), 0.02)
            more = math.ceil((more + 4 * math.sqrt(max(more, 0))) / least)
        left = min(left, more - len(pooled.waiting) * (looks.count != "enrolled"))
    return max(left, 0)


def _end_of_accrual(protocol: Protocol, pooled: Pooled, left: int) -> Iterator[_Milestone]:
    looks, name = protocol.looks, "the end of accrual"
    if not left or not pooled.accrual:
        return
    if looks.dates or looks.count == "events":
        if looks.max_enrolled:
            left = looks.max_enrolled - pooled.enrolled
            yield _Milestone(f"{name} at {looks.max_enrolled:,}", pooled.accrual.wait(left, LEVELS))
    elif not pooled.missed:
        yield _Milestone(name, pooled.accrual.wait(left, LEVELS))
    else:
        # The lost are replaced, so the number to enrol is uncertain too.
        rng, draws = np.random.default_rng(0), 4_000
        kept = rng.beta(pooled.counted, pooled.missed, draws)
        short = looks.counts[-1] - pooled.count - rng.binomial(len(pooled.waiting), kept)
        more = np.where(short > 0, short + rng.negative_binomial(np.maximum(short, 1), kept), 0)
        waits = rng.standard_gamma(np.minimum(more, left)) * pooled.accrual.mean_gaps(rng, draws)
        yield _Milestone.simulated(name, waits)


def _looks(protocol: Protocol, pooled: Pooled, left: int) -> Iterator[_Milestone]:
    looks = protocol.looks
    ahead = [each for each in looks.counts if each > pooled.count]
    by_enrolment = looks.count == "enrolled"
    if by_enrolment and len(pooled.waiting):
        ahead = ahead or list(looks.counts[-1:])
    shown = list(dict.fromkeys(ahead[:NEXT_LOOKS] + ahead[-1:]))
    names = [f"the {'final ' * (each == ahead[-1])}look {looks.when(each)}" for each in shown]
    more = [each - pooled.count for each in shown]
    if pooled.pace:
        yield from map(_Milestone, names, [pooled.pace.wait(count, LEVELS) for count in more])
    if left and not pooled.accrual:
        return
    if by_enrolment and pooled.accrual:
        for name, count in zip(names[:-1], more, strict=False):
            yield _Milestone(name, pooled.accrual.wait(count, LEVELS))
    if not shown or not pooled.course:
        return
    waits = simulated_waits(
        more, pooled.course, pooled.waiting, to_come=left, accrual=pooled.accrual
    )
    if by_enrolment:
        yield _Milestone.simulated(names[-1], waits.all_done)
        return
    yield from map(_Milestone.simulated, names, waits.counts)
    if pooled.enrolled + left >= (looks.max_enrolled or math.inf) and np.isinf(waits.counts).any():
        yield _Milestone.simulated("the last outcome, which brings the final look", waits.all_done)


def forecast_from(protocol: Protocol, pooled: Pooled, today: date) -> Iterator[Block]:
    def on(days: float) -> str:
        if days > 365 * HORIZON_YEARS:
            return "never" if math.isinf(days) else f"over {HORIZON_YEARS} years away"
        return as_written(max(pooled.as_of + timedelta(math.ceil(days)), today))

    left = _places_left(protocol, pooled)
    looks = list(_looks(protocol, pooled, left))
    if coming := [each for each in protocol.looks.dates if each >= today]:
        yield Sentence(text=f"The next look is planned for {as_written(coming[0])}.")
    elif looks:
        median, earliest, latest = map(on, looks[0].days)
        said = f"is expected around {median} (90% interval: {earliest} to {latest})"
        if math.isinf(looks[0].days[0]):
            said = "will probably never be reached"
        yield Sentence(text=f"{capitalised(looks[0].name)} {said}.")
    elif pooled.count < max(protocol.looks.counts, default=0):
        noun = protocol.endpoints[protocol.primary].evidence_noun
        lacking = f"{noun}s" if pooled.accrual else "participants, enrolled on different days,"
        yield Sentence(text=f"There are too few {lacking} to forecast the date of a look.")
    else:
        yield Sentence(text="Every planned look has been reached.")
    ends = list(_end_of_accrual(protocol, pooled, left))
    if looks and pooled.course and protocol.looks.count != "events":
        # The final look's date is simulated, and its noise must not put it before accrual ends.
        ends = [replace(each, days=np.minimum(each.days, looks[-1].days)) for each in ends]
    milestones = [*looks, *ends]
    if not milestones:
        return
    header = ["Milestone", "Expected", "Earliest (5%)", "Latest (95%)"]
    rows = [[capitalised(each.name), *map(on, each.days)] for each in milestones]
    if any(each.never for each in milestones):
        header.append("Chance that it is never reached")
        for row, each in zip(rows, milestones, strict=True):
            percent = round(100 * each.never)
            row.append({0: "under 1%", 100: "over 99%"}.get(percent, f"{percent}%"))
    yield Table(title="Dates to come", header=header, rows=rows)
    if pooled.pace and looks:
        yield Sentence(text="The looks' dates suppose that as many stay at risk as there are now.")
    if left and (accrual := pooled.accrual):
        yield Sentence(
            text=f"This supposes that enrolment keeps the pace of the"
            f" {counted(round(accrual.span), 'day')} to {as_written(pooled.as_of)}, which was"
            f" {number(7 * accrual.count / accrual.span)} a week. It uses no data by arm."
        )
