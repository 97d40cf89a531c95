"""Searches over whole numbers, where each try is dear and a good guess is at hand."""

from bisect import bisect_left
from collections.abc import Callable


def first_that(holds: Callable[[int], bool], among: range, guess: int, stride: int) -> int | None:
    """The first number for which `holds` is true, if it stays true from there on.

    Strides double outwards from the guess until they cross the answer, and then it is bisected.
    """
    low, high = -1, len(among)  # it fails at `low`, and holds at `high`
    place = min(bisect_left(among, guess), len(among) - 1)
    while high - low > 1:
        if holds(among[place]):
            high, place = place, place - stride
        else:
            low, place = place, place + stride
        stride *= 2
        if low >= 0 and high < len(among):
            place = (low + high) // 2
        place = min(max(place, low + 1), high - 1)
    return among[high] if high < len(among) else None


def teeth(
    holds: Callable[[int], bool], among: range, crossing: int, patience: int
) -> tuple[int, int | None, int]:
    """Near a crossing of a saw-tooth: the first that holds, where it stays, and the last tried.

    Each direction is given up after `patience` numbers in a row that change nothing.
    """
    first = place = among.index(crossing)
    while place > max(first - patience, 0):
        place -= 1
        first = place if holds(among[place]) else first
    steady = place = among.index(crossing)
    while place < min(steady + patience, len(among) - 1):
        place += 1
        steady = steady if holds(among[place]) else place + 1
    return among[first], among[steady] if steady < len(among) else None, among[place]
