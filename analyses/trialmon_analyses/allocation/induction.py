"""An exact forecast under an adaptive rule, by backward induction over a lattice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from ..inference import BetaPrior, Counts, Flags, Floats
from .lattice import MOST_STEPS, CountsLattice, Lattice, SwitchingLattice
from .outlook import Outlook
from .standing import Results, Setup, Standing

#: The most work for one forecast, in tables visited or their equivalent.
MAX_WORK = 80_000_000
#: What it costs to judge a final table, and to begin on the tables of one pair of sizes.
_TABLE_WORK, _SIZE_WORK = 10, 20_000
_MOST_STARTS = 2_000_000
#: Likelihoods are scaled up by exp of this, so that a long path's does not underflow.
_HEADROOM = 600.0


@dataclass(frozen=True)
class _Starts:
    """The tables that the trials may be at once their pending outcomes are in."""

    trial: Counts
    good: Counts
    bad: Counts
    #: The log of the number of ways to get there, times the chance of `next_arm`.
    log_weight: Floats
    #: Under Zelen's rule, where the next participant goes.
    next_arm: Counts


def _starts(outlook: Outlook) -> _Starts:
    ways = (outlook.pending + 1).prod(axis=0)
    trial = np.repeat(np.arange(len(outlook)), ways)
    each = outlook.take(trial)
    within = np.arange(len(trial)) - (ways.cumsum() - ways)[trial]
    good = np.array(np.divmod(within, each.pending[1] + 1))
    bad = each.pending - good
    log_ways = (gammaln(each.pending + 1) - gammaln(good + 1) - gammaln(bad + 1)).sum(axis=0)
    first = np.ones(len(trial))
    if outlook.allocator.enumerable == "stay_or_switch":
        # The last pending outcome is good in its share of the orders that give these counts.
        sends_first = np.array([good[0], bad[1]]) / np.maximum(each.pending, 1)
        first = np.where(
            each.pending.any(axis=0),
            (each.last_pending_chances * sends_first).sum(axis=0),
            outlook.allocator.probabilities(each.standing)[0],
        )
    chances = np.array([first, 1 - first])
    next_arm, kept = np.nonzero(chances > 0)
    log_weight = log_ways[kept] + np.log(chances[next_arm, kept])
    tables = ((each.good + good)[:, kept], (each.bad + bad)[:, kept])
    return _Starts(trial[kept], *tables, log_weight, next_arm)


def _lattices(outlook: Outlook, starts: _Starts) -> Iterator[tuple[Lattice, Counts]]:
    """Lattices that between them hold every start, each with its own starts."""
    end = (starts.good + starts.bad).sum(axis=0) + outlook.places[starts.trial]
    switching = outlook.allocator.enumerable == "stay_or_switch"
    # Zelen's rule never changes this, as a failure moves both terms alike.
    track = (starts.bad[0] - starts.bad[1] - starts.next_arm) * switching
    key = end * (np.ptp(track) + 1) + track
    order = np.argsort(key, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
        good, bad = starts.good[:, own].min(axis=1), starts.bad[:, own].min(axis=1)
        steps = int(end[own[0]] - good.sum() - bad.sum())
        if switching:
            first = starts.next_arm[own[starts.bad[:, own].sum(axis=0).argmin()]]
            yield SwitchingLattice(good, bad, steps, int(first)), own
        else:
            standing = Standing.at_start(outlook.setup)
            yield CountsLattice(good, bad, steps, outlook.allocator, standing), own


def work_of(lattice: Lattice) -> float:
    """What a forecast over a lattice costs, with the judging of its final tables."""
    return lattice.work + lattice.size(lattice.steps) * _TABLE_WORK + lattice.steps * _SIZE_WORK


def log_marginals(prior: BetaPrior, events: Counts, others: Counts) -> Floats:
    """The log prior chance of outcomes in their order. Many tables share a few pairs of counts."""
    rows, columns = (np.arange(each.min(), each.max() + 1) for each in (events, others))
    if rows.size * columns.size >= events.size:
        return prior.updated(events, events + others).log_marginal()
    grid = prior.updated(rows[:, None], rows[:, None] + columns).log_marginal()
    return np.asarray(grid[events - rows[0], others - columns[0]])


def _log_likelihood(setup: Setup, good: Any, bad: Any) -> Floats:
    events, others = (good, bad) if setup.events_are_good else (bad, good)
    return np.asarray(sum(map(log_marginals, setup.priors, events, others)))


def exact_chance(outlook: Outlook, holds: Callable[[Results], Flags]) -> Floats | None:
    """Each trial's chance of ending on a table that `holds`; None if that cannot be summed."""
    if not outlook.allocator.enumerable or outlook.setup.arms != 2 or not outlook.active.all():
        return None
    to_come = outlook.pending.sum(axis=0) + outlook.places
    if to_come.max() > MOST_STEPS or (outlook.pending + 1).prod(axis=0).sum() > _MOST_STARTS:
        return None
    starts, setup = _starts(outlook), outlook.setup
    lattices = list(_lattices(outlook, starts))
    least = (each.min(axis=1, keepdims=True) for each in (outlook.good, outlook.bad))
    scale = _HEADROOM - _log_likelihood(setup, *least)
    log_now = _log_likelihood(setup, outlook.good, outlook.bad) + scale
    if log_now.min() < 0 or sum(work_of(each) for each, _ in lattices) > MAX_WORK:
        return None

    ends = [lattice.results(lattice.steps, slice(None)) for lattice, _ in lattices]
    good, bad = np.hstack([each.good for each in ends]), np.hstack([each.bad for each in ends])
    won = holds(Results(good, bad))
    if won.all() or not won.any():
        return np.full(len(outlook), float(won[0]))
    worth = np.exp(_log_likelihood(setup, good, bad) + scale) * won
    splits = np.cumsum([len(each.good[0]) for each in ends])[:-1]
    found = np.empty(len(starts.trial))
    for (lattice, own), values in zip(lattices, np.split(worth, splits), strict=True):
        step_of = lattice.steps - outlook.places[starts.trial[own]]
        where = lattice.locate(starts.good[:, own], starts.bad[:, own])
        wanted = set(np.unique(step_of).tolist())
        for step in range(lattice.steps, min(wanted) - 1, -1):
            if step < lattice.steps:
                values = lattice.backward(values, step)
            if step in wanted:
                found[own[step_of == step]] = values[where[step_of == step]]
    with np.errstate(divide="ignore"):
        chances = np.exp(np.log(found) + starts.log_weight - log_now[starts.trial])
    return np.minimum(np.bincount(starts.trial, chances, len(outlook)), 1.0)
