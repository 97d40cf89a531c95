"""The z statistic and the information of a look. Spending knows an endpoint only through these."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trialmon_analyses.inference import Floats
from trialmon_analyses.inference.z_test import z_of_difference, z_of_rate
from trialmon_analyses.monitoring import Context, Protocol, Question
from trialmon_analyses.problems import Problem


def _z(arms: Sequence[tuple[Any, Any]], null: float | None) -> Floats:
    return z_of_difference(*arms[0], *arms[1]) if null is None else z_of_rate(*arms[0], null)


def z_statistic(context: Context, null: float | None) -> Floats:
    """Positive where the arm lies above the control, or above the null."""
    return _z([(arm.events, arm.known) for arm in context.totals], null)


def name_of_statistic(null: float | None) -> str:
    return "pooled z statistic" if null is None else "score z statistic"


def planned_information(protocol: Protocol) -> int:
    """Information is measured in the looks' own count, to which it is proportional."""
    looks = protocol.looks
    return looks.counts[-1] if looks.counts else looks.max_enrolled or 0


def information_problems(protocol: Protocol) -> Iterator[Problem]:
    looks = protocol.looks
    if looks.count == "enrolled":
        yield Problem(
            "",
            "Alpha is spent by information, not enrolment. Count the looks by outcomes or events.",
        )
    elif looks.dates and (looks.count != "outcomes" or not looks.max_enrolled):
        yield Problem(
            "", "To spend alpha on dates, count outcomes and give the looks a `max_enrolled`."
        )


def drift(question: Question, rates: Sequence[float], null: float | None) -> float:
    """The mean of z at an information of 1, if each of the question's arms has its rate."""
    protocol = question.protocol
    shares = np.array([protocol.ratio[protocol.arms.index(arm)] for arm in question.arms], float)
    sizes = shares / sum(protocol.ratio)
    if protocol.looks.count == "events":
        sizes = sizes / (np.average(rates, weights=shares) or 1)
    return float(_z(list(zip(sizes * rates, sizes, strict=True)), null))
