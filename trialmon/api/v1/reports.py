from uuid import UUID

from django.http import HttpResponse

from trialmon.access.roles import Permission
from trialmon.reports.closed import closed_report
from trialmon.reports.open import open_report
from trialmon.reports.views import as_pdf
from trialmon.trials.models import Member

from ..calls import Calls
from .looks import look_for

calls = Calls(tags=["Reports"])
PDF = ["application/pdf"]


@calls.call("GET", "/trials/{trial_id}/report", files=PDF)
def download_open_report(member: Member) -> HttpResponse:
    """Accrual, baseline, completeness and sites, pooled over the arms."""
    return as_pdf(open_report(member))


@calls.call("GET", "/trials/{trial_id}/looks/{look_id}/report", Permission.SEE_RESULTS, files=PDF)
def download_closed_report(
    member: Member, look_id: UUID, coded: bool = False, safety_only: bool = False
) -> HttpResponse:
    """A look's results by arm. `coded` shows the arms as A and B."""
    look = look_for(member, look_id)
    return as_pdf(closed_report(member, look, coded=coded, safety_only=safety_only))
