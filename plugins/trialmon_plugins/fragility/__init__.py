"""How fragile is this signal? To the outcomes that are missing, and to the prior."""

from .analysis import Fragility

__all__ = ["Fragility"]
