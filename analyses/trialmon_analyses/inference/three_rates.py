"""Parameters made of a ratio of two rates and an independent third rate.

Given the ratio, such a parameter is on one side of a cut when the third rate is on one side of a
threshold. So a tail is one integral over the log ratio. Its density is tabulated once for each
table of counts, as polynomials on panels, and then serves every cut. Errors are absolute, 1e-9
or less: a smaller tail does not keep its digits.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.polynomial import chebyshev, hermite_e, legendre
from scipy.special import betainc, betaincinv, digamma, ndtr, xlog1py, xlogy, zeta

from .basics import Floats, Side, opposite
from .comparison import Ratio
from .distribution import Distribution
from .rate import BetaPrior, Rate
from .special import log_beta, log_rates, lowest_log_odds

LEAST_SHAPE = 0.5
"""Below this a posterior piles up at 0 or 1, closer than the panels can follow."""

_DEGREE = 17
_KNOTS = chebyshev.chebpts1(_DEGREE + 1)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_KNOTS, _DEGREE))
_POINTS, _WEIGHTS = legendre.leggauss(12)
_DEVIATIONS = np.array([-24, -13, -7.5, -4, -1.3, 1.3, 4, 7.5, 13, 24])

_FEW = 16  # tables that never take the quick rule
_QUICK_ORDERS, _QUICK_AGREEMENT = [(10, 14), (22, 30)], 2e-7
_DEPTH, _QUICK_DEPTH = 32.0, 19.0


@dataclass(frozen=True)
class UniformRate:
    """A rate known only to lie in a range."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 < self.low < self.high < 1:
            raise ValueError("A range of rates must rise, and lie strictly between 0 and 1.")

    def tail(self, x: Floats, side: Side) -> Floats:
        length = x - self.low if side == "below" else self.high - x
        return np.asarray(np.clip(length / (self.high - self.low), 0, 1))

    def density(self, x: Floats) -> Floats:
        return np.asarray(((x > self.low) & (x < self.high)) / (self.high - self.low))

    @cached_property
    def landmarks(self) -> Floats:
        low, high = (math.log(end / (1 - end)) for end in (self.low, self.high))
        return np.exp(log_rates(np.linspace(low, high, math.ceil((high - low) / 2) + 1))[0])


@dataclass(frozen=True)
class _BetaRate:
    a: float
    b: float

    def tail(self, x: Floats, side: Side) -> Floats:
        return betainc(self.a, self.b, x) if side == "below" else betainc(self.b, self.a, 1 - x)

    def density(self, x: Floats) -> Floats:
        inside = np.clip(x, 1e-300, 1 - 1e-16)
        logs = xlogy(self.a - 1, inside) + xlog1py(self.b - 1, -inside)
        return np.asarray(np.exp(logs - log_beta(np.array(self.a), np.array(self.b))) * (x < 1))

    @cached_property
    def landmarks(self) -> Floats:
        """Quantiles between which the tails are smooth; closer together for a skewed beta."""
        scores = np.linspace(-7.5, 7.5, 9 if min(self.a, self.b) > 5 else 25)
        return np.append(betaincinv(self.a, self.b, ndtr(scores)), 1 - 1e-16)

    def rate(self) -> Rate:
        # The whole parts go in as counts, which have no upper limit.
        events, others = math.ceil(self.a) - 1, math.ceil(self.b) - 1
        events, others = events - (self.a - events < 0.5), others - (self.b - others < 0.5)
        return BetaPrior(self.a - events, self.b - others).updated(events, events + others)


Third: TypeAlias = _BetaRate | UniformRate


class _LogRatio:
    """The density of log(top / bottom), on panels that are halved until a polynomial fits."""

    def __init__(self, top: _BetaRate, bottom: _BetaRate, depth: float) -> None:
        """Each rate's tails are followed as far as exp(-depth), and the fit is nearly as close."""
        ratio = Ratio(top.rate(), bottom.rate())
        a, b = np.array([top.a, bottom.a]), np.array([top.b, bottom.b])
        self.mean = float(np.subtract(*(digamma(a) - digamma(a + b))))
        self.sd = math.sqrt((zeta(2, a) - zeta(2, a + b)).sum())
        least = log_rates(lowest_log_odds(a, b, depth))[0]
        most = log_rates(-lowest_log_odds(b, a, depth))[0]
        ends = least[0] - most[1], most[0] - least[1]
        # The density has a kink where the rates are equal.
        edges = np.unique(np.clip([*ends, 0, *(self.mean + self.sd * _DEVIATIONS)], *ends))
        low, high = edges[:-1], edges[1:]
        starts, fits, tolerance = [], [], math.exp(6.5 - depth)
        while low.size:
            middle, half = (low + high) / 2, (high - low) / 2
            cuts = np.exp(middle[:, None] + half[:, None] * _KNOTS)
            heights = ratio.density_to_depth(cuts.ravel(), depth + 8)
            fit = heights.reshape(cuts.shape) * cuts @ _TO_COEFFICIENTS.T
            good = (np.abs(fit[:, -2:]).max(axis=1) * half < tolerance) | (half < 1e-12)
            starts.append(low[good])
            fits.append(fit[good])
            low, high = np.append(low[~good], middle[~good]), np.append(middle[~good], high[~good])
        order = np.argsort(np.concatenate(starts))
        self.edges = np.append(np.concatenate(starts)[order], edges[-1])
        self._fits = np.concatenate(fits)[order].T

    def rule(self, breaks: Floats) -> tuple[Floats, Floats]:
        """Nodes and their masses, indexed by (row of breaks, panel, point)."""
        own = np.broadcast_to(self.edges, (len(breaks), self.edges.size))
        edges = np.sort(np.hstack([own, np.clip(breaks, *self.edges[[0, -1]])]))
        middle, half = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)[..., None] / 2
        nodes = middle[..., None] + half * _POINTS
        panel = self.edges[1:-1].searchsorted(middle)[..., None]
        place = 2 * (nodes - self.edges[panel]) / np.diff(self.edges)[panel] - 1
        heights = chebyshev.chebval(place, self._fits[:, panel], tensor=False)
        return nodes, np.maximum(heights, 0) * half * _WEIGHTS


class OfThreeRates(Distribution):
    """It rises with the ratio. A large batch tries a quicker rule first, good to about 1e-6."""

    def __init__(self, shapes: list[Floats], third: UniformRate | None = None) -> None:
        """`shapes` are a and b of the top, the bottom and, unless it is uniform, the third."""
        columns = np.stack(np.broadcast_arrays(*shapes), axis=-1)
        if not (columns >= LEAST_SHAPE).all():
            raise ValueError(f"Each count plus its prior weight must be at least {LEAST_SHAPE}.")
        self._columns, self._uniform = columns, third

    @abstractmethod
    def _threshold(self, x: Floats, log_ratio: Floats) -> tuple[Floats, Floats]:
        """The third rate at which the parameter is x, and the size of its slope in x."""

    @abstractmethod
    def _log_ratio_at(self, x: Floats, third: Floats) -> Floats:
        """The log ratio at which the parameter is x."""

    def _rises_with_third(self, x: float) -> bool:
        return True

    @property
    def shape(self) -> tuple[int, ...]:
        return self._columns.shape[:-1]

    @property
    def _keeps_small_tails(self) -> bool:
        return False

    def _parts_of(self, row: Floats, depth: float = _DEPTH) -> tuple[_LogRatio, Third]:
        top, bottom, *third = (_BetaRate(*pair) for pair in row.reshape(-1, 2).tolist())
        return _LogRatio(top, bottom, depth), self._uniform or third[0]

    @cached_property
    def _single(self) -> tuple[_LogRatio, Third]:
        return self._parts_of(self._columns)

    def _integral(
        self, parts: tuple[_LogRatio, Third], x: Floats, of: Callable[[Floats, Floats], Floats]
    ) -> Floats:
        ratio, third = parts
        nodes, masses = ratio.rule(self._log_ratio_at(x[:, None], third.landmarks))
        values = of(*self._threshold(x[:, None, None], nodes))
        return np.asarray((masses * values).sum(axis=(1, 2)) / masses.sum(axis=(1, 2)))

    def _tail(self, x: float, side: Side) -> Floats:
        wanted = side if self._rises_with_third(x) else opposite(side)

        def tail(parts: tuple[_LogRatio, Third]) -> Floats:
            return self._integral(parts, np.array([x]), lambda at, _: parts[1].tail(at, wanted))

        if math.prod(self.shape) == 1:
            return tail(self._single).reshape(self.shape)
        flat = self._columns.reshape(-1, self._columns.shape[-1])
        rows, which = np.unique(flat, axis=0, return_inverse=True)
        tails, unsure = np.empty(len(rows)), np.ones(len(rows), bool)
        is_quick = len(rows) > _FEW and not self._uniform
        for orders in _QUICK_ORDERS * is_quick:
            rough, fine = (self._quick_tails(rows[unsure], x, side, order) for order in orders)
            tails[unsure] = fine
            unsure[unsure] = ~(np.abs(fine - rough) < _QUICK_AGREEMENT)
        depth = _QUICK_DEPTH if is_quick else _DEPTH
        tails[unsure] = [tail(self._parts_of(row, depth)).item() for row in rows[unsure]]
        return tails[which].reshape(self.shape)

    def _quick_tails(self, rows: Floats, x: float, side: Side, order: int) -> Floats:
        """A Gauss-Hermite rule over two of the rates, of a tail of the one that matters most."""
        scores, weights = hermite_e.hermegauss(order)
        weights, cut = weights / weights.sum(), np.array(x)
        shapes, which = np.unique(rows.reshape(-1, 2) @ [1, 1j], return_inverse=True)
        quantiles = betaincinv(shapes.real[:, None], shapes.imag[:, None], ndtr(scores.clip(-8, 8)))
        top, bottom, third = quantiles[which.reshape(-1, 3).T]
        needed = self._log_ratio_at(cut, np.minimum(third, 1 - 1e-16))
        terms = np.array([np.log(top), np.log(bottom), needed])
        widest = np.argmax(terms**2 @ weights - (terms @ weights) ** 2, axis=0)
        sides = side, opposite(side), side if self._rises_with_third(x) else opposite(side)
        tails = np.zeros(len(rows))
        for rate in range(3):
            here = widest == rate
            a, b = rows[here, 2 * rate, None], rows[here, 2 * rate + 1, None]
            one, other = np.delete(terms[:, here], rate, axis=0)
            for node, weight in enumerate(weights):
                if rate == 2:
                    at = self._threshold(cut, one[:, node, None] - other)[0]
                else:
                    at = np.exp(np.minimum(one[:, node, None] + (-other if rate else other), 0))
                below = betainc(a, b, at) @ weights
                tails[here] += weight * (below if sides[rate] == "below" else 1 - below)
        return tails

    def _density(self, x: Floats) -> Floats:
        third = self._single[1]
        return self._integral(self._single, x, lambda at, slope: third.density(at) * slope)
