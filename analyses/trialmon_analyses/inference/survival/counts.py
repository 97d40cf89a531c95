"""Exact forecasts for counts of events over exposure."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammainccinv

from ..basics import Counts, Flags, Floats, as_counts, as_probability
from ..masses import log_choose
from ..special import log_beta
from .hazards import Hazards
from .parameters import HazardClaim

#: The most counts of the control that are summed over, and the most events in an arm.
MOST_TERMS, MOST_EVENTS = 200_000, 2**40
_LEFT_OUT = 1e-30


class TooFarAhead(ValueError):
    """More counts could come than a forecast sums over."""


def _with(arm: Hazards, events: Counts | Floats, exposure: Floats | float) -> Hazards:
    """The posteriors after further events, which are on a new last axis of the batch."""
    shapes, rates = np.broadcast_arrays(arm.shapes + events, arm.rates + exposure)
    return Hazards(shapes[..., None], rates[..., None])


def _constant(arms: Sequence[Hazards]) -> None:
    if any(arm.breaks for arm in arms):
        raise ValueError("Counts over exposure have one rate for each arm, and no pieces.")


def forecast_at_events(
    claim: HazardClaim, arm: Hazards, control: Hazards, more: ArrayLike
) -> Floats:
    """The chance of the claim about a rate ratio or efficacy after `more` events in all. Batched.

    Exposure keeps its present split between the arms, so the events split beta-binomially.
    """
    _constant([arm, control])
    left = as_counts(np.asarray(more), "The number of events to come")[..., None]
    on_arm = np.arange(left.max(initial=0) + 1)
    final = _with(arm, on_arm, 0), _with(control, np.maximum(left - on_arm, 0), 0)
    ends = log_beta(final[0].shapes[..., 0], final[1].shapes[..., 0])
    masses = np.exp(log_choose(left, on_arm) + ends - log_beta(arm.shapes, control.shapes))
    chance = as_probability((masses * claim.holds(*final)).sum(axis=-1))
    return np.where(arm.proper & control.proper, chance, np.nan)


def _first(holds: Callable[[Floats], Flags]) -> Floats:
    """The least count at which something holds that then holds for good, or `MOST_EVENTS`."""
    high = np.where(holds(np.zeros(1)), 0.0, 1.0)
    while (short := ~holds(high) & (high < MOST_EVENTS)).any():
        high = np.where(short, 4 * high, high)
    low = np.where(high > 1, high // 4, high - 1)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        found = holds(middle)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return high


def _masses_to_come(arm: Hazards, more: Floats) -> Floats:
    """The negative binomial masses of 0, 1, ... events in further exposure."""
    mean = gammainccinv(arm.shapes, _LEFT_OUT) * more / arm.rates
    longest = (mean + 12 * np.sqrt(mean) + 70 * (more > 0)).max(initial=0)
    if longest > MOST_TERMS:
        raise TooFarAhead("There is too little exposure so far to forecast so much more of it.")
    count = np.arange(int(longest) + 1.0)
    share = np.maximum(more / (arm.rates + more), 1e-300)
    orders = -np.log(arm.shapes + count) - log_beta(arm.shapes, count + 1)
    return np.asarray(np.exp(orders + count * np.log(share) + arm.shapes * np.log1p(-share)))


def forecast_at_exposure(
    claim: HazardClaim, arms: Sequence[Hazards], more: Sequence[ArrayLike]
) -> Floats:
    """The chance of the claim after `more` exposure in (arm,) or (arm, control). Batched."""
    _constant(arms)
    further = [np.asarray(each, float)[..., None] for each in more]
    if not all(np.all((each >= 0) & np.isfinite(each)) for each in further):
        raise ValueError("The exposure to come is a number, and cannot be negative.")
    proper = arms[0].proper & arms[-1].proper
    arm, *others = (Hazards(each.shapes, np.where(each.rates > 0, each.rates, 1)) for each in arms)
    masses, control = np.ones(1), []
    if others:
        masses = _masses_to_come(others[0], further[1])
        control = [_with(others[0], np.arange(masses.shape[-1]), further[1])]
    # The claim holds from some count of the arm on, or else up to one.
    wants_many = (claim.side == "above") == (claim.parameter != "efficacy")
    edge = _first(lambda count: claim.holds(_with(arm, count, further[0]), *control) == wants_many)
    total, safe = arm.rates + further[0], np.maximum(edge, 1)
    if wants_many:
        wins = np.where(edge > 0, betainc(safe, arm.shapes, further[0] / total), 1)
    else:
        wins = np.where(edge > 0, betainc(arm.shapes, safe, arm.rates / total), 0)
    return np.where(proper, as_probability((masses * wins).sum(axis=-1)), np.nan)
