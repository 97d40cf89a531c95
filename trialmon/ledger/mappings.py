"""How a member's files are read: as their last one was, or as the protocol says."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables.mapping import as_keys, mapped
from trialmon_analyses.tables.participants import Arms
from trialmon_analyses.tables.randomisation import columns_of_list

from .models import Kind, ListedArm, SavedMapping


def arms_for(member: Member) -> Arms:
    trial = member.trial
    if trial.protocol.entry == "participants" and not member.can[Permission.SEE_ARMS]:
        return "hidden"
    elsewhere = trial.randomises or ListedArm.objects.filter(trial=trial).exists()
    return "optional" if elsewhere else "needed"


def _whose(member: Member, kind: str) -> dict[str, Any]:
    """Never shared between roles: the codes of the arms would unblind a data manager's file."""
    return {"trial": member.trial, "role": member.role, "site": member.site, "kind": kind}


def remember(member: Member, kind: str, protocol: Protocol) -> None:
    facts = {"columns": as_keys(protocol.columns), "version": member.trial.in_force}
    SavedMapping.objects.update_or_create(facts, **_whose(member, kind))


def mappings_for(member: Member, kind: str) -> Iterator[Protocol]:
    """The protocol with each mapping that is worth trying, best first."""
    protocol = own = member.trial.protocol
    if kind == Kind.LIST:
        own = protocol.changed(columns=columns_of_list(protocol))
    saved = SavedMapping.objects.filter(**_whose(member, kind)).select_related("version").first()
    # An amendment to the protocol's mapping is newer than what was saved before it.
    if saved and as_keys(saved.version.protocol.columns) == as_keys(protocol.columns):
        with suppress(Refusal):
            if saved.columns != as_keys(own.columns):
                yield mapped(protocol, saved.columns)
    yield own
