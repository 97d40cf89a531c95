"""The ledger as the records that analyses read, as it stood after any batch."""

import json
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from trialmon.trials.models import Trial
from trialmon_analyses.allocation import NO_ARM
from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring.adverse_events import AdverseEvent, Log
from trialmon_analyses.monitoring.records import DAYS, Outcomes, Participants, Records, State
from trialmon_analyses.monitoring.tallies import Tally, dated_totals

from .models import AdverseEventEntry, Enrolment, Outcome, TotalsEntry

ROWS_AT_ONCE = 500


def _columns(rows: QuerySet[Any], types: dict[str, Any]) -> dict[str, Any]:
    """Straight from the cursor, a few rows at a time, in half the time that a query set takes."""
    # NumPy reads dates from text many times faster than from date objects.
    rows = rows.annotate(day=Cast("date", TextField())).order_by("id")
    record = np.dtype(list(types.items()))
    parts = [np.empty(0, record)]
    with connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*types).query.sql_with_params())
        while some := cursor.fetchmany(ROWS_AT_ONCE):
            parts.append(np.array(some, record))
    return {name: np.concatenate([each[name] for each in parts]) for name in types}


def _latest(subject: Counts, counted: Any, subjects: int) -> Counts:
    """For each subject, the last of its rows that are counted, or -1."""
    latest = np.full(subjects, -1)
    np.maximum.at(latest, subject[counted], np.flatnonzero(counted))
    return latest


def _order(outcomes: dict[str, Any], counted: Any, subjects: int) -> Counts:
    """A correction keeps an outcome's place in the order. Pending ones follow, by enrolment."""
    order = len(counted) + np.arange(subjects)
    settled = counted & (outcomes["state"] != State.PENDING)
    np.minimum.at(order, outcomes["subject"][settled], np.flatnonzero(settled))
    return order


def _as_outcomes(outcomes: dict[str, Any], rows: Counts, order: Counts) -> Outcomes:
    """Row -1, for a participant who has none, lands on the pending outcome put at the end."""
    return Outcomes(
        state=np.append(outcomes["state"], State.PENDING)[rows],
        value=np.append(outcomes["value"], 0.0)[rows],
        dated=np.append(outcomes["day"], np.datetime64("NaT", "D"))[rows],
        order=order,
        extra=np.append(outcomes["extra"], np.nan)[rows],
    )


class Ledger:
    """Reads the database once, however many batches are asked for."""

    def __init__(self, trial: Trial, *, unassigned: int = NO_ARM, log: bool = True) -> None:
        """Give `unassigned` an index past the arms to hold nothing back while some have no arm.

        Without `log`, it is as if there had been no adverse event.
        """
        self._with_log = log and trial.protocol.keeps_a_log
        self.trial, self.protocol, self._unassigned = trial, trial.protocol, unassigned
        self._last: dict[int, Records] = {}

    def after(self, batch: int) -> Records:
        if self.protocol.entry == "totals":
            return dated_totals(self.protocol, self.tallies(batch))
        if batch not in self._last:
            self._last = {batch: self._participants(batch)}
        return self._last[batch]

    def versions(self) -> tuple[Participants, Counts, Counts]:
        """A row for each participant as each change left them, with their primary outcome.

        Each stands from the first of its two batches until, and not in, the second.
        """
        people, outcomes = self._enrolments, self._outcomes[self.protocol.primary]
        never = 1 + max(each["batch__number"].max(initial=0) for each in (people, outcomes))
        stamps = [each["subject"] * never + each["batch__number"] for each in (people, outcomes)]
        changes = np.unique(np.concatenate(stamps))
        subject, since = np.divmod(changes, never)
        until = np.where(np.diff(subject, append=-1) == 0, np.roll(since, -1), np.iinfo(int).max)

        def in_force(rows: dict[str, Any], stamp: Counts) -> Counts:
            order = np.argsort(stamp, kind="stable")
            row = np.append(order, -1)[stamp[order].searchsorted(changes, "right") - 1]
            return np.where(np.append(rows["subject"], -1)[row] == subject, row, -1)

        person, outcome = map(in_force, (people, outcomes), stamps)
        kept = (person >= 0) & ~people["in_error"][person]
        order = _order(outcomes, outcomes["subject"] >= 0, len(people["key"]))
        primary = _as_outcomes(outcomes, outcome[kept], order[subject[kept]])
        ids, arm, site, day = (
            people[name][person[kept]] for name in ("participant", "arm", "site", "day")
        )
        rows = Participants(ids, arm, site, day, {self.protocol.primary: primary})
        return rows, since[kept], until[kept]

    def tallies(self, batch: int) -> list[Tally]:
        latest = {
            (row.date, row.endpoint, row.arm): row.counts
            for row in self._totals
            if row.batch.number <= batch
        }
        return [Tally(*key, counts) for key, counts in latest.items()]

    @cached_property
    def _totals(self) -> list[TotalsEntry]:
        return list(
            TotalsEntry.objects.filter(trial=self.trial).select_related("batch").order_by("id")
        )

    @cached_property
    def _enrolments(self) -> dict[str, Any]:
        texts = dict.fromkeys(["key", "participant", "arm", "site", "subgroups"], object)
        rows = _columns(
            Enrolment.objects.filter(trial=self.trial).annotate(
                subgroups=Cast("groups", TextField())
            ),
            {**texts, "batch__number": int, "day": DAYS, "in_error": bool},
        )
        # A participant goes by the place of their first row.
        position: dict[str, int] = {}
        arms = {arm: index for index, arm in enumerate(self.protocol.arms)} | {"": self._unassigned}
        rows["subject"] = np.fromiter(map(position.setdefault, rows["key"], count()), int)
        rows["arm"] = np.fromiter(map(arms.__getitem__, rows["arm"]), int)
        return rows | {"position": position}

    @cached_property
    def _groups(self) -> dict[str, Any]:
        texts = self._enrolments["subgroups"]
        parsed = {text: json.loads(text) for text in set(texts)}
        names = sorted({*self.protocol.columns.groups}.union(*parsed.values()))
        return {n: np.array([parsed[text].get(n, "") for text in texts], object) for n in names}

    @cached_property
    def _outcomes(self) -> dict[str, dict[str, Any]]:
        types = {"key": object, "batch__number": int, "state": int, "day": DAYS}
        types |= {"value": float, "extra": float}
        position, found = self._enrolments["position"], {}
        for name in self.protocol.entered:
            rows = _columns(Outcome.objects.filter(trial=self.trial, endpoint=name), types)
            # Someone enrolled between the two queries is in a batch that nobody asked for yet.
            rows["subject"] = np.fromiter(map(position.get, rows["key"], repeat(-1)), int)
            found[name] = rows
        return found

    def _participants(self, batch: int) -> Participants:
        """While anyone has no arm, the ledger reads as it did when everyone last had one.

        To leave out only those would bring on a look at a cut that the trial never had.
        """
        rows, events = self._enrolments, self._log(batch)
        while True:
            latest = _latest(rows["subject"], rows["batch__number"] <= batch, len(rows["key"]))
            subjects = np.flatnonzero((latest >= 0) & ~rows["in_error"][latest])
            chosen = latest[subjects]
            if not (waiting := chosen[rows["arm"][chosen] == NO_ARM]).size:
                break
            batch = int(rows["batch__number"][waiting].min()) - 1
        return Participants(
            ids=rows["participant"][chosen],
            arm=rows["arm"][chosen],
            site=rows["site"][chosen],
            enrolled=rows["day"][chosen],
            outcomes={
                name: self._of_endpoint(name, batch).take(subjects) for name in self._outcomes
            },
            groups={name: each[chosen] for name, each in self._groups.items()},
            adverse_events=events,
        )

    @cached_property
    def _adverse_events(self) -> list[tuple[int, bool, AdverseEvent]]:
        """Each row's batch, whether it is in error, and its event."""
        rows = AdverseEventEntry.objects.filter(trial=self.trial).order_by("id")
        facts = ("participant", "term", "grade", "serious", "date")
        found = rows.values_list("batch__number", "in_error", "identity", *facts)
        return [
            (batch, in_error, AdverseEvent(who, term, grade, serious, day, str(identity)))
            for batch, in_error, identity, who, term, grade, serious, day in found
        ]

    def _log(self, batch: int) -> Log:
        rows = self._adverse_events if self._with_log else []
        latest = {event.identity: (event, in_error) for at, in_error, event in rows if at <= batch}
        return Log(tuple(event for event, in_error in latest.values() if not in_error))

    def _of_endpoint(self, name: str, batch: int) -> Outcomes:
        rows, subjects = self._outcomes[name], len(self._enrolments["key"])
        counted = rows["batch__number"] <= batch
        latest = _latest(rows["subject"], counted, subjects)
        return _as_outcomes(rows, latest, _order(rows, counted, subjects))
