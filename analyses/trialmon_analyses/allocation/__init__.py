"""Which arm a participant goes to."""

from .contract import ALLOCATORS, Allocator
from .places import fill_places

__all__ = ["ALLOCATORS", "Allocator", "fill_places"]
