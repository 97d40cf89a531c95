"""Made-up trials that fit a protocol: ordinary ones, and those at the edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from scipy.special import ndtri

from ..allocation import fill_places
from ..inference import Floats
from ..monitoring import Protocol, analyse
from ..monitoring.adverse_events import AdverseEvent, Log
from ..monitoring.cut import Cut, cut_of
from ..monitoring.endpoints import Categorical, Continuous, Endpoint, Events, Followed
from ..monitoring.endpoints.time_to_event import EVENT, NO_EVENT
from ..monitoring.records import Outcomes, Participants, State
from ..monitoring.schedule import Place

LARGE = 100_000
#: For looks on dates, where the protocol gives no size.
USUAL_SIZE = 60
_DAY = date(2020, 1, 1)


@dataclass(frozen=True)
class Arm:
    known: int
    #: From 0 to 1: the share with an event, or how high the outcomes lie. At either end all tie.
    level: float
    pending: int = 0
    lost: int = 0


@dataclass(frozen=True)
class Sample:
    name: str
    protocol: Protocol
    arms: Sequence[Arm]
    cut: Cut
    place: Place
    #: Whether every metric that a rule uses must have a value.
    ordinary: bool

    def described(self, endpoint: str) -> str:
        return f"{self.name} ({described(self.protocol, self.cut, endpoint)})"


def described(protocol: Protocol, cut: Cut, endpoint: str) -> str:
    words = protocol.endpoints[endpoint].describe_totals
    return "; ".join(
        f"{arm}: {words(each) if each.known else 'no outcomes'}"
        + f", {each.pending} pending" * bool(each.pending)
        for arm, each in zip(protocol.arms, cut.totals[endpoint], strict=True)
    )


def _span(endpoint: Followed) -> float:
    return endpoint.follow_up or 365 / endpoint.days_in_unit


def _outcomes(endpoint: Endpoint, arm: Arm, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The values and the extras of everyone on an arm, whether or not they will be known."""
    size = arm.known + arm.pending + arm.lost
    # Evenly spread, so that a level is met exactly.
    ranks = np.append(
        (rng.permutation(arm.known) + 0.5) / max(arm.known, 1), [0.5] * (size - arm.known)
    )
    event, nothing = ranks < arm.level, np.full(size, np.nan)
    if isinstance(endpoint, Continuous):
        noise = ndtri(ranks) * (0 < arm.level < 1)
        low, high = endpoint.range
        unit = min(1, (high - low) / 10)
        centre = np.clip(0, low + 5 * unit, high - 5 * unit)
        values = np.clip(centre + unit * (2 * arm.level - 1 + noise), low, high)
        return values, values + unit * rng.normal(size=size) if endpoint.baseline else nothing
    if isinstance(endpoint, Categorical):
        return rng.binomial(len(endpoint.categories) - 1, arm.level, size).astype(float), nothing
    if isinstance(endpoint, Followed):
        times = _span(endpoint) * rng.uniform(0.1, 1, size)
        if isinstance(endpoint, Events):
            return event.astype(float), times
        return times, np.where(event, EVENT, NO_EVENT)
    return event.astype(float), nothing


def _rows(protocol: Protocol, arms: Sequence[Arm], on: date) -> Participants:
    rng = np.random.default_rng(0)
    counts = [count for each in arms for count in (each.known, each.pending, each.lost)]
    state = np.repeat([State.KNOWN, State.PENDING, State.LOST] * len(arms), counts)
    arm, size = np.repeat(np.arange(len(arms)).repeat(3), counts), len(state)
    # The arms are mixed, and those who are pending came last.
    order = np.lexsort((rng.random(size), state == State.PENDING))
    outcomes, wait = {}, 0.0
    for name, endpoint in protocol.endpoints.items():
        values, extra = np.hstack([_outcomes(endpoint, each, rng) for each in arms])
        known = Outcomes.known(values[order])
        outcomes[name] = replace(known, state=state[order], extra=extra[order])
        days = _span(endpoint) * endpoint.days_in_unit if isinstance(endpoint, Followed) else 0
        wait = max(wait, days, endpoint.window_days or 0)
    ids = np.arange(1, size + 1).astype(str).astype(object)
    ago = np.linspace(wait + 366, wait + 1, size).astype("timedelta64[D]")
    labels = np.array(["A", "B", "C"], object)
    groups = {name: rng.choice(labels, size) for name in protocol.columns.groups}
    harmed = np.zeros(size, bool)
    for name in protocol.endpoints.keys() - protocol.entered.keys():
        harmed |= (outcomes[name].value == 1) & (state[order] == State.KNOWN)
    terms = ("Fever", "Rash")
    log = [AdverseEvent(each, terms[int(each) % 2], 3, True, on) for each in ids[harmed]]
    sites, enrolled = rng.choice(labels, size), np.datetime64(on, "D") - ago
    return Participants(ids, arm[order], sites, enrolled, outcomes, groups, Log(tuple(log)))


def _day(protocol: Protocol) -> date:
    return protocol.looks.dates[0] if protocol.looks.dates else _DAY


def made_up_cut(protocol: Protocol, arms: Sequence[Arm]) -> Cut:
    return cut_of(protocol, _rows(protocol, arms, _day(protocol)), _day(protocol))


def _sample(
    protocol: Protocol,
    name: str,
    arms: Sequence[Arm],
    *,
    ordinary: bool = False,
    final: bool = False,
) -> Sample:
    on = _day(protocol)
    rows = _rows(protocol, arms, on)
    # With no analyses this runs no plugin, and gives the place that a real look would have.
    look = analyse(protocol.changed(analyses={}, rules=()), rows, final=final, on=on)
    return Sample(name, protocol, arms, look.cut, look.place, ordinary)


def _ordinary(protocol: Protocol, index: int) -> list[Arm]:
    """Arms that just reach a planned look."""
    looks, count = protocol.looks, len(protocol.arms)
    size = looks.counts[index] if looks.counts else min(USUAL_SIZE, looks.max_enrolled or LARGE)
    levels = np.linspace(0.6, 0.45, count).tolist()
    if looks.count == "events":
        size = min(2 * size + count, looks.max_enrolled or LARGE)
    # With fewer, some ordinary statistics have no value.
    sizes = np.maximum(fill_places([0] * count, protocol.ratio, size), 4).tolist()
    return list(map(Arm, sizes, levels))


def samples_for(protocol: Protocol) -> list[Sample]:
    """The first look, the final look, and then the edges, which end with large counts."""
    usual, nobody = _ordinary(protocol, 0), Arm(0, 0.5)

    def each_arm(**changes: float) -> list[Arm]:
        return [replace(each, **changes) for each in usual]  # type: ignore[arg-type]

    edges = {
        "some pending and some lost": each_arm(pending=2, lost=1),
        "no data": [nobody] * len(usual),
        "one participant on each arm": each_arm(known=1),
        "only pending outcomes": each_arm(known=0, pending=3),
        "no events, or all outcomes at the bottom": each_arm(level=0),
        "all events, or all outcomes at the top": each_arm(level=1),
    }
    if len(usual) > 1:
        edges["the first arm empty"] = [nobody, *usual[1:]]
        edges["the last arm empty"] = [*usual[:-1], nobody]
        edges["arms at opposite extremes"] = [each_arm(level=1)[0], *each_arm(level=0)[1:]]
    found = [
        _sample(protocol, "the first look", usual, ordinary=True),
        _sample(protocol, "the final look", _ordinary(protocol, -1), ordinary=True, final=True),
        *(_sample(protocol, name, arms) for name, arms in edges.items()),
    ]
    if len(usual) > 2:
        active = tuple(arm != protocol.compared_arms[-1] for arm in protocol.arms)
        cut = replace(made_up_cut(protocol, usual), active=active)
        found.append(replace(found[0], name="a dropped arm", cut=cut, ordinary=False))
    return [*found, _sample(protocol, "large counts", each_arm(known=LARGE // len(usual)))]
