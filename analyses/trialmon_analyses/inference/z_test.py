"""Score tests of rates: the z statistics, and the exact chance that two arms end significant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from .basics import TIE, Counts, Flags, Floats, Side, distinct, standardised
from .binomial_test import check_level, first_count
from .edge import chances_past
from .futures import Outlook, Progress


def z_of_rate(events: ArrayLike, known: ArrayLike, null: float) -> Floats:
    expected = np.multiply(known, null)
    return standardised(np.subtract(events, expected), expected * (1 - null))


def z_of_difference(
    events: ArrayLike, known: ArrayLike, control_events: ArrayLike, control_known: ArrayLike
) -> Floats:
    """The pooled z, whose square is Pearson's chi-square. Positive if the arm's rate is higher."""
    x, n, y, m = (
        np.asarray(each, float) for each in (events, known, control_events, control_known)
    )
    both, size = x + y, n + m
    variance = both * (size - both) * (n * m / np.where(size > 0, size, 1))
    return standardised(x * m - y * n, variance)


def p_of_z(z: Floats, side: Side) -> Floats:
    return np.asarray(ndtr(-z if side == "above" else z))


@dataclass(frozen=True)
class TwoRateTest:
    """Rejects equal rates, for the arm's lying on `side` of the control's, by the pooled z."""

    alpha: float
    side: Side = "above"

    def __post_init__(self) -> None:
        check_level(self.alpha, self.side)

    def p_value(
        self,
        events: ArrayLike,
        known: ArrayLike,
        control_events: ArrayLike,
        control_known: ArrayLike,
    ) -> Floats:
        return p_of_z(z_of_difference(events, known, control_events, control_known), self.side)

    def power(self, arm: Progress, control: Progress, outlooks: Sequence[Outlook]) -> Floats:
        """The chance of rejecting at the final sizes, summed over every way to get there.

        It is conditional power if each arm's outlook is a rate, predictive power if a prior.
        """
        if arm.final.ndim == control.final.ndim == 0:
            return self._power(arm, control, outlooks)
        # One region of rejection serves all the tables that end at the same sizes.
        columns = np.broadcast_arrays(
            *(each for side in (arm, control) for each in (side.events, side.known, side.final))
        )
        sides = np.reshape(columns, (2, 3, -1))
        first, which = distinct(*sides[:, 2])
        power = np.empty(which.size)
        for group, member in enumerate(first):
            here = which == group
            alike = [Progress(x[here], n[here], end[member]) for x, n, end in sides]
            power[here] = self._power(alike[0], alike[1], outlooks)
        return power.reshape(columns[0].shape)

    def _edge(self, size: int, control_events: Counts, control_size: int) -> Counts:
        """For each count on the control, the first count on the arm past the change of verdict."""

        def past(events: Counts) -> Flags:
            rejects = self.p_value(events, size, control_events, control_size) <= self.alpha + TIE
            return rejects if self.side == "above" else ~rejects

        return first_count(past, np.full(control_events.size, size))

    def _power(self, arm: Progress, control: Progress, outlooks: Sequence[Outlook]) -> Floats:
        (states, row_of), (controls, column_of) = arm.states(), control.states()
        size, control_size = int(arm.final), int(control.final)
        edge = self._edge(size, np.arange(control_size + 1), control_size)
        power = np.empty((states.events.size, controls.events.size))
        for rows, masses in _final_masses(states, size, outlooks[0]):
            wins = chances_past(masses, edge, self.side)
            for columns, weights in _final_masses(controls, control_size, outlooks[1]):
                won, lost = wins @ weights.T, (1 - wins) @ weights.T
                power[rows, columns] = won / (won + lost)
        return np.asarray(power[row_of, column_of])


def _final_masses(states: Progress, size: int, outlook: Outlook) -> Iterator[tuple[slice, Floats]]:
    """The mass of each final count from 0 to `size`, some states at a time."""
    for rows, masses in states.futures(outlook):
        count, width = masses.shape
        # Subnormal masses would slow the matrix products many times over.
        masses[masses < 1e-150] = 0
        placed = np.zeros((count, size + width))
        np.put_along_axis(placed, states.events[rows, None] + np.arange(width), masses, axis=1)
        yield rows, placed[:, : size + 1]
