"""Surveying, checking and storing an upload: on a worker if it is large, else in the request."""

import logging
import time
from contextlib import suppress
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import OperationalError
from django.db.models import F

from trialmon.background.leases import lease
from trialmon.background.outage import CAUSE
from trialmon.ledger.batches import Proposal
from trialmon.ledger.mappings import arms_for, mappings_for
from trialmon.ledger.uploads import File, UnseenChanges
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables.mapping import as_keys, mapped
from trialmon_analyses.tables.sheet import Unmapped
from trialmon_analyses.tables.survey import survey

from .models import Content, Upload
from .previews import Preview
from .suggesting import likely_headings, with_suggestions

log = logging.getLogger(__name__)
State = Upload.State

PROBLEMS_KEPT = 20_000
#: The keys of a mapping that say which cells there are to be surveyed.
SOURCE = ("sheet", "filter", "value_labels")
FAILED = "The server could not work through this file. Nothing was stored."
MOVED = "The ledger changed while you were reading. Check the changes again."


class _Superseded(Exception):
    """The upload was discarded, or another worker has it now."""


def _listed(refusal: Refusal) -> list[tuple[str, str]]:
    more = len(refusal.problems) - PROBLEMS_KEPT
    found = [(each.place, each.cause) for each in refusal.problems[:PROBLEMS_KEPT]]
    return found + [("", f"There are {more:,} more problems.")] * (more > 0)


class Job:
    def __init__(self, upload: Upload) -> None:
        self.upload, self.member, self.told_at = upload, upload.by, time.monotonic()
        self.told = ""

    def update(self, **fields: Any) -> None:
        if not Upload.objects.filter(pk=self.upload.pk, turn=self.upload.turn).update(**fields):
            raise _Superseded

    def progress(self, doing: str, share: float) -> None:
        if doing != self.told or time.monotonic() - self.told_at > 0.5:
            self.update(doing=doing, share_done=share)
            self.told, self.told_at = doing, time.monotonic()

    def run(self) -> None:
        upload = self.upload
        data = bytes(Content.objects.get(upload=upload).data)
        file = File(self.member, data, upload.kind, upload.replay, upload.columns, self.progress)
        try:
            if upload.state == State.SURVEYING:
                self.ask(file, [])
            elif upload.state == State.CHECKING:
                self.check(file)
            else:
                self.store(file)
        except Refusal as refusal:
            self.update(state=State.REFUSED, problems=_listed(refusal))

    def ask(self, file: File, problems: list[tuple[str, str]]) -> None:
        member, kind, keys = self.member, self.upload.kind, self.upload.columns
        self.progress("Looking at the columns", 0)
        if keys is None:
            keys = as_keys(next(mappings_for(member, kind)).columns)
        protocol = member.trial.protocol
        source = mapped(protocol, {key: keys[key] for key in SOURCE if key in keys}).columns
        likely = likely_headings(member, kind, keys)
        found = survey(protocol, file.data, source, likely, arms_for(member))
        self.update(
            state=State.ASKING,
            survey=found.model_dump(mode="json"),
            columns=with_suggestions(member, self.upload, found, keys),
            problems=problems,
        )

    def check(self, file: File) -> None:
        try:
            checked = file.read()
        except Refusal as refusal:
            # That a new file has columns of its own is no problem, only a question.
            is_new = isinstance(refusal, Unmapped) and file.columns is None
            self.ask(file, [] if is_new else _listed(refusal))
            return
        self.update(columns=as_keys(checked.protocol.columns))
        proposal = checked.preview()
        if not proposal.rows:
            checked.remember()
        self.update(state=State.READY, preview=_plain(proposal), problems=[])

    def store(self, file: File) -> None:
        def finish(proposal: Proposal) -> None:
            self.update(state=State.STORED, preview=_plain(proposal), survey=None)
            Content.objects.filter(upload=self.upload).delete()

        try:
            file.read().store(reason=self.upload.reason, seen=self.upload.seen, then=finish)
        except UnseenChanges as unseen:
            self.update(state=State.READY, preview=_plain(unseen.proposal), problems=[("", MOVED)])


def _plain(proposal: Proposal) -> dict[str, Any]:
    return Preview.of(proposal).model_dump(mode="json")


def work_on(upload_id: int) -> None:
    """Safe to call twice, and in two places at once."""
    at_work = Upload.objects.filter(pk=upload_id, state__in=Upload.AT_WORK)
    leased = lease(at_work.select_related("by__trial__version", "by__user"), turn=F("turn") + 1)
    if not leased:
        return
    upload = leased.row
    upload.turn += 1

    def refuse(cause: str) -> None:
        at_work.filter(turn=upload.turn).update(state=State.REFUSED, problems=[("", cause)])

    if leased.is_hopeless:
        log.error("Upload %s was given up after %s attempts.", upload.pk, upload.attempts)
        refuse(FAILED)
        return
    try:
        with suppress(_Superseded, Content.DoesNotExist), leased.renewed():
            Job(upload).run()
    except PermissionDenied:
        refuse("You may no longer upload this.")
    except OperationalError:
        # A disk may have room for this and none for the file. If the database is lost, this
        # fails too, and the upload is taken up again when it is back.
        log.exception("Upload %s could not be written.", upload.pk)
        refuse(f"{CAUSE} Nothing was stored.")
