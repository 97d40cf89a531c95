"""What a file would do to the ledger, kept small enough for a page."""

from collections import Counter
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel

from trialmon.ledger.batches import Change, Proposal
from trialmon.trials.models import Member
from trialmon_analyses.phrasing import capitalised, counted, listed, spoken

from .models import Upload
from .slots import get, slots

CHANGES_SHOWN = 1000
GONE_SHOWN = 50


class Preview(BaseModel, frozen=True):
    summary: str
    is_news: bool
    #: How many participants are new, updated, changed, unchanged and gone.
    counts: list[tuple[str, int]]
    #: The gravest first.
    changes: list[Change]
    all_changes: int
    changed_arms: int
    reversed_outcomes: int
    gone: list[str]
    without_arm: int
    notes: list[str]
    #: Confirms exactly these changes.
    seen: str

    @property
    def more_gone(self) -> int:
        return dict(self.counts).get("gone", 0) - len(self.gone)

    @property
    def who_waits(self) -> str:
        return bool(self.without_arm) * (
            f"The arm is missing for {counted(self.without_arm, 'participant')}. No new outcome"
            " reaches a look until the statistician's randomisation list has everyone."
        )

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        changes = sorted(proposal.changes, key=lambda c: (c.kind != "changed arm", not c.reverses))
        return cls(
            summary=proposal.summary,
            is_news=bool(proposal.rows),
            counts=list(proposal.counts.items()),
            changes=changes[:CHANGES_SHOWN],
            all_changes=len(changes),
            changed_arms=Counter(change.kind for change in changes)["changed arm"],
            reversed_outcomes=sum(change.reverses for change in changes),
            gone=proposal.gone[:GONE_SHOWN],
            without_arm=proposal.without_arm,
            notes=proposal.notes,
            seen=proposal.fingerprint,
        )


def _read(member: Member, upload: Upload) -> Iterator[tuple[str, str, list[str]]]:
    keys = upload.columns
    if sheet := keys.get("sheet"):
        yield "Sheet", sheet, []
    for column, values in keys.get("filter", {}).items():
        yield "Only rows with", f"{column} = {listed(values, 'or')}", []
    for slot in slots(member, upload.kind, replay=upload.replay):
        if slot.path[0] == "arm" and "randomisation_list" in keys:
            continue
        if column := get(keys, slot.path) or slot.default * slot.required:
            codes = [
                f"{meaning.strip('()')}: {listed((code or 'blank' for code in given), 'or')}"
                for meaning, path in slot.meanings.items()
                if (given := get(keys, path)) and given != [meaning]
            ]
            order = get(keys, (*slot.table, "order")) if slot.kind == "date" else None
            yield slot.label, column, [spoken(order)] if order else codes
    for name, column in keys.get("groups", {}).items():
        yield capitalised(name), column, []


def how_it_was_read(member: Member, upload: Upload) -> list[tuple[str, str, list[str]]]:
    """What each column was taken for, its heading, and its codes."""
    return [] if upload.columns is None else list(_read(member, upload))
