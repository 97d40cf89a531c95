"""Default sceptical and enthusiastic priors, for each type of endpoint.

Both are worth the same, and both centre the control on the pooled data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialmon_analyses.monitoring import Context

from ..models.category_parameters import InCategories, chosen_of
from ..models.hazard_parameters import followed, hazard_direction
from ..parameters import direction_of_benefit
from .rates import MissingEvents, MissingGrades

#: The effect, in standard errors, that a one-sided 2.5% test has 90% power to find.
DETECTABLE = 3.24
_MOST_DIRICHLET = 10_000
#: A prior as a protocol writes it, for all arms or for each.
Written = dict[str, Any]


@dataclass(frozen=True)
class Beliefs:
    """What the protocol says of the default priors. None leaves it to the data."""

    weight: float | None
    centre: float | None
    hoped_odds_ratio: float | None
    categories: tuple[str, ...]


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


def _arm_size(context: Context, known: int) -> float:
    protocol = context.question.protocol
    return max((protocol.looks.final_size or known) / len(protocol.arms), 8)


def _hoped_log_odds(context: Context, beliefs: Beliefs, size: float, shares: list[float]) -> float:
    """By Whitehead's variance under proportional odds, which for two shares is the usual one."""
    if beliefs.hoped_odds_ratio:
        return math.log(beliefs.hoped_odds_ratio)
    variance = 3 * len(context.totals) / (size * (1 - sum(each**3 for each in shares)))
    return min(DETECTABLE * math.sqrt(variance), math.log(10))


def _with_odds(rate: Any, log_odds_ratio: float) -> Any:
    raised = rate * math.exp(log_odds_ratio)
    return raised / (1 - rate + raised)


def _shapes(weight: float, shares: Any) -> list[float]:
    return [max(_rounded(weight * each), 0.01) for each in shares]


def _leaning(arms: list[tuple[int, int]]) -> int:
    """With no better side, hope lies where the first arm's rate leans from the last's."""
    (events, known), (others, of) = arms[0], arms[-1]
    return 1 if events * of >= others * known else -1


def of_rates(context: Context, beliefs: Beliefs) -> dict[str, Written]:
    arms = list(map(MissingEvents(context).observed, range(len(context.totals))))
    events, known = map(sum, zip(*arms, strict=True))
    centre, size = beliefs.centre or (events + 0.5) / (known + 1), _arm_size(context, known)
    sign = direction_of_benefit(context.question) or _leaning(arms)

    def beta(shift: float) -> Written:
        mean = _with_odds(centre, shift)
        return {"beta": _shapes(beliefs.weight or size / 4, (mean, 1 - mean))}

    hope = _hoped_log_odds(context, beliefs, size, [centre, 1 - centre])
    return _opinions(context, beta, sign * hope) | (
        {"sceptical": beta(0)} if beliefs.centre else {}
    )


def of_categories(context: Context, beliefs: Beliefs) -> dict[str, Written]:
    """Hope moves the odds of the chosen categories, or else the odds at every cut of the order."""
    question = context.question
    arms = list(map(MissingGrades(context).observed, range(len(context.totals))))
    pooled = np.sum(arms, axis=0)
    shares, size = (pooled + 0.5) / (pooled + 0.5).sum(), _arm_size(context, int(pooled.sum()))
    chosen = chosen_of(question, beliefs.categories)
    rate = float(shares[chosen].sum())
    if beliefs.categories:
        scores, parts = chosen.astype(int), [rate, 1 - rate]
        sign = InCategories(beliefs.categories).direction(question)
    else:
        scores, parts = np.arange(len(shares)), shares.tolist()
        sign = direction_of_benefit(question)
    sign = sign or _leaning([(int(own @ scores), int(own.sum())) for own in arms])

    def dirichlet(shift: float) -> Written:
        if beliefs.categories:
            moved = _with_odds(rate, shift)
            hoped = shares * np.where(chosen, moved / rate, (1 - moved) / (1 - rate))
        else:
            hoped = np.diff(_with_odds(shares.cumsum(), -shift), prepend=0)
        return {"dirichlet": _shapes(min(beliefs.weight or size / 4, _MOST_DIRICHLET), hoped)}

    return _opinions(context, dirichlet, sign * _hoped_log_odds(context, beliefs, size, parts))


def of_hazards(context: Context, beliefs: Beliefs) -> dict[str, Written]:
    question, arms = context.question, context.totals
    protocol, looks = question.protocol, question.protocol.looks
    events, exposure = sum(arm.events for arm in arms), sum(arm.exposure for arm in arms)
    hazard, size = (events + 0.5) / (exposure or 1), events / len(arms)
    if looks.count == "events" and looks.counts and question.endpoint_name == protocol.primary:
        size = looks.counts[-1] / len(protocol.arms)
    size = max(size, 8)
    pieces = len(followed(question).prior_of(question.arms[0]).breaks) + 1
    shape = _rounded((beliefs.weight or size / 4) / pieces)
    sign = hazard_direction(question) or (1 if arms[0].events >= hazard * arms[0].exposure else -1)
    hope = min(DETECTABLE * math.sqrt(len(arms) / size), math.log(10))

    def gamma(shift: float) -> Written:
        return {"gamma": [shape, _rounded(shape / hazard / math.exp(shift))]}

    return _opinions(context, gamma, sign * hope)


def of_means(context: Context, beliefs: Beliefs) -> dict[str, Written]:
    question, arms = context.question, context.totals
    known = sum(arm.known for arm in arms)
    mean = sum(arm.known * arm.mean for arm in arms) / max(known, 1)
    sd = math.sqrt(sum(arm.squares for arm in arms) / max(known - len(arms), 1)) or 1.0
    size = _arm_size(context, known)
    sign = direction_of_benefit(question) or (1 if arms[0].mean >= mean else -1)

    def conjugate(shift: float) -> Written:
        centre = round(float(mean + shift), 2 - math.floor(math.log10(sd)))
        return {
            "mean": centre,
            "n": _rounded(beliefs.weight or size / 4),
            "sd": _rounded(sd),
            "df": 0,
        }

    return _opinions(context, conjugate, sign * DETECTABLE * sd * math.sqrt(len(arms) / size))
