"""The rules' verdict on a batch of simulated trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from ...inference import Counts, Flags
from ...monitoring.analyses import BoundAnalysis
from ...monitoring.contract import Estimate
from ...monitoring.cut import Cut
from ...monitoring.finding import why_it_failed
from ...monitoring.protocol import AT_ONCE
from ...monitoring.schedule import Place
from ...monitoring.verdict import Signal, Verdict, judge
from ...problems import Problem, Refusal
from .cohort import Cohort
from .moment import Moment

#: The signals that end a trial. Each one's code is its position here.
ENDINGS = (Signal.SUCCESS, Signal.FUTILITY, Signal.HARM, Signal.INCONCLUSIVE, Signal.NOT_EVALUATED)
GOES_ON = -1


@dataclass(frozen=True)
class Judgement:
    """For each moment: how the trial ends, and by (arm, moment) who wins and who is dropped."""

    ending: Counts
    ending_if_futility_ignored: Counts
    wins: Flags
    drops: Flags

    @classmethod
    def undecided(cls, moment: Moment) -> Self:
        endings = np.full((2, len(moment)), GOES_ON)
        return cls(
            endings[0], endings[1], np.zeros_like(moment.active), np.zeros_like(moment.active)
        )


class Judge:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._setting = cohort, cohort.setting
        #: For the plugins. However many they take, the trials' own draws stay the same.
        self._seeds = cohort.rng.spawn(1)[0]
        #: By look, each trial's count there, if any plugin needs it.
        self._history: list[Counts] = []

    def look_is_over(self) -> None:
        if self._setting.needs("history") or self._setting.needs("rows"):
            self._history.append(self._cohort.now.count.copy())

    def __call__(self, moment: Moment, kind: Literal["planned", "harm_check"]) -> Judgement:
        judgement, arms = Judgement.undecided(moment), self._setting.protocol.arms
        read = [*self._setting.natures] if kind == "planned" else self._setting.read_between_looks
        for place, some in self._places(moment, kind):
            if not self._setting.rulebook.tests(place):
                judgement.ending[some] = judgement.ending_if_futility_ignored[some] = (
                    ENDINGS.index(Signal.INCONCLUSIVE) if place.final else GOES_ON
                )
                continue
            tables, which = moment.take(some), np.arange(len(some))
            if not self._setting.needs("rows") and (distinct := tables.distinct(read)):
                tables, which = tables.take(distinct[0]), distinct[1]
            verdict = self._verdict(tables, place)
            # A trial goes on past non-binding futility, to find out what would have come of it.
            binding = verdict.binding_only()
            judgement.ending[some] = _endings(verdict, len(tables))[which]
            judgement.ending_if_futility_ignored[some] = _endings(binding, len(tables))[which]
            for index, arm in enumerate(arms if kind == "planned" else ()):
                for found, flags in (
                    (judgement.wins, verdict.fired("success", arm)),
                    (judgement.drops, binding.drops.get(arm, False)),
                ):
                    if np.any(flags):
                        found[index, some] = np.broadcast_to(flags, len(tables))[which]
        return judgement

    def _places(
        self, moment: Moment, kind: Literal["planned", "harm_check"]
    ) -> Iterator[tuple[Place, Counts]]:
        """The moments grouped by their place in the schedule, of which a batch has only one."""
        looks = self._setting.protocol.looks
        keys = np.array(
            [moment.look, moment.count, *(each[moment.trial] for each in self._history)]
        )
        keys_that_vary = keys[(keys != keys[:, :1]).any(axis=1)]
        groups = [np.arange(len(moment))]
        if len(keys_that_vary):
            order = np.lexsort(keys_that_vary)
            changes = np.diff(keys_that_vary[:, order]).any(axis=0)
            groups = np.split(order, np.flatnonzero(changes) + 1)
        for some in groups:
            index, count, *history = keys[:, some[0]].tolist()
            earlier = tuple(history) or tuple(n for n in looks.counts[:index] if n < count)
            final = kind == "planned" and index == looks.last
            yield Place(kind, index, count, final, earlier=earlier), some

    def _verdict(self, moment: Moment, place: Place) -> Verdict:
        rulebook, cut = self._setting.rulebook, self._cohort.cut(moment)
        wanted = {hurdle.metric for test in rulebook.tests(place) for hurdle in test.hurdles}
        values: dict[str, Any] = {}
        for analysis in rulebook.analyses.values():
            if wanted.isdisjoint(analysis.declared):
                continue
            if analysis.plugin.needs == "rows":
                cuts = (self._with_rows(moment.take(index)) for index in range(len(moment)))
                found = [self._values(analysis, each, place, wanted) for each in cuts]
                values |= {name: np.ravel([each[name] for each in found]) for name in found[0]}
            else:
                values |= self._values(analysis, cut, place, wanted)
        # A simulated metric is taken at its value: its noise is part of the simulation's own.
        metrics = {name: Estimate(value) for name, value in values.items()}
        return judge(rulebook.protocol, cut, place, metrics)

    def _with_rows(self, one: Moment) -> Cut:
        return replace(self._cohort.cut(one), rows=lambda: self._cohort.rows(one), made_up=True)

    def _values(
        self, analysis: BoundAnalysis, cut: Cut, place: Place, wanted: set[str]
    ) -> dict[str, Any]:
        seed = int(self._seeds.integers(2**63))
        try:
            found = analysis.metrics(cut, place, wanted, seed)
        except Refusal:
            raise
        except Exception as error:
            cause = f"The plugin failed on a simulated trial: {why_it_failed(error)}."
            where = f"analyses.{analysis.name.removesuffix(AT_ONCE)}"
            raise Refusal(Problem(where, cause)) from error
        return {name: each.value for name, each in found.items()}


def _endings(verdict: Verdict, size: int) -> Counts:
    codes = np.full(size, GOES_ON)
    for code, signal in enumerate(ENDINGS):
        np.copyto(codes, code, where=verdict.signals[signal])
    return codes
