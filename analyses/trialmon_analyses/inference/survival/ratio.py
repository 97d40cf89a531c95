"""The ratio of two arms' hazards or event rates, and vaccine efficacy.

In one piece, with shapes a and rates b, the ratio times b(arm) / b(control) is the odds of a
Beta(a(arm), a(control)). With several pieces the hazard ratio is one ratio common to them all:
the density of its logarithm is the product of the pieces' own, and is log-concave.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import expit, ndtri

from ..basics import Counts, Flags, Floats, Side, opposite
from ..special import log_beta, log_rates, lower_tails
from .hazards import Hazards
from .posterior import Posterior

_NODES, _WEIGHTS = leggauss(12)
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class _LogRatio:
    """The unscaled density of the log ratio. Arrays are by (piece, entry)."""

    arm: Floats
    control: Floats
    shift: Floats

    def take(self, entries: Counts) -> Self:
        return type(self)(self.arm[:, entries], self.control[:, entries], self.shift[:, entries])

    def height(self, u: Floats) -> Floats:
        """The log density, at points by (entry) or (node, entry)."""
        log_p, log_q = log_rates(u[..., None, :] + self.shift)
        return np.asarray((self.arm * log_p + self.control * log_q).sum(axis=-2))

    def slope_and_bend(self, u: Floats) -> tuple[Floats, Floats]:
        p, q = expit(u + self.shift), expit(-u - self.shift)
        bend = ((self.arm + self.control) * p * q).sum(axis=0)
        return (self.arm * q - self.control * p).sum(axis=0), np.maximum(bend, 1e-300)

    def mode(self) -> Floats:
        """Newton's method, damped so that it cannot overshoot. Near the mode is near enough."""
        ahead = (self.arm * expit(-self.shift)).sum(axis=0)
        u: Floats = np.log(ahead / (self.control * expit(self.shift)).sum(axis=0))
        for _ in range(200):
            slope, bend = self.slope_and_bend(u)
            far = slope**2 > 1e-4 * bend
            if not far.any():
                break
            u = u + far * np.copysign(np.log1p(np.abs(slope) / bend), slope)
        return u

    def log_mass(self, start: Floats, direction: Floats | float) -> Floats:
        """From a point outwards, in panels as long as the slope and the bend allow."""
        top, u = self.height(start), start.copy()
        direction = np.broadcast_to(direction, u.shape)
        mass, going = np.zeros(u.shape), np.arange(len(u))
        while len(going):
            part, here, way = self.take(going), u[going], direction[going]
            slope, bend = part.slope_and_bend(here)
            # The bend can grow e-fold in a unit, so a small one promises a long straight stretch.
            straight = np.maximum(1.5, -0.5 * np.log(bend))
            step = np.minimum(straight, 1 / np.maximum(np.sqrt(bend) / 3, np.abs(slope) / 12))
            heights = np.exp(
                part.height(here + way * step * (1 + _NODES[:, None]) / 2) - top[going]
            )
            mass[going] += _WEIGHTS @ heights * step / 2
            u[going] += way * step
            # By concavity, what is left is at most the last height over the slope.
            going = going[heights[-1] > _NEGLIGIBLE * mass[going] * np.maximum(-way * slope, 0)]
        return top + np.log(mass)


@dataclass(frozen=True, eq=False)
class HazardRatio(Posterior):
    """The arm's hazard, or rate of events, over the control's."""

    arm: Hazards
    control: Hazards

    def __post_init__(self) -> None:
        if self.arm.breaks != self.control.breaks:
            raise ValueError("A hazard ratio needs the same pieces in both arms.")

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    @cached_property
    def proper(self) -> Flags:
        return np.asarray(((self.arm.rates > 0) & (self.control.rates > 0)).any(axis=-1))

    @cached_property
    def _log_ratio(self) -> _LogRatio:
        arm, control = self.arm.flat(self.shape), self.control.flat(self.shape)
        # A piece that only one arm has reached compares nothing.
        shared = (arm.rates > 0) & (control.rates > 0)
        shift = np.log(np.where(shared, arm.rates, 1) / np.where(shared, control.rates, 1))
        used = shared | ~self.proper.reshape(-1, 1)
        return _LogRatio((arm.shapes * used).T, (control.shapes * used).T, shift.T)

    @cached_property
    def _mode(self) -> Floats:
        return self._log_ratio.mode()

    @cached_property
    def _log_total(self) -> Floats:
        curve = self._log_ratio
        if not self.arm.breaks:
            return log_beta(curve.arm[0], curve.control[0])
        return np.logaddexp(curve.log_mass(self._mode, -1), curve.log_mass(self._mode, 1))

    def _tail(self, x: float, side: Side) -> Floats:
        curve, u = self._log_ratio, np.full(self.proper.size, np.log(x))
        if self.arm.breaks:
            away = np.where(u > self._mode, 1.0, -1.0)
            outer = np.exp(curve.log_mass(u, away) - self._log_total)
            tail = np.where((away > 0) == (side == "above"), outer, 1 - outer)
        else:
            log_p, log_q = log_rates(u + curve.shift[0])
            a, b = curve.arm[0], curve.control[0]
            tail = lower_tails(*((a, b, log_p, log_q) if side == "below" else (b, a, log_q, log_p)))
        return np.where(self.proper, tail.reshape(self.shape), np.nan)

    def _density(self, x: Floats) -> Floats:
        entries, values, shape = self._entries(x)
        u = np.log(values)
        heights = np.exp(self._log_ratio.take(entries).height(u) - self._log_total[entries] - u)
        return np.where(self.proper.ravel()[entries], heights, np.nan).reshape(shape)

    def _rough_quantile(self, p: Floats) -> Floats:
        bend = self._log_ratio.slope_and_bend(self._mode)[1]
        return np.asarray(np.exp(self._mode + np.clip(ndtri(p) / np.sqrt(bend), -20, 20)))


@dataclass(frozen=True, eq=False)
class Efficacy(Posterior):
    """One minus the ratio."""

    ratio: HazardRatio

    @property
    def support(self) -> tuple[float, float]:
        return -np.inf, 1.0

    @property
    def proper(self) -> Flags:
        return self.ratio.proper

    def _tail(self, x: float, side: Side) -> Floats:
        return self.ratio.tail(1 - x, opposite(side))

    def _density(self, x: Floats) -> Floats:
        return self.ratio._density(1 - x)

    def _rough_quantile(self, p: Floats) -> Floats:
        return 1 - self.ratio.quantile(1 - p)

    def quantile(self, p: Floats | Sequence[float] | float) -> Floats:
        return self._rough_quantile(np.asarray(p, float))
