"""The ledger as the records that analyses read, as it stood after any batch."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from trialmon.trials.models import Trial
from trialmon_analyses.allocation import NO_ARM
from trialmon_analyses.inference import Counts
from trialmon_analyses.monitoring.adverse_events import Log
from trialmon_analyses.monitoring.records import DAYS, Outcomes, Participants, Records, State
from trialmon_analyses.monitoring.tallies import Tally, dated_totals

from .models import AdverseEventEntry, Enrolment, Outcome, TotalsEntry


def _columns(rows: QuerySet[Any], types: dict[str, Any]) -> dict[str, Any]:
    # NumPy reads dates from text many times faster than from date objects.
    rows = rows.annotate(day=Cast("date", TextField())).order_by("id")
    columns: Sequence[Any] = list(zip(*rows.values_list(*types), strict=True)) or [()] * len(types)
    return {
        name: np.array(each, kind)
        for (name, kind), each in zip(types.items(), columns, strict=True)
    }


def _latest(subject: Counts, counted: Any, subjects: int) -> Counts:
    """For each subject, the last of its rows that are counted, or -1."""
    latest = np.full(subjects, -1)
    np.maximum.at(latest, subject[counted], np.flatnonzero(counted))
    return latest


class Ledger:
    """Reads the database once, however many batches are asked for."""

    def __init__(self, trial: Trial, *, unassigned: int = NO_ARM) -> None:
        """Give `unassigned` an index past the arms to hold nothing back while some have no arm."""
        self.trial, self.protocol, self._unassigned = trial, trial.protocol, unassigned

    def after(self, batch: int) -> Records:
        if self.protocol.entry == "totals":
            return dated_totals(self.protocol, self.tallies(batch))
        return self._participants(batch)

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
        position = {key: index for index, key in enumerate(dict.fromkeys(rows["key"]))}
        arms = {arm: index for index, arm in enumerate(self.protocol.arms)} | {"": self._unassigned}
        rows["subject"] = np.array([position[key] for key in rows["key"]], int)
        rows["arm"] = np.array([arms[arm] for arm in rows["arm"]], int)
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
            rows["subject"] = np.array([position.get(key, -1) for key in rows["key"]], int)
            found[name] = rows
        return found

    def _participants(self, batch: int) -> Participants:
        """While anyone has no arm, the ledger reads as it did when everyone last had one.

        To leave out only those would bring on a look at a cut that the trial never had.
        """
        rows, events = self._enrolments, self._log(batch)
        while True:
            latest = _latest(rows["subject"], rows["batch__number"] <= batch, len(rows["position"]))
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
    def _adverse_events(self) -> list[AdverseEventEntry]:
        rows = AdverseEventEntry.objects.filter(trial=self.trial).select_related("batch")
        return list(rows.order_by("id")) if self.protocol.keeps_a_log else []

    def _log(self, batch: int) -> Log:
        latest = {row.identity: row for row in self._adverse_events if row.batch.number <= batch}
        return Log(tuple(row.event for row in latest.values() if not row.in_error))

    def _of_endpoint(self, name: str, batch: int) -> Outcomes:
        rows, subjects = self._outcomes[name], len(self._enrolments["position"])
        counted = rows["batch__number"] <= batch
        latest = _latest(rows["subject"], counted, subjects)
        # A correction keeps an outcome's place in the order. Pending ones follow, by enrolment.
        order = len(counted) + np.arange(subjects)
        settled = counted & (rows["state"] != State.PENDING)
        np.minimum.at(order, rows["subject"][settled], np.flatnonzero(settled))
        # Index -1, for a participant with no row, lands on the pending outcome put at the end.
        return Outcomes(
            state=np.append(rows["state"], State.PENDING)[latest],
            value=np.append(rows["value"], 0.0)[latest],
            dated=np.append(rows["day"], np.datetime64("NaT", "D"))[latest],
            order=order,
            extra=np.append(rows["extra"], np.nan)[latest],
        )
