"""A yes-or-no endpoint: the truth is each arm's rate, or a beta prior for it."""

from ..endpoints import Beta
from .base import Nature


class BinaryNature(Nature):
    def objection(self, truth: float | Beta, drift: float) -> str:
        if isinstance(truth, Beta):
            return "" if abs(drift) < 1 else f"A rate cannot drift by {drift:g}."
        if not 0 <= truth <= 1:
            return f"A rate lies between 0 and 1, not {truth:g}."
        if not 0 <= round(truth + drift, 12) <= 1:
            return f"A drift of {drift:g} takes this rate to {truth + drift:g}, outside 0 to 1."
        return ""
