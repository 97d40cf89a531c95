"""Enrolments and outcomes, compared with the ledger. Each function here proposes rows."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from django.db.models import QuerySet
from django.dispatch import Signal

from trialmon.trials.models import Member, Trial
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.endpoints import Endpoint, Followed
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.phrasing import as_written, spoken
from trialmon_analyses.problems import Problem, refuse_if_any

from .batches import Change, Proposal
from .models import Enrolment, ListedArm, Outcome

#: Up to this many participants are worth fetching by their ids, in place of the whole trial.
FEW = 100
#: Sent with `trial` and `people` when new arms are proposed for them. A receiver may refuse.
arms_changing = Signal()
#: An outcome's state, value, extra and date.
Facts = tuple[int, float, float | None, date | None]
PENDING: Facts = (State.PENDING, 0.0, None, None)


def key_of(name: str) -> str:
    return " ".join(name.split()).casefold()


def enrolment(
    participant: str, arm: str, site: str, day: date | None, *, in_error: bool = False
) -> Enrolment:
    return Enrolment(
        participant=" ".join(participant.split()),
        key=key_of(participant),
        arm=arm,
        site=" ".join(site.split()),
        site_key=key_of(site),
        date=day,
        in_error=in_error,
    )


def visible_to(member: Member) -> QuerySet[Enrolment]:
    """The current enrolments that a member may see."""
    rows = Enrolment.objects.current(member.trial)
    return rows.filter(site_key=key_of(member.site)) if member.site else rows


def without_arm(trial: Trial, batch: int | None = None) -> QuerySet[Enrolment]:
    """Those who wait for the randomisation list: now, or as things stood after a batch."""
    rows = Enrolment.objects.filter(trial=trial, arm="", in_error=False)
    if batch is None:
        return rows.filter(superseded_by=None)
    return rows.filter(batch__number__lte=batch).exclude(superseded_by__batch__number__lte=batch)


def outcome_in_words(protocol: Protocol, outcome: Outcome | None) -> str:
    if outcome is None or outcome.state != State.KNOWN:
        return State(outcome.state if outcome else State.PENDING).name.lower()
    return protocol.endpoints[outcome.endpoint].describe_outcome(*outcome.numbers)


@dataclass(frozen=True)
class Recorded:
    """What the ledger holds now of some participants."""

    enrolments: dict[str, Enrolment]
    outcomes: dict[tuple[str, str], Outcome]

    @classmethod
    def of(cls, member: Member, keys: Sequence[str]) -> "Recorded":
        enrolments = Enrolment.objects.current(member.trial).filter(key__in=keys)
        outcomes = Outcome.objects.current(member.trial).filter(key__in=keys)
        return cls(
            {row.key: row for row in enrolments}, {(row.key, row.endpoint): row for row in outcomes}
        )


def propose(
    member: Member, recorded: Recorded, enrolments: Sequence[Enrolment], outcomes: Sequence[Outcome]
) -> Proposal:
    """The rows that say something new. `enrolments` must cover each outcome's participant."""
    protocol, proposal = member.trial.protocol, Proposal()
    people = {row.key: row for row in enrolments}
    refuse_if_any(_problems(protocol, people, recorded, outcomes))
    if moved := [row for row in enrolments if recorded.enrolments.get(row.key, row).arm != row.arm]:
        arms_changing.send(Enrolment, trial=member.trial, people=moved)
    for row in enrolments:
        _compare_enrolment(proposal, recorded.enrolments.get(row.key), row)
    for outcome in outcomes:
        before = recorded.outcomes.get((outcome.key, outcome.endpoint))
        _compare_outcome(proposal, protocol, people[outcome.key].participant, before, outcome)
    return proposal


def _problems(
    protocol: Protocol,
    people: dict[str, Enrolment],
    recorded: Recorded,
    outcomes: Sequence[Outcome],
) -> Iterator[Problem]:
    today = protocol.today()
    windowed = any(each.window_days for each in protocol.endpoints.values())
    for row in people.values():
        if windowed and not row.date:
            yield Problem(row.participant, "The outcome window needs the date of enrolment.")
        if row.date and row.date > today:
            yield Problem(row.participant, "The date of enrolment is in the future.")
    latest = recorded.outcomes | {(each.key, each.endpoint): each for each in outcomes}
    for each in latest.values():
        start = people[each.key].date if each.key in people else None
        # An outcome with a date of its own is checked by that date.
        if start and each.state == State.KNOWN and not each.date:
            cause = protocol.endpoints[each.endpoint].objection_on(today, start, each.numbers)
            yield from [Problem(people[each.key].participant, cause)] * bool(cause)
        if each.date and (person := people.get(each.key)):
            if each.date > today:
                yield Problem(person.participant, f"The {each.endpoint} outcome is in the future.")
            if person.date and each.date < person.date:
                cause = f"The {each.endpoint} outcome is dated before enrolment, on {person.date}."
                yield Problem(person.participant, cause)


def _compare_enrolment(proposal: Proposal, before: Enrolment | None, after: Enrolment) -> None:
    if before is None:
        proposal.additions["new participant"] += 1
        proposal.rows.append(after)
        return
    after.groups = before.groups | after.groups
    standing = {False: "enrolled", True: "enrolled in error"}
    facts = [
        ("arm", before.arm, after.arm),
        ("site", before.site, before.site if before.site_key == after.site_key else after.site),
        ("date", before.date, after.date),
        ("enrolment", standing[before.in_error], standing[after.in_error]),
        *(("subgroup", before.groups.get(name, ""), new) for name, new in after.groups.items()),
    ]
    differences = [(what, old, new) for what, old, new in facts if old != new]
    for what, old, new in differences:
        if old:
            words = (before.participant, str(old), str(new or "none"))
            proposal.changes.append(Change(f"changed {what}", *words, before.key))
        else:
            proposal.additions[f"new {what}"] += 1
    if differences:
        after.supersedes, after.participant = before, before.participant
        proposal.rows.append(after)


def _facts(outcome: Outcome) -> Facts:
    return outcome.state, outcome.value, outcome.extra, outcome.date


def addition(endpoint: Endpoint, old: Facts, new: Facts) -> str | None:
    """What to call an outcome's new facts, if they add to the old ones and correct nothing."""
    if old[0] == State.PENDING and old[2] in {None, new[2]}:
        return "new value" if new[0] == State.PENDING else "new outcome"
    before, after = ((each[1], math.nan if each[2] is None else each[2]) for each in (old, new))
    if old[0] == new[0] == State.KNOWN and endpoint.is_follow_up(before, after):
        values, extra = np.array([before, after]).T
        events = endpoint.events_of(values, extra) if isinstance(endpoint, Followed) else (0, 0)
        return "new event" if events[1] > events[0] else "longer follow-up"
    return None


def _in_full(protocol: Protocol, outcome: Outcome) -> str:
    words = outcome_in_words(protocol, outcome)
    if outcome.state != State.KNOWN and outcome.extra is not None:
        second = protocol.endpoints[outcome.endpoint].outcome_form[-1].label.lower()
        words += f" ({second} {as_written(outcome.extra)})"
    return words + f" on {outcome.date}" * bool(outcome.date)


def _compare_outcome(
    proposal: Proposal, protocol: Protocol, participant: str, before: Outcome | None, after: Outcome
) -> None:
    old = before or Outcome(state=State.PENDING, value=0.0)
    endpoint = protocol.endpoints[after.endpoint]
    if _facts(old) == _facts(after):
        return
    if what := addition(endpoint, _facts(old), _facts(after)):
        proposal.additions[what] += 1
    else:
        subject = f"{participant}, {spoken(after.endpoint)}"
        was, becomes = (_in_full(protocol, each) for each in (old, after))
        reverses = old.state == after.state == State.KNOWN and any(
            getattr(old, each.fills) != getattr(after, each.fills)
            for each in endpoint.outcome_form
            if len(each.choices) == 2 or (each.choices and each.fills == "extra")
        )
        change = Change("changed outcome", subject, was, becomes, after.key, reverses)
        proposal.changes.append(change)
    after.supersedes = before
    proposal.rows.append(after)


def lookalikes(member: Member, keys: Sequence[str]) -> Iterator[Problem]:
    """A spreadsheet turns the id 007 into 7, and would then enrol everyone a second time."""

    def bare(key: str) -> str:
        return re.sub(r"^0+(?=\d)|[.,]0+$", "", key)

    known = dict(ListedArm.objects.filter(trial=member.trial).values_list("key", "participant"))
    known.update(Enrolment.objects.filter(trial=member.trial).values_list("key", "participant"))
    absent = {bare(key): known[key] for key in known.keys() - set(keys)}
    for key in keys if absent else ():
        if key not in known and (twin := absent.get(bare(key))):
            yield Problem(key, f'This id is new, but looks like "{twin}", which the file lacks.')
