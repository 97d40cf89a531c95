"""Looks that the statistician starts."""

from collections.abc import Callable

from django.db import transaction

from trialmon.access.roles import Permission
from trialmon.ledger.participants import without_arm
from trialmon.trials.history import given_reason
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.schedule import (
    Place,
    between_looks,
    declared_final,
    due_look,
    for_safety,
    safety_endpoints,
)
from trialmon_analyses.problems import Refusal

from .models import Look
from .starting import start, successor
from .watching import Watcher, check_afresh, check_for_looks


def _hold(member: Member, reason: str, placed: Callable[[Watcher, Cut], Place]) -> Look:
    """A look at everything known now, after any look that was due of itself."""
    if member.trial.is_draft:
        raise Refusal("Lock the protocol before holding a look.")
    while True:
        check_for_looks(member.trial.pk)
        watcher = Watcher(member.trial.pk)
        watcher.catch_up()
        look = watcher.hold(
            placed(watcher, watcher.current_cut()), started_by=member, reason=reason
        )
        if look.kind == "planned" and without_arm(watcher.trial, look.batch).exists():
            raise Refusal("Some participants have no arm. Upload the randomisation list first.")
        if watcher.store():
            return look


def lock_data(*, member: Member) -> Look:
    """Start the look that waits for the data lock."""
    member.require(Permission.MANAGE)

    def placed(watcher: Watcher, cut: Cut) -> Place:
        if place := due_look(watcher.protocol, cut, watcher.watch.day, watcher.previous):
            return place
        raise Refusal("No look is due.")

    return _hold(member, "", placed)


def unplanned_look(*, member: Member, reason: str) -> Look:
    member.require(Permission.MANAGE)
    return _hold(
        member,
        given_reason(reason, "for an unplanned look"),
        lambda watcher, cut: between_looks(watcher.protocol, cut, watcher.previous, "unplanned"),
    )


def safety_look(*, member: Member, reason: str) -> Look:
    member.require(Permission.MANAGE)

    def placed(watcher: Watcher, cut: Cut) -> Place:
        place = for_safety(watcher.protocol, cut, watcher.previous)
        if not place.analyses(watcher.protocol) and not safety_endpoints(watcher.protocol):
            raise Refusal("This protocol has no harm rule and no log of adverse events to look at.")
        return place

    return _hold(member, given_reason(reason, "for a safety look"), placed)


def declare_final(*, member: Member, reason: str) -> Look:
    member.require(Permission.MANAGE)

    def placed(watcher: Watcher, cut: Cut) -> Place:
        if watcher.previous and watcher.previous.final:
            raise Refusal("The final look has already been held.")
        if not cut.overall("known"):
            raise Refusal("No outcome is known yet. To end the trial, record a stop instead.")
        return declared_final(watcher.protocol, cut, watcher.watch.day, watcher.previous)

    return _hold(member, given_reason(reason, "for declaring the final look"), placed)


#: The looks that the statistician may hold at any time.
WITH_A_REASON = {"unplanned": unplanned_look, "safety": safety_look, "final": declare_final}


def rerun(*, member: Member, look: Look, reason: str) -> Look:
    """Run a look again, on the same outcomes as corrected and no new ones. Both stay."""
    member.require(Permission.MANAGE)
    trial = member.trial
    if look.trial_id != trial.pk or not look.finished_at:
        raise Refusal("Only a finished look of this trial can be run again.")
    reason = given_reason(reason, "for running the look again")
    trial.refresh_from_db(fields=["batches"])
    again = successor(look, corrected_to=trial.batches, started_by=member, reason=reason)
    with transaction.atomic():
        trial.hold()
        if Look.objects.filter(supersedes=look).exists():
            raise Refusal("This look has already been run again. Run the newer one.")
        start([again])
        if (again.kind, again.index) != (look.kind, look.index):
            check_afresh(trial)
    return again
