"""Who may do what in a trial. Running the server is no role, and gives no permission."""

from enum import StrEnum, auto

from django.db import models

from trialmon_analyses.monitoring import Protocol


class Role(models.TextChoices):
    STATISTICIAN = "statistician", "Unblinded statistician"
    COMMITTEE = "committee", "Committee member"
    SITE = "site", "Site staff"
    SPONSOR = "sponsor", "Sponsor"


class Permission(StrEnum):
    #: Signals, metrics and anything else by arm.
    SEE_RESULTS = auto()
    #: Reasons and details in the history, where people may write anything.
    SEE_CLOSED_HISTORY = auto()
    #: Participants and their outcomes. A member with a site sees only that site's.
    SEE_PARTICIPANTS = auto()
    SEE_ARMS = auto()
    RECORD_OUTCOMES = auto()
    #: Enrol a participant on an arm that was assigned elsewhere.
    RECORD_ARMS = auto()
    CORRECT_ENROLMENT = auto()
    ENTER_TOTALS = auto()
    UPLOAD = auto()
    #: The protocol, the members, the trial's state, and looks that people start.
    MANAGE = auto()


P = Permission
GRANTED: dict[str, frozenset[Permission]] = {
    Role.STATISTICIAN: frozenset(Permission),
    Role.COMMITTEE: frozenset({P.SEE_RESULTS, P.SEE_CLOSED_HISTORY}),
    Role.SITE: frozenset({P.SEE_PARTICIPANTS, P.RECORD_OUTCOMES}),
    Role.SPONSOR: frozenset(),
}
#: The closed circle.
UNBLINDED = frozenset(role for role, granted in GRANTED.items() if P.SEE_RESULTS in granted)
#: Roles that belong to one site.
AT_A_SITE = frozenset({Role.SITE})


def permissions(role: str, protocol: Protocol) -> frozenset[Permission]:
    granted = set(GRANTED[role])
    shared = protocol.results == "shared"
    knows_arms = protocol.treatment == "open_label" or len(protocol.arms) == 1
    if shared:
        granted.add(P.SEE_RESULTS)
    if role == Role.SITE and knows_arms:
        granted |= {P.SEE_ARMS, P.RECORD_ARMS}
    if role == Role.SITE and shared:
        granted.add(P.ENTER_TOTALS)
        if knows_arms or protocol.entry == "totals":
            granted.add(P.UPLOAD)
    if protocol.entry == "totals":
        granted -= {P.SEE_PARTICIPANTS, P.RECORD_OUTCOMES, P.RECORD_ARMS, P.CORRECT_ENROLMENT}
    else:
        granted.discard(P.ENTER_TOTALS)
    return frozenset(granted)
