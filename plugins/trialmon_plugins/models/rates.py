"""A binary endpoint, or anything else that counts events among the known outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trialmon_analyses.inference import (
    Alternative,
    Counts,
    Floats,
    log_bf_equal_rates,
    log_bf_point_null,
    probability_best,
)
from trialmon_analyses.inference.best import QUICK_ERROR, SMALL_BATCH
from trialmon_analyses.inference.z_test import z_of_difference, z_of_rate
from trialmon_analyses.monitoring import Beta, Context
from trialmon_analyses.problems import Problem

from ..parameters import Parameter
from .base import Model
from .rate_parameters import PARAMETERS, Events


def _z(arms: Sequence[tuple[Any, Any]], null: float | None) -> Floats:
    return z_of_difference(*arms[0], *arms[1]) if null is None else z_of_rate(*arms[0], null)


class Rates(Model):
    unit = "rate"

    @property
    def events(self) -> Events:
        return Events()

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return {name: replace(each, events=self.events) for name, each in PARAMETERS.items()}

    @property
    def quantity(self) -> str:
        return f"{self.events.name(self.question)} rate"

    @property
    def direction(self) -> int:
        return self.events.direction(self.question)

    def _hint(self) -> str:
        hint = " To compare it with an uncertain rate, give the endpoint"
        alone = len(self.question.arms) == 1 and not self.categories
        return f"{hint} `historical = {{ beta = [a, b] }}`." * alone

    def _null_objection(self, null: Any) -> str:
        is_rate = isinstance(null, float) and 0 < null < 1
        return "" if is_rate else "This should be a rate greater than 0 and less than 1."

    def bayes_factor_problems(self, prior: Any, alternative: Alternative) -> Iterator[Problem]:
        if not isinstance(prior, Beta):
            yield Problem("prior", "A rate takes a prior such as { beta = [1, 1] }.")

    def bayes_factor_prior(self, stated: Any) -> Any:
        return stated or Beta(beta=((1.0, 1.0),))

    def log_bayes_factor(
        self, context: Context, null: Any, prior: Beta, alternative: Alternative
    ) -> Floats:
        arms = self.events.counts(context)
        if null is not None:
            return log_bf_point_null(*arms[0], null, prior.distribution, alternative)
        return log_bf_equal_rates(*arms[0], *arms[1], prior.distribution, alternative)

    def best(self, context: Context, thresholds: Sequence[Sequence[float]]) -> Floats:
        rates, highest = self.events.rates(context), self.direction > 0
        best = probability_best(rates, highest=highest, active=context.cut.active)
        if best[..., 0].size <= SMALL_BATCH:
            return best
        # Recompute with care wherever a large batch could decide otherwise than a live look.
        shape = best.shape[:-1]
        active = [np.broadcast_to(context.cut.is_active(arm), shape) for arm in range(len(rates))]
        close = np.zeros(shape, bool)
        for arm, own in enumerate(thresholds):
            for threshold in own:
                close |= active[arm] & (np.abs(best[..., arm] - threshold) < QUICK_ERROR)
        if close.any():
            calls = [
                rate.prior.updated(
                    *(np.broadcast_to(x, shape)[close] for x in (rate.events, rate.total))
                )
                for rate in rates
            ]
            flags = [each[close] for each in active]
            best[close] = probability_best(calls, highest=highest, active=flags, careful=True)
        return best

    def name_of_z(self) -> str:
        return "pooled z statistic" if len(self.question.arms) == 2 else "score z statistic"

    def z(self, context: Context, null: float | None) -> Floats:
        return _z(self.events.counts(context), null)

    def assumed_problems(self) -> Iterator[Problem]:
        protocol = self.question.protocol
        if protocol.looks.count == "events" and self.question.endpoint_name != protocol.primary:
            cause = "The looks count another endpoint's events, whose pace these rates do not give."
            yield Problem("assumed", cause)

    def drift(self, assumed: Mapping[str, float], null: float | None) -> float:
        protocol = self.question.protocol
        shares = dict(zip(protocol.arms, protocol.ratio, strict=True))
        # The looks count over all the arms, and not only those compared.
        by_events = protocol.looks.count == "events"
        count = sum(share * (assumed[arm] if by_events else 1) for arm, share in shares.items())
        sizes = {arm: shares[arm] / (count or 1) for arm in self.question.arms}
        return float(_z([(size * assumed[arm], size) for arm, size in sizes.items()], null))

    def table(self, context: Context) -> Counts:
        cells = [x for yes, known in self.events.counts(context) for x in (yes, known - yes)]
        flat = np.stack(np.broadcast_arrays(*cells), axis=-1)
        return flat.reshape(*flat.shape[:-1], -1, 2)
