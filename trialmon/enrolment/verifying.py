"""The proof that each assignment followed the protocol. Nothing that it says names an arm.

The counts are taken from the ledger as a look would take them, not from the desk that gave them.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate

from trialmon.ledger.models import Enrolment
from trialmon.ledger.reading import Ledger
from trialmon.looks.cuts import active_arms, cut_for
from trialmon.looks.models import Drop, Look
from trialmon.trials.models import Trial
from trialmon_analyses.allocation import Results, Standing, kit_code
from trialmon_analyses.monitoring import assignment as drawing
from trialmon_analyses.monitoring.standing import standing_of
from trialmon_analyses.phrasing import counted
from trialmon_analyses.problems import Problem, Refusal

from .models import Assignment, Desk
from .standings import standings_at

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

    @cached_property
    def looks(self) -> dict[int, Look]:
        held = self.trial.looks.filter(kind="planned", supersedes=None).exclude(finished_at=None)
        return {look.pk: look for look in held.light().defer("metrics").order_by("index")}

    @cached_property
    def arms(self) -> dict[str, set[str]]:
        """Every arm that the ledger has ever held for each participant."""
        found: dict[str, set[str]] = {}
        for key, arm in Enrolment.objects.filter(trial=self.trial).values_list("key", "arm"):
            found.setdefault(key, set()).add(arm)
        return found

    @cached_property
    def _results_at_looks(self) -> dict[int, Results]:
        live = [look for look in self.looks.values() if not look.replay]
        live.sort(key=lambda look: (look.batch, look.day))
        standings = standings_at(self.ledger, [(look.batch, look.day) for look in live])
        return {look.pk: each.now for look, each in zip(live, standings, strict=True)}

    def _results_at(self, look_id: int) -> Results:
        if look_id not in self._results_at_looks:
            replayed = cut_for(self.looks[look_id], self.ledger, path=False)
            self._results_at_looks[look_id] = standing_of(self.protocol, replayed).now
        return self._results_at_looks[look_id]

    @cached_property
    def _first_to_finish(self) -> tuple[list[int], list[datetime]]:
        """Each look's index, and the earliest that it or any after it finished."""
        looks = self.looks.values()
        ends = [look.finished_at for look in reversed(looks) if look.finished_at]
        return [look.index for look in looks], list(accumulate(ends, min))[::-1]

    def _had_the_latest_look(self, made: Assignment) -> bool:
        used, (indices, ends) = self.looks.get(made.look_id or 0), self._first_to_finish
        later = bisect_right(indices, used.index) if used else 0
        missed = later < len(ends) and ends[later] < made.enrolment.batch.recorded_at - OVERLAP
        return not missed and (not used or used.batch < made.batch)

    def faults(
        self, made: Assignment, drawn: drawing.Assignment, standing: Standing
    ) -> Iterator[str]:
        """`standing` is the ledger's, just before the assignment."""
        protocol, row = self.protocol, made.enrolment
        dropped = [arm for arm, batch in self.drops if batch < made.batch]
        at_look = self._results_at(made.look_id) if made.look_id else standing.at_look
        standing = replace(standing, at_look=at_look, active=active_arms(protocol, dropped))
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
    standings = standings_at(record.ledger, [(m.batch - 1, m.enrolment.date) for m in stored])
    for before, made, standing in zip([None, *stored], stored, standings, strict=False):
        place = f"assignment {made.number}"
        if before and before.batch >= made.batch:
            yield Problem(place, "It is in the ledger before the assignment that it follows.")
        try:
            drawn = drawing.Assignment.from_json(trial.protocol, made.drawn)
            yield from (Problem(place, fault) for fault in record.faults(made, drawn, standing))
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
    try:
        return Verified(len(stored), list(_problems(trial, desk, stored)))
    except UNREADABLE:
        return Verified(len(stored), [Problem("", "The ledger cannot be read.")])
