"""What was corrected in the ledger between two looks, counted by batch. It names nobody."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from trialmon.ledger.models import AdverseEventEntry, Batch, Enrolment, Outcome, TotalsEntry
from trialmon.ledger.participants import addition
from trialmon.ledger.reading import Ledger
from trialmon_analyses.monitoring.tallies import falls
from trialmon_analyses.phrasing import spoken

from .models import Look

#: A batch's id, and what to count one correction in it as.
Found = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Correction:
    batch: Batch
    counts: Counter[str]


def _before_and_after(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[int, Any, Any]]:
    earlier = [f"supersedes__{name}" for name in fields]
    for batch, *cells in rows.exclude(supersedes=None).values_list("batch", *earlier, *fields):
        yield batch, tuple(cells[: len(fields)]), tuple(cells[len(fields) :])


def _of_enrolments(rows: QuerySet[Enrolment]) -> Found:
    """To fill in a blank is no correction."""
    fields = {"arm": "arm", "site_key": "site", "date": "enrolment date"}
    for batch, old, new in _before_and_after(rows, "in_error", "groups", *fields):
        if old[0] != new[0]:
            yield batch, "mistaken enrolment" if new[0] else "restored enrolment"
        if any(new[1].get(name) != value for name, value in old[1].items() if value):
            yield batch, "changed subgroup"
        for what, was, now in zip(fields.values(), old[2:], new[2:], strict=True):
            if was and was != now:
                yield batch, f"changed {what}"


def _of_participants(look: Look, batches: QuerySet[Batch], endpoints: Collection[str]) -> Found:
    own = {"trial": look.trial_id, "batch__in": batches}
    yield from _of_enrolments(Enrolment.objects.filter(**own))
    for name in endpoints:
        outcomes = Outcome.objects.filter(endpoint=name, **own)
        for batch, old, new in _before_and_after(outcomes, "state", "value", "extra", "date"):
            if not addition(look.protocol.endpoints[name], old, new):
                yield batch, f"changed {spoken(name)} outcome"
    for batch, _, _ in _before_and_after(AdverseEventEntry.objects.filter(**own)):
        yield batch, "changed adverse event"


def _of_totals(look: Look, batches: QuerySet[Batch], endpoints: Collection[str]) -> Found:
    rows = TotalsEntry.objects.filter(trial=look.trial_id, batch__in=batches)
    for batch, _, _ in _before_and_after(rows.filter(endpoint__in=endpoints)):
        yield batch, "changed total"
    ledger = Ledger(look.trial)
    for batch, number in batches.values_list("id", "number"):
        before, after = (
            set(falls(look.protocol, [t for t in ledger.tallies(n) if t.endpoint in endpoints]))
            for n in (number - 1, number)
        )
        yield from [(batch, "falling count")] * len(after - before)


def corrections_between(since: Look, look: Look, endpoints: Collection[str]) -> list[Correction]:
    """Newest first. Outcomes and totals count only on these endpoints."""
    after, until = (each.corrected_to or each.batch for each in (since, look))
    batches = Batch.objects.filter(trial=look.trial_id, number__gt=after, number__lte=until)
    # The ledger takes no correction without a reason.
    batches = batches.exclude(reason="")
    if not batches.exists():
        return []
    find = _of_totals if look.protocol.entry == "totals" else _of_participants
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for batch, what in find(look, batches, endpoints):
        counts[batch][what] += 1
    newest_first = batches.select_related("by__user").order_by("-number")
    return [Correction(each, counts[each.pk]) for each in newest_first if each.pk in counts]
