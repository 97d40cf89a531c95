from dataclasses import asdict
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from trialmon.access.roles import Permission
from trialmon.ledger.batches import Proposal
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_on
from trialmon_analyses.text import MAX_FILE_BYTES

from . import actions
from .forms import CorrectionForm, EventForm, LogFileForm


def _done(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    messages.success(request, proposal.summary)
    return back_to("adverse-events", member)


@trial_page(Permission.SEE_PARTICIPANTS)
def adverse_events(request: HttpRequest, member: Member) -> HttpResponse:
    form, file_form = bound(EventForm, request, "event"), bound(LogFileForm, request, "log")
    if form.is_valid():
        with refusals_on(form):
            return _done(request, member, actions.report(member=member, event=form.event))
    if file_form.is_valid():
        with refusals_on(file_form):
            given = file_form.cleaned_data
            data = given["file"].read(MAX_FILE_BYTES + 1)
            stored = actions.upload_log(member=member, data=data, reason=given["reason"])
            return _done(request, member, stored)
    entries = actions.log_for(member).order_by("-date", "key", "term")
    rows = Paginator(entries, 50).get_page(request.GET.get("page"))
    return page(request, member, "safety/log.html", form=form, file_form=file_form, rows=rows)


@trial_page(Permission.RECORD_OUTCOMES)
def correct_event(request: HttpRequest, member: Member, identity: UUID) -> HttpResponse:
    entry = get_object_or_404(actions.log_for(member), identity=identity)
    form = bound(
        CorrectionForm, request, initial=asdict(entry.event) | {"in_error": entry.in_error}
    )
    if form.is_valid():
        with refusals_on(form):
            given = {name: form.cleaned_data[name] for name in ("in_error", "reason")}
            stored = actions.correct(member=member, identity=identity, event=form.event, **given)
            return _done(request, member, stored)
    return page(request, member, "safety/correct.html", form=form)
