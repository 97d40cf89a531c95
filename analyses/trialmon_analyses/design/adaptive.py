"""The exact engine for two arms under Zelen's rule or the urn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlog1py, xlogy

from ..allocation import Latest, Standing
from ..allocation.induction import MAX_WORK as MAX_FORECAST_WORK
from ..allocation.induction import work_of
from ..allocation.lattice import CountsLattice, Lattice, SwitchingLattice
from ..inference import Counts, Floats
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place, as_planned
from ..monitoring.standing import setup_of
from ..monitoring.verdict import Signal
from .adaptive_signals import SIZE_WORK, AdaptiveSignals, Tables
from .results import AtLook, Characteristics, Size
from .signal_maps import CODE, SIGNALS, has_non_binding_futility
from .stages import first_harm_check

#: The most work for one design, in tables visited or their equivalent.
MAX_WORK = 200_000_000
_TABLE_WORK = 10  # to weigh one table at a look
#: A table that no scenario reaches with this chance is not judged.
_NEGLIGIBLE = 1e-16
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


def fits(protocol: Protocol) -> bool:
    """Whether the design's signals follow from its counts, and can be summed within the budget."""
    looks, signals = protocol.looks, AdaptiveSignals(protocol)
    if not protocol.allocator.enumerable or len(protocol.arms) != 2:
        return False
    if looks.dates or looks.count == "events":
        return False
    for name, analysis in Rulebook(protocol).analyses.items():
        if protocol.endpoint_name(name) != protocol.primary or analysis.plugin.needs == "rows":
            return False
    lattices = _lattices(protocol)
    work = sum(each.work for each in lattices) * (1 + has_non_binding_futility(protocol))
    for place in _places(protocol) if work <= MAX_WORK else ():
        if signals.has_rules(place):
            work += place.count * SIZE_WORK
            work += sum(each.size(place.count) for each in lattices) * _TABLE_WORK
        if signals.reads_a_forecast(place):
            forecast = sum(map(work_of, lattices))
            work += forecast if forecast <= MAX_FORECAST_WORK else np.inf
    return work <= MAX_WORK


def _chances(tables: Tables, weights: Floats, good_rates: Floats) -> Floats:
    """By (scenario, table): the chance of arriving there, if the allocator gave these weights."""
    counts = np.arange(int((tables.good + tables.bad).max(initial=0)) + 1)
    with np.errstate(divide="ignore"):
        logs = np.tile(np.log(weights), (len(good_rates), 1))
    for good, bad, rates in zip(tables.good, tables.bad, good_rates.T[..., None], strict=True):
        logs += xlogy(counts, rates).take(good, axis=1) + xlog1py(counts, -rates).take(bad, axis=1)
    return np.asarray(np.exp(logs))


def _tables(lattices: Sequence[Lattice], step: int, where: Sequence[Counts]) -> Tables:
    results = [each.results(step, own) for each, own in zip(lattices, where, strict=True)]
    latest = [each.latest(step, own) for each, own in zip(lattices, where, strict=True)]
    return Tables(
        np.hstack([each.good for each in results]),
        np.hstack([each.bad for each in results]),
        Latest(np.hstack([each.arm for each in latest]), np.hstack([each.good for each in latest])),
    )


@dataclass(frozen=True)
class _Ending:
    """What ends at one look or harm check. Each array has the scenarios first."""

    place: Place
    by_signal: Floats
    success_if_ignored: Floats
    #: Each arm's size, and whether it is the larger, times the chance of ending here with it.
    sizes: Floats
    larger: Floats


def _endings(protocol: Protocol, good_rates: Floats) -> Iterator[_Ending]:
    signals, lattices = AdaptiveSignals(protocol), _lattices(protocol)
    # The weights of trials still running: with futility obeyed and, last, with it ignored.
    ways = 1 + has_non_binding_futility(protocol)
    running = [[np.full(1, 1 / len(lattices)) for _ in lattices] for _ in range(ways)]
    done = 0
    for place in _places(protocol):
        if not place.final and not signals.has_rules(place):
            continue
        for weights in running:
            for track, lattice in enumerate(lattices):
                for step in range(done, place.count):
                    weights[track] = lattice.forward(weights[track], step)
        done = place.count
        where = [np.flatnonzero(each) for each in running[-1]]
        tables = _tables(lattices, done, where)
        here = np.array([np.hstack(list(map(np.take, each, where))) for each in running])
        chances = _chances(tables, here[-1], good_rates)
        likely = np.flatnonzero(chances.max(axis=0) > _NEGLIGIBLE)
        tables, chances = tables.take(likely), chances[:, likely]
        obeyed, ignored = signals.at(place, tables)

        going_on = np.zeros(here.shape)
        going_on[-1, likely] = here[-1, likely] * (ignored == CODE[Signal.CONTINUE])
        going_on[0, likely] = here[0, likely] * (obeyed == CODE[Signal.CONTINUE])
        splits = np.cumsum(list(map(len, where)))[:-1]
        for weights, kept in zip(running, going_on, strict=True):
            for each, own, part in zip(weights, where, np.split(kept, splits), strict=True):
                each[own] = part

        ending = chances * (here[0, likely] / here[-1, likely] * (obeyed != CODE[Signal.CONTINUE]))
        sizes = tables.good + tables.bad
        yield _Ending(
            place,
            by_signal=np.array([np.bincount(obeyed, each, len(SIGNALS)) for each in ending]),
            success_if_ignored=chances @ (ignored == CODE[Signal.SUCCESS]),
            sizes=ending @ sizes.T,
            larger=ending @ (sizes > sizes[::-1]).T,
        )


def _summary(
    protocol: Protocol, endings: Sequence[_Ending], row: int, good_rates: Floats
) -> Characteristics:
    by_look = np.zeros((len(protocol.looks.counts), len(SIGNALS)))
    for each in endings:
        by_look[each.place.index] += each.by_signal[row]
    # Dividing by the whole takes up its rounding, so that a certainty is exactly 1.
    whole = by_look.sum()

    def named(values: Floats, *omitted: Signal) -> dict[str, float]:
        pairs = zip(SIGNALS, np.minimum(values / whole, 1).tolist(), strict=True)
        return {each.value: x for each, x in pairs if each not in {Signal.CONTINUE, *omitted}}

    ended = {each.place.count: each.by_signal[row].sum() / whole for each in endings}
    sizes = np.sum([each.sizes[row] for each in endings], axis=0) / whole
    shares = np.sum([each.sizes[row] / each.place.count for each in endings], axis=0) / whole
    worse = int(good_rates.argmin())
    gets_more = min(sum(each.larger[row, worse] for each in endings) / whole, 1)
    return Characteristics.model_validate(
        {
            **named(by_look.sum(axis=0)),
            "method": "exact",
            "why": _WHY,
            "success_if_futility_ignored": min(
                sum(each.success_if_ignored[row] for each in endings) / whole, 1
            ),
            "expected_size": sum(size * chance for size, chance in ended.items()),
            "expected_share": dict(zip(protocol.arms, shares.tolist(), strict=True)),
            "looks": [
                AtLook(planned=look, **named(values, Signal.INCONCLUSIVE))
                for look, values in zip(protocol.looks.counts, by_look, strict=True)
            ],
            "sizes": [
                Size(size=size, probability=min(chance, 1))
                for size, chance in ended.items()
                if chance > 1e-12
            ],
            "failures_avoided": (sizes[0] - sizes[1]) * (good_rates[0] - good_rates[1]) / 2,
            "worse_arm_gets_more": gets_more if good_rates[0] != good_rates[1] else None,
        }
    )


def evaluate_adaptive(
    protocol: Protocol, scenarios: Mapping[str, Scenario]
) -> dict[str, Characteristics]:
    """For a protocol that `fits`, and plain scenarios. One pass serves them all."""
    if not all(each.is_plain for each in scenarios.values()):
        raise ValueError("A scenario with priors, delay, loss or drift needs simulation.")
    if not scenarios:
        return {}
    rates = np.array([each.values(protocol.primary, protocol.arms) for each in scenarios.values()])
    good_rates = rates if setup_of(protocol).events_are_good else 1 - rates
    endings = list(_endings(protocol, good_rates))
    return {
        name: _summary(protocol, endings, row, good_rates[row])
        for row, name in enumerate(scenarios)
    }
