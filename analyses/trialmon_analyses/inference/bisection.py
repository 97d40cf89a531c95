"""Bisection, for searches too cheap to be worth loading scipy.optimize."""

from collections.abc import Callable


def turning_point(
    past: Callable[[float], bool], low: float, high: float, halvings: int = 56
) -> float:
    """Where a condition that is false at `low` turns true for good, to the last digit or so."""
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = (low, middle) if past(middle) else (middle, high)
    return (low + high) / 2
