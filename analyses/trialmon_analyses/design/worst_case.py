"""The highest false-positive rate of a two-arm design, over the control's rate."""

import math
from collections.abc import Callable

import numpy as np

from ..inference import Floats
from ..monitoring.protocol import Protocol, Scenario
from .engines import Summing
from .results import WorstCase
from .stages import Reach, sides_of

_NEARBY = (1, 0.1, 0.05, 0.02, 0.01)  # how far from the scenario's rate to search, as size allows
_PEAKS = 4  # the highest points of the first search, each of which is climbed
_ZOOMS = 3


def _null_line(
    protocol: Protocol, arm: float, control: float
) -> tuple[Callable[[Floats], Floats], tuple[float, float]]:
    """The arm's rate for each of the control's, and the control's possible rates.

    A null with a margin keeps its effect on the scale that the success rule uses.
    """
    rules = [rule for rule in protocol.rules if rule.signal == "success"]
    settings = protocol.analyses[rules[0].when[0].analysis].settings if rules else {}
    scale = settings.get("parameter") if 0 < arm < 1 and 0 < control < 1 else None
    if scale == "ratio":
        return lambda rate: (rate * (arm / control)).clip(0, 1), (0, min(control / arm, 1))
    if scale == "odds_ratio":
        odds = arm / (1 - arm) / (control / (1 - control))
        return lambda rate: (odds * rate / (1 - rate + odds * rate)).clip(0, 1), (0, 1)
    gap = arm - control
    return lambda rate: (rate + gap).clip(0, 1), (max(0, -gap), min(1 - gap, 1))


def worst_case(
    engine: Summing, scenario: Scenario, between: tuple[float, float] = (0, 1)
) -> WorstCase | None:
    """None if the scenario has no control's rate to vary, or the design is too large."""
    protocol, sides = engine.protocol, sides_of(engine.protocol)
    if len(sides) == 1 or scenario.has_priors:
        return None
    arm, control = scenario.values(protocol.primary, sides)
    arm_rate, (least, most) = _null_line(protocol, arm, control)
    for nearby in _NEARBY:
        # The scenario's own rate is always searched.
        low = min(max(least, between[0], control - nearby), control)
        high = max(min(most, between[1], control + nearby), control)
        ends = arm_rate(np.array([low, high])).tolist()
        reach: Reach = (ends[0], ends[1]), (low, high)
        if engine.fits(reach):
            break
    else:
        return None
    success = engine.success_if_futility_ignored(reach)

    def at(angles: Floats) -> Floats:
        rates = np.sin(angles) ** 2
        return success(arm_rate(rates), rates)

    # In the angle whose squared sine is the rate, a count's spread is the same everywhere.
    first, last, own = np.arcsin(np.sqrt([low, high, control]))
    points = 9 + math.ceil(5 * (last - first) * math.sqrt(max(engine.final_sizes)))
    angle, chance = _highest(at, np.union1d(np.linspace(first, last, points), own))
    rate = np.sin(np.array([angle])) ** 2
    rates = dict(zip(sides, [arm_rate(rate).item(), rate.item()], strict=True))
    return WorstCase(false_positives=min(chance, 1), rates=rates, searched=(low, high))


def _highest(height: Callable[[Floats], Floats], points: Floats) -> tuple[float, float]:
    """Where a smooth function is highest, and its height. The points resolve all its peaks."""
    heights = height(points)
    padded = np.pad(heights, 1, constant_values=-1)
    peaks = np.flatnonzero((heights >= padded[:-2]) & (heights >= padded[2:]))
    centres = points[peaks[np.argsort(-heights[peaks], kind="stable")[:_PEAKS]]]
    step = np.diff(points).max(initial=0)
    for _ in range(_ZOOMS):
        tried = (centres[:, None] + step * np.linspace(-1, 1, 13)).clip(points[0], points[-1])
        heights = height(tried.ravel()).reshape(tried.shape)
        centres, step = tried[np.arange(len(tried)), heights.argmax(axis=1)], step / 6
    return float(centres[heights.max(axis=1).argmax()]), float(heights.max())
