"""Default sceptical and enthusiastic priors, for measurements and for events in follow-up.

Both are worth the same, and both centre the control on the pooled data.
"""

import math
from collections.abc import Callable
from typing import Any

from trialmon_analyses.monitoring import Context

from .models.hazard_parameters import followed, hazard_direction
from .parameters import direction_of_benefit

#: The effect, in standard errors, that a one-sided 2.5% test has 90% power to find.
DETECTABLE = 3.24
#: A prior as a protocol writes it, for all arms or for each.
Written = dict[str, Any]


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _opinions(
    context: Context, prior: Callable[[float], Written], hope: float
) -> dict[str, Written]:
    """`prior` is centred that far from the pooled data."""
    protocol = context.question.protocol
    if len(context.question.arms) == 1:
        return {"sceptical": prior(-hope), "enthusiastic": prior(hope)}
    hopes = {arm: prior(0 if arm == protocol.control else hope) for arm in protocol.arms}
    return {"sceptical": prior(0), "enthusiastic": hopes}


def of_hazards(context: Context, weight: float | None) -> dict[str, Written]:
    question, arms = context.question, context.totals
    protocol, looks = question.protocol, question.protocol.looks
    events, exposure = sum(arm.events for arm in arms), sum(arm.exposure for arm in arms)
    hazard, size = (events + 0.5) / (exposure or 1), events / len(arms)
    if looks.count == "events" and looks.counts and question.endpoint_name == protocol.primary:
        size = looks.counts[-1] / len(protocol.arms)
    size = max(size, 8)
    pieces = len(followed(question).prior_of(question.arms[0]).breaks) + 1
    shape = _rounded((weight or size / 4) / pieces)
    sign = hazard_direction(question) or (1 if arms[0].events >= hazard * arms[0].exposure else -1)
    hope = min(DETECTABLE * math.sqrt(len(arms) / size), math.log(10))

    def gamma(shift: float) -> Written:
        return {"gamma": [shape, _rounded(shape / hazard / math.exp(shift))]}

    return _opinions(context, gamma, sign * hope)


def of_means(context: Context, weight: float | None) -> dict[str, Written]:
    question, arms = context.question, context.totals
    protocol, known = question.protocol, sum(arm.known for arm in arms)
    mean = sum(arm.known * arm.mean for arm in arms) / max(known, 1)
    sd = math.sqrt(sum(arm.squares for arm in arms) / max(known - len(arms), 1)) or 1.0
    size = max((protocol.looks.final_size or known) / len(protocol.arms), 8)
    sign = direction_of_benefit(question) or (1 if arms[0].mean >= mean else -1)

    def conjugate(shift: float) -> Written:
        centre = round(float(mean + shift), 2 - math.floor(math.log10(sd)))
        return {"mean": centre, "n": _rounded(weight or size / 4), "sd": _rounded(sd), "df": 0}

    return _opinions(context, conjugate, sign * DETECTABLE * sd * math.sqrt(len(arms) / size))
