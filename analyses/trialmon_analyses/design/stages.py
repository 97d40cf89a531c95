"""The moments at which a binary trial of one or two arms can end, and its tables of counts.

A table is indexed by (events on the arm, events on the control). One arm has a single column.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias, cast

import numpy as np

from ..allocation import fill_places
from ..inference import Counts
from ..monitoring.cut import Cut
from ..monitoring.endpoints import BinaryTotals
from ..monitoring.protocol import Protocol
from ..monitoring.schedule import Place
from ..problems import Refusal

#: The rows and the columns of a part of a table.
Window: TypeAlias = tuple[range, range]
#: The lowest and highest true rate, on the arm and on the control.
Reach: TypeAlias = tuple[tuple[float, float], tuple[float, float]]
ANY_RATES: Reach = ((0.0, 1.0), (0.0, 1.0))

#: Counts outside a window have a probability below exp(-_DEPTH), by Bernstein's inequality.
_DEPTH = 32.0


def sides_of(protocol: Protocol) -> tuple[str, ...]:
    """The arm, and then the control if there are two arms."""
    return tuple(sorted(protocol.arms, key=lambda arm: arm == protocol.control))


@dataclass(frozen=True)
class Stage:
    """A look or a harm check, with everything settled but the numbers of events."""

    protocol: Protocol
    place: Place
    #: In the protocol's order of arms.
    totals: tuple[BinaryTotals, ...]

    @cached_property
    def _order(self) -> list[int]:
        return [self.protocol.arms.index(arm) for arm in sides_of(self.protocol)]

    @cached_property
    def known(self) -> tuple[int, int]:
        """The numbers of outcomes on the arm and on the control."""
        known = [*(int(self.totals[arm].known) for arm in self._order), 0]
        return known[0], known[1]

    @property
    def enrolled(self) -> list[int]:
        return [int(arm.enrolled) for arm in self.totals]

    def window(self, reach: Reach) -> Window:
        """The counts that have any real chance at those rates."""
        return _likely(self.known[0], *reach[0]), _likely(self.known[1], *reach[1])

    def cut(self, *events: int | Counts) -> Cut:
        """The data if there are these events on the arm and on the control."""
        by_arm = dict(zip(self._order, events, strict=False))
        arms = tuple(replace(each, events=by_arm[arm]) for arm, each in enumerate(self.totals))
        return Cut({self.protocol.primary: arms})

    def grid(self, window: Window) -> Cut:
        rows, columns = (np.arange(each.start, each.stop) for each in window)
        return self.cut(rows[:, None], columns[None, :])


def _likely(size: int, low: float, high: float) -> range:
    nearest_half = min(max(0.5, low), high)
    variance = size * nearest_half * (1 - nearest_half)
    spread = _DEPTH / 3 + math.sqrt(_DEPTH**2 / 9 + 2 * _DEPTH * variance)
    first, last = math.ceil(size * low - spread), math.floor(size * high + spread)
    return range(max(first, 0), min(last, size) + 1)


def first_harm_check(protocol: Protocol) -> int | None:
    return min((rule.from_count for rule in protocol.rules if rule.from_count), default=None)


def looks_of(protocol: Protocol, held: Sequence[tuple[Place, Cut]] = ()) -> list[Stage]:
    """The looks that were held, and then those to come, on their planned counts."""
    stages = [
        Stage(protocol, place, cast(tuple[BinaryTotals, ...], cut.primary)) for place, cut in held
    ]
    if stages and stages[-1].place.final:
        return stages
    looks, planned = protocol.looks, [each.place for each in stages if each.place.kind == "planned"]
    latest = stages[-1].totals if stages else (BinaryTotals.of(0, 0),) * len(protocol.arms)
    # Those pending will have their outcomes. The lost stay lost, and may or may not be replaced.
    gone = [int(arm.enrolled - arm.known - arm.pending) for arm in latest]
    filled = [
        int(arm.known) + lost * (looks.count == "enrolled")
        for arm, lost in zip(latest, gone, strict=True)
    ]
    first = planned[-1].index + 1 if planned else 0
    counts = np.array(looks.counts[first:])
    if looks.max_enrolled and looks.count == "outcomes":
        counts = np.minimum(counts, looks.max_enrolled - sum(gone))
    counts = np.maximum(counts, sum(filled))
    earlier = tuple(place.count for place in planned)
    more = fill_places(filled, protocol.ratio, counts - sum(filled)).T.tolist()
    for index, (count, added) in enumerate(zip(counts.tolist(), more, strict=True), first):
        totals = tuple(
            replace(arm, known=arm.known + new, enrolled=arm.known + new + lost, pending=0)
            for arm, new, lost in zip(latest, added, gone, strict=True)
        )
        place = Place("planned", index, count, index == looks.last, earlier=earlier)
        stages.append(Stage(protocol, place, totals))
        earlier = (*earlier, count)
    return stages


def with_harm_checks(looks: Sequence[Stage]) -> list[Stage]:
    """The looks, with a check after every outcome between them if a harm rule has `from`."""
    for earlier, later in pairwise(looks):
        if later.known[0] < earlier.known[0] or later.known[1] < earlier.known[1]:
            raise Refusal(
                f"An arm has fewer outcomes at the look at {later.place.count:,} than at the one"
                " before. Leave out the looks that a correction has overtaken."
            )
    start = first_harm_check(looks[0].protocol)
    if start is None:
        return list(looks)
    stages: list[Stage] = []
    before = [0] * len(looks[0].totals)
    for look in looks:
        stages += [*_checks_before(look, before, start), look]
        before = [int(arm.known) for arm in look.totals]
    return stages


def _checks_before(look: Stage, before: list[int], start: int) -> Iterator[Stage]:
    protocol = look.protocol
    gained = [int(arm.known) - size for arm, size in zip(look.totals, before, strict=True)]
    steps = np.arange(max(start - sum(before), 1), sum(gained))
    if fill_places(before, protocol.ratio, sum(gained)).tolist() == gained:
        added = fill_places(before, protocol.ratio, steps)
    else:  # a real trial strayed from its ratio, and is taken to have done so evenly
        added = fill_places([0] * len(before), gained, steps)
    for sizes in (added.T + before).tolist():
        place = Place("harm_check", look.place.index, sum(sizes), earlier=look.place.earlier)
        yield Stage(protocol, place, tuple(BinaryTotals.of(0, size) for size in sizes))
