"""The exact engine: binary trials of one or two arms under a fixed ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from ..inference import BetaPrior, Floats
from ..monitoring.cut import Cut
from ..monitoring.endpoints import Beta, Binary
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place
from ..monitoring.verdict import Signal
from .estimation import Estimates
from .recursion import SuccessAt, TrueRate, arrivals, success_if_futility_ignored, weighed
from .results import Characteristics
from .signal_maps import CODE, SIGNALS, SignalMaps, reads_a_forecast
from .stages import Reach, Stage, first_harm_check, looks_of, sides_of, with_harm_checks

#: The true rates on the arm and on the control.
Rates: TypeAlias = tuple[TrueRate, TrueRate]

#: The most work for one pass over the stages, in tables of counts or their equivalent.
MAX_WORK = 150_000_000
#: The most tables of one stage that are held at once.
MAX_TABLES = 7_000_000
_STAGE_WORK = 10_000  # what a stage costs, however small
_NEGLIGIBLE = 1e-12  # sizes less probable than this are not listed


def obstacle(protocol: Protocol) -> str | None:
    """Why the signal is not a function of the counts at sizes known ahead, if it is not."""
    steered = "Outcomes steer the allocation." if protocol.allocator.adaptive else None
    return why_counts_fall_short(protocol) or steered


def why_counts_fall_short(protocol: Protocol) -> str | None:
    """Why the signal is not a function of one table of counts at each look, if it is not."""
    if len(protocol.arms) > 2:
        return "There are more than two arms."
    if not isinstance(protocol.endpoints[protocol.primary], Binary):
        return "The primary endpoint is not binary."
    if protocol.looks.dates or protocol.looks.count == "events":
        return f"The looks go by {'dates' if protocol.looks.dates else 'events'}."
    for name, analysis in Rulebook(protocol).analyses.items():
        if protocol.endpoint_name(name) != protocol.primary:
            return "The rules read more than the primary endpoint."
        if analysis.plugin.needs == "rows":
            return f'The analysis "{name}" needs each participant\'s data.'
    return None


def rates_of(protocol: Protocol, scenario: Scenario) -> Rates:
    truths = [scenario.truths[protocol.primary][arm] for arm in sides_of(protocol)]
    rates = [*(each.distribution if isinstance(each, Beta) else each for each in truths), 0.0]
    return rates[0], rates[1]


def reach_of(truths: Sequence[Rates]) -> Reach:
    def span(side: int) -> tuple[float, float]:
        values = [rate for each in truths if not isinstance(rate := each[side], BetaPrior)]
        return (min(values), max(values)) if len(values) == len(truths) else (0.0, 1.0)

    return span(0), span(1)


def summed_up(
    protocol: Protocol,
    places: Sequence[Place],
    sizes: Floats,
    endings: Floats,
    *,
    ignored: float,
    shares: Floats,
    by_looks: bool,
    **more: Any,
) -> Characteristics:
    """One scenario's figures, from each stage's size and its chances by (stage, signal).

    Without `by_looks`, it lists neither looks nor sizes, of which there may be thousands.
    """
    planned, ended = protocol.looks.planned, endings.sum(axis=1) / endings.sum()
    by_look = np.zeros((len(planned), len(SIGNALS)))
    np.add.at(by_look, [place.index for place in places], endings)
    # Dividing by the whole takes up its rounding, so that a certainty is exactly 1.
    whole = by_look.sum(axis=0).sum()
    distinct, which = np.unique(sizes, return_inverse=True)

    def named(values: Floats, *omitted: Signal) -> list[dict[str, float]]:
        kept = [each for each in SIGNALS if each not in {Signal.CONTINUE, *omitted}]
        chances = np.minimum(values[:, [CODE[each] for each in kept]] / whole, 1).tolist()
        names = [each.value for each in kept]
        return [dict(zip(names, row, strict=True)) for row in chances]

    looks, ends = [], []
    if by_looks:
        at_looks = zip(planned, named(by_look, Signal.INCONCLUSIVE), strict=True)
        looks = [{"planned": look, **chances} for look, chances in at_looks]
        ends = [
            {"size": int(size), "probability": min(chance, 1)}
            for size, chance in zip(distinct, np.bincount(which, ended).tolist(), strict=True)
            if chance > _NEGLIGIBLE
        ]
    return Characteristics.model_validate(
        {
            **named(by_look.sum(axis=0, keepdims=True))[0],
            "method": "exact",
            "success_if_futility_ignored": min(ignored / whole, 1),
            "expected_size": ended @ sizes,
            "expected_share": dict(zip(protocol.arms, np.minimum(shares, 1), strict=True)),
            "looks": looks,
            "sizes": ends,
            **more,
        }
    )


@dataclass(frozen=True)
class ExactEngine:
    """Keeps what it has computed, so ask one engine all the questions about a protocol."""

    maps: SignalMaps
    #: The looks that a live trial has held so far.
    held: Sequence[tuple[Place, Cut]] = ()

    @property
    def protocol(self) -> Protocol:
        return self.maps.protocol

    @cached_property
    def looks(self) -> list[Stage]:
        return looks_of(self.protocol, self.held)

    @cached_property
    def stages(self) -> list[Stage]:
        return with_harm_checks(self.looks)

    @property
    def final_sizes(self) -> tuple[int, int]:
        return self.looks[-1].known

    def work(self, reach: Reach, *, looks_only: bool = False) -> float:
        """The cost of following the trial at those rates; infinite if it is past the limits."""
        last = self.looks[-1]
        checks = sum(last.known) - (first_harm_check(self.protocol) or sum(last.known))
        if max(0 if looks_only else checks, len(self.looks)) * _STAGE_WORK > MAX_WORK:
            return np.inf
        total = 0
        for stage in self.looks if looks_only else self.stages:
            rows, columns = map(len, stage.window(reach))
            total += _STAGE_WORK + rows * columns
            if stage.place.index in self._forecasting and stage.place.kind == "planned":
                total += (rows + columns) * (sum(last.known) - sum(stage.known))
            if total > MAX_WORK or rows * columns > MAX_TABLES:
                return np.inf
        return total

    def fits(self, reach: Reach, *, looks_only: bool = False) -> bool:
        return self.work(reach, looks_only=looks_only) <= MAX_WORK

    @cached_property
    def _forecasting(self) -> set[int]:
        rulebook = self.maps.rulebook
        return {each.place.index for each in self.looks if reads_a_forecast(rulebook, each.place)}

    def figures(
        self, truths: Sequence[Rates], *, estimation: bool = False, by_looks: bool = True
    ) -> list[Characteristics]:
        """One result for each pair of rates. In a large trial, rates far apart go separately."""
        together = self.work(reach_of(truths)) if len(truths) > 1 else 0
        apart = (self.work(reach_of([each])) for each in truths)
        if together and not any(total >= together for total in accumulate(apart)):
            alone = partial(self.figures, estimation=estimation, by_looks=by_looks)
            return [alone([each])[0] for each in truths]
        # By (truth, stage, signal).
        endings = np.zeros((len(truths), len(self.stages), len(SIGNALS)))
        ignored = np.zeros(len(truths))
        estimates = Estimates(self.protocol, truths if estimation else [])
        for step, arrival in enumerate(arrivals(self.maps, self.stages, reach_of(truths))):
            signals, (arm, control) = arrival.signals, arrival.chances(truths)
            for code in range(1, len(SIGNALS)):
                if (where := signals.obeyed == code).any():
                    endings[:, step, code] = weighed(arrival.running * where, arm, control)
            if (where := signals.ignored == CODE[Signal.SUCCESS]).any():
                ignored += weighed(arrival.running_if_ignored * where, arm, control)
            estimates.add(arrival, arm, control)
        places = [stage.place for stage in self.stages]
        enrolled = np.array([stage.enrolled for stage in self.stages], float)
        sizes, ended = enrolled.sum(axis=1), endings.sum(axis=2)
        shares = ended @ (enrolled / np.maximum(sizes, 1)[:, None]) / ended.sum(axis=1)[:, None]
        return [
            summed_up(
                self.protocol,
                places,
                sizes,
                endings[row],
                ignored=ignored[row],
                shares=shares[row],
                by_looks=by_looks,
                why=self.assumptions,
                estimation=estimates.result(row),
            )
            for row in range(len(truths))
        ]

    def success_if_futility_ignored(self, reach: Reach) -> SuccessAt:
        return success_if_futility_ignored(self.maps, self.stages, reach)

    @cached_property
    def assumptions(self) -> str:
        protocol = self.protocol
        sentences = ["The figures are exact sums over the possible tables of counts."]
        if self.held:
            sentences.append(
                "The looks held so far are taken at their real sizes, and the rest as planned."
            )
        else:
            sentences.append("Outcomes are taken to be known at once, with nobody lost.")
        if len(protocol.arms) == 2:
            sentences.append(
                "Each place goes to the arm furthest below its share, ties to the first listed."
            )
        if protocol.endpoints[protocol.primary].window_days and not self.held:
            sentences.append(
                "To allow for those still in their window, give the scenario `accrual_per_month`."
            )
        return " ".join(sentences)
