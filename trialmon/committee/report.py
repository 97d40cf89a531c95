"""A review's closed report: its look's, with what people said of it in front."""

from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from trialmon.reports.closed import closed_report
from trialmon.reports.coding import Explanation
from trialmon.reports.report import Report
from trialmon.trials.models import Member
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Sentence
from trialmon_analyses.phrasing import as_written

from .deciding import PHRASES
from .models import Recommendation, Review


def _when(at: datetime) -> str:
    at = timezone.localtime(at)
    return f"{as_written(at.date())} at {at:%H:%M %Z}"


def _recommended(signed: Recommendation) -> Iterator[str]:
    yield f"The committee recommends to {PHRASES[signed.course]}."
    yield f"This {'does not follow' if signed.departs else 'follows'} the signal."
    if signed.reason:
        yield f"Its closed reason: {signed.reason}"
    if signed.words:
        yield f"Its words for the sponsor: {signed.words}"
    yield from (f"The chair acknowledged this warning: {each}" for each in signed.cautions)
    yield (
        f"Signed by {signed.by} on {_when(signed.at)}, on this report as read at the audit"
        f" chain's head {signed.head}."
    )
    if decision := getattr(signed, "decision", None):
        yield f"On {_when(decision.at)}, {decision.by} decided to {PHRASES[decision.course]}."
        if decision.reason:
            yield f"The sponsor's reason: {decision.reason}"


def _front(review: Review) -> Iterator[tuple[str, list[str]]]:
    if withdrawal := getattr(review, "withdrawal", None):
        yield "Withdrawn", [f"On {_when(withdrawal.at)}, by {withdrawal.by}: {withdrawal}"]
    if signed := getattr(review, "recommendation", None):
        yield "The committee's recommendation", list(_recommended(signed))
    if review.remarks:
        yield "The statistician's comments", [review.remarks]


def report_for(member: Member, review: Review) -> Report:
    front = [
        Section.of(title, [Sentence(text=line) for line in lines if line.strip()])
        for title, texts in _front(review)
        if (lines := "\n".join(texts).splitlines())
    ]
    return closed_report(
        member,
        review.look,
        coded=review.coded,
        safety_only=review.safety_only,
        since=review.since,
        front=front,
        explanation=review.explanation and Explanation.model_validate(review.explanation),
    )
