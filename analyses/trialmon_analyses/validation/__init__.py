"""Reference values from elsewhere, computed again on this installation: see docs/validation.md."""

from . import designs, means_and_tables, peers, proportions  # noqa: F401  (they add their solvers)
from .comparing import Figure, Result, recompute
from .reference import COLLECTIONS, Reference, references

__all__ = ["COLLECTIONS", "Figure", "Reference", "Result", "recompute", "references"]
