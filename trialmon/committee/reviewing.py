"""Releasing a look and discussing it. None of this leaves a trace outside the closed circle."""

import hashlib
from typing import Any

from django.db import transaction

from trialmon.access.roles import Permission
from trialmon.alerts.raising import Message, alert
from trialmon.exports.actions import Download
from trialmon.looks.gate import looks_for
from trialmon.looks.models import PARTIAL_KINDS, Look
from trialmon.reports.closed import explain_in_code
from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Member
from trialmon_analyses.problems import Refusal

from .gate import reviews_for
from .models import Comment, Minutes, Review, Withdrawal

MAX_TEXT = 20_000
MAX_MINUTES_MB = 10
#: Email is not private, so this stands in for every message about a review.
NEWS = Message("There is news for the committee", "Sign in to read it.")


def checked_text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise Refusal(f"A text has at most {MAX_TEXT:,} characters.")
    return text.strip()


def held(member: Member, review: Review) -> Review:
    """Takes the trial's lock, and reads the review afresh under it."""
    member.trial.hold()
    if not (found := reviews_for(member).filter(pk=review.pk).first()):
        raise Refusal("This review is not of this trial.")
    return found


def refuse_if_ended(review: Review) -> None:
    if hasattr(review, "withdrawal"):
        raise Refusal("This review has been withdrawn.")
    if not review.is_open:
        raise Refusal("The chair has already signed this review's recommendation.")


def _tell_the_others(member: Member, review: Review, headline: str, text: str) -> None:
    circle = Member.objects.who_can(member.trial, Permission.REVIEW)
    others = [each for each in circle if each != member]
    alert(others, Message(headline, text), review.get_absolute_url(), by_email=NEWS)


def _last_reviewed(member: Member, look: Look, *, safety_only: bool) -> Look | None:
    """A review of safety alone gave no efficacy to set a full one against."""
    earlier = reviews_for(member).filter(withdrawal=None).exclude(look=look)
    if not safety_only:
        earlier = earlier.filter(safety_only=False)
    reviewed = set(earlier.values_list("look", flat=True))
    order = list(looks_for(member).values_list("id", flat=True))
    before = [each for each in order[: order.index(look.pk)] if each in reviewed]
    return Look.objects.get(pk=before[-1]) if before else None


def release(
    *, member: Member, look: Look, remarks: str = "", safety_only: bool = False, coded: bool = False
) -> Review:
    member.require(Permission.MANAGE)
    if not (found := looks_for(member).filter(pk=look.pk).exclude(finished_at=None).first()):
        raise Refusal("Only a finished look of this trial can be released.")
    safety_only = safety_only or look.kind in PARTIAL_KINDS
    terms = {
        "remarks": checked_text(remarks),
        "safety_only": safety_only,
        "coded": coded and len(look.protocol.arms) > 1,
    }
    # Before the trial's lock is taken, as it runs the plugins.
    explained = explain_in_code(member, found, safety_only=safety_only) if terms["coded"] else None
    return _release(member, found, terms, explained and explained.model_dump(mode="json"))


@transaction.atomic
def _release(member: Member, look: Look, terms: dict[str, Any], explanation: Any) -> Review:
    trial = member.trial
    trial.hold()
    waiting = reviews_for(member).filter(look=look, recommendation=None, withdrawal=None)
    if same := waiting.filter(**terms).first():
        return same
    if waiting.exists():
        raise Refusal("This look is with the committee. Withdraw that review to release it anew.")
    if looks_for(member).filter(supersedes=look).exists():
        raise Refusal("This look has been superseded. Release the one that replaces it.")
    since = _last_reviewed(member, look, safety_only=terms["safety_only"])
    review = Review.objects.create(
        trial=trial, by=member, look=look, since=since, explanation=explanation, **terms
    )
    log(member, f"Released to the committee: {review}.", review.remarks, closed=True, rows=[review])
    text = "Read the report and comment on it. The chair then signs the recommendation."
    _tell_the_others(member, review, f"For your review: {review}", text)
    return review


@transaction.atomic
def withdraw(*, member: Member, review: Review, reason: str) -> None:
    member.require(Permission.MANAGE)
    review, reason = held(member, review), given_reason(reason, "for withdrawing the review")
    if hasattr(review, "withdrawal"):
        return
    refuse_if_ended(review)
    row = Withdrawal.objects.create(trial=member.trial, by=member, review=review, reason=reason)
    log(member, f"Withdrew from the committee: {review}.", reason, closed=True, rows=[row])
    _tell_the_others(member, review, f"Withdrawn from review: {review}", f"{member}: “{reason}”")


@transaction.atomic
def comment(*, member: Member, review: Review, text: str) -> Comment:
    member.require(Permission.REVIEW)
    review, text = held(member, review), checked_text(text)
    if not text:
        raise Refusal("The comment is empty.")
    latest = review.comments.filter(by=member).last()
    if latest and latest.text == text:
        return latest
    refuse_if_ended(review)
    row = review.comments.create(trial=member.trial, by=member, text=text)
    log(member, f"Commented on the review: {review}.", text, closed=True, rows=[row])
    _tell_the_others(member, review, f"A new comment: {review}", f"{member} has commented.")
    return row


@transaction.atomic
def attach_minutes(*, member: Member, review: Review, name: str, content: bytes) -> Minutes:
    """Minutes are often written after the signing, so a review takes them at any time."""
    member.require(Permission.RECOMMEND)
    if not 0 < len(content) <= MAX_MINUTES_MB * 1_000_000:
        raise Refusal(f"Minutes are a file that is not empty, of at most {MAX_MINUTES_MB} MB.")
    review, checksum = held(member, review), hashlib.sha256(content).hexdigest()
    if same := review.minutes.filter(sha256=checksum).first():
        return same
    row = review.minutes.create(
        trial=member.trial, by=member, name=name, content=content, sha256=checksum
    )
    detail = f"{name}, SHA-256 {checksum}"
    log(member, f"Attached minutes to the review: {review}.", detail, closed=True, rows=[row])
    _tell_the_others(member, review, f"New minutes: {review}", f"{member} has attached minutes.")
    return row


def download_minutes(*, member: Member, minutes: Minutes) -> Download:
    member.require(Permission.REVIEW)
    if minutes.trial_id != member.trial_id:
        raise Refusal("These minutes are not of this trial.")
    detail = f"{minutes.name}, SHA-256 {minutes.sha256}"
    log(member, f"Downloaded minutes of the review: {minutes.review}.", detail, closed=True)
    # Whatever the file is, no browser may open it as one of this site's pages.
    return Download(minutes.name, "application/octet-stream", bytes(minutes.content))
