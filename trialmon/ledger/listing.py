"""Participants as a member may see them. An arm leaves here only for those who may see arms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.phrasing import capitalised, spoken

from .models import Batch, Enrolment, Outcome
from .participants import key_of, outcome_in_words, visible_to

MOST_BUTTONS = 4


@dataclass(frozen=True)
class Shown:
    words: str
    row: Outcome | None
    #: What a pending outcome can be set to in one click.
    buttons: list[str]

    @property
    def is_pending(self) -> bool:
        return self.row is None or self.row.state == State.PENDING


@dataclass(frozen=True)
class Listed:
    participant: str
    arm: str | None
    site: str
    enrolled: date | None
    in_error: bool
    outcomes: dict[str, Shown]


@dataclass(frozen=True)
class Step:
    at: datetime
    by: str
    what: str
    reason: str


def search(member: Member, text: str, *, pending_only: bool) -> QuerySet[Enrolment]:
    """By id, not by row: the order of rows would show whose enrolment was corrected."""
    member.require(Permission.SEE_PARTICIPANTS)
    rows = visible_to(member).order_by("key")
    if text := key_of(text):
        rows = rows.filter(Q(key__contains=text) | Q(site_key=text))
    if pending_only:
        settled = Outcome.objects.current(member.trial).exclude(state=State.PENDING)
        mine = settled.filter(key=OuterRef("key"))
        awaited = Q()
        for name in member.trial.protocol.entered:
            awaited |= ~Q(Exists(mine.filter(endpoint=name)))
        rows = rows.filter(awaited, in_error=False)
    return rows


def listed(member: Member, rows: Iterable[Enrolment]) -> list[Listed]:
    protocol, people = member.trial.protocol, list(rows)
    current = Outcome.objects.current(member.trial).filter(key__in=[row.key for row in people])
    outcomes = {(each.key, each.endpoint): each for each in current}

    def shown(key: str, endpoint: str) -> Shown:
        first, *others = protocol.endpoints[endpoint].outcome_form
        buttons = [] if others or len(first.choices) > MOST_BUTTONS else list(first.choices)
        row = outcomes.get((key, endpoint))
        return Shown(outcome_in_words(protocol, row), row, buttons)

    return [
        Listed(
            row.participant,
            row.arm if member.can[Permission.SEE_ARMS] else None,
            row.site,
            row.date,
            row.in_error,
            {name: shown(row.key, name) for name in protocol.entered},
        )
        for row in people
    ]


def _enrolment_steps(member: Member, rows: Iterable[Enrolment]) -> Iterator[tuple[Batch, str]]:
    told = ""
    for row in rows:
        words = [
            "Enrolled in error" if row.in_error else "Enrolled",
            f"on {row.arm}" * (member.can[Permission.SEE_ARMS] and bool(row.arm)),
            f"at {row.site}" * bool(row.site),
            f"({row.date})" * bool(row.date),
            *(f"· {name}: {group}" for name, group in sorted(row.groups.items())),
        ]
        # To a masked reader, a corrected arm is no change at all.
        if (what := " ".join(filter(None, words))) != told:
            yield row.batch, what
        told = what


def steps(member: Member, person: Enrolment) -> list[Step]:
    """Everything recorded of a participant, newest first."""
    protocol, own = member.trial.protocol, {"trial": member.trial, "key": person.key}
    enrolments = Enrolment.objects.filter(**own).select_related("batch__by__user").order_by("id")
    found = list(_enrolment_steps(member, enrolments))
    for each in Outcome.objects.filter(**own).select_related("batch__by__user"):
        what = f"{capitalised(spoken(each.endpoint))}: {outcome_in_words(protocol, each)}"
        found.append((each.batch, what + f" ({each.date})" * bool(each.date)))

    def reason(batch: Batch) -> str:
        # The statistician's reasons may name an arm.
        colleague = bool(batch.by.site) and key_of(batch.by.site) == key_of(member.site)
        return batch.reason if colleague or member.can[Permission.SEE_CLOSED_HISTORY] else ""

    found.sort(key=lambda pair: pair[0].number)
    return [Step(b.recorded_at, b.by.user.email, what, reason(b)) for b, what in reversed(found)]
