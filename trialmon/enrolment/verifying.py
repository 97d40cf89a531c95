"""The proof that each assignment followed the protocol. Nothing that it says names an arm.

The counts are taken from the ledger as a look would take them, not from the desk that gave them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from trialmon.ledger.models import Enrolment
from trialmon.ledger.reading import Ledger
from trialmon.looks.cuts import active_arms, cut_for
from trialmon.looks.models import Drop, Look
from trialmon.trials.models import Trial
from trialmon_analyses.allocation import kit_code
from trialmon_analyses.monitoring import assignment as drawing
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.standing import standing_of
from trialmon_analyses.phrasing import counted
from trialmon_analyses.problems import Problem, Refusal

from .models import Assignment, Desk

#: A look may finish while an assignment is being made, but not this long before it.
OVERLAP = timedelta(minutes=1)
UNREADABLE = (Refusal, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Verified:
    assignments: int
    problems: list[Problem]

    @property
    def summary(self) -> str:
        made = counted(self.assignments, "assignment")
        if self.problems:
            return f"Verification failed, with {counted(len(self.problems), 'problem')} in {made}."
        return f"{made} verified." if self.assignments else "No assignment has been made here."


class _Record:
    """What the trial's other tables say. They are read after the assignments, so cover them all."""

    def __init__(self, trial: Trial, secret: bytes) -> None:
        self.trial, self.protocol, self.secret = trial, trial.protocol, secret
        self.ledger = Ledger(trial)
        self.drops = list(Drop.objects.filter(trial=trial).values_list("arm", "batch"))
        self._cuts: dict[int, Cut] = {}

    @cached_property
    def looks(self) -> dict[int, Look]:
        held = self.trial.looks.filter(kind="planned", supersedes=None).exclude(finished_at=None)
        return {look.pk: look for look in held.select_related("version").order_by("index")}

    @cached_property
    def arms(self) -> dict[str, set[str]]:
        """Every arm that the ledger has ever held for each participant."""
        found: dict[str, set[str]] = {}
        for key, arm in Enrolment.objects.filter(trial=self.trial).values_list("key", "arm"):
            found.setdefault(key, set()).add(arm)
        return found

    def _cut_of_look(self, look_id: int) -> Cut:
        if look_id not in self._cuts:
            self._cuts[look_id] = cut_for(self.looks[look_id], self.ledger)
        return self._cuts[look_id]

    def _had_the_latest_look(self, made: Assignment) -> bool:
        used, at = self.looks.get(made.look_id or 0), made.enrolment.batch.recorded_at
        later = (look for look in self.looks.values() if not used or look.index > used.index)
        missed = any(look.finished_at and look.finished_at < at - OVERLAP for look in later)
        return not missed and (not used or used.batch < made.batch)

    def faults(self, made: Assignment, drawn: drawing.Assignment) -> Iterator[str]:
        protocol, row = self.protocol, made.enrolment
        cut = cut_of(protocol, self.ledger.after(made.batch - 1), row.date)
        dropped = [arm for arm, batch in self.drops if batch < made.batch]
        standing = standing_of(
            protocol,
            replace(cut, active=active_arms(protocol, dropped)),
            self._cut_of_look(made.look_id) if made.look_id else None,
        )
        if drawn.number != made.number:
            yield "It was drawn under another number."
        if (row.trial_id, row.key, row.batch.number) != (self.trial.pk, made.key, made.batch):
            yield "It does not belong to its entry in the ledger."
        if self.arms.get(made.key) != {protocol.arms[drawn.arm]}:
            yield "The ledger's arm is not the one that was assigned."
        if drawn.standing.as_json() != standing.as_json():
            yield "The counts that the rule was given are not what the ledger held."
        if not self._had_the_latest_look(made):
            yield "It did not follow the latest planned look."
        if made.stratum != protocol.allocator.stratified_by.key(row.site_key, made.answers):
            yield "Its stratum is not that of its site and its factors."
        if made.kit != kit_code(self.secret, made.number):
            yield "Its kit code is not the one that its number gives."


def _problems(trial: Trial, desk: Desk, stored: Sequence[Assignment]) -> Iterator[Problem]:
    record, readable = _Record(trial, bytes(desk.secret)), []
    for before, made in zip([None, *stored], stored, strict=False):
        place = f"assignment {made.number}"
        if before and before.batch >= made.batch:
            yield Problem(place, "It is in the ledger before the assignment that it follows.")
        try:
            drawn = drawing.Assignment.from_json(trial.protocol, made.drawn)
            yield from (Problem(place, fault) for fault in record.faults(made, drawn))
            readable.append((made.stratum, replace(drawn, number=made.number)))
        except UNREADABLE:
            yield Problem(place, "It cannot be replayed from what is stored.")
    yield from drawing.discrepancies(trial.protocol, record.secret, readable)
    if (last := stored[-1].number if stored else 0) < desk.assignments:
        yield Problem(f"assignment {last + 1}", "It was made, but is missing.")


def verify(trial: Trial) -> Verified:
    """It takes no lock, so enrolment goes on meanwhile."""
    made = Assignment.objects.filter(trial=trial)
    so_far = made.count()
    if not (desk := Desk.objects.filter(trial=trial).first()):
        return Verified(so_far, [Problem("", "The trial's secret is missing.")] if so_far else [])
    stored = list(made.select_related("enrolment__batch").order_by("number"))
    return Verified(len(stored), list(_problems(trial, desk, stored)))
