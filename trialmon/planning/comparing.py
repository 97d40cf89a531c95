"""The designs that a reader may set side by side."""

from dataclasses import dataclass

from trialmon.trials.models import Member, ProtocolVersion


@dataclass(frozen=True)
class Design:
    name: str
    version: ProtocolVersion
    #: The reader's membership of its trial.
    member: Member


def designs_for(member: Member) -> dict[str, Design]:
    """This trial's versions, newest first, and then the protocol of each other trial of theirs."""
    versions = member.trial.versions.order_by("-number")
    designs = [Design(str(version).capitalize(), version, member) for version in versions]
    others = Member.objects.open_to(member.user).exclude(pk=member.pk)
    for other in others.order_by("id"):
        name = title = str(other.trial)
        taken, copies = {each.name for each in designs}, 1
        while name in taken:
            copies += 1
            name = f"{title} ({copies})"
        designs.append(Design(name, other.trial.in_force, other))
    return {f"{each.member.trial.public_id}.{each.version.number}": each for each in designs}
