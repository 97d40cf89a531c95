"""The exact engine for two arms under Zelen's rule or the urn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..allocation import Latest, Standing
from ..allocation.induction import MAX_WORK as MAX_FORECAST_WORK
from ..allocation.induction import work_of
from ..allocation.lattice import CountsLattice, Lattice, SwitchingLattice
from ..inference import Counts, Floats
from ..monitoring.protocol import Protocol
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place, as_planned
from ..monitoring.standing import setup_of
from ..monitoring.verdict import Signal
from .adaptive_signals import signals_of
from .estimation import Estimates
from .exact import Rates, reach_of, summed_up, why_counts_fall_short
from .recursion import SuccessAt
from .results import Characteristics
from .signal_maps import CODE, SIGNALS, Codes, has_non_binding_futility, reads_a_forecast
from .stages import Reach, first_harm_check, sides_of
from .tables import Tables

#: The most work for one design, in tables visited or their equivalent.
MAX_WORK = 200_000_000
#: A table that no rates of interest reach with this chance is left out.
_NEGLIGIBLE = 1e-16
_TABLE_WORK = 10  # to weigh one table at a look
_SIZE_WORK = 40_000  # to judge a look's tables, for each participant in it
_WHY = (
    "The figures are exact sums over the tables of counts that the allocation rule can reach."
    " Each outcome is taken to be known before the next participant enrols, with nobody lost."
)


def _lattices(protocol: Protocol) -> list[Lattice]:
    """Equally likely lattices: Zelen's rule has one for each arm that may come first."""
    nobody, steps = np.zeros(2, np.int64), protocol.looks.counts[-1]
    if protocol.allocator.enumerable == "stay_or_switch":
        return [SwitchingLattice(nobody, nobody, steps, first) for first in (0, 1)]
    start = Standing.at_start(setup_of(protocol))
    return [CountsLattice(nobody, nobody, steps, protocol.allocator, start)]


def _places(protocol: Protocol) -> Iterator[Place]:
    """The looks, with a check after every outcome between them if a harm rule has `from`."""
    start, before = first_harm_check(protocol), 0
    for index, count in enumerate(protocol.looks.counts):
        look = as_planned(protocol, index)
        for size in range(max(start or count, before + 1), count):
            yield replace(look, kind="harm_check", count=size, final=False)
        yield look
        before = count


def _tables(
    protocol: Protocol, lattices: Sequence[Lattice], step: int, where: Sequence[Counts]
) -> Tables:
    results = [each.results(step, own) for each, own in zip(lattices, where, strict=True)]
    latest = [each.latest(step, own) for each, own in zip(lattices, where, strict=True)]
    good = np.hstack([each.good for each in results])
    bad = np.hstack([each.bad for each in results])
    return Tables(
        good if setup_of(protocol).events_are_good else bad,
        good + bad,
        Latest(np.hstack([each.arm for each in latest]), np.hstack([each.good for each in latest])),
    )


@dataclass(frozen=True)
class _Ending:
    """The tables that end the trial at one look or harm check, with their weights."""

    place: Place
    tables: Tables
    codes: Codes
    weights: Floats
    #: The weight of a success there, if non-binding futility is ignored.
    won_if_ignored: Floats

    def sums(self, rates: Floats) -> Floats:
        """By truth: each signal's chance, success if ignored, each arm's size, and its leading."""
        sizes, signals = self.tables.known, self.codes == np.arange(len(SIGNALS))[:, None]
        rows = [signals * self.weights, self.won_if_ignored]
        rows += [sizes * self.weights, (sizes > sizes[::-1]) * self.weights]
        return self.tables.weighed(np.vstack(rows), rates)


@dataclass(frozen=True)
class AdaptiveEngine:
    """Answers what `ExactEngine` does, for a protocol that `fits`, at rates that are not priors."""

    rulebook: Rulebook
    _passes: dict[Reach, list[_Ending]] = field(default_factory=dict)

    @property
    def protocol(self) -> Protocol:
        return self.rulebook.protocol

    @property
    def final_sizes(self) -> tuple[int, int]:
        """Roughly, as they are left to chance."""
        half = -(-self.protocol.looks.counts[-1] // 2)
        return half, half

    def fits(self, reach: Reach) -> bool:
        """The rates make no difference, as every table is carried forward."""
        return self._fits

    @cached_property
    def _fits(self) -> bool:
        protocol = self.protocol
        if not protocol.allocator.enumerable or len(protocol.arms) != 2:
            return False
        if why_counts_fall_short(protocol):
            return False
        lattices = _lattices(protocol)
        work = sum(each.work for each in lattices) * (1 + has_non_binding_futility(protocol))
        for place in _places(protocol) if work <= MAX_WORK else ():
            if self.rulebook.tests(place):
                work += place.count * _SIZE_WORK
                work += sum(each.size(place.count) for each in lattices) * _TABLE_WORK
            if not place.final and reads_a_forecast(self.rulebook, place):
                forecast = sum(map(work_of, lattices))
                work += forecast if forecast <= MAX_FORECAST_WORK else np.inf
        return work <= MAX_WORK

    @cached_property
    def _order(self) -> list[int]:
        """Turns (arm, control) into the protocol's order of arms, and back."""
        return [self.protocol.arms.index(arm) for arm in sides_of(self.protocol)]

    def _endings(self, reach: Reach) -> list[_Ending]:
        for known, endings in self._passes.items():
            pairs = zip(known, reach, strict=True)
            if all(own[0] <= part[0] and part[1] <= own[1] for own, part in pairs):
                return endings
        self._passes.clear()
        return self._passes.setdefault(reach, list(self._forward(reach)))

    def _forward(self, reach: Reach) -> Iterator[_Ending]:
        protocol, lattices = self.protocol, _lattices(self.protocol)
        # The weights of trials still running: with futility obeyed and, last, with it ignored.
        ways = 1 + has_non_binding_futility(protocol)
        running = [[np.full(1, 1 / len(lattices)) for _ in lattices] for _ in range(ways)]
        done = 0
        for place in _places(protocol):
            if not place.final and not self.rulebook.tests(place):
                continue
            for weights in running:
                for track, lattice in enumerate(lattices):
                    for step in range(done, place.count):
                        weights[track] = lattice.forward(weights[track], step)
            done = place.count
            where = [np.flatnonzero(each) for each in running[-1]]
            tables = _tables(protocol, lattices, done, where)
            here = np.array([np.hstack(list(map(np.take, each, where))) for each in running])
            chances = tables.highest_chances(here[-1], *np.array(reach)[self._order].T)
            likely = np.flatnonzero(chances > _NEGLIGIBLE)
            tables, arrived = tables.take(likely), here.take(likely, axis=1)
            obeyed, ignored = signals_of(self.rulebook, place, tables)

            going_on = np.zeros(here.shape)
            going_on[-1, likely] = arrived[-1] * (ignored == CODE[Signal.CONTINUE])
            going_on[0, likely] = arrived[0] * (obeyed == CODE[Signal.CONTINUE])
            splits = np.cumsum(list(map(len, where)))[:-1]
            for weights, kept in zip(running, going_on, strict=True):
                for each, own, part in zip(weights, where, np.split(kept, splits), strict=True):
                    each[own] = part

            ends = np.flatnonzero(obeyed != CODE[Signal.CONTINUE])
            won = arrived[-1] * (ignored == CODE[Signal.SUCCESS])
            yield _Ending(place, tables.take(ends), obeyed[ends], arrived[0, ends], won[ends])

    def figures(
        self, truths: Sequence[Rates], *, estimation: bool = False, by_looks: bool = True
    ) -> list[Characteristics]:
        """One result for each pair of rates. One pass serves them all."""
        protocol, endings = self.protocol, self._endings(reach_of(truths))
        rates = np.array(truths, float).T[self._order]
        estimates = Estimates(protocol, truths if estimation else [])
        for row in estimates.true:
            for each in endings:
                self._estimate(estimates, row, each, rates[:, row])
        places = [each.place for each in endings]
        counts = np.array([place.count for place in places], float)
        # How much likelier a good outcome is on the first arm than on the second.
        leads = (rates[0] - rates[1]) * (1 if setup_of(protocol).events_are_good else -1)
        results = []
        for row, sums in enumerate(np.transpose([each.sums(rates) for each in endings], (2, 0, 1))):
            signals, ignored, sizes, larger = np.hsplit(sums, np.cumsum([len(SIGNALS), 1, 2]))
            gets_more = min(larger[:, int(leads[row] > 0)].sum(), 1)
            results.append(
                summed_up(
                    protocol,
                    places,
                    counts,
                    signals,
                    ignored=ignored.sum(),
                    shares=(sizes / counts[:, None]).sum(axis=0),
                    by_looks=by_looks,
                    why=_WHY,
                    estimation=estimates.result(row),
                    failures_avoided=(sizes[:, 0] - sizes[:, 1]).sum() * leads[row] / 2,
                    worse_arm_gets_more=gets_more if leads[row] else None,
                )
            )
        return results

    def _estimate(self, estimates: Estimates, row: int, ending: _Ending, rates: Floats) -> None:
        chances = ending.tables.highest_chances(ending.weights, rates, rates)
        likely = np.flatnonzero(chances > _NEGLIGIBLE)
        tables = ending.tables.take(likely)
        counts = tables.events[self._order], tables.known[self._order]
        estimates.add_tables(row, chances[likely], *counts)

    def success_if_futility_ignored(self, reach: Reach) -> SuccessAt:
        successes = [
            (each.tables.take(won), each.won_if_ignored[None, won])
            for each in self._endings(reach)
            if (won := np.flatnonzero(each.won_if_ignored)).size
        ]

        def at(*sides: Floats) -> Floats:
            rates = np.array(sides)[self._order]
            chances = (tables.weighed(weights, rates)[0] for tables, weights in successes)
            return sum(chances, np.zeros(rates.shape[1]))

        return at
