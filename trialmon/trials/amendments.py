"""A trial's amendments as a member may know them."""

from dataclasses import dataclass
from datetime import datetime

from trialmon.access.roles import Permission

from .models import Amendment, Member


@dataclass(frozen=True)
class Amended:
    #: Of the version that it put in force.
    number: int
    at: datetime
    by: str
    knowledge: Amendment.Knowledge
    #: Empty outside the closed circle.
    reason: str

    @property
    def is_marked(self) -> bool:
        return self.knowledge == Amendment.Knowledge.RESULTS


def amendments_for(member: Member) -> list[Amended]:
    """Oldest first."""
    made = Amendment.objects.filter(version__trial=member.trial).order_by("id")
    sees_results = member.can[Permission.SEE_RESULTS]
    return [
        Amended(
            each.version.number,
            each.at,
            str(each.by),
            Amendment.Knowledge(each.knowledge if sees_results else each.open_knowledge),
            each.reason * member.can[Permission.SEE_CLOSED_HISTORY],
        )
        for each in made.select_related("version", "by__user")
    ]
