"""The chance that a claim holds at the final size, when outcomes steer the allocation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..allocation import NO_ARM, Latest, Results, Standing
from ..allocation.induction import exact_chance
from ..allocation.outlook import Outlook, draw_rates
from ..allocation.sampling import work_of_asking
from ..inference import Claim, Counts, Flags, Rate
from ..inference.basics import distinct
from ..inference.edge import FinalCounts, two_arm_edge
from ..inference.sampling import sampled_chance
from ..phrasing import spoken
from .contract import Context, Estimate
from .standing import standing_of

#: From this many tables of the same sizes, their edge is cheaper than each on its own.
_WORTH_AN_EDGE = 25
#: What it costs to judge one simulated ending.
_ENDING_WORK = 100


def _latest(context: Context, standing: Standing) -> Latest:
    """Zelen's rule alternates its failures, so totals can show which arm is next."""
    latest = standing.latest
    if context.question.protocol.allocator.enumerable != "stay_or_switch":
        return latest
    lead = standing.now.bad[0] - standing.now.bad[1]
    shown = (latest.arm == NO_ARM) & (np.abs(lead) == 1)
    return Latest(np.where(shown, lead < 0, latest.arm), latest.good & ~shown)


def _looks_to_come(context: Context) -> list[Any]:
    """For each interim look to come, how many places are filled before it."""
    looks, cut = context.question.protocol.looks, context.cut
    following = context.place.index + (context.place.kind == "planned")
    if looks.dates:
        stages = len(looks.dates) - following
        return [context.places_left * stage // stages for stage in range(1, stages)]
    filled = cut.overall("known") + cut.overall("pending")
    if looks.count == "enrolled":
        filled = cut.overall("enrolled")
    return [count - filled for count in looks.counts[following:-1]]


def outlook_of(context: Context) -> tuple[Outlook, tuple[int, ...]]:
    """The context's trials as a flat batch, and the shape that they had."""
    protocol, cut = context.question.protocol, context.cut
    standing = standing_of(protocol, cut)
    latest = _latest(context, standing)
    by_arm = [
        standing.assigned,
        standing.now.good,
        standing.now.bad,
        [arm.pending for arm in cut.primary],
        [cut.is_active(arm) for arm in range(len(protocol.arms))],
    ]
    single = [latest.arm, latest.good, cut.last_pending, context.places_left]
    looks = _looks_to_come(context) if protocol.allocator.changes == "at_looks" else []
    own = [count for arm in context.totals for count in (arm.known, arm.pending)]
    own += [rate.events for rate in context.rates]
    everything = [*(each for arms in by_arm for each in arms), *single, *looks, *own]
    shape = np.broadcast_shapes(*map(np.shape, everything))

    def flat(values: Any) -> Counts:
        rows = [np.broadcast_to(each, shape).ravel() for each in values]
        return np.array(rows, np.int64).reshape(len(rows), int(np.prod(shape)))

    parts = [*map(flat, by_arm), *flat(single), flat(looks)]
    return Outlook(protocol.allocator, standing.setup, *parts), shape


def _holds(claim: Claim, arm: Rate, control: Rate) -> Flags:
    """Whether the claim holds for each of many tables, whose sizes differ."""
    _, which = distinct(arm.total, control.total)
    sizes = np.bincount(which)
    order, ends = np.argsort(which, kind="stable"), sizes.cumsum()
    found = np.empty(len(which), bool)
    for group in np.flatnonzero(sizes >= _WORTH_AN_EDGE):
        own = order[ends[group] - sizes[group] : ends[group]]
        events = arm.events[own], control.events[own]
        finals = [
            FinalCounts(rate.prior, int(rate.total[own[0]]), int(each.min()), int(each.max()))
            for rate, each in zip((arm, control), events, strict=True)
        ]
        past = events[0] >= two_arm_edge(claim, *finals)[events[1] - finals[1].low]
        found[own] = past == (claim.side == "above")
    if (rest := np.flatnonzero(sizes[which] < _WORTH_AN_EDGE)).size:
        found[rest] = claim.holds(*(_some(rate, rest) for rate in (arm, control)))
    return found


def _some(rate: Rate, tables: Counts) -> Rate:
    return Rate(rate.prior, rate.events[tables], rate.total[tables])


def adaptive_forecast(context: Context, claim: Claim, thresholds: Sequence[float]) -> Estimate:
    """Exact where the rule's states can be summed within the work budget, and else simulated."""
    question, protocol = context.question, context.question.protocol
    outlook, shape = outlook_of(context)
    if not len(outlook):
        return Estimate(np.zeros(shape))
    sides = [protocol.arms.index(arm) for arm in question.arms]
    rng = np.random.default_rng(context.seed)

    def holds(results: Results) -> Flags:
        rates = results.rates(outlook.setup)
        return _holds(claim, *(rates[side] for side in sides))

    def on_primary(trials: Counts) -> Flags:
        return holds(outlook.take(trials).future(rng).now)

    def on_another(trials: Counts) -> Flags:
        # The primary endpoint steers, and this one takes the places that it is given.
        added = outlook.take(trials).future(rng).assigned - outlook.assigned[:, trials]
        ends = []
        for side, rate, totals in zip(sides, context.rates, context.totals, strict=True):
            events, known, pending = (
                np.broadcast_to(each, shape).ravel()[trials]
                for each in (rate.events, rate.total, totals.pending)
            )
            more = pending + added[side]
            drawn = rng.binomial(more, draw_rates(Rate(rate.prior, events, known), rng))
            ends.append(Rate(rate.prior, events + drawn, known + more))
        return _holds(claim, *ends)

    steers = question.endpoint_name == protocol.primary
    if steers and (exact := exact_chance(outlook, holds)) is not None:
        return Estimate(exact.reshape(shape))
    work = outlook.updates * work_of_asking(outlook.allocator, len(protocol.arms)) + _ENDING_WORK
    # Every comparison of a look shares one time limit.
    work *= len(protocol.compared_arms)
    found = sampled_chance(on_primary if steers else on_another, len(outlook), thresholds, work)
    return Estimate(found.value.reshape(shape), found.error.reshape(shape))


def assumptions(context: Context) -> Iterator[str]:
    """What one look's forecast takes for granted, in sentences."""
    protocol, cut = context.question.protocol, context.cut
    pending = [int(arm.pending) for arm in cut.primary]
    first = "the pending outcomes come in first, and that " * any(pending)
    yield (
        f"The forecast follows the allocation rule. It supposes that {first}each new outcome is"
        " known before the next participant enrols."
    )
    if protocol.allocator.enumerable == "stay_or_switch":
        if all(pending) and cut.last_pending == NO_ARM:
            yield "Totals do not say who enrolled last, so any of those pending may have."
        elif not any(pending) and cut.latest.arm == NO_ARM and cut.overall("known"):
            if _latest(context, standing_of(protocol, cut)).arm == NO_ARM:
                yield "Totals do not say which arm is next, so each is given an even chance."
            else:
                yield "Totals give no order, so the arm with one failure fewer is taken to be next."
    if protocol.allocator.changes == "at_looks" and protocol.looks.dates:
        yield "The places left are spread evenly between the looks to come."
    if len(protocol.arms) > 2:
        yield "No further arm is taken to be dropped."
    if context.question.endpoint_name != protocol.primary:
        yield f"This endpoint is taken to be independent of {spoken(protocol.primary)}."
