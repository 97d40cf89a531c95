"""What an analysis of safety is given: a cut with no efficacy in it, so that it can show none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..allocation import Latest
from ..problems import Refusal
from .cut import Cut
from .endpoints import Totals
from .protocol import Protocol
from .records import Outcomes, Participants
from .schedule import safety_endpoints

T = TypeVar("T")


def _outcomes_steer(protocol: Protocol) -> bool:
    try:
        return protocol.allocator.adaptive
    except Refusal:  # a broken allocator must not stop the checks of harm
        return False


def safety_cut(protocol: Protocol, cut: Cut) -> Cut:
    """Of the primary endpoint, only who has an outcome is left, as forecasts count places by it.

    Where its outcomes steer the allocation it stays whole, since a forecast must follow the rule.
    """
    primary, steers = protocol.primary, _outcomes_steer(protocol)
    kept = {*safety_endpoints(protocol), *[primary] * steers}

    def only_kept(by_endpoint: Mapping[str, T]) -> dict[str, T]:
        return {name: each for name, each in by_endpoint.items() if name in kept}

    def rows() -> Participants:
        whole = cut.rows()
        state = whole.outcomes[primary].state
        blank = replace(Outcomes.known(np.full(len(whole), np.nan)), state=state)
        return replace(whole, outcomes={primary: blank} | only_kept(whole.outcomes))

    sizes = tuple(Totals(arm.enrolled, arm.known, arm.pending, arm.lost) for arm in cut.primary)
    return replace(
        cut,
        totals={primary: sizes} | only_kept(cut.totals),
        at_once=only_kept(cut.at_once),
        curves=only_kept(cut.curves),
        path=(),
        rows=rows,
        latest=cut.latest if steers else Latest(),
    )
