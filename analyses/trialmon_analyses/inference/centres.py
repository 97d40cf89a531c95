"""A normal hierarchy of log odds, or of log odds ratios, over groups. By quadrature.

Group effects are Normal(mean, spread²). For each spread on a grid, the mean and the effects each
get an even grid, on which the trapezoid rule converges geometrically. docs/methods/centres.md
gives the model.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, sici

from .basics import Counts, Floats, as_probability, distinct
from .bisection import turning_point
from .masses import log_choose
from .special import log_rates

#: Log likelihoods are tabulated here. Beyond, they are straight lines.
_STEP, _STENCIL = 0.125, 8
_TABLE = np.arange(-36, 36 + _STEP, _STEP)
#: From the powers of a place, counted from the middle of a stencil, to the weights of its points.
_LAGRANGE = np.linalg.inv(np.vander(np.arange(_STENCIL) - (_STENCIL - 1) / 2))
#: What is this far below the peak of a log density is left out.
_DEPTH = 24
#: How many spreads from the mean an effect is looked for: usually, and at most.
_REACH, _FURTHEST = 12, 26
#: And how many past anywhere that its own data could draw it.
_PAST_THE_PULL = 7
#: Enough for a quantile to be as right as the probabilities that it comes from.
_HALVINGS = 32
_MEANS, _EFFECTS, _COARSE_STEP = 64, 512, 0.2


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """The groups' log likelihoods of their effects. Those that are alike are of one kind."""

    #: By (point of the table, kind).
    table: Floats
    kind_of: Counts

    @cached_property
    def groups_of_kind(self) -> Counts:
        return np.bincount(self.kind_of, minlength=self.table.shape[1])

    @classmethod
    def of_rates(cls, events: Counts, known: Counts) -> Self:
        log_p, log_q = log_rates(_TABLE[:, None])
        first, kind_of = distinct(events, known)
        return cls(events[first] * log_p + (known - events)[first] * log_q, kind_of)

    @classmethod
    def of_odds_ratios(cls, events: Counts, known: Counts) -> Self:
        """Counts by (arm then control, group). Given a group's events, its own risk drops out."""
        is_telling = events.any(axis=0) & (known - events).any(axis=0) & known.all(axis=0)
        counts = np.vstack([events, known]) * is_telling
        (first, kind_of), columns = distinct(*counts), []
        for seen, other, size, others in counts.T[first].tolist():
            possible = np.arange(max(0, seen + other - others), min(size, seen + other) + 1)
            ways = log_choose(size, possible) + log_choose(others, seen + other - possible)
            columns.append(-_log_sums(ways, possible - seen))
        return cls(np.array(columns).reshape(-1, len(_TABLE)).T.copy(), kind_of)

    @cached_property
    def finest(self) -> float:
        """The narrowest that a group's likelihood is, anywhere that it has weight."""
        bend = -np.diff(self.table, 2, axis=0) / _STEP**2
        near = self.table > self.table.max(axis=0) - 4
        near = near[:-2] | near[1:-1] | near[2:]
        return 1 / math.sqrt(max((bend * near).max(initial=0), 2))

    @cached_property
    def pull(self) -> tuple[float, float]:
        """The lowest and highest effects that any group's likelihood draws it to."""
        likely = self.table > self.table.max(axis=0) - 1
        lowest, highest = _TABLE[likely.argmax(axis=0)], _TABLE[::-1][likely[::-1].argmax(axis=0)]
        return highest.min(initial=0), lowest.max(initial=0)

    def at(self, effects: Floats) -> Floats:
        """By (rising effect, kind), from the polynomial through the table's nearest points."""
        half = _STENCIL // 2
        inside = np.clip(effects, _TABLE[half], _TABLE[-half - 1])
        place = (inside - _TABLE[0]) / _STEP
        first = place.astype(int) - half + 1
        found = np.empty((len(effects), self.table.shape[1]))
        shares = np.vander(place - first - (half - 0.5), _STENCIL) @ _LAGRANGE
        # A few at a time, which lie near the same rows of the table.
        for rows in np.array_split(np.arange(len(effects)), len(effects) // _EFFECTS + 1):
            start, stop = first[rows[0]], first[rows[-1]] + _STENCIL
            weights = np.zeros((len(rows), stop - start))
            columns = first[rows, None] - start + np.arange(_STENCIL)
            np.put_along_axis(weights, columns, shares[rows], axis=1)
            np.matmul(weights, self.table[start:stop], out=found[rows[0] : rows[-1] + 1])
        slopes, past = np.diff(self.table[[0, 1, -2, -1]], axis=0)[::2] / _STEP, effects != inside
        found[past] += (effects - inside)[past, None] * slopes[(effects[past] > 0).astype(int)]
        return found


def _log_sums(ways: Floats, excess: Counts) -> Floats:
    """log Σ exp(ways + excess × effect) at each point of the table, a few points at a time."""
    sums = []
    for effects in np.array_split(_TABLE, min(len(ways) // 200 + 1, len(_TABLE))):
        # The terms that count move up with the effect, so the ends say which they are.
        ends = ways + excess * effects[[0, -1], None]
        counting = np.flatnonzero((ends > ends.max(axis=1, keepdims=True) - 40).any(axis=0))
        some = slice(counting[0], counting[-1] + 1)
        logs = ways[some, None] + excess[some, None] * effects
        top = logs.max(axis=0)
        sums.append(top + np.log(np.exp(np.maximum(logs - top, -50)).sum(axis=0)))
    return np.concatenate(sums)


def _share_below(x: Floats | float, nodes: Floats, step: float) -> Floats:
    """How much of each node's mass is below x, for a smooth density on an even grid."""
    return np.asarray(0.5 + sici(np.pi * np.subtract.outer(x, nodes) / step)[0] / np.pi)


@dataclass(frozen=True, eq=False)
class _Slice:
    """The model at one spread, on an even grid of means."""

    groups: Likelihoods
    spread: float
    #: How far from the mean an effect is looked for.
    reach: float
    mean_sd: float
    means: Floats

    @property
    def step(self) -> float:
        return float(self.means[1] - self.means[0])

    @cached_property
    def effect_step(self) -> float:
        return 0.6 / math.hypot(1 / self.spread, 1 / self.groups.finest)

    @cached_property
    def effects(self) -> Floats:
        return np.arange(self.means[0] - self.reach, self.means[-1] + self.reach, self.effect_step)

    @cached_property
    def _likelihoods(self) -> tuple[Floats, float]:
        """Scaled to a peak of 1 in each group, and the logarithm of all that was taken out."""
        logs = self.groups.at(self.effects)
        tops = logs.max(axis=0)
        logs -= tops
        np.exp(np.maximum(logs, -350, out=logs), out=logs)
        return logs, float(tops @ self.groups.groups_of_kind)

    def _kernels(self) -> Iterator[tuple[slice, slice, Floats]]:
        """The chance of each effect given each mean, in blocks along the diagonal."""
        for start in range(0, len(self.means), _MEANS):
            means = self.means[rows := slice(start, start + _MEANS)]
            columns = slice(*self.effects.searchsorted(means[[0, -1]] + [-self.reach, self.reach]))
            scores = np.subtract.outer(means, self.effects[columns]) / self.spread
            scale = self.effect_step / (self.spread * math.sqrt(2 * math.pi))
            yield rows, columns, scale * np.exp(-np.minimum(scores**2 / 2, 350))

    @cached_property
    def _marginals(self) -> Floats:
        scaled = self._likelihoods[0]
        return np.vstack([kernel @ scaled[columns] for _, columns, kernel in self._kernels()])

    @cached_property
    def log_masses(self) -> Floats:
        prior = math.log(self.step) - (self.means / self.mean_sd) ** 2 / 2
        of_data = np.log(self._marginals) @ self.groups.groups_of_kind + self._likelihoods[1]
        return np.asarray(prior + of_data)

    def effect_masses(self, masses: Floats) -> Floats:
        """By (effect, kind), given the posterior masses of the means."""
        found, shares = np.zeros_like(self._likelihoods[0]), masses[:, None] / self._marginals
        for rows, columns, kernel in self._kernels():
            found[columns] += kernel.T @ shares[rows]
        return found * self._likelihoods[0]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Priors: mean ~ Normal(0, mean_sd²), and spread ~ half-normal(spread_scale)."""

    groups: Likelihoods
    mean_sd: float
    spread_scale: float

    @cached_property
    def _unit(self) -> float:
        """Spreads are this times sinh(t), for evenly spaced t: fine near 0, coarse far out."""
        return min(self.groups.finest, self.spread_scale)

    def _step_for(self, logs: Floats) -> float:
        """As fine as a coarse sweep's log masses bend, and as so many groups ever need."""
        finest = 0.45 / math.sqrt(len(self.groups.kind_of) + 1)
        bends = -np.diff(logs, 2)[logs[1:-1] > logs.max() - _DEPTH / 2] / _COARSE_STEP**2
        needed = 0.45 / math.sqrt(max(bends.max(), 1)) if len(bends) else 0
        return min(0.1, max(finest, needed))

    def _slice(self, t: float, low: float, high: float) -> _Slice:
        """From a guess at the range of the mean, moved until it fits the mass."""
        spread = self._unit * math.sinh(t)
        # A spread far past its prior is being pulled there by groups that lie as far out.
        furthest = spread * min(_REACH + spread / self.spread_scale, _FURTHEST)
        lowest, highest = self.groups.pull
        for _ in range(60):
            reach = min(furthest, max(highest - low, high - lowest) + _PAST_THE_PULL * spread)
            # Means further apart than the spread would leave ripples in the groups' posteriors.
            count = max(_MEANS, math.ceil((high - low) / spread))
            found = _Slice(self.groups, spread, reach, self.mean_sd, np.linspace(low, high, count))
            kept = found.means[found.log_masses > found.log_masses.max() - _DEPTH]
            cut_low, cut_high, width = kept[0] == low, kept[-1] == high, kept[-1] - kept[0]
            if not cut_low and not cut_high and width > 0.55 * (high - low):
                return found
            margin = 0.1 * width + found.step
            low = kept[0] - (high - low if cut_low else margin)
            high = kept[-1] + (high - found.means[0] if cut_high else margin)
        raise ArithmeticError("The posterior of the overall effect could not be located.")

    def _log_masses(self, part: _Slice) -> Floats:
        prior = -((part.spread / self.spread_scale) ** 2) / 2
        return part.log_masses + prior + math.log(math.hypot(part.spread, self._unit))

    def _sweep(self, places: Floats, low: float, high: float) -> list[_Slice]:
        """From large spreads to small, until the data rule smaller ones out."""
        slices, peak = [], -math.inf
        for t in places:
            slices.append(self._slice(t, low, high))
            height = self._log_masses(slices[-1]).max()
            if height < (peak := max(peak, height)) - 2 * _DEPTH:
                break
            low, high = slices[-1].means[[0, -1]]
        return slices

    @cached_property
    def _places(self) -> tuple[Floats, float, _Slice]:
        """The t that matter, from a coarse sweep downwards; their step; the slice at their top."""
        top = math.asinh(max(9 * self.spread_scale, 4) / self._unit)
        while True:
            coarse = np.arange(top, _COARSE_STEP / 2, -_COARSE_STEP)
            slices = self._sweep(coarse, -8 * self.mean_sd, 8 * self.mean_sd)
            logs = np.array([np.logaddexp.reduce(self._log_masses(each)) for each in slices])
            kept = np.flatnonzero(logs > logs.max() - _DEPTH)
            if kept[0] > 0:
                break
            top += 1  # the data ask for more spread than the prior allowed for
        least = coarse[kept[-1] + 1] if kept[-1] + 1 < len(coarse) else 0
        step = self._step_for(logs)
        steps = np.arange(math.ceil(coarse[kept[0] - 1] / step), least // step - 1, -1)
        return (steps + 0.5) * step, step, slices[kept[0] - 1]

    @cached_property
    def _posterior(self) -> list[tuple[_Slice, Floats]]:
        places, _, first = self._places
        slices = self._sweep(places, first.means[0], first.means[-1])
        logs = [self._log_masses(each) for each in slices]
        total = np.logaddexp.reduce(np.concatenate(logs))
        return [(part, np.exp(own - total)) for part, own in zip(slices, logs, strict=True)]

    @cached_property
    def _means(self) -> tuple[Floats, Floats, Floats]:
        """Every node of the mean that has mass: its place, its grid's step and its mass."""
        nodes = [(part.means, np.full(len(own), part.step), own) for part, own in self._posterior]
        means, steps, masses = np.hstack(nodes)
        return means[masses > 1e-15], steps[masses > 1e-15], masses[masses > 1e-15]

    def mean_below(self, x: float) -> float:
        means, steps, masses = self._means
        return float(as_probability(_share_below(0.0, (means - x) / steps, 1) @ masses))

    def spread_below(self, x: float) -> float:
        t, (places, step, _) = math.asinh(x / self._unit), self._places
        places = places[: len(self._posterior)]
        # The density is even in t, so each node has a mirror image.
        shares = _share_below(t, places, step) - _share_below(-t, places, step)
        return float(as_probability(shares @ [own.sum() for _, own in self._posterior]))

    def mean_quantile(self, p: float) -> float:
        means = self._means[0]
        return turning_point(lambda x: self.mean_below(x) > p, means.min(), means.max(), _HALVINGS)

    def spread_quantile(self, p: float) -> float:
        widest = self._posterior[0][0].spread
        return turning_point(lambda x: self.spread_below(x) > p, 0, widest, _HALVINGS)

    @cached_property
    def _effects(self) -> list[tuple[Floats, float, Floats]]:
        """For each spread: effects, their step, and their masses by (effect, kind)."""
        found = []
        for part, own in self._posterior:
            masses = part.effect_masses(own)
            if (kept := masses.max(axis=1, initial=0) > 1e-13).any():
                found.append((part.effects[kept], part.effect_step, masses[kept]))
        return found

    def effects_below(self, x: Floats | float) -> Floats:
        """By (x, group): the probability that the group's effect is below x."""
        return self._kinds_below(x)[..., self.groups.kind_of]

    def _kinds_below(self, x: Floats | float) -> Floats:
        parts = (_share_below(x, nodes, step) @ masses for nodes, step, masses in self._effects)
        return as_probability(np.asarray(sum(parts)))

    def effect_quantiles(self, levels: Sequence[float]) -> Floats:
        """By (level, group), for levels from 0.01 to 0.99."""
        mean, square = (
            np.sum([nodes**power @ masses for nodes, _, masses in self._effects], axis=0)
            for power in (1, 2)
        )
        sd = np.sqrt(square - mean**2)
        # Steps that are powers of two, so that groups share most of their points.
        step = 2 ** np.floor(np.log2(sd / 8))
        points = (np.round(mean / step) + np.arange(-80, 81)[:, None]) * step
        shared, which = np.unique(points, return_inverse=True)
        below = np.take_along_axis(self._kinds_below(shared), which.reshape(points.shape), axis=0)
        scores = np.maximum.accumulate(ndtri(np.clip(below, 1e-5, 1 - 1e-5)))
        wanted = ndtri(np.asarray(levels))
        found = [np.interp(wanted, *own) for own in zip(scores.T, points.T, strict=True)]
        return np.array(found)[self.groups.kind_of].T
