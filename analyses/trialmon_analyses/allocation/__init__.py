"""Which arm a participant goes to."""

from .contract import ALLOCATORS, Allocator, Changes, Memory
from .draws import SECRET_BYTES, keyed_draw, kit_code, pick
from .places import fill_places
from .standing import NO_ARM, Latest, Results, Setup, Standing
from .strata import Strata

__all__ = [
    "ALLOCATORS",
    "NO_ARM",
    "SECRET_BYTES",
    "Allocator",
    "Changes",
    "Latest",
    "Memory",
    "Results",
    "Setup",
    "Standing",
    "Strata",
    "fill_places",
    "keyed_draw",
    "kit_code",
    "pick",
]
