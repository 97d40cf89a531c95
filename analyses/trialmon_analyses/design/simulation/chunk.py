"""One chunk of a run: its trials taken from look to look until each has ended."""

from dataclasses import replace

import numpy as np

from ...inference import Counts, Flags
from ...inference.best import remembering_best
from ...monitoring.verdict import Signal
from .cohort import Blocks, Cohort
from .inversion import Inverting
from .judging import ENDINGS, GOES_ON, Judge, Judgement
from .moment import Moment
from .plan import Plan
from .staggered import Staggered
from .sums import Ends, Sums, sums_of
from .timeline import Timeline

_SUCCESS = ENDINGS.index(Signal.SUCCESS)


def run_chunk(plan: Plan, chunk: int) -> Sums:
    """The sums of one chunk, as plain JSON. They depend on the plan and this number alone."""
    setting = plan.setting
    bits = np.random.PCG64(np.random.SeedSequence(plan.seed, spawn_key=(chunk,)))
    rng = Inverting(bits) if setting.common else np.random.Generator(bits)
    kind = Staggered if setting.followed else Blocks if setting.in_blocks else Timeline
    cohort = kind(setting, plan.chunks[chunk], rng)
    return sums_of(setting, chunk, _Run(cohort).ends())


class _Run:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._judge = cohort, Judge(cohort)
        self._ends = Ends.none_yet(cohort.now, cohort.parameters[cohort.setting.protocol.primary])

    def ends(self) -> Ends:
        cohort = self._cohort
        with remembering_best():
            for look in range(len(cohort.setting.protocol.looks.planned)):
                for checks in cohort.advance(look):
                    self._record(checks, self._judge(checks, "harm_check"))
                self._hold_look()
                if not cohort.running.any():
                    break
        return replace(self._ends, events=cohort.events_by(self._ends.day))

    def _hold_look(self) -> None:
        """After a drop, the look is judged again among the arms that are left."""
        now, trials = self._cohort.now, np.flatnonzero(self._cohort.running)
        while len(trials):
            moment = now.take(trials)
            judgement = self._judge(moment, "planned")
            self._record(moment, judgement)
            now.active[:, trials] &= ~judgement.drops
            trials = trials[judgement.drops.any(axis=0)]
        self._judge.look_is_over()

    def _record(self, moment: Moment, judgement: Judgement) -> None:
        ends = self._ends
        first = _first_of_each(
            moment, (judgement.ending != GOES_ON) & (ends.code < 0)[moment.trial]
        )
        ended = moment.take(first)
        trials = ended.trial
        ends.code[trials], ends.look[trials] = judgement.ending[first], ended.look
        ends.day[trials], ends.enrolled[:, trials] = ended.day, ended.enrolled
        ends.dropped[:, trials] = ~ended.active
        ends.won[:, trials] = judgement.wins[:, first] & (judgement.ending[first] == _SUCCESS)

        for_good = judgement.ending_if_futility_ignored
        first = _first_of_each(moment, for_good != GOES_ON)
        ends.success_if_futility_ignored[moment.trial[first]] = for_good[first] == _SUCCESS
        self._cohort.running[moment.trial[first]] = False


def _first_of_each(moment: Moment, chosen: Flags) -> Counts:
    """A trial may have many harm checks in a batch, of which the first to stop it counts."""
    positions = np.flatnonzero(chosen)
    return positions[np.unique(moment.trial[positions], return_index=True)[1]]
