from uuid import UUID

from django.http import HttpResponse

from trialmon.exports import actions
from trialmon.trials.models import Member
from trialmon.ui.spreadsheets import FORMATS, FormatName

from ..calls import Calls
from .looks import look_for

calls = Calls(tags=["Exports"])
TABLES = [each.media_type for each in FORMATS.values()]


@calls.call("GET", "/trials/{trial_id}/export", files=TABLES)
def export_ledger(member: Member, format: FormatName = "csv") -> HttpResponse:
    """The ledger now, as far as you may see it."""
    return actions.export_ledger(member=member, format_name=format).response()


@calls.call("GET", "/trials/{trial_id}/looks/{look_id}/export", files=TABLES)
def export_look(member: Member, look_id: UUID, format: FormatName = "csv") -> HttpResponse:
    """The data as a look counted them."""
    look = look_for(member, look_id)
    return actions.export_look(member=member, look=look, format_name=format).response()


@calls.call("GET", "/trials/{trial_id}/looks/{look_id}/bundle", files=["application/zip"])
def bundle_look(member: Member, look_id: UUID) -> HttpResponse:
    """A zip from which `trialmon analyse` computes the look again, with no server."""
    return actions.bundle_look(member=member, look=look_for(member, look_id)).response()
