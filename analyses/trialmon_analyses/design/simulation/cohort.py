"""A chunk's trials as they enrol and follow their participants from one look to the next."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...allocation import Results, fill_places
from ...inference import Counts, Flags, Floats
from ...monitoring.cut import Cut
from ...monitoring.records import Participants
from ...monitoring.standing import standing_of
from .moment import KNOWN, SUMS, Moment
from .setting import Setting


class Cohort(ABC):
    """It knows nothing of rules. Whoever judges it clears `running` and `now.active`."""

    def __init__(self, setting: Setting, trials: int, rng: np.random.Generator) -> None:
        self.setting, self.rng = setting, rng
        self.now = Moment.at_start(setting, trials)
        self.running = np.ones(trials, bool)
        arms, truths = setting.protocol.arms, setting.scenario.truths
        self.parameters = {
            name: nature.parameters([truths[name][arm] for arm in arms], trials, rng)
            for name, nature in setting.natures.items()
        }

    @property
    def followed(self) -> Flags:
        """On common random numbers a trial that has stopped goes on using up its share of them."""
        if not self.setting.common:
            return self.running
        return self.running | (self.now.look < self.setting.protocol.looks.last)

    @abstractmethod
    def advance(self, look: int) -> Iterator[Moment]:
        """Run each trial on to that planned look, or to its final one if that falls due first.

        Yields the moments on the way at which harm is checked, in the order that they came.
        """

    def cut(self, moment: Moment) -> Cut:
        return moment.cut(self.setting)

    def events_by(self, day: Floats) -> Floats | None:
        """Each trial's events by its day, if the primary endpoint is followed over time."""
        return None

    def rows(self, moment: Moment) -> Participants:
        """The participants of one trial, at one of its moments."""
        raise LookupError('a plugin that reads rows must say so, with needs = "rows"')

    def chances(self, trials: Counts, at_look: Results | None = None) -> Floats:
        """Each arm's chance under an adaptive rule, by (arm, trial).

        Without the results of the latest look, the trials are taken to be at one.
        """
        protocol = self.setting.protocol
        standing = standing_of(protocol, self.now.take(trials).cut(self.setting))
        standing = replace(standing, at_look=at_look or standing.now)
        chances = protocol.allocator.probabilities(standing).reshape(len(protocol.arms), -1)
        return np.broadcast_to(chances, (len(chances), len(trials)))


class Blocks(Cohort):
    """Where nothing between two looks matters, each arm's outcomes are drawn in one go."""

    def advance(self, look: int) -> Iterator[Moment]:
        protocol, now = self.setting.protocol, self.now
        trials, counts = np.flatnonzero(self.followed), protocol.looks.counts
        places = counts[look] - (counts[look - 1] if look else 0)
        if protocol.allocator.adaptive:
            sizes = self.rng.multinomial(places, self.chances(trials).T).T
        else:
            # Until an arm is dropped, one trial stands for all.
            some = trials[:1] if now.active[:, trials].all() else trials
            ratio = np.array(protocol.ratio)[:, None] * now.active[:, some]
            sizes = fill_places(list(now.enrolled[:, some]), list(ratio), places)
        now.enrolled[:, trials] += sizes
        for name, nature in self.setting.one_outcome.items():
            tally, parameters = now.counted[name], self.parameters[name][..., trials]
            tally[KNOWN][:, trials] += sizes
            tally[SUMS:, :, trials] += nature.sums(parameters, sizes, self.rng)
        now.look[trials], now.count[trials] = look, counts[look]
        return iter(())


def cycle_of(ratio: tuple[int, ...]) -> Counts:
    """The order in which places are filled one by one, until the arms are in their ratio again."""
    sizes, order = np.zeros(len(ratio), np.int64), []
    for _ in range(sum(ratio)):
        order.append(int(fill_places(list(sizes), ratio, 1).argmax()))
        sizes[order[-1]] += 1
    return np.array(order)
