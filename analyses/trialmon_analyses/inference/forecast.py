"""The predictive probability that a claim will hold at the final size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .basics import Counts, Floats, as_counts, as_probability, distinct
from .claim import Claim, check_arms
from .edge import FinalCounts, edge_of, one_arm_edge, two_arm_edge
from .rate import Rate

_NEGLIGIBLE = 1e-40  # two arms: final counts less probable than this are not visited
_MAX_CELLS = 4_000_000  # predictive masses held at once
_CACHED_CELLS = 50_000  # and computed at once, so that they stay in the processor's cache
_BLOCK = 400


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
    if arm.rate.events.size * control.rate.events.size <= _BLOCK * which[0].size:
        return _crossed(claim, edge, arm, control, *finals)

    # Paired tables that share few states: cross only those within a block of tables.
    rows, columns = (states.ravel() for states in which)
    result = np.empty(rows.size)
    for block in np.array_split(np.argsort(rows), rows.size // _BLOCK + 1):
        states = arm.only(rows[block]), control.only(columns[block])
        result[block] = _crossed(claim, edge, *states, *finals)
    return result.reshape(which[0].shape)


def _crossed(
    claim: Claim,
    edge: Counts,
    arm: "_States",
    control: "_States",
    arm_finals: FinalCounts,
    control_finals: FinalCounts,
) -> Floats:
    """Forecast from every state of the arm against every state of the control, then pick."""
    result = np.empty((arm.rate.events.size, control.rate.events.size))
    width = max(each.high + 1 - each.low for each in (arm_finals, control_finals))
    for rows, part in _chunks(arm.rate, width):
        # The chance of ending on the winning side of the edge, for each final control count.
        masses = _final_masses(part, arm_finals)
        sums = np.zeros((len(masses), masses.shape[1] + 1))
        if claim.side == "above":
            sums[:, :-1] = masses[:, ::-1].cumsum(axis=1)[:, ::-1]
        else:
            sums[:, 1:] = masses.cumsum(axis=1)
        wins = sums[:, edge] / np.maximum(sums[:, :1], sums[:, -1:])
        for columns, other in _chunks(control.rate, width):
            weights = _final_masses(other, control_finals).T
            won, lost = wins @ weights, (1 - wins) @ weights
            result[rows, columns] = won / (won + lost)
    return as_probability(result[arm.which, control.which])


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


def _chunks(rate: Rate, width: int, cells: int = _MAX_CELLS) -> Iterator[tuple[slice, Rate]]:
    """Some states at a time, if each needs that many masses."""
    step = cells // width + 1
    for start in range(0, rate.events.size, step):
        rows = slice(start, start + step)
        yield rows, Rate(rate.prior, rate.events[rows], rate.total[rows])


def _final_masses(rate: Rate, finals: FinalCounts) -> Floats:
    """The predictive mass of each final count, indexed by (state, count - finals.low)."""
    result = np.zeros((rate.events.size, finals.high + 1 - finals.low))
    for rows, part in _chunks(rate, finals.total - int(rate.total.min()) + 1, _CACHED_CELLS):
        more = finals.total - part.total
        masses = part.predictive(more if more.min() < more.max() else more[0])
        state, further = np.nonzero(masses > _NEGLIGIBLE)
        # A negligible tail may stray past the finals.
        ends = ((part.events - finals.low)[state] + further).clip(0, finals.high - finals.low)
        np.add.at(result[rows].reshape(-1), state * result.shape[1] + ends, masses[state, further])
    return result
