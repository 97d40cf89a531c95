"""Bayes factors for rates, as natural logarithms, and the words for their size."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .basics import TIE, Counts, Floats
from .comparison import Difference
from .rate import UNIFORM, BetaPrior

Alternative: TypeAlias = Literal["two_sided", "above", "below"]

EVIDENCE_SCALE = ((1, "negligible"), (3, "positive"), (20, "strong"), (150, "very strong"))
"""Noël's scale: the Bayes factor, in favour of either side, from which each word applies."""


@dataclass(frozen=True)
class Evidence:
    strength: str
    favours: Literal["alternative", "null"]


def evidence_of(log_bf10: float) -> Evidence:
    """A factor on a bound takes the stronger word, and a factor of 1 leaves the null standing."""
    if math.isnan(log_bf10):
        raise ValueError("A Bayes factor must be a number.")
    reached = [name for bound, name in EVIDENCE_SCALE if abs(log_bf10) >= math.log(bound) - TIE]
    return Evidence(reached[-1], "alternative" if log_bf10 > TIE else "null")


def log_bf_point_null(
    events: int | Counts,
    total: int | Counts,
    null: float,
    prior: BetaPrior = UNIFORM,
    alternative: Alternative = "two_sided",
) -> Floats:
    """The evidence for a rate drawn from the prior, or one side of it, against rate = null."""
    check_alternative(alternative)
    if not 0 < null < 1:
        raise ValueError("The null rate must lie strictly between 0 and 1.")
    rate = prior.updated(events, total)
    log_null = rate.events * math.log(null) + (rate.total - rate.events) * math.log1p(-null)
    log_bf = rate.log_marginal() - log_null
    if alternative != "two_sided":
        before = prior.updated(0, 0)
        log_bf = log_bf + rate.log_tail(null, alternative) - before.log_tail(null, alternative)
    return np.asarray(log_bf)


def log_bf_equal_rates(
    arm_events: int | Counts,
    arm_total: int | Counts,
    control_events: int | Counts,
    control_total: int | Counts,
    prior: BetaPrior = UNIFORM,
    alternative: Alternative = "two_sided",
) -> Floats:
    """The evidence for two rates, each drawn from the prior, against one common rate."""
    check_alternative(alternative)
    arm, control = (
        prior.updated(arm_events, arm_total),
        prior.updated(control_events, control_total),
    )
    pooled = prior.updated(arm.events + control.events, arm.total + control.total)
    log_bf = arm.log_marginal() + control.log_marginal() - pooled.log_marginal()
    if alternative != "two_sided":
        # The arms share a prior, so each order of their rates starts at one half.
        log_bf = log_bf + Difference(arm, control).log_superiority(alternative) + math.log(2)
    return np.asarray(log_bf)


def check_alternative(alternative: str) -> None:
    if alternative not in ("two_sided", "above", "below"):
        raise ValueError(
            f'The alternative must be "two_sided", "above" or "below", not {alternative!r}.'
        )
