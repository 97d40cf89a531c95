"""Spending boundaries and conditional power beside gsDesign and rpact, with nothing cached.

The peers run where Rscript is on the PATH and has them. Their answers are then the check on ours.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.crossing import LooksAhead
from trialmon_analyses.inference.spending import AlphaSpending

from ._r import in_r
from .timing import Row, best_time

TOLERANCE = 5e-5
SCHEDULES = {
    "5 equal": [0.2, 0.4, 0.6, 0.8, 1],
    "5 unequal": [0.15, 0.4, 0.55, 0.85, 1],
    "10 equal": [look / 10 for look in range(1, 11)],
    "10 unequal": [0.1, 0.15, 0.3, 0.35, 0.5, 0.6, 0.75, 0.8, 0.95, 1],
}
FAMILIES = {"obrien_fleming": ("sfLDOF", "asOF"), "pocock": ("sfLDPocock", "asP")}


def _boundaries() -> Iterator[Row]:
    cases = [(family, name) for family in FAMILIES for name in SCHEDULES]
    calls: dict[str, list[str]] = {"gsDesign": [], "rpact": []}
    for family, name in cases:
        function, kind = FAMILIES[family]
        timing = f"c({', '.join(map(str, SCHEDULES[name]))})"
        calls["gsDesign"].append(
            f"gsDesign(k = {len(SCHEDULES[name])}, test.type = 1, timing = {timing},"
            f" sfu = {function})$upper$bound"
        )
        calls["rpact"].append(
            f'getDesignGroupSequential(informationRates = {timing}, typeOfDesign = "{kind}")'
            "$criticalValues"
        )
    peers = {package: in_r(package, each) for package, each in calls.items()}
    for number, (family, name) in enumerate(cases):
        workload = f"W7 {family}, {name} looks"
        ours = partial(AlphaSpending(family).boundaries, SCHEDULES[name])
        # gsDesign's default grid is too coarse to check the earliest boundaries.
        expected = peers["rpact"][number][1:] if peers["rpact"] else None
        seconds = best_time(ours, expected=expected, tolerance=TOLERANCE, spend=0.2)
        for package, goal in [("gsDesign", 5), ("rpact", 2)]:
            if peers[package]:
                yield Row(workload, seconds, package, peers[package][number][0], goal)
        if not peers["gsDesign"] and len(SCHEDULES[name]) == 5:
            yield Row(workload, seconds, "gsDesign", 1.9e-3, goal=None, quoted=True)


def _conditional_power() -> Iterator[Row]:
    later = AlphaSpending().boundaries(SCHEDULES["5 equal"])[2:]

    def ours() -> Floats:
        return LooksAhead(80, [120, 160, 200], later).crossed_by(1.5, 0.2)

    expected = [0.1045308231772244, 0.5249050238812132, 0.7993111799731383]  # rpact 4.4.0
    seconds = best_time(ours, expected=expected, tolerance=1e-5, spend=0.2)
    setup = "design <- gsDesign(k = 5, test.type = 1, sfu = sfLDOF, n.I = 1:5 * 40)"
    for peer, *_ in in_r("gsDesign", ["gsCP(design, 0.2, 2, 1.5)$upper$prob"], setup):
        yield Row("W7cp conditional power", seconds, "gsDesign", peer, goal=2)

    z = np.random.default_rng(0).normal(0, 6, 100_000)
    seconds = best_time(partial(LooksAhead(80, [120, 160, 200], later).power, z, "trend"))
    yield Row("Conditional power of 100,000 tables", seconds, "budget", 0.05)


def rows() -> Iterator[Row]:
    yield from _boundaries()
    yield from _conditional_power()
    fractions = [look / 2_000 for look in range(1, 2_001)]
    seconds = best_time(partial(AlphaSpending().boundaries, fractions))
    yield Row("Boundaries of 2,000 looks", seconds, "budget", 2)
