"""The chair's recommendation and the sponsor's decision, which every member learns."""

from uuid import UUID

from django.db import transaction
from django.urls import reverse

from trialmon.access.roles import Permission
from trialmon.alerts.concerns import acknowledge, unacknowledged
from trialmon.alerts.raising import Message, alert
from trialmon.trials.actions import make_change, possible_changes
from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.problems import Refusal

from .models import Course, Decision, Recommendation, Review
from .reading import Reading, reading_of
from .reviewing import checked_text, held, refuse_if_ended

PHRASES: dict[str, str] = {
    Course.CONTINUE: "continue the trial",
    Course.MODIFY: "modify the trial",
    Course.PAUSE: "pause the trial",
    Course.STOP: "stop the trial",
}
#: A modification is made by an amendment, so by itself it changes no state.
CHANGES: dict[str, str] = {Course.CONTINUE: "resume", Course.PAUSE: "pause", Course.STOP: "stop"}
SIGNED = Message("The committee has made a recommendation", "Sign in to read it.")
DECIDED = Message("The sponsor has recorded a decision", "Sign in to read it.")
STALE = "This review has changed since you opened it. Read its warnings and comments, then sign."


def _known(course: str) -> None:
    if course not in Course.values:
        raise Refusal("Choose to continue, modify, pause or stop.")


def _others(member: Member) -> list[Member]:
    return list(Member.objects.current().filter(trial=member.trial).exclude(pk=member.pk))


def _page(trial: Trial) -> str:
    return reverse("reviews", args=[trial.public_id])


def _as_read(member: Member, review: Review, head: str, fingerprint: str) -> Reading:
    now = reading_of(member, review)
    in_the_chain = member.trial.events.filter(digest=head, at__gte=review.at).exists()
    if fingerprint != now.fingerprint or not in_the_chain:
        raise Refusal(STALE)
    return now


@transaction.atomic
def sign(
    *,
    member: Member,
    review: Review,
    course: str,
    head: str,
    fingerprint: str,
    words: str = "",
    reason: str = "",
    acknowledged: bool = False,
) -> Recommendation:
    """For a chair who has just proved their identity, with the `Reading` that they were shown."""
    member.require(Permission.RECOMMEND)
    _known(course)
    review, words, reason = held(member, review), checked_text(words), checked_text(reason)
    said = {"by": member, "course": course, "words": words, "reason": reason}
    if same := Recommendation.objects.filter(review=review, **said).first():
        return same
    refuse_if_ended(review)
    reading = _as_read(member, review, head, fingerprint)
    if lacking := reading.omissions(course, words, reason, acknowledged):
        raise Refusal(*lacking.values())
    departs, cautions = course not in reading.in_keeping, [each.text for each in reading.cautions]
    signed = Recommendation.objects.create(
        trial=member.trial, review=review, departs=departs, head=head, cautions=cautions, **said
    )
    detail = f"On {review} ({review.look.public_id}), as read at the head {head}. {reason}".strip()
    summary = f"Signed the committee's recommendation: {PHRASES[course]}."
    log(member, summary, detail, closed=False, rows=[signed])
    # To sign on a signal is to have seen it, so its reminders end.
    for concern in unacknowledged(member):
        if (concern.path, concern.signal) == (review.look.get_absolute_url(), review.shown.signal):
            acknowledge(member=member, concern=concern)
    _announce(signed)
    return signed


def _announce(signed: Recommendation) -> None:
    headline = f"The committee recommends: {PHRASES[signed.course]}"
    others = _others(signed.by)
    sponsors = [each for each in others if each.can[Permission.DECIDE]]
    rest = [each for each in others if each not in sponsors]
    for members, text in (
        (sponsors, "Read the recommendation, and record your decision."),
        (rest, "The sponsor has been asked to decide. You will be told the decision."),
    ):
        alert(members, Message(headline, text), _page(signed.trial), by_email=SIGNED)


def change_for(trial: Trial, course: str) -> str | None:
    """The change of state that a decision would make now."""
    return CHANGES[course] if CHANGES.get(course) in possible_changes(trial) else None


@transaction.atomic
def decide(
    *, member: Member, recommendation_id: UUID, course: str, seen: str, reason: str = ""
) -> Decision:
    """`seen` is the trial's state on the sponsor's page, as the effect depends on it."""
    member.require(Permission.DECIDE)
    _known(course)
    trial, reason = member.trial, reason.strip()
    trial.hold()
    signed = Recommendation.objects.filter(trial=trial, public_id=recommendation_id).first()
    if not signed:
        raise Refusal("This trial has no such recommendation.")
    if earlier := Decision.objects.filter(recommendation=signed).first():
        if (earlier.by, earlier.course, earlier.reason) == (member, course, reason):
            return earlier
        raise Refusal("A decision on this recommendation has already been recorded.")
    if trial.state != seen:
        raise Refusal(f"The trial is now {trial.state}. Check your decision, and record it again.")
    if trial.state == Trial.State.STOPPED and course != Course.STOP:
        raise Refusal("The trial has been stopped, and a stop is for good.")
    if reason or course != signed.course:
        reason = given_reason(reason, "for departing from the recommendation")
    decision = Decision.objects.create(
        trial=trial, by=member, recommendation=signed, course=course, reason=reason
    )
    summary = f"Recorded the sponsor's decision: {PHRASES[course]}."
    log(member, summary, reason, closed=False, rows=[decision])
    if change := change_for(trial, course):
        make_change(member, change, "By the sponsor's decision.")
    message = Message(
        f"The sponsor has decided: {PHRASES[course]}",
        f"The committee recommended to {PHRASES[signed.course]}. The trial is {trial.state}.",
    )
    alert(_others(member), message, _page(trial), by_email=DECIDED)
    return decision
