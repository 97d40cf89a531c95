"""The signals of tables whose arms differ in size, as they do under an adaptive rule."""

import numpy as np

from ..monitoring.analyses import BoundAnalysis
from ..monitoring.cut import Cut
from ..monitoring.endpoints import BinaryTotals
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place
from .signal_maps import Codes, Values, computed, judged
from .tables import Tables


def signals_of(rulebook: Rulebook, place: Place, tables: Tables) -> tuple[Codes, Codes]:
    """Each table's code with futility obeyed, and with non-binding futility ignored."""

    def cut_of(some: Tables) -> Cut:
        arms = tuple(map(BinaryTotals.of, some.events, some.known))
        return Cut({rulebook.protocol.primary: arms}, latest=some.latest)

    cut, shape = cut_of(tables), tables.events.shape[1:]

    def values(analysis: BoundAnalysis, wanted: set[str]) -> Values:
        return computed(analysis, cut, place, wanted, shape)

    if not tables.events.size:
        return np.zeros(0, np.uint8), np.zeros(0, np.uint8)
    return judged(rulebook, place, cut, shape, values, lambda table: cut_of(tables.take(table)))
