"""What people do to the ledger by hand."""

from collections.abc import Sequence
from datetime import date

from django.core.exceptions import PermissionDenied

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, Trial
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.monitoring.tallies import Tally
from trialmon_analyses.problems import Refusal, refuse_if_any

from .batches import Proposal, record
from .models import Enrolment, Outcome
from .participants import Recorded, enrolment, key_of, propose
from .totals import propose_totals


def refuse_if_closed_to_enrolment(trial: Trial, *, enrolled: int | None = None) -> None:
    """A caller that knows how many are enrolled spares the ledger a count."""
    if trial.state != Trial.State.RUNNING:
        raise Refusal(f"Enrolment is closed, as the trial is {trial.state}.")
    cap = trial.protocol.looks.max_enrolled
    if cap and enrolled is None:
        enrolled = Enrolment.objects.current(trial).filter(in_error=False).count()
    if cap and (enrolled or 0) >= cap:
        raise Refusal(f"Enrolment is closed, as the cap of {cap:,} has been reached.")


def refuse_a_lookalike(trial: Trial, key: str) -> None:
    """7 is very likely 007, typed in a hurry."""
    twins = (
        {key.lstrip("0").zfill(width) for width in range(1, 16)} - {key} if key.isdigit() else ()
    )
    if Enrolment.objects.filter(trial=trial, key__in=twins).exists():
        raise Refusal(f"An id that differs from {key} only by leading zeros is already enrolled.")


def _known_arm(member: Member, arm: str) -> str:
    if arm not in member.trial.protocol.arms:
        raise Refusal(f'"{arm}" is not an arm of this trial.')
    return arm


def _recorded(member: Member, participant: str) -> tuple[Recorded, Enrolment]:
    recorded = Recorded.of(member, [key_of(participant)])
    person = recorded.enrolments.get(key_of(participant))
    if person is None or (member.site and person.site_key != key_of(member.site)):
        raise PermissionDenied
    return recorded, person


def enrol(
    *, member: Member, participant: str, arm: str, site: str = "", day: date | None = None
) -> Proposal:
    """Record a participant whose arm was assigned elsewhere."""
    member.require(Permission.RECORD_ARMS)
    row = enrolment(participant, _known_arm(member, arm), member.site or site, day)

    def proposal() -> Proposal:
        refuse_if_closed_to_enrolment(member.trial)
        recorded = Recorded.of(member, [row.key])
        if recorded.enrolments:
            raise Refusal(f"{row.participant} is already enrolled.")
        refuse_a_lookalike(member.trial, row.key)
        return propose(member, recorded, [row], [])

    return record(member, proposal)


def correct_enrolment(
    *,
    member: Member,
    participant: str,
    arm: str,
    site: str,
    day: date | None,
    in_error: bool,
    reason: str,
) -> Proposal:
    member.require(Permission.CORRECT_ENROLMENT)
    row = enrolment(participant, _known_arm(member, arm), site, day, in_error=in_error)
    return record(
        member, lambda: propose(member, _recorded(member, participant)[0], [row], []), reason=reason
    )


def record_outcome(
    *,
    member: Member,
    participant: str,
    endpoint: str,
    state: State,
    value: float = 0.0,
    extra: float | None = None,
    day: date | None = None,
    reason: str = "",
) -> Proposal:
    """Record an outcome or a loss. Changing one that was recorded takes a reason."""
    member.require(Permission.RECORD_OUTCOMES)
    if endpoint not in member.trial.protocol.entered:
        raise Refusal(f'"{endpoint}" is not an endpoint of this trial.')
    row = Outcome(
        key=key_of(participant),
        endpoint=endpoint,
        state=state,
        value=value if state == State.KNOWN else 0.0,
        extra=extra,
        date=None if state == State.PENDING else day,
    )
    if state == State.KNOWN:
        refuse_if_any(member.trial.protocol.endpoints[endpoint].outcome_problems(*row.numbers))

    def proposal() -> Proposal:
        recorded, person = _recorded(member, participant)
        if person.in_error:
            raise Refusal(f"{person} was enrolled in error, and takes no outcome.")
        return propose(member, recorded, [person], [row])

    return record(member, proposal, reason=reason)


def enter_totals(*, member: Member, tallies: Sequence[Tally], reason: str = "") -> Proposal:
    member.require(Permission.ENTER_TOTALS)

    def proposal() -> Proposal:
        proposed = propose_totals(member, tallies)
        if proposed.changes and not reason.strip():
            changes = (f"{c.subject}: {c.before} becomes {c.after}." for c in proposed.changes)
            raise Refusal("These changes need a reason.", *changes)
        return proposed

    return record(member, proposal, reason=reason)
