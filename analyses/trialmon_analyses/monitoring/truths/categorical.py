"""Categories: the truth is each one's probability on an arm, or a Dirichlet prior for them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...inference import Counts, Floats
from ...phrasing import as_written
from ..endpoints import CategoricalTotals, Dirichlet, Totals
from .base import OutcomeNature

Fixed = tuple[float, ...]
Stated = Fixed | Dirichlet
#: Probabilities copied from a table to three decimals may miss 1 by this much.
_ROUNDING = 0.005


class CategoricalNature(OutcomeNature):
    sums_type = np.int64
    measures = ("mean category", "difference in mean categories")
    help = "Each category's probability, in their order, such as 0.2, 0.5, 0.3."
    example = "a probability for each category, such as [0.2, 0.5, 0.3]"
    forecast_seconds = 600e-6

    @staticmethod
    def parsed(given: Any) -> Stated | None:
        if isinstance(given, Dirichlet) or (isinstance(given, dict) and "dirichlet" in given):
            return Dirichlet.model_validate(given)
        if isinstance(given, list | tuple) and all(type(each) in {int, float} for each in given):
            return tuple(map(float, given))
        return None

    @property
    def _size(self) -> int:
        return len(self.endpoint.categories)

    def objection(self, truth: Stated, drift: float) -> str:
        if drift:
            return "The probabilities of categories cannot drift."
        if isinstance(truth, Dirichlet):
            return truth.objection(self._size)
        if len(truth) != self._size or not all(0 <= each <= 1 for each in truth):
            return f"Give a probability from 0 to 1 for each of the {self._size} categories."
        if not math.isclose(sum(truth), 1, abs_tol=_ROUNDING):
            return f"These probabilities add up to {sum(truth):g}, not to 1."
        return ""

    @staticmethod
    def is_prior(truth: Stated) -> bool:
        return isinstance(truth, Dirichlet)

    @staticmethod
    def describe(truth: Stated) -> str:
        return "a prior" if isinstance(truth, Dirichlet) else "/".join(map(as_written, truth))

    def between(self, start: Fixed, end: Fixed, share: float) -> Fixed:
        return tuple(round(a + share * (b - a), 12) for a, b in zip(start, end, strict=True))

    def effect(self, arm: Fixed, control: Fixed | None = None) -> float | None:
        """Ordered categories are numbered from 1."""
        gaps = np.subtract(arm, control or 0)
        return float(gaps @ np.arange(1, self._size + 1)) if self.endpoint.ordered else None

    def parameters(self, truths: Sequence[Stated], trials: int, rng: np.random.Generator) -> Floats:
        def of(truth: Stated) -> Floats:
            if isinstance(truth, Dirichlet):
                return rng.dirichlet(truth.shapes(self._size), trials).T
            return np.outer(np.divide(truth, sum(truth)), np.ones(trials))

        return np.stack([of(truth) for truth in truths], axis=1)

    def outcomes(
        self, parameters: Floats, drift: Any, rng: np.random.Generator
    ) -> tuple[Floats, None]:
        passed = parameters[:-1].cumsum(axis=0) <= rng.random(parameters.shape[1])
        return passed.sum(axis=0, dtype=float), None

    def statistics(self, outcomes: Floats, extra: Floats | None = None) -> Counts:
        return np.equal.outer(np.arange(self._size), outcomes).astype(np.int64)

    def sums(self, parameters: Floats, sizes: Counts, rng: np.random.Generator) -> Counts:
        return np.moveaxis(rng.multinomial(sizes, np.moveaxis(parameters, 0, -1)), -1, 0)

    def totals(self, counts: Totals, sums: Counts) -> CategoricalTotals:
        table = np.moveaxis(sums, 0, -1)
        return CategoricalTotals(counts.enrolled, counts.known, counts.pending, counts.lost, table)
