"""A whole file against the ledger.

Nearly every row is as it was recorded, or plainly new. Those are settled here on tuples, and the
rest go through `propose`, as a change made by hand does.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, Trial
from trialmon_analyses.allocation import NO_ARM
from trialmon_analyses.monitoring.records import Participants, State
from trialmon_analyses.problems import Problem, refuse_if_any

from .batches import Change, Proposal
from .models import Enrolment, ListedArm, Outcome
from .participants import PENDING, Facts, Recorded, addition, key_of, lookalikes, propose
from .staging import AsModels, PlainEnrolment, PlainListedArm, PlainOutcome, Progress, as_plain

AT_ONCE = 5000


def _enrolled(trial: Trial) -> dict[str, PlainEnrolment]:
    """Each as the row that would supersede it."""
    rows = Enrolment.objects.current(trial).annotate(text=Cast("groups", TextField()))
    found = rows.values_list(*PlainEnrolment._fields[:-2], "text", "id")
    once = cache(lambda value: value)  # most people share their arm, site and date with many
    return {
        key: PlainEnrolment._make((name, key, *map(once, facts), row_id))
        for name, key, *facts, row_id in found.iterator(AT_ONCE)
    }


class Comparison:
    def __init__(self, member: Member, keys: list[str], progress: Progress) -> None:
        self.member, self.trial, self.keys, self.progress = member, member.trial, keys, progress
        self.before = _enrolled(self.trial)
        self.after: dict[str, PlainEnrolment] = {}
        self.problems = list(lookalikes(member, keys))
        self.proposal = Proposal()
        #: For `propose`: each participant that needs it, and their outcomes that do.
        self.doubtful: dict[str, list[PlainOutcome]] = {}

    def add(self, row: PlainEnrolment | PlainOutcome | PlainListedArm, what: str) -> None:
        self.proposal.rows.append(row)
        self.proposal.additions[what] += 1

    def finished(self, known: Mapping[str, str]) -> Proposal:
        """`known` has the name of everyone whom the file might be expected to hold."""
        refuse_if_any(self.problems)
        proposal, keys = self.proposal, list(self.doubtful)
        for start in range(0, len(keys), AT_ONCE):
            self.progress("Comparing with the ledger", start / len(keys))
            some = self._propose(keys[start : start + AT_ONCE])
            proposal.rows += map(as_plain, some.rows)
            proposal.additions += some.additions
            proposal.changes += some.changes
        corrected = {change.key for change in proposal.changes}
        given, touched = set(self.keys), {getattr(row, "key", "") for row in proposal.rows}
        old = given & known.keys()
        proposal.gone = sorted(name for key, name in known.items() if key not in given)
        proposal.counts = {
            "new": len(given - old),
            "updated": len(old & touched - corrected),
            "changed": len(old & corrected),
            "unchanged": len(old - touched),
            "gone": len(proposal.gone),
        }
        proposal.without_arm = sum(
            not row.arm and not row.in_error for row in (self.before | self.after).values()
        )
        return proposal

    def _propose(self, keys: list[str]) -> Proposal:
        people: Any = AsModels([self.after[key]._replace(supersedes_id=None) for key in keys])
        outcomes: Any = AsModels([row for key in keys for row in self.doubtful[key]])
        return propose(self.member, Recorded.of(self.member, keys), [*people], [*outcomes])


def _groups(file: Participants) -> Iterable[str]:
    @cache
    def as_json(*values: str) -> str:
        return json.dumps({n: v for n, v in zip(file.groups, values, strict=True) if v})

    return map(as_json, *file.groups.values()) if file.groups else ["{}"] * len(file)


def _compare_people(comparison: Comparison, file: Participants) -> None:
    """Where the file leaves out an arm, a site, a date or a subgroup, the ledger's stands."""
    member, trial, problems = comparison.member, comparison.trial, comparison.problems
    arms, site_key, parsed = trial.protocol.arms, cache(key_of), cache(json.loads)
    listed = dict(ListedArm.objects.current(trial).values_list("key", "arm"))
    windowed = any(each.window_days for each in trial.protocol.endpoints.values())
    outcomes_only = trial.randomises and not member.can[Permission.SEE_ARMS]
    may_enrol = member.can[Permission.RECORD_ARMS] or not trial.randomises
    columns = (file.ids, file.arm.tolist(), file.site, file.enrolled.tolist(), _groups(file))
    for key, name, index, site, day, groups in zip(comparison.keys, *columns, strict=True):
        arm = "" if index == NO_ARM else arms[index]
        if old := comparison.before.get(key):
            same = outcomes_only or (
                arm in {"", old.arm}
                and site_key(site) in {"", old.site_key}
                and day in {None, old.date}
                and parsed(groups).items() <= parsed(old.groups).items()
            )
            row = old
            if not same:
                site, comparison.doubtful[key] = site or old.site, []
                facts = (arm or old.arm, site, site_key(site), day or old.date, old.in_error)
                row = PlainEnrolment(name, key, *facts, groups, None)
        else:
            site, on_list = site or member.site, listed.get(key, "")
            row = PlainEnrolment(
                name, key, arm or on_list, site, site_key(site), day, False, groups, None
            )
            if not may_enrol or (trial.randomises and not arm):
                problems.append(Problem(name, "Enrol this participant first. Arms are drawn here."))
            elif on_list not in {"", row.arm}:
                problems.append(Problem(name, "The randomisation list has another arm."))
            if windowed and not day:
                comparison.doubtful[key] = []
            else:
                comparison.add(row, "new participant")
        if member.site and {row.site_key, (old or row).site_key} != {site_key(member.site)}:
            problems.append(Problem(name, f"This participant is not at your site, {member.site}."))
        comparison.after[key] = row


def _facts(file: Participants, name: str) -> Iterator[Facts]:
    each = file.outcomes[name]
    values = np.where(each.state == State.KNOWN, each.value, 0.0).tolist()
    extras = [None if math.isnan(extra) else extra for extra in each.extra.tolist()]
    return zip(each.state.tolist(), values, extras, each.dated.tolist(), strict=True)


def _compare_outcomes(comparison: Comparison, file: Participants, name: str) -> None:
    trial = comparison.trial
    endpoint, today = trial.protocol.endpoints[name], trial.protocol.today()
    rows = Outcome.objects.current(trial).filter(endpoint=name)
    found: Any = rows.values_list("key", "id", "state", "value", "extra", "date")
    recorded = {row[0]: (row[1], row[2:]) for row in found.iterator(AT_ONCE)}
    for key, facts in zip(comparison.keys, _facts(file, name), strict=True):
        row_id, old = recorded.get(key, (None, PENDING))
        if old[3] and not facts[3] and facts[0] != State.PENDING:
            facts = (*facts[:3], old[3])
        if facts == old:
            continue
        enrolled = comparison.after[key].date or date.min
        in_time = not facts[3] or enrolled <= facts[3] <= today
        is_plain = in_time and key not in comparison.doubtful
        if is_plain and (what := addition(endpoint, old, facts)):
            comparison.add(PlainOutcome(key, name, *facts, row_id), what)
        else:
            comparison.doubtful.setdefault(key, []).append(PlainOutcome(key, name, *facts, None))


def propose_file(member: Member, file: Participants, progress: Progress) -> Proposal:
    comparison = Comparison(member, list(map(key_of, file.ids)), progress)
    _compare_people(comparison, file)
    for name in file.outcomes:
        _compare_outcomes(comparison, file, name)
    here, given = key_of(member.site), comparison.after
    return comparison.finished(
        {
            key: row.participant
            for key, row in comparison.before.items()
            if here in {"", row.site_key} and (key in given or not row.in_error)
        }
    )


def propose_list(member: Member, arms: Mapping[str, int], progress: Progress) -> Proposal:
    """A list may run ahead of enrolment, so it enrols nobody. It gives arms to those enrolled."""
    comparison, names = Comparison(member, list(map(key_of, arms)), progress), {}
    listed: dict[str, tuple[str, int | None]] = {}
    rows = ListedArm.objects.current(member.trial).values_list("key", "participant", "arm", "id")
    for key, name, arm, listed_id in rows:
        names[key], listed[key] = name, (arm, listed_id)
    for key, (name, index) in zip(comparison.keys, arms.items(), strict=True):
        arm, (was, row_id) = member.trial.protocol.arms[index], listed.get(key, ("", None))
        person = comparison.before.get(key)
        if not was:
            comparison.add(PlainListedArm(name, key, arm, None), "new listed arm")
        elif was != arm:
            comparison.proposal.rows.append(PlainListedArm(name, key, arm, row_id))
            if not person or person.arm == arm:
                comparison.proposal.changes.append(Change("changed arm", name, was, arm, key))
        if person and person.arm != arm:
            comparison.after[key] = row = person._replace(arm=arm)
            if person.arm:
                comparison.doubtful[key] = []
            else:
                comparison.add(row, "newly joined participant")
    return comparison.finished(names)
