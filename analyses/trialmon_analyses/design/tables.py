"""Tables of counts whose arms differ in size, and their chances under an adaptive rule.

A table's chance is its weight, which the allocator gives it, times the likelihood of its outcomes.
Arrays are indexed by (arm in the protocol's order, table).
"""

from dataclasses import dataclass

import numpy as np

from ..allocation import Latest
from ..inference import Counts, Floats

_CHUNK = 32_768  # likelihoods that stay in the processor's cache


@dataclass(frozen=True)
class Tables:
    events: Counts
    known: Counts
    latest: Latest

    def take(self, tables: Counts | int) -> "Tables":
        latest = Latest(self.latest.arm[tables], self.latest.good[tables])
        return Tables(self.events.take(tables, axis=1), self.known.take(tables, axis=1), latest)

    def highest_chances(self, weights: Floats, lowest: Floats, highest: Floats) -> Floats:
        """The most that each table's chance can be, with each arm's rate somewhere in its range."""
        rates = (self.events / np.maximum(self.known, 1)).clip(lowest[:, None], highest[:, None])
        # The floor stands in for a rate of zero, whose logarithm may be multiplied by no events.
        log_p, log_q = (np.log(np.maximum(each, 1e-300)) for each in (rates, 1 - rates))
        logs = self.events * log_p + (self.known - self.events) * log_q
        return np.asarray(weights * np.exp(logs[0] + logs[1]))

    def weighed(self, weights: Floats, rates: Floats) -> Floats:
        """Sums over the tables, by (row of weights, truth). Rates are by (arm, truth)."""
        counts = np.vstack([self.events, self.known - self.events])
        exponents = np.arange(counts.max(initial=0) + 1)[:, None]
        powers = np.vstack([rates, 1 - rates])[:, None] ** exponents
        sums, step = np.zeros((len(weights), rates.shape[1])), _CHUNK // rates.shape[1] + 1
        for start in range(0, counts.shape[1], step):
            part = slice(start, start + step)
            likelihoods = powers[0].take(counts[0, part], axis=0)
            for power, count in zip(powers[1:], counts[1:, part], strict=True):
                likelihoods *= power.take(count, axis=0)
            sums += weights[:, part] @ likelihoods
        return sums
