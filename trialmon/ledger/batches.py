"""The one way into the ledger: a proposal is compared with what is there, then stored whole."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Max, QuerySet
from django.dispatch import Signal

from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.phrasing import capitalised, counted, listed
from trialmon_analyses.problems import Refusal

from .models import Batch, Row
from .staging import AsModels, Plain, tables_of

#: Sent with `trial`, `proposal` and its `rows` as models, inside the transaction that stores them.
batch_recorded = Signal()


@dataclass(frozen=True)
class Change:
    """A correction of something that was recorded."""

    #: What to count it as: "changed arm".
    kind: str
    subject: str
    before: str
    after: str
    #: The participant's, if it is about one.
    key: str = ""
    #: Whether an outcome turns into its opposite.
    reverses: bool = False


@dataclass
class Proposal:
    rows: list[Row | Plain] = field(default_factory=list)
    #: What is new, counted by what to call it.
    additions: Counter[str] = field(default_factory=Counter)
    changes: list[Change] = field(default_factory=list)
    # The rest are for a file.
    #: How many participants are new, updated, changed, unchanged and gone.
    counts: dict[str, int] = field(default_factory=dict)
    #: Those who are recorded and not in the file. They stay as they are.
    gone: list[str] = field(default_factory=list)
    #: How many in the whole trial would then have no arm.
    without_arm: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        kinds = self.additions + Counter(change.kind for change in self.changes)
        parts = listed(counted(times, kind) for kind, times in kinds.items())
        return capitalised(parts or "nothing new") + "."

    @property
    def fingerprint(self) -> str:
        """Ties a confirmation to the changes that were shown."""
        return hashlib.sha256(repr(self.changes).encode()).hexdigest()


def _rows_to_come(table: type[Row], batch: Batch) -> QuerySet[Row]:
    """Found by id, which spares each table an index on its batch."""
    last = table._default_manager.aggregate(last=Max("id"))["last"] or 0
    return table._default_manager.filter(pk__gt=last, batch=batch)


@transaction.atomic
def record(
    member: Member,
    propose: Callable[[], Proposal],
    *,
    reason: str = "",
    replay: bool = False,
    publish: Callable[[Batch], None] | None = None,
) -> Proposal:
    """`propose` runs under the trial's lock, so nothing changes between comparing and storing.

    `publish` stores the proposal's plain rows, which were staged beforehand.
    """
    trial = member.trial
    trial.hold()
    if trial.is_draft:
        raise Refusal("Lock the protocol before recording data.")
    if replay and trial.batches:
        raise Refusal("This trial already has data. A replay needs a trial with none.")
    proposal = propose()
    if not proposal.rows:
        return proposal
    if proposal.changes or reason.strip():
        reason = given_reason(reason, "for correcting what was recorded")
    trial.batches += 1
    trial.save(update_fields=["batches"])
    batch = Batch.objects.create(
        trial=trial, number=trial.batches, by=member, reason=reason, replay=replay
    )
    by_table: dict[type[Row], list[Row]] = {}
    for row in proposal.rows:
        if isinstance(row, Row):
            row.trial_id, row.batch_id = trial.pk, batch.pk
            by_table.setdefault(type(row), []).append(row)
    stored = [_rows_to_come(table, batch) for table in tables_of(proposal.rows)]
    if publish:
        publish(batch)
    for table, rows in by_table.items():
        table._default_manager.bulk_create(rows, batch_size=2000)
    log(member, f"Recorded {batch}. {proposal.summary}", reason, closed=True, rows=[batch, *stored])
    batch_recorded.send(Trial, trial=trial, proposal=proposal, rows=AsModels(proposal.rows))
    return proposal
