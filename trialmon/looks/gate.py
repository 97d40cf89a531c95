"""The one way by which results reach a reader, and what everyone else may know instead."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import OuterRef, Q

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, Trial
from trialmon.trials.sight import log_glimpses
from trialmon_analyses.monitoring import Protocol, Sentence, Signal
from trialmon_analyses.monitoring.finding import Finding

from .models import QUIET, Look, Looks, Watch

WITHHELD = Sentence(text="The details are withheld, as they could reveal a participant's arm.")


def looks_for(member: Member) -> Looks:
    member.require(Permission.SEE_RESULTS)
    return member.trial.looks.exclude(QUIET).prefetch_related("version").in_order()


def sees_detail(member: Member, protocol: Protocol) -> bool:
    """Under shared results, a small group or a single step would unmask a site's participants."""
    masked = protocol.treatment == "masked" and len(protocol.arms) > 1
    return member.can[Permission.SEE_ALLOCATION] or not masked or protocol.entry == "totals"


def findings_for(member: Member, look: Look) -> list[Finding]:
    member.require(Permission.SEE_RESULTS)
    if sees_detail(member, look.protocol):
        return look.findings
    return [
        each.model_copy(
            update={"path": {}, "blocks": [WITHHELD] if each.from_rows else each.blocks}
        )
        for each in look.findings
    ]


def latest_signals(members: Iterable[Member]) -> dict[int, Look]:
    """Each trial's latest planned look or later signal, by its id, where the member may see it."""
    readers = {each.trial_id: each for each in members if each.can[Permission.SEE_RESULTS]}
    newest = Look.objects.standing().filter(trial=OuterRef("pk")).exclude(QUIET).exclude(signal="")
    newest = newest.filter(Q(kind="planned") | ~Q(signal=Signal.CONTINUE))
    ids = Trial.objects.filter(pk__in=readers).values(
        look=newest.in_order().reverse().values("pk")[:1]
    )
    looks = list(Look.objects.filter(pk__in=ids).select_related("version"))
    shown = [(readers[look.trial_id], str(look.public_id)) for look in looks]
    log_glimpses("a signal in the list of trials", shown)
    return {look.trial_id: look for look in looks}


def held_looks(trial: Trial) -> dict[int, datetime]:
    """When each planned look was held, by its index. Every member may know that.

    A look is held when its data are frozen. How long it takes, how it ends and whether it is run
    again can all depend on the results, so none of them counts.
    """
    started = trial.looks.filter(kind="planned", supersedes=None).order_by("id")
    held: dict[int, datetime] = {}
    for index, at in started.values_list("index", "started_at"):
        # Going back to an earlier look shows that a mistyped count brought on the later ones.
        while held and next(reversed(held)) > index:
            held.popitem()
        held.setdefault(index, at)
    return held


def held_for(member: Member) -> dict[int, datetime]:
    """As `held_looks`, but a reader of results also learns that a rerun undid or moved one."""
    held = held_looks(member.trial)
    if not member.can[Permission.SEE_RESULTS]:
        return held
    standing = member.trial.looks.standing().filter(kind="planned")
    return {index: held.get(index, at) for index, at in standing.values_list("index", "started_at")}


def is_busy(member: Member) -> bool:
    """Whether the trial's pages will change in a moment. A look's work changes only results."""
    trial = member.trial
    if Watch.objects.filter(trial=trial, batch__lt=trial.batches).exists():
        return True
    return member.can[Permission.SEE_RESULTS] and trial.looks.filter(finished_at=None).exists()


@dataclass(frozen=True)
class Progress:
    """How far a trial has got, pooled over its arms."""

    enrolled: int
    known: int
    pending: int
    #: The count that the looks go by, unless that is of events, which are a result.
    count: int | None
    awaits_lock: bool


def progress_for(member: Member) -> Progress:
    if member.trial.is_draft:
        return Progress(0, 0, 0, 0, awaits_lock=False)
    watch = member.trial.watch
    closed = (
        member.trial.protocol.looks.count == "events" and not member.can[Permission.SEE_RESULTS]
    )
    count = None if closed else watch.count
    return Progress(watch.enrolled, watch.known, watch.pending, count, watch.awaiting is not None)
