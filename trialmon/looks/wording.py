"""What pages and alerts say of a stored look, beside its headline and advice."""

from collections.abc import Iterator
from itertools import groupby

from trialmon.ledger.models import Batch
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.monitoring.conclusion import Reason
from trialmon_analyses.monitoring.replay import HARM_NOTE, ROW_ORDER_NOTE
from trialmon_analyses.monitoring.sentences import describe_place, lost_policy
from trialmon_analyses.phrasing import listed

from .models import Look
from .releases import changed_releases


def telling_reasons(look: Look) -> list[Reason]:
    """With many arms and no rule met, each rule is told only for the arm that came nearest."""

    def margin(reason: Reason) -> float:
        return min(
            float(look.metrics[each.metric] - each.threshold)
            * (1 if each.comparison in {"above", "at_least"} else -1)
            for each in reason.hurdles
        )

    reasons = look.conclusion.decisive
    # Which arm came nearest may rank the arms by efficacy.
    in_full = len(look.protocol.arms) < 3 or look.place.safety_only
    if in_full or any(each.outcome != "not_met" for each in reasons):
        return reasons
    return [max(same, key=margin) for _, same in groupby(reasons, lambda each: each.rule)]


def notes(look: Look) -> Iterator[str]:
    """What a reader must know to weigh the look."""
    yield from changed_releases(look)
    yield from describe_place(look.protocol, look.place)
    if look.replay:
        yield "This is the replay of a finished trial, which goes on past any signal."
        if look.protocol.harm_analyses:
            yield HARM_NOTE
        if look.day is None:
            yield ROW_ORDER_NOTE
    for endpoint, arms in look.cut.totals.items():
        if any(arm.lost for arm in arms):
            yield lost_policy(look.protocol, endpoint)
    if look.dropped:
        yield f"Dropped, and so tried by no rule: {listed(look.dropped)}."
    yield from _reasons(look)


def cautions(look: Look) -> Iterator[str]:
    """What has happened since the cut that bears on the look's signal."""
    since = look.corrected_to or look.batch
    if Batch.objects.filter(trial=look.trial_id, number__gt=since).exclude(reason="").exists():
        yield (
            "Data have been corrected since this cut. A look never changes, but the statistician"
            " can run it again on the corrected data."
        )
    if look.place.kind == "harm_check" and look.signal == Signal.HARM:
        checks = Look.objects.filter(trial=look.trial_id, batch__gt=look.batch).exclude(signal="")
        if (latest := checks.in_order().last()) and latest.signal == Signal.CONTINUE:
            yield "The latest check, on newer data, no longer meets the harm rule."


def _reasons(look: Look) -> Iterator[str]:
    """With those of the looks it replaces: the reason for a final look is shown for good."""
    if look.supersedes:
        yield from _reasons(look.supersedes)
        if (look.place.kind, look.index) != (look.supersedes.place.kind, look.supersedes.index):
            yield f"As corrected, the data do not reach the {str(look.supersedes).lower()}."
        if look.follows_a_drop:
            yield "This is the same cut, judged again among the arms that are left."
        else:
            yield f"Run again by {look.started_by}: “{look.reason}”"
    elif look.reason:
        what = "Declared final" if look.place.kind == "planned" else "Held"
        yield f"{what} by {look.started_by}: “{look.reason}”"
    for drop in look.drops.select_related("by__user") if look.signal == Signal.DROP else ():
        yield f"{drop} has been dropped, by {drop.by or 'the protocol'}."
