"""Who may do what in a trial. Running the server is no role, and gives no permission."""

from enum import StrEnum, auto

from django.db import models

from trialmon_analyses.monitoring import Protocol


class Role(models.TextChoices):
    STATISTICIAN = "statistician", "Unblinded statistician"
    COMMITTEE = "committee", "Committee member"
    CHAIR = "chair", "Committee chair"
    SITE = "site", "Site staff"
    SPONSOR = "sponsor", "Sponsor"
    PHARMACIST = "pharmacist", "Unblinded pharmacist"
    DATA_MANAGER = "data_manager", "Blinded data manager"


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
    #: Enrol a participant on an arm that is drawn here.
    RANDOMISE = auto()
    #: Be shown one participant's arm in an emergency.
    BREAK_CODE = auto()
    #: Kit codes with their arms.
    DISPENSE = auto()
    #: The allocator's settings, its chances and the sequence of assignments. These would unmask
    #: a participant or foretell an arm, so sharing the results does not share them.
    SEE_ALLOCATION = auto()
    CORRECT_ENROLMENT = auto()
    ENTER_TOTALS = auto()
    UPLOAD = auto()
    #: By file, correct participants' sites, dates and subgroups.
    MANAGE_DATA = auto()
    #: The protocol, the members, the trial's state, and looks that people start.
    MANAGE = auto()
    #: Read the committee's reviews, and comment on them.
    REVIEW = auto()
    #: Sign the committee's recommendation, and attach its minutes.
    RECOMMEND = auto()
    #: Answer a recommendation.
    DECIDE = auto()


P = Permission
_COMMITTEE = frozenset({P.SEE_RESULTS, P.SEE_CLOSED_HISTORY, P.SEE_ALLOCATION, P.REVIEW})
GRANTED: dict[str, frozenset[Permission]] = {
    Role.STATISTICIAN: frozenset(Permission) - {P.RECOMMEND, P.DECIDE},
    Role.COMMITTEE: _COMMITTEE,
    Role.CHAIR: _COMMITTEE | {P.RECOMMEND},
    Role.SITE: frozenset({P.SEE_PARTICIPANTS, P.RECORD_OUTCOMES, P.RANDOMISE, P.BREAK_CODE}),
    Role.SPONSOR: frozenset({P.DECIDE}),
    Role.PHARMACIST: frozenset({P.DISPENSE, P.SEE_ARMS}),
    Role.DATA_MANAGER: frozenset({P.SEE_PARTICIPANTS, P.RECORD_OUTCOMES, P.UPLOAD, P.MANAGE_DATA}),
}
#: The closed circle.
UNBLINDED = frozenset(role for role, granted in GRANTED.items() if P.SEE_RESULTS in granted)
#: Roles that belong to one site.
AT_A_SITE = frozenset({Role.SITE})
#: A pharmacist with no site serves them all.
MAY_HAVE_A_SITE = AT_A_SITE | {Role.PHARMACIST}


def permissions(
    role: str, protocol: Protocol, *, randomises: bool = False
) -> frozenset[Permission]:
    """`randomises` says whether the trial's arms are drawn on this server."""
    granted = set(GRANTED[role])
    shared = protocol.results == "shared"
    knows_arms = protocol.treatment == "open_label" or len(protocol.arms) == 1
    # Results by arm give away single outcomes to one who has every arm, and the other way round.
    if shared and role not in {Role.PHARMACIST, Role.DATA_MANAGER}:
        granted.add(P.SEE_RESULTS)
    if role == Role.SITE and knows_arms:
        granted |= {P.SEE_ARMS} if randomises else {P.SEE_ARMS, P.RECORD_ARMS}
    if not randomises:
        granted.discard(P.RANDOMISE)
    if not randomises or P.SEE_ARMS in granted:
        granted.discard(P.BREAK_CODE)
    if role == Role.STATISTICIAN and (knows_arms or not randomises):
        granted.discard(P.DISPENSE)
    if role == Role.SITE and shared:
        granted.add(P.ENTER_TOTALS)
        if knows_arms or protocol.entry == "totals":
            granted.add(P.UPLOAD)
    if protocol.entry == "totals":
        granted -= {P.SEE_PARTICIPANTS, P.RECORD_OUTCOMES, P.RECORD_ARMS, P.CORRECT_ENROLMENT}
        granted -= {P.DISPENSE, P.MANAGE_DATA}
        if role == Role.DATA_MANAGER:  # totals are by arm
            granted.discard(P.UPLOAD)
    else:
        granted.discard(P.ENTER_TOTALS)
    return frozenset(granted)
