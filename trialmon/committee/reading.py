"""What the chair has before them, to which a signature is bound."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q

from trialmon.looks import wording
from trialmon.looks.drops import dropped_arms
from trialmon.looks.gate import looks_for
from trialmon.looks.models import Look
from trialmon.trials.chain import head_for
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.phrasing import as_written

from .gate import reviews_for
from .models import Course, Review

ASKS = {
    "reason": "This does not follow the signal. Give the committee's reason.",
    "words": "Tell the sponsor what to modify.",
    "acknowledged": "Confirm that you have read the warnings.",
}


@dataclass(frozen=True)
class Caution:
    """Something that the report cannot know. It names no arm, and no signal but harm."""

    text: str
    #: Where to read more.
    path: str = ""
    is_harm: bool = False


@dataclass(frozen=True)
class Reading:
    head: str
    cautions: list[Caution]
    #: Of the review, its comments and its cautions. Views move the head, and change none of these.
    fingerprint: str
    #: The courses that follow the signal.
    in_keeping: list[Course]

    def omissions(self, course: str, words: str, reason: str, acknowledged: bool) -> dict[str, str]:
        """What a recommendation still lacks, by the name of its part."""
        needed = {
            "reason": course not in self.in_keeping and not reason,
            "words": course == Course.MODIFY and not words,
            "acknowledged": bool(self.cautions) and not acknowledged,
        }
        return {part: ask for part, ask in ASKS.items() if needed[part]}


def _named(look: Look) -> str:
    return str(look).lower() + (f", cut on {as_written(look.day)}" if look.day else "")


def _cautions(member: Member, review: Review) -> Iterator[Caution]:
    look, looks = review.look, looks_for(member)
    # A rule that goes on firing gives a new check at every change, so the first stands for all.
    newer = looks.filter(Q(id__gt=look.pk) | Q(batch__gt=look.batch) | Q(finished_at__gt=review.at))
    if harm := newer.filter(signal=Signal.HARM, superseded_by=None).first():
        text = f"There is a newer harm signal, which this report does not have: {_named(harm)}."
        yield Caution(text, harm.get_absolute_url(), is_harm=True)
    if again := looks.filter(supersedes=look).first():
        text = "This look has been superseded: it was run again, and its result may differ."
        yield Caution(text, again.get_absolute_url())
    else:
        yield from map(Caution, wording.cautions(look))
    beyond = Q(index__gt=look.index)
    if look.kind != "planned":
        beyond |= Q(index=look.index, id__gt=look.pk)
    if later := looks.filter(beyond, kind="planned", superseded_by=None).last():
        yield Caution(f"A later look has been held: {_named(later)}.", later.get_absolute_url())
    for other in reviews_for(member).filter(recommendation__at__gt=review.at).exclude(pk=review.pk):
        text = f"Since this release, the committee has recommended to {other.recommendation}"
        yield Caution(f"{text}, at another review.", other.get_absolute_url())


def reading_of(member: Member, review: Review) -> Reading:
    cautions = list(_cautions(member, review))
    read = (review.public_id, [each.public_id for each in review.comments.all()], cautions)
    fingerprint = hashlib.sha256(repr(read).encode()).hexdigest()
    return Reading(head_for(member, closed=True), cautions, fingerprint, _in_keeping(review))


def _in_keeping(review: Review) -> list[Course]:
    """A look that was not evaluated supports no course."""
    look = review.shown
    if look.signal == Signal.DROP:
        applied = set(look.conclusion.drops) <= set(dropped_arms(review.trial))
        return [Course.MODIFY, *[Course.CONTINUE] * applied]
    if look.signal == Signal.NOT_EVALUATED:
        return []
    return [Course.CONTINUE if look.signal == Signal.CONTINUE else Course.STOP]
