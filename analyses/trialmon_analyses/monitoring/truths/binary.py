"""A yes-or-no endpoint: the truth is each arm's rate, or a beta prior for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...inference import Counts, Floats
from ...phrasing import as_written
from ..endpoints import Beta, BinaryTotals, Totals
from .base import OutcomeNature


class BinaryNature(OutcomeNature):
    sums_type = np.int64
    measures = ("rate", "difference in rates")
    help = "Each arm's rate, such as 0.3, or a prior for it, such as beta = [3, 7]."
    example = "a number, or a prior such as { beta = [3, 7] }"

    @staticmethod
    def parsed(given: Any) -> float | Beta | None:
        if isinstance(given, Beta) or (
            isinstance(given, dict) and given.keys() & Beta.model_fields
        ):
            return Beta.model_validate(given)
        is_number = isinstance(given, int | float) and not isinstance(given, bool)
        return float(given) if is_number else None

    @staticmethod
    def is_prior(truth: float | Beta) -> bool:
        return isinstance(truth, Beta)

    @staticmethod
    def describe(truth: float | Beta) -> str:
        return "a prior" if isinstance(truth, Beta) else as_written(truth)

    def objection(self, truth: float | Beta, drift: float) -> str:
        if isinstance(truth, Beta):
            return "" if abs(drift) < 1 else f"A rate cannot drift by {drift:g}."
        if not 0 <= truth <= 1:
            return f"A rate lies between 0 and 1, not {truth:g}."
        if not 0 <= round(truth + drift, 12) <= 1:
            return f"A drift of {drift:g} takes this rate to {truth + drift:g}, outside 0 to 1."
        return ""

    def between(self, start: float, end: float, share: float) -> float:
        return round(start + share * (end - start), 12)

    def effect(self, arm: float, control: float | None = None) -> float:
        return arm - (control or 0)

    def parameters(
        self, truths: Sequence[float | Beta], trials: int, rng: np.random.Generator
    ) -> Floats:
        def rates(truth: float | Beta) -> Floats:
            if not isinstance(truth, Beta):
                return np.full(trials, truth)
            prior = truth.distribution
            a, b = np.array(prior.shapes)[rng.choice(len(prior.shapes), trials, p=prior.weights)].T
            return np.asarray(rng.beta(a, b))

        return np.array([rates(truth) for truth in truths])

    def outcomes(
        self, parameters: Floats, drift: Any, rng: np.random.Generator
    ) -> tuple[Floats, None]:
        return np.asarray(rng.random(len(parameters)) < parameters + drift, float), None

    def statistics(self, outcomes: Floats, extra: Floats | None = None) -> Counts:
        return outcomes.astype(np.int64)[None]

    def sums(self, parameters: Floats, sizes: Counts, rng: np.random.Generator) -> Counts:
        return rng.binomial(sizes, parameters)[None]

    def totals(self, counts: Totals, sums: Counts) -> BinaryTotals:
        return BinaryTotals(counts.enrolled, counts.known, counts.pending, counts.lost, sums[0])

    def event_chance(self, truth: float | Beta, drift: float) -> float:
        return 0.0 if isinstance(truth, Beta) else truth + min(drift, 0)

    def failure_chances(self, parameters: Floats) -> Floats | None:
        return {"higher": 1 - parameters, "lower": parameters}.get(self.endpoint.better)
