"""A data file: sent, previewed, then stored whole or not at all."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import File, Form, UploadedFile
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.imports import actions, models
from trialmon.imports.previews import Preview
from trialmon.ledger.models import Kind
from trialmon.trials.models import Member
from trialmon_analyses.problems import Problem, Refusal
from trialmon_analyses.text import MAX_FILE_BYTES

from ..calls import Calls
from ..errors import Conflict
from ..inputs import Body, Reason, Text

calls = Calls(tags=["Uploads"])
State = models.Upload.State
UNMAPPED = (
    "The file lacks columns that the trial needs. Say which are which in `columns`, or upload it"
    " once on the Upload page, which remembers the mapping."
)


class Upload(BaseModel):
    id: UUID
    state: Literal["working", "ready", "stored"] = Field(
        description="While a worker has a large file, read the upload again."
    )
    doing: str
    share_done: float
    preview: Preview | None = Field(description="What it would do, or once stored, what it did.")


class About(BaseModel):
    kind: Kind = Field(Kind.DATA, description="Data, or a randomisation list.")
    replay: bool = Field(False, description="Hold every look that a finished trial's data pass.")
    columns: Annotated[str, Field(max_length=50_000)] = Field(
        "", description="As under the protocol's [columns], in JSON. By default, the last used."
    )


class Confirmation(Body):
    seen: Text = Field("", description="From the preview. Needed if anything recorded changes.")
    reason: Reason = Field("", description="Needed if anything recorded changes.")


def _told(upload: models.Upload) -> Upload:
    """A file that cannot be used is refused alike, in the request or after a worker's turn."""
    if upload.state in {State.ASKING, State.REFUSED}:
        raise Refusal(*actions.problems_of(upload) or [Problem("", UNMAPPED)])
    if problems := actions.problems_of(upload):
        raise Conflict(*problems, "Send the file again, for a new preview.")
    return Upload(
        id=upload.public_id,
        state="working" if upload.is_at_work else upload.state,
        doing=upload.doing * upload.is_at_work,
        share_done=upload.share_done if upload.is_at_work else 1,
        preview=actions.preview_of(upload),
    )


def _mapping(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        keys = json.loads(text or "null")
        # A database stores no NaN, NUL or half of a character.
        stored = json.dumps(keys, allow_nan=False, ensure_ascii=False).encode()
        if isinstance(keys, dict | None) and b"\\u0000" not in stored:
            return keys
    raise Refusal(Problem("columns", "Send a JSON object, with the keys of [columns]."))


def _own(member: Member, upload_id: UUID) -> models.Upload:
    return get_object_or_404(actions.uploads_of(member), public_id=upload_id)


@calls.call("POST", "/trials/{trial_id}/uploads", Permission.UPLOAD)
def send_file(member: Member, file: File[UploadedFile], about: Form[About]) -> Upload:
    """Check a file, which may be cumulative, and preview it. Nothing reaches the ledger yet."""
    facts: dict[str, Any] = dict(about) | {
        "name": file.name or "",
        "columns": _mapping(about.columns),
    }
    return _told(actions.begin(member=member, data=file.read(MAX_FILE_BYTES + 1), **facts))


@calls.call("GET", "/trials/{trial_id}/uploads/{upload_id}", Permission.UPLOAD)
def read_upload(member: Member, upload_id: UUID) -> Upload:
    return _told(_own(member, upload_id))


@calls.call("POST", "/trials/{trial_id}/uploads/{upload_id}/store", Permission.UPLOAD)
def store_upload(member: Member, upload_id: UUID, body: Confirmation) -> Upload:
    """Store a file that is ready. Changes that you have not confirmed get a 409."""
    upload = _own(member, upload_id)
    preview = actions.preview_of(upload)
    if upload.state == State.READY and preview and preview.changes and body.seen != preview.seen:
        raise Conflict(
            "The file changes what was recorded. Send the preview's `seen`, with a `reason`.",
            *(Problem(c.subject, f"{c.before} becomes {c.after}.") for c in preview.changes),
        )
    return _told(actions.store(member=member, upload=upload, **dict(body)))
