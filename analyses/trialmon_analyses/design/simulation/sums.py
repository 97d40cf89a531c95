"""From how each trial ended to a chunk's sums, and from all the sums to a design's figures."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import numpy as np

from ...inference import Counts, Flags, Floats
from ...inference.sampling import LIGHT
from ...monitoring.verdict import Signal
from ..results import Characteristics
from .judging import ENDINGS, GOES_ON
from .moment import Moment
from .plan import Plan
from .setting import Setting


@dataclass(frozen=True)
class Ends:
    """How each of a chunk's trials ended. Trials are on the last axis, and arms before it."""

    code: Counts
    look: Counts
    day: Floats
    success_if_futility_ignored: Flags
    enrolled: Counts
    won: Flags
    dropped: Flags
    #: The primary endpoint's true values.
    parameters: Floats
    #: On a primary endpoint that is followed over time.
    events: Floats | None = None

    @classmethod
    def none_yet(cls, start: Moment, parameters: Floats) -> Self:
        return cls(
            code=np.full(len(start), GOES_ON),
            look=np.zeros_like(start.look),
            day=np.zeros_like(start.day),
            success_if_futility_ignored=np.zeros(len(start), bool),
            enrolled=np.zeros_like(start.enrolled),
            won=np.zeros_like(start.active),
            dropped=np.zeros_like(start.active),
            parameters=parameters,
        )


class Sums(TypedDict):
    chunk: int
    #: Rows of (look, the ending's code, trials).
    endings: list[list[int]]
    #: Rows of (number enrolled, trials).
    sizes: list[list[int]]
    #: For each figure that is a mean: its sum and its sum of squares, for each arm if by arm.
    means: dict[str, list[Any]]


def sums_of(setting: Setting, chunk: int, ends: Ends) -> Sums:
    def rows(*columns: Counts) -> list[list[int]]:
        shape = [column.max() + 1 for column in columns]
        keys, trials = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
        found: list[list[int]] = np.transpose([*np.unravel_index(keys, shape), trials]).tolist()
        return found

    values = {name: np.asarray(each, float) for name, each in _values(setting, ends).items()}
    return Sums(
        chunk=chunk,
        endings=rows(ends.look, ends.code),
        sizes=rows(ends.enrolled.sum(axis=0)),
        means={
            name: [each.sum(axis=-1).tolist(), (each**2).sum(axis=-1).tolist()]
            for name, each in values.items()
        },
    )


def _values(setting: Setting, ends: Ends) -> dict[str, Any]:
    """Each trial's part in the figures that apply to this design."""
    protocol, size = setting.protocol, ends.enrolled.sum(axis=0)
    values = {
        "success_if_futility_ignored": ends.success_if_futility_ignored,
        "expected_size": size,
        "expected_share": ends.enrolled / size,
    }
    if setting.accrual_per_day:
        values["expected_duration_days"] = ends.day
    if ends.events is not None:
        values["expected_events"] = ends.events
    if len(protocol.arms) > 2 or (len(protocol.arms) == 2 and not protocol.control):
        values["winner"] = ends.won
    if setting.drops_arms:
        values["dropped"] = ends.dropped
    failing = setting.natures[protocol.primary].failure_chances(ends.parameters)
    if failing is not None and (protocol.allocator.adaptive or setting.drops_arms):
        values["failures_avoided"] = (ends.enrolled * (failing.mean(axis=0) - failing)).sum(axis=0)
        worse = failing > failing.min(axis=0)
        if worse.any():
            most_on_worse = (ends.enrolled * worse).max(axis=0)
            values["worse_arm_gets_more"] = most_on_worse > (ends.enrolled * ~worse).max(axis=0)
    return values


def combine(plan: Plan, chunks: Iterable[Sums]) -> Characteristics:
    """The figures of a run, from the sums of all its chunks in any order."""
    chunks = sorted(chunks, key=lambda each: each["chunk"])
    if [each["chunk"] for each in chunks] != list(range(len(plan.chunks))):
        raise ValueError(f"The run needs the sums of its {len(plan.chunks)} chunks, each once.")
    trials = plan.trials

    def mean(total: float, squares: float) -> float:
        return total / trials

    def error(total: float, squares: float) -> float:
        spread = squares - total**2 / trials
        # A figure that is the same in every trial leaves only rounding.
        return math.sqrt(spread / (trials - 1) / trials) if spread > 1e-12 * squares else 0.0

    return Characteristics.model_validate(
        {
            **_figures(plan.setting, chunks, mean),
            "errors": _figures(plan.setting, chunks, error),
            "method": "simulation",
            "why": _assumptions(plan),
            "trials": trials,
            "seed": plan.seed,
        }
    )


def _figures(
    setting: Setting, chunks: list[Sums], figure: Callable[[float, float], float]
) -> dict[str, Any]:
    """Every figure, as a function of its sum and its sum of squares over the trials."""
    protocol = setting.protocol
    endings = np.zeros((len(protocol.looks.planned), len(ENDINGS)), np.int64)
    sizes: Counter[int] = Counter()
    for chunk in chunks:
        for look, code, trials in chunk["endings"]:
            endings[look, code] += trials
        for size, trials in chunk["sizes"]:
            sizes[size] += trials

    def chances(counts: Counts, *omitted: Signal) -> dict[str, float]:
        pairs = zip(ENDINGS, counts.tolist(), strict=True)
        return {signal.value: figure(n, n) for signal, n in pairs if signal not in omitted}

    figures: dict[str, Any] = {
        **chances(endings.sum(axis=0)),
        "looks": [
            {"planned": planned, **chances(counts, Signal.INCONCLUSIVE)}
            for planned, counts in zip(protocol.looks.planned, endings, strict=True)
        ],
        "sizes": [{"size": size, "probability": figure(n, n)} for size, n in sorted(sizes.items())],
    }
    for name in dict.fromkeys(name for chunk in chunks for name in chunk["means"]):
        parts = [chunk["means"][name] for chunk in chunks if name in chunk["means"]]
        totals, squares = np.sum(parts, axis=0).tolist()
        if isinstance(totals, list):
            figures[name] = dict(zip(protocol.arms, map(figure, totals, squares), strict=True))
        else:
            figures[name] = figure(totals, squares)
    return figures


def _assumptions(plan: Plan) -> str:
    setting, protocol = plan.setting, plan.setting.protocol
    sentences = [f"The figures come from {plan.trials:,} simulated trials."]
    if setting.accrual_per_day:
        sentences.append("Participants arrive at random, at a steady rate.")
    else:
        sentences.append("Outcomes are taken to be known at once.")
        if any(nature.endpoint.window_days for nature in setting.natures.values()):
            sentences.append(
                "To allow for those still in their window, give the scenario `accrual_per_month`."
            )
    if setting.followed:
        sentences.append("At a look, everyone's follow-up is known up to that moment.")
    if any(map(setting.completes_follow_up, setting.rulebook.analyses.values())):
        sentences.append(
            f"Each survival forecast starts with at most {LIGHT.first:,} draws, and makes up to"
            f" {LIGHT.most:,} near a rule's threshold. A live look makes far more, so a trial whose"
            " forecast is that close may be decided otherwise here."
        )
    if len(protocol.arms) > 1 and not protocol.allocator.adaptive:
        sentences.append(
            "Each place goes to the arm furthest below its share, ties to the first listed."
        )
    if setting.drops_arms:
        sentences.append(
            "Every drop is applied at once, and its look is judged again among the arms left."
        )
    if len(setting.natures) > 1:
        sentences.append("Within an arm, the endpoints are taken to be independent.")
    return " ".join(sentences)
