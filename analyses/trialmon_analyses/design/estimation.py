"""Bias and coverage of the estimate at stopping (Lecoutre, section 18.2)."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..inference import BetaPrior, Counts, Floats, Rate, parameter_of
from ..monitoring.contract import Question
from ..monitoring.protocol import Protocol
from ..monitoring.verdict import Signal
from .recursion import Arrival, TrueRate
from .results import Estimation
from .signal_maps import CODE
from .stages import sides_of

LEVEL = 0.95
_NEGLIGIBLE = 1e-14  # rows and columns with less chance of ending there are passed over


class Estimates:
    """Adds up, stage by stage, over the tables that end the trial."""

    def __init__(self, protocol: Protocol, truths: Sequence[tuple[TrueRate, TrueRate]]) -> None:
        question = Question(protocol, protocol.primary, sides_of(protocol))
        self._priors = [question.prior_of(arm) for arm in question.arms] if truths else []
        self._parameter = "rate" if len(protocol.arms) == 1 else "difference"
        # Under a prior there is no one true value to be biased from.
        self.true = {
            row: arm - control
            for row, (arm, control) in enumerate(truths)
            if not isinstance(arm, BetaPrior) and not isinstance(control, BetaPrior)
        }
        self._sums = np.zeros((len(truths), 3))

    def add(self, arrival: Arrival, arm: Floats, control: Floats) -> None:
        if not self.true:
            return
        ending = arrival.running * (arrival.signals.obeyed != CODE[Signal.CONTINUE])
        for row in self.true:
            mass = ending * np.outer(arm[row], control[row])
            spans = [np.flatnonzero(mass.sum(axis=other) > _NEGLIGIBLE) for other in (1, 0)]
            if all(span.size for span in spans):
                box = np.ix_(*(np.arange(span[0], span[-1] + 1) for span in spans))
                starts = (each.start for each in arrival.signals.window)
                events = [at + start for at, start in zip(box, starts, strict=True)]
                self.add_tables(row, mass[box], events, arrival.stage.known)

    def add_tables(
        self, row: int, chances: Floats, events: Iterable[Counts], known: Iterable[Counts | int]
    ) -> None:
        """Add the chances of ending on some tables. The arm's counts come before the control's."""
        rates = list(map(BetaPrior.updated, self._priors, events, known))
        self._sums[row] += [np.sum(chances * each) for each in self._scores(rates, self.true[row])]

    def _scores(self, rates: list[Rate], true: float) -> list[Floats]:
        """For each table: both estimates' errors, and whether the interval holds the truth."""
        signed = list(zip((1, -1), rates, strict=False))
        observed = sum(sign * rate.events / np.maximum(rate.total, 1) for sign, rate in signed)
        mean = sum(sign * rate.mean() for sign, rate in signed)
        below = parameter_of(self._parameter, *rates).below(true)
        covered = np.abs(below - 0.5) <= LEVEL / 2
        return [np.asarray(each, float) for each in (observed - true, mean - true, covered)]

    def result(self, row: int) -> Estimation | None:
        if row not in self.true:
            return None
        bias, of_mean, coverage = self._sums[row].tolist()
        return Estimation(
            parameter=self._parameter,
            bias=bias,
            posterior_mean_bias=of_mean,
            coverage=min(coverage, 1),
        )
