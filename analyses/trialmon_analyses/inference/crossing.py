"""Conditional power against group-sequential boundaries, for any z statistic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from .basics import Floats, as_probability
from .normal_steps import REACH, ROOT_2PI, blurred, nodes_between

Drift = float | Literal["trend"]
"""The future effect θ, where E[z] = θ sqrt(information); or the effect estimated so far."""

_STENCIL = np.arange(-3, 5)
_POINTS_PER_SD = 12


@dataclass(frozen=True, eq=False)
class LooksAhead:
    """The information now, and the information and z boundary of each look to come."""

    now: float
    information: Sequence[float]
    boundaries: Sequence[float] | Floats

    def __post_init__(self) -> None:
        if not len(self.information) == len(self.boundaries) > 0:
            raise ValueError(
                "Give one boundary for each look to come, of which there is at least one."
            )
        if not np.all(np.diff([0, self.now, *self.information]) > 0):
            raise ValueError(
                "The information must be positive and rise from each look to the next."
            )

    @cached_property
    def _ahead(self) -> Floats:
        return np.subtract(self.information, self.now, dtype=float)

    def crossed_by(self, z: ArrayLike, drift: Drift) -> Floats:
        """The chance of having crossed a boundary by each look to come, on the last axis."""
        # On the scale of the score, z sqrt(information), the path is a Brownian motion.
        start = np.ravel(z) * math.sqrt(self.now)
        slope = start / self.now if drift == "trend" else np.full(start.size, drift)
        levels = np.multiply(self.boundaries, np.sqrt(self.information))
        alone = ndtr(
            (start[:, None] + np.outer(slope, self._ahead) - levels) / np.sqrt(self._ahead)
        )
        # The answer lies between the greatest of the looks' own chances and their sum.
        crossed = np.maximum.accumulate(alone, axis=1)
        open_ = (np.minimum(alone.cumsum(axis=1), 1) - crossed).max(axis=1) > 1e-13
        if open_.any():
            crossed[open_] = self._followed(start[open_], slope[open_], levels)
        return as_probability(crossed).reshape(*np.shape(z), -1)

    def power(self, z: ArrayLike, drift: Drift) -> Floats:
        """The chance of crossing any boundary to come, for however large a batch.

        It is smooth in z, so it is interpolated from a fixed lattice. A single look takes the
        same route as a whole design, and they agree to about 1e-10.
        """
        narrowest = (np.sqrt(self._ahead * self.now) / self.information).min()
        spacing = float(narrowest) / _POINTS_PER_SD
        position = np.ravel(z) / spacing
        below = np.floor(position)
        cells, which = np.unique(below, return_inverse=True)
        lattice, stencils = np.unique(cells[:, None] + _STENCIL, return_inverse=True)
        values = self.crossed_by(lattice * spacing, drift)[:, -1][stencils.reshape(len(cells), -1)]
        # Each cell's polynomial, about its own first value so that a constant stays exact.
        base = values[:, _STENCIL == 0]
        powers = np.linalg.solve(np.vander(_STENCIL), (values - base).T)
        power = np.polyval(powers[:, which], position - below) + base[which, 0]
        return as_probability(power).reshape(np.shape(z))

    def _followed(self, start: Floats, slope: Floats, levels: Floats) -> Floats:
        """Carry the density of the paths that have not crossed, a column for each start.

        All columns step without drift, so that they share one kernel. The likelihood ratio puts
        each one's drift back.
        """
        ahead, shared = self._ahead, float(slope.min() + slope.max()) / 2
        levels, slope = levels - shared * ahead, slope - shared
        steps = np.sqrt(np.diff(ahead, prepend=0))
        crossing = np.zeros((start.size, ahead.size))
        crossing[:, 0] = ndtr((start + slope * ahead[0] - levels[0]) / steps[0])
        earlier: tuple[Floats, Floats] | None = None
        for look, elapsed in enumerate(ahead[:-1]):
            means, width = start + slope * elapsed, REACH * math.sqrt(elapsed)
            low, high = means.min() - width, min(means.max() + width, levels[look])
            if low >= high:
                break
            step, next_step = steps[look], steps[look + 1]
            nodes, weights = nodes_between(low, high, step, next_step)
            if earlier:
                density = blurred(*earlier, nodes, step, REACH + np.abs(slope).max() * step)
            else:
                density = np.exp(-0.5 * ((nodes[:, None] - start) / step) ** 2) / (step * ROOT_2PI)
            earlier = nodes, weights[:, None] * density
            near = nodes > levels[look + 1] - slope.max() * next_step**2 - REACH * next_step
            there = nodes[near, None]
            ratio = np.exp(np.minimum(slope * (there - start - slope * elapsed / 2), 700))
            beyond = ndtr((there + slope * next_step**2 - levels[look + 1]) / next_step)
            crossing[:, look + 1] = (earlier[1][near] * ratio * beyond).sum(axis=0)
        return crossing.cumsum(axis=1)
