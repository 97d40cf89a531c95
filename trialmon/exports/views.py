from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_GET

from trialmon.looks.gate import looks_for
from trialmon.trials.models import Member
from trialmon.trials.pages import trial_page
from trialmon.ui.forms import refusals_as_messages

from . import actions


@require_GET
@trial_page()
def ledger(request: HttpRequest, member: Member, format_name: str) -> HttpResponse:
    return actions.export_ledger(member=member, format_name=format_name).response()


@require_GET
@trial_page()
def look(request: HttpRequest, member: Member, look_id: UUID, format_name: str) -> HttpResponse:
    found = get_object_or_404(looks_for(member), public_id=look_id)
    with refusals_as_messages(request):
        if format_name == "zip":
            return actions.bundle_look(member=member, look=found).response()
        return actions.export_look(member=member, look=found, format_name=format_name).response()
    return redirect(found)
