"""The predictive probability that a claim will hold at the final size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from .basics import Counts, Floats, as_counts, as_probability, distinct
from .claim import Claim, check_arms
from .edge import FinalCounts, chances_past, edge_of, one_arm_edge, two_arm_edge
from .rate import Rate

_DEPTH = 92.0  # two arms: final counts exp(92) times rarer than the likeliest are not visited
_MAX_CELLS = 4_000_000  # predictive masses held at once
_CACHED_CELLS = 200_000  # and for paired tables, so that they stay in the processor's cache
_CROSSED = 100  # pairs of states that cost less than one table on its own


def predictive_probability(
    claim: Claim, rates: Sequence[Rate], to_come: Sequence[int | Counts]
) -> Floats:
    """The probability that the claim holds once `to_come` more outcomes are in on each arm."""
    mores = _checked(claim, rates, to_come)
    forecast = _one_arm if len(rates) == 1 else _two_arms
    totals = [rate.total + more for rate, more in zip(rates, mores, strict=True)]
    if all(total.ndim == 0 and rate.events.size for rate, total in zip(rates, totals, strict=True)):
        return forecast(claim, rates, [int(total) for total in totals])

    # One winning region serves all the tables that end at the same sizes.
    columns = np.broadcast_arrays(
        *totals, *(rate.events for rate in rates), *(rate.total for rate in rates)
    )
    ends, events, known = np.reshape(columns, (3, len(rates), columns[0].size))
    first, which = distinct(*ends)
    result = np.empty(which.size)
    for group, member in enumerate(first):
        here = which == group
        alike = [Rate(rate.prior, events[i, here], known[i, here]) for i, rate in enumerate(rates)]
        result[here] = forecast(claim, alike, ends[:, member].tolist())
    return result.reshape(columns[0].shape)


def winning_counts(
    claim: Claim, rates: Sequence[Rate], to_come: Sequence[int | Counts], control_events: int = 0
) -> range:
    """The numbers of further events on the arm with which the claim would hold."""
    mores = _checked(claim, rates, to_come)
    if any(counts.size != 1 for counts in [*mores, *(rate.total - rate.events for rate in rates)]):
        raise ValueError("Winning counts are for one table of counts, not a batch.")
    more = [counts.item() for counts in mores]
    if as_counts(control_events, "Further events on the control") > sum(more[1:]):
        raise ValueError("The control cannot have more further events than outcomes to come.")
    finals = [
        FinalCounts(rate.prior, rate.total.item() + n, *(rate.events.item() + x for x in span))
        for rate, n, span in zip(rates, more, [(0, more[0]), (control_events,) * 2], strict=False)
    ]
    edge = int(edge_of(claim, finals)[0]) - finals[0].low
    return range(edge, more[0] + 1) if claim.side == "above" else range(edge)


def _checked(claim: Claim, rates: Sequence[Rate], to_come: Sequence[int | Counts]) -> list[Counts]:
    check_arms(claim.parameter, len(rates))
    if len(to_come) != len(rates):
        raise ValueError("Give the number of outcomes to come for each arm.")
    return [as_counts(more, "The number of outcomes to come") for more in to_come]


def _one_arm(claim: Claim, rates: Sequence[Rate], totals: Sequence[int]) -> Floats:
    (rate,), (total,) = rates, totals
    edge = one_arm_edge(claim, FinalCounts(rate.prior, total, 0, total))

    def chance(part: Rate) -> Floats:
        masses = part.predictive(total - part.total)
        past = np.arange(masses.shape[-1]) >= (edge - part.events)[..., None]
        from_edge, before = np.vecdot(masses, past), np.vecdot(masses, ~past)
        # As a share of their sum, a certain forecast is exactly 1 and none is above it.
        return np.asarray((from_edge if claim.side == "above" else before) / (from_edge + before))

    if rate.components[0].b.size * total <= 20_000:
        return chance(rate)
    states = _States.of(rate, total)
    parts = _chunks(states.rate, total + 1)
    return np.concatenate([chance(part) for _, part in parts])[states.which]


def _two_arms(claim: Claim, rates: Sequence[Rate], totals: Sequence[int]) -> Floats:
    arm, control = (_States.of(rate, total) for rate, total in zip(rates, totals, strict=True))
    finals = arm.finals(), control.finals()
    edge = two_arm_edge(claim, *finals) - finals[0].low
    which = np.broadcast_arrays(arm.which, control.which)
    width = max(each.high + 1 - each.low for each in finals)

    def wins(states: Rate) -> Floats:
        return chances_past(_final_masses(states, finals[0]), edge, claim.side)

    if arm.rate.events.size * control.rate.events.size <= _CROSSED * which[0].size:
        # Every state of the arm against every state of the control.
        crossed = np.empty((arm.rate.events.size, control.rate.events.size))
        for rows, part in _chunks(arm.rate, width):
            chances = wins(part)
            for columns, other in _chunks(control.rate, width):
                weights = _final_masses(other, finals[1]).T
                won, lost = chances @ weights, (1 - chances) @ weights
                crossed[rows, columns] = won / (won + lost)
        return as_probability(crossed[arm.which, control.which])

    # Paired tables that share few states, a block of tables at a time.
    of_arm, of_control = (states.ravel() for states in which)
    paired = np.empty(of_arm.size)
    blocks = min(paired.size * width // _CACHED_CELLS + 1, paired.size)
    for block in np.array_split(np.argsort(of_arm), blocks):
        own, others = arm.only(of_arm[block]), control.only(of_control[block])
        chances = wins(own.rate)[own.which]
        weights = _final_masses(others.rate, finals[1])[others.which]
        won, lost = np.vecdot(chances, weights), np.vecdot(1 - chances, weights)
        paired[block] = won / (won + lost)
    return as_probability(paired.reshape(which[0].shape))


@dataclass(frozen=True, eq=False)
class _States:
    """The distinct states of one arm in a batch, which of them each table has, and the end."""

    rate: Rate
    which: Counts
    final_total: int

    @classmethod
    def of(cls, rate: Rate, final_total: int) -> "_States":
        events, total = (counts.ravel() for counts in np.broadcast_arrays(rate.events, rate.total))
        first, which = distinct(events, total)
        states = Rate(rate.prior, events[first], total[first])
        return cls(states, which.reshape(rate.shape), final_total)

    def only(self, which: Counts) -> "_States":
        rate = Rate(self.rate.prior, self.rate.events[which], self.rate.total[which])
        return _States.of(rate, self.final_total)

    def finals(self) -> FinalCounts:
        """The final counts within reach; at large sizes, those within the predictive mass."""
        events, more = self.rate.events, self.final_total - self.rate.total
        low, high = int(events.min()), int((events + more).max())
        if high - low > 500:
            # More events now can only move the end up, so each total's extremes bound the rest.
            order = np.lexsort([events, more])
            changes = np.flatnonzero(np.diff(more[order]))
            extremes = self.only(order[[0, -1, *changes, *(changes + 1)]]).rate
            mass = np.zeros(high - low + 1, bool)
            finals = FinalCounts(self.rate.prior, self.final_total, low, high)
            for _, part in _chunks(extremes, mass.size):
                mass |= _final_masses(part, finals).any(axis=0)
            low, high = (low + np.flatnonzero(mass)[[0, -1]]).tolist()
        return FinalCounts(self.rate.prior, self.final_total, low, high)


def _chunks(rate: Rate, width: int) -> Iterator[tuple[slice, Rate]]:
    """Some states at a time, if each needs that many masses."""
    step = _MAX_CELLS // width + 1
    for start in range(0, rate.events.size, step):
        rows = slice(start, start + step)
        yield rows, Rate(rate.prior, rate.events[rows], rate.total[rows])


def _final_masses(rate: Rate, finals: FinalCounts) -> Floats:
    """In proportion, the predictive mass of each final count, by (state, count - finals.low).

    That is the number of ways to get there, times the prior probability of each of them.
    """
    width, most = finals.high + 1 - finals.low, rate.events + finals.total - rate.total
    # For each state: the further events that end on the lowest count, then the further others
    # that end on the highest. Both may be impossible, as there is no factorial of less than 0.
    starts = np.array([finals.low - rate.events, most - finals.high])
    logs = np.tile(finals.log_marginals, (rate.events.size, 1))
    for start, way in zip(starts, (1, -1), strict=True):
        further = np.arange(start.min(), start.max() + width)
        factorials = sliding_window_view(gammaln(np.maximum(further + 1.0, 0)), width)
        logs -= factorials[:, ::way][start - further[0]]
    logs -= logs.max(axis=1, keepdims=True)
    kept = logs > -_DEPTH
    masses: Floats = np.exp(np.maximum(logs, -_DEPTH, out=logs), out=logs)
    masses *= kept
    return masses
