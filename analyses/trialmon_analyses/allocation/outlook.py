"""What is still to come in a trial under an adaptive rule, and futures drawn from it."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ..inference import Counts, Flags, Floats, Rate
from .contract import Allocator
from .draws import pick
from .standing import NO_ARM, Latest, Results, Setup, Standing


@dataclass(frozen=True, eq=False)
class Outlook:
    """A flat batch of trials, on the last axis. What is by arm has the arms first.

    Pending outcomes come in first, in order of enrolment. Every later one is known at once.
    """

    allocator: Allocator
    setup: Setup
    assigned: Counts
    good: Counts
    bad: Counts
    pending: Counts
    active: Counts
    latest_arm: Counts
    latest_good: Counts
    #: The arm of the last pending participant, where it is known.
    last_pending: Counts
    #: How many more will be enrolled.
    places: Counts
    #: For each interim look to come, how many of those places are filled before it.
    looks: Counts

    @property
    def arrays(self) -> dict[str, Counts]:
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}

    def __len__(self) -> int:
        return len(self.places)

    def take(self, trials: Counts) -> Self:
        taken = (each.take(trials, axis=-1) for each in self.arrays.values())
        return type(self)(self.allocator, self.setup, *taken)

    @property
    def standing(self) -> Standing:
        """As if a look were held now."""
        now, latest = Results(self.good, self.bad), Latest(self.latest_arm, self.latest_good > 0)
        active = None if self.active.all() else self.active > 0
        return Standing(self.setup, self.assigned, now, now, latest, active)

    @property
    def last_pending_chances(self) -> Floats:
        """Each arm's chance of having the last pending participant; all 0 if none is pending."""
        told = np.equal.outer(np.arange(self.setup.arms), self.last_pending) & (self.pending > 0)
        weights = np.where(told.any(axis=0), told, self.pending)
        return np.asarray(weights / np.maximum(weights.sum(axis=0), 1))

    @property
    def updates(self) -> int:
        """How often a simulated future asks the allocator."""
        if self.allocator.changes == "every_outcome":
            return int(self.places.max(initial=0))
        return len(self.looks) + 1

    def future(self, rng: np.random.Generator) -> Standing:
        """For each trial, one standing that it may end on, with rates from their posteriors."""
        standing = self.standing
        rates = np.array([draw_rates(rate, rng) for rate in standing.now.rates(self.setup)])
        good_rates = rates if self.setup.events_are_good else 1 - rates
        good = rng.binomial(self.pending, good_rates)
        standing = replace(
            standing,
            now=Results(self.good + good, self.bad + self.pending - good),
            latest=self._latest_after(good, rng),
        )
        if self.allocator.changes == "every_outcome":
            return self._one_by_one(standing, good_rates, rng)
        return self._by_stages(standing, good_rates, rng)

    def _latest_after(self, good: Counts, rng: np.random.Generator) -> Latest:
        trials, waiting = np.arange(len(self)), self.pending.any(axis=0)
        arm = pick(self.last_pending_chances, rng.random(len(self)))
        is_good = rng.random(len(self)) * self.pending[arm, trials] < good[arm, trials]
        return Latest(
            np.where(waiting, arm, self.latest_arm),
            np.where(waiting, is_good, self.latest_good > 0),
        )

    def _chances(self, standing: Standing) -> Floats:
        chances = self.allocator.probabilities(standing)
        return np.broadcast_to(chances.reshape(len(chances), -1), self.good.shape)

    def _one_by_one(self, standing: Standing, rates: Floats, rng: np.random.Generator) -> Standing:
        arms = np.arange(self.setup.arms)[:, None]
        for place in range(self.updates):
            draws = rng.random((2, len(self)))
            arm = pick(self._chances(standing), draws[0])
            added: Flags = (arms == arm) & (place < self.places)
            good = added & (draws[1] < rates)
            standing = _grown(standing, added, good, added ^ good, Latest(arm, good.any(axis=0)))
        return standing

    def _by_stages(self, standing: Standing, rates: Floats, rng: np.random.Generator) -> Standing:
        filled = np.zeros(len(self), np.int64)
        for end in [*self.looks.clip(0, self.places), self.places]:
            added = rng.multinomial(end - filled, self._chances(standing).T).T
            good = rng.binomial(added, rates)
            standing = _grown(standing, added, good, added - good, Latest(NO_ARM)).after_look()
            filled = end
        return standing


def _grown(
    standing: Standing,
    added: Counts | Flags,
    good: Counts | Flags,
    bad: Counts | Flags,
    latest: Latest,
) -> Standing:
    now = Results(np.add(standing.now.good, good), np.add(standing.now.bad, bad))
    return replace(standing, assigned=np.add(standing.assigned, added), now=now, latest=latest)


def draw_rates(rate: Rate, rng: np.random.Generator) -> Floats:
    """One draw from each posterior of a batch."""
    drawn = np.array([rng.beta(part.a, part.b) for part in rate.components])
    weights = np.array([np.broadcast_to(part.weight, rate.shape) for part in rate.components])
    component = pick(weights, rng.random(rate.shape))
    return np.asarray(np.take_along_axis(drawn, component[None], axis=0)[0])
