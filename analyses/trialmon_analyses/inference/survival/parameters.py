"""Parameters by name, and claims about them that a final analysis may or may not support."""

import math
from dataclasses import dataclass

import numpy as np

from ..basics import TIE, Flags, Side
from .contrasts import MedianDifference, MedianRatio, SurvivalDifference
from .hazards import Hazards
from .posterior import Posterior
from .ratio import Efficacy, HazardRatio
from .summaries import Hazard, Median, Survival


def posterior_of(name: str, *arms: Hazards, landmark: float = math.nan) -> Posterior:
    """A parameter of one arm, or of an arm against the control. Survival needs a landmark."""
    match name, arms:
        case "hazard" | "rate", [arm]:
            return Hazard(arm)
        case "survival", [arm]:
            return Survival(arm, landmark)
        case "median", [arm]:
            return Median(arm)
        case "hazard_ratio" | "rate_ratio", [arm, control]:
            return HazardRatio(arm, control)
        case "efficacy", [arm, control]:
            return Efficacy(HazardRatio(arm, control))
        case "survival_difference", [arm, control]:
            return SurvivalDifference(Survival(arm, landmark), Survival(control, landmark))
        case "median_difference", [arm, control]:
            return MedianDifference(Median(arm), Median(control))
        case "median_ratio", [arm, control] if arm.breaks or control.breaks:
            return MedianRatio(Median(arm), Median(control))
        case "median_ratio", [arm, control]:
            return HazardRatio(control, arm)
    arms_given = "one arm" if len(arms) == 1 else f"{len(arms)} arms"
    raise ValueError(f"There is no parameter {name!r} of {arms_given}.")


@dataclass(frozen=True)
class HazardClaim:
    """Pr(the parameter is on that side of the cut) is at least the guarantee."""

    parameter: str
    side: Side
    cut: float
    guarantee: float
    landmark: float = math.nan

    def __post_init__(self) -> None:
        if not 0 <= self.guarantee <= 1:
            raise ValueError("A guarantee must lie between 0 and 1.")

    def holds(self, *arms: Hazards) -> Flags:
        """For each entry of the batch. An improper posterior supports no claim."""
        posterior = posterior_of(self.parameter, *arms, landmark=self.landmark)
        return np.asarray(posterior.tail(self.cut, self.side) >= self.guarantee - TIE)
