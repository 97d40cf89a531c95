"""The observed hazard ratio, or rate ratio, at which each look gives each signal.

A look's signal depends a little on how follow-up falls between the arms, so this is a guide. The
rules are tried on trials whose follow-up is in the ratio of allocation, and even over any pieces.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from ..blocks import Block, Sentence, Table
from ..inference import Floats
from ..monitoring.cut import Cut
from ..monitoring.endpoints import EventTotals, Followed, SurvivalTotals, TimeToEvent
from ..monitoring.protocol import Protocol, Rule
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import as_planned
from ..monitoring.truths import nature_of
from ..monitoring.truths.followed import RATIOS
from ..monitoring.verdict import Signal
from ..phrasing import capitalised, listed
from .stages import sides_of

_RATIOS = np.arange(10, 5001) / 1000
_MOST_LOOKS = 30
#: A plugin with no `parameter`, such as a log-rank test, is taken to go by the ratio too.
_PARAMETERS = {None, *RATIOS}


def _goes_by_the_ratio(protocol: Protocol, rule: Rule) -> bool:
    analyses = Rulebook(protocol).analyses
    return all(
        protocol.endpoint_name(each.analysis) == protocol.primary
        and protocol.analyses[each.analysis].settings.get("parameter") in _PARAMETERS
        and analyses[each.analysis].plugin.needs != "rows"
        and not analyses[each.analysis].is_forecast
        for each in rule.when
    )


def _hazard(protocol: Protocol) -> float | None:
    """The control's, in the endpoint's unit. It sets how much a prior weighs."""
    for scenario in protocol.scenarios.values():
        if truths := scenario.truths.get(protocol.primary):
            nature = nature_of(protocol.endpoints[protocol.primary], truths)
            return float(np.mean(nature.outright(truths[protocol.control or ""]).pieces[1]))
    return None


def _typical(protocol: Protocol, events: int, hazard: float) -> tuple[Cut, Floats]:
    """A batch of looks, one for each observed ratio, and z by Schoenfeld's approximation."""
    endpoint, size = protocol.endpoints[protocol.primary], protocol.looks.max_enrolled or events
    shares = dict(zip(protocol.arms, np.divide(protocol.ratio, sum(protocol.ratio)), strict=True))
    arm, control = sides_of(protocol)
    variance = events * shares[arm] * shares[control]
    excess, weight = np.log(_RATIOS) * variance, shares[arm] * _RATIOS + shares[control]

    def totals(name: str) -> EventTotals:
        known, exposure = round(size * shares[name]), events * shares[name] / weight / hazard
        own: Any = exposure * hazard * (_RATIOS if name == arm else 1)
        common = known, known, 0, 0, own, exposure, 0
        if not isinstance(endpoint, TimeToEvent):
            return EventTotals(*common)
        even = np.full(len(endpoint.breaks) + 1, 1 / (len(endpoint.breaks) + 1))
        test = (excess, np.full_like(excess, variance)) if name == arm else (0.0, 0.0)
        return SurvivalTotals(*common, np.outer(own, even), np.outer(exposure, even), *test)

    return Cut({protocol.primary: tuple(map(totals, protocol.arms))}), excess / np.sqrt(variance)


def _ranges(given: Any, z: Floats) -> str:
    def one(first: int, last: int) -> str:
        if not first and last == len(_RATIOS) - 1:
            return "any"
        ends, words = [first, last], "{} to {}"
        if not first or last == len(_RATIOS) - 1:
            ends, words = ([first], "{} or more") if first else ([last], "{} or less")
        scores = " to ".join(f"{z[end]:.2f}".replace("-", "−") for end in ends)
        return words.format(*(f"{_RATIOS[end]:.3f}" for end in ends)) + f" (z {scores})"

    flags = np.broadcast_to(given, z.shape)
    runs = (list(run) for held, run in groupby(range(len(z)), flags.__getitem__) if held)
    return ", or ".join(one(run[0], run[-1]) for run in runs) or "–"


def has_a_ratio_table(protocol: Protocol) -> bool:
    looks = protocol.looks
    return (
        isinstance(protocol.endpoints[protocol.primary], Followed)
        and len(protocol.arms) == 2
        and bool(protocol.control)
        and looks.count == "events"
        and 0 < len(looks.counts) <= _MOST_LOOKS
        and _hazard(protocol) is not None
        and any(_goes_by_the_ratio(protocol, rule) for rule in protocol.rules)
    )


def ratio_table(protocol: Protocol) -> Iterator[Block]:
    if not has_a_ratio_table(protocol):
        return
    rules = [rule for rule in protocol.rules if _goes_by_the_ratio(protocol, rule)]
    rulebook = Rulebook(protocol.changed(rules=tuple(rules)))
    signals = [
        each
        for each in (Signal.SUCCESS, Signal.FUTILITY, Signal.HARM)
        if any(rule.signal == each for rule in rules)
    ]
    rows = []
    for index, events in enumerate(protocol.looks.counts):
        cut, z = _typical(protocol, events, _hazard(protocol) or 1)
        given = rulebook.judge(cut, as_planned(protocol, index)).signals
        rows.append([f"{events:,}", *(_ranges(given[each], z) for each in signals)])
    measure = nature_of(protocol.endpoints[protocol.primary], {}).measures[1]
    yield Table(
        title=f"Roughly, the observed {measure} that gives each signal,"
        f" {' against '.join(sides_of(protocol))}",
        header=["Events", *(capitalised(each.value) for each in signals)],
        rows=rows,
    )
    others = [str(at) for at, rule in enumerate(protocol.rules, 1) if rule not in rules]
    text = "This is a guide, for follow-up in the ratio of allocation."
    if others:
        which = f"rule{'s' * (len(others) > 1)} {listed(others)}"
        text += f" It leaves out {which}, where more than the ratio matters."
    yield Sentence(text=f"{text} A look is judged by the rules themselves.")
