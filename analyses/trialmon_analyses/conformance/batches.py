"""Batches of cuts, in the two shapes that designs and simulations use."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import product

import numpy as np

from ..monitoring.cut import Cut
from ..monitoring.endpoints import Binary, Totals
from .samples import Sample, made_up_cut

#: A binary arm of up to this size gets every count of events, as in an exact design.
_WHOLE_RANGE = 60
_LEVELS = 4


@dataclass(frozen=True)
class Batch:
    name: str
    cut: Cut
    shape: tuple[int, ...]
    #: Some of its members as cuts of their own, by their index.
    members: dict[tuple[int, ...], Cut]


def _along(steps: Sequence[Totals], shape: tuple[int, ...]) -> Totals:
    """Totals stacked along one axis of a grid. Counts that never vary stay plain numbers."""
    stacked, changes = steps[0].stack(steps), {}
    for name in (each.name for each in fields(stacked)):
        values = getattr(stacked, name)
        alike = name in {"enrolled", "known", "pending", "lost"} and np.all(values == values[0])
        changes[name] = int(values[0]) if alike else values.reshape(shape + values.shape[1:])
    return replace(stacked, **changes)


def grid(sample: Sample, endpoint: str) -> Batch:
    """The first and last arms each vary along an axis of their own."""
    protocol, usual = sample.protocol, sample.cut.totals[endpoint]
    varied = sorted({0, len(usual) - 1})

    def steps_of(arm: int) -> list[Totals]:
        known = sample.arms[arm].known
        whole = isinstance(protocol.endpoints[endpoint], Binary) and known <= _WHOLE_RANGE
        # The axes differ in length, so that a plugin which swaps them is caught.
        levels = np.linspace(0, 1, known + 1 if whole else _LEVELS + bool(arm)).tolist()
        trials = ([replace(each, level=level) for each in sample.arms] for level in levels)
        return [made_up_cut(protocol, each).totals[endpoint][arm] for each in trials]

    def cut_with(totals: Sequence[Totals]) -> Cut:
        arms = dict(enumerate(usual)) | dict(zip(varied, totals, strict=True))
        return Cut({**sample.cut.totals, endpoint: tuple(arms.values())})

    steps = list(map(steps_of, varied))
    axes = [tuple(-1 if other == arm else 1 for other in varied) for arm in varied]
    shape = tuple(map(len, steps))
    members = {
        index: cut_with([each[at] for each, at in zip(steps, index, strict=True)])
        for index in product(*({0, size // 2, size - 1} for size in shape))
    }
    return Batch("a grid", cut_with(list(map(_along, steps, axes))), shape, members)


def paired(samples: Sequence[Sample]) -> Batch:
    """Whole trials side by side, of different sizes, on one axis."""
    cuts = [Cut(each.cut.totals, active=each.cut.active) for each in samples]
    totals = {
        name: tuple(arm[0].stack(arm) for arm in zip(*(x.totals[name] for x in cuts), strict=True))
        for name in cuts[0].totals
    }
    active = None
    if any(each.active for each in cuts):
        arms = range(len(cuts[0].primary))
        active = tuple(np.array([each.is_active(arm) for each in cuts]) for arm in arms)
    members: dict[tuple[int, ...], Cut] = {(index,): each for index, each in enumerate(cuts)}
    return Batch("a paired batch", Cut(totals, active=active), (len(cuts),), members)
