"""What a member does with a file: send it, say what it means, and store it.

Each action returns with the upload as it then stands. While `is_at_work`, a worker has it.
"""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from trialmon.access.roles import Permission
from trialmon.background.celery import enqueue
from trialmon.ledger.models import Kind
from trialmon.ledger.uploads import require_allowed
from trialmon.trials.history import given_reason
from trialmon.trials.models import Member
from trialmon_analyses.problems import Problem, Refusal
from trialmon_analyses.tables.formats import kind_of, refuse_if_too_large
from trialmon_analyses.tables.mapping import mapped

from .models import Content, Upload
from .previews import Preview
from .tasks import work
from .working import MOVED, SOURCE, work_on

State = Upload.State
#: A larger file goes to a worker, unless it is text of few lines and up to ten times this size.
SMALL_BYTES = 500_000
FEW_LINES = 25_000
#: A member's older files are discarded, so that they cannot fill the disk.
MOST_WAITING = 10
_OPEN = (State.ASKING, State.REFUSED, State.READY)


def uploads_of(member: Member) -> QuerySet[Upload]:
    member.require(Permission.UPLOAD)
    return Upload.objects.filter(by=member).order_by("-id")


def preview_of(upload: Upload) -> Preview | None:
    """What it would do if it is ready, and what it did if it is stored."""
    is_known = upload.state in {State.READY, State.STORED}
    return Preview.model_validate(upload.preview) if is_known else None


def problems_of(upload: Upload) -> list[Problem]:
    return [Problem(*each) for each in upload.problems]


def _own(member: Member, upload: Upload) -> QuerySet[Upload]:
    if upload.by_id != member.pk:
        raise PermissionDenied
    return uploads_of(member).filter(pk=upload.pk)


def _is_small(data: bytes) -> bool:
    is_short = not kind_of(data) and max(map(data.count, (b"\n", b"\r"))) <= FEW_LINES
    return len(data) <= SMALL_BYTES * (10 if is_short else 1)


def _started(upload: Upload) -> Upload:
    if upload.is_small:
        work_on(upload.pk)
    else:
        enqueue(work, upload.pk)
    upload.refresh_from_db()
    return upload


def _move(member: Member, upload: Upload, state: str, **fields: Any) -> Upload:
    now = timezone.now()
    fresh = {"attempts": 0, "queued_at": now, "leased_until": now, "doing": "", "share_done": 0}
    as_seen = _own(member, upload).filter(state__in=_OPEN, turn=upload.turn)
    if not as_seen.update(state=state, turn=F("turn") + 1, problems=[], **fresh, **fields):
        raise Refusal("This upload has moved on since you saw it.")
    return _started(upload)


def begin(
    *,
    member: Member,
    data: bytes,
    name: str = "",
    kind: str = Kind.DATA,
    replay: bool = False,
    columns: Mapping[str, Any] | None = None,
) -> Upload:
    """Check a file and preview it. It ends as ready, asking or refused, and nothing is stored.

    `columns` is as under a protocol's `[columns]`. The default is the last mapping used.
    """
    require_allowed(member, kind, replay=replay)
    refuse_if_too_large(data)
    if replay and member.trial.batches:
        raise Refusal("This trial already has data. A replay needs a trial with none.")
    if columns is not None:
        mapped(member.trial.protocol, columns)
    with transaction.atomic():
        idle = uploads_of(member).filter(state__in=_OPEN).values_list("id", flat=True)
        Upload.objects.filter(pk__in=list(idle[MOST_WAITING - 1 :])).only("id").delete()
        if uploads_of(member).filter(state__in=Upload.AT_WORK).count() >= MOST_WAITING:
            raise Refusal(
                f"{MOST_WAITING} of your files are waiting for a worker. Let them finish."
            )
        about = {"kind": kind, "replay": replay, "columns": columns, "is_small": _is_small(data)}
        upload = Upload.objects.create(by=member, name=name[:255] or "A file", **about)
        Content.objects.create(upload=upload, data=data)
    return _started(upload)


def ask(*, member: Member, upload: Upload, columns: Mapping[str, Any] | None = None) -> Upload:
    """Go to the questions about the file, with the answers so far."""
    if columns is None:
        return _move(member, upload, State.SURVEYING)
    same = upload.survey and all(columns.get(key) == upload.columns.get(key) for key in SOURCE)
    return _move(member, upload, State.ASKING if same else State.SURVEYING, columns=columns)


def remap(*, member: Member, upload: Upload, columns: Mapping[str, Any]) -> Upload:
    """Check and preview the file again, by another mapping."""
    mapped(member.trial.protocol, columns)
    return _move(member, upload, State.CHECKING, columns=columns)


def store(*, member: Member, upload: Upload, seen: str = "", reason: str = "") -> Upload:
    """Store a file that is ready. Changes take the preview's `seen`, and a reason.

    If the ledger has since changed what they would be, it comes back as ready with a new preview.
    """
    if upload.state != State.READY or not (preview := preview_of(upload)):
        raise Refusal("This upload is not ready to be stored.")
    if preview.all_changes and seen != preview.seen:
        raise Refusal(MOVED)
    if preview.all_changes or reason.strip():
        reason = given_reason(reason, "for correcting what was recorded")
    return _move(member, upload, State.STORING, seen=preview.seen, reason=reason)


def discard(*, member: Member, upload: Upload) -> bool:
    """A worker that has it stores nothing. False if it was stored already."""
    with transaction.atomic():
        unstored = _own(member, upload).exclude(state=State.STORED)
        return bool(unstored.update(turn=F("turn") + 1) and unstored.only("id").delete())
