"""A data file: previewed, then stored whole or not at all."""

from ninja import File, Form, UploadedFile
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.ledger import uploads
from trialmon.trials.models import Member
from trialmon_analyses.problems import Problem
from trialmon_analyses.text import MAX_FILE_BYTES

from ..calls import Calls
from ..errors import Conflict
from ..inputs import Reason, Text
from .observations import Effect

calls = Calls(tags=["Observations"])


class Preview(Effect):
    seen: str = Field(description="Send this with the upload, to confirm exactly these changes.")


class Confirmation(BaseModel):
    seen: Text = Field("", description="From the preview. Needed if anything recorded changes.")
    reason: Reason = Field("", description="Needed if anything recorded changes.")
    replay: bool = Field(False, description="Hold every look that a finished trial's data pass.")


@calls.call("POST", "/trials/{trial_id}/uploads/preview", Permission.UPLOAD, writes=False)
def preview_upload(member: Member, file: File[UploadedFile]) -> Preview:
    """What a file would add and change. Nothing is stored."""
    proposal = uploads.preview(member=member, data=file.read(MAX_FILE_BYTES + 1))
    return Preview(**dict(Effect.of(proposal)), seen=proposal.fingerprint)


@calls.call("POST", "/trials/{trial_id}/uploads", Permission.UPLOAD)
def upload(member: Member, file: File[UploadedFile], form: Form[Confirmation]) -> Effect:
    """Store a file, which may be cumulative. Changes that you have not confirmed get a 409."""
    try:
        return Effect.of(
            uploads.upload(member=member, data=file.read(MAX_FILE_BYTES + 1), **dict(form))
        )
    except uploads.UnseenChanges as unseen:
        raise Conflict(
            "The file changes what was recorded. Preview it, then send its `seen` with a `reason`.",
            *(
                Problem(c.subject, f"{c.before} becomes {c.after}.")
                for c in unseen.proposal.changes
            ),
        ) from None
