from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission
from trialmon.ledger.mappings import arms_for, mappings_for
from trialmon.ledger.models import Kind
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on
from trialmon.ui.spreadsheets import as_csv
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import expected_columns
from trialmon_analyses.text import MAX_FILE_BYTES

from . import actions
from .forms import StoreForm, UploadForm
from .models import Upload
from .previews import how_it_was_read
from .questions import Questions

State = Upload.State
PROBLEMS_SHOWN = 100


def _found(member: Member, upload_id: UUID) -> Upload:
    return get_object_or_404(actions.uploads_of(member), public_id=upload_id)


@trial_page(Permission.UPLOAD)
def upload(request: HttpRequest, member: Member) -> HttpResponse:
    form = bound(UploadForm, request, member=member)
    if form.is_valid():
        file, kind = form.cleaned_data["file"], form.cleaned_data.get("kind") or Kind.DATA
        about = {"name": file.name, "kind": kind, "replay": "replay" in request.POST}
        with refusals_on(form):
            begun = actions.begin(member=member, data=file.read(MAX_FILE_BYTES + 1), **about)
            return back_to("confirm-upload", member, begun.public_id)
    unfinished = actions.uploads_of(member).exclude(state=State.STORED)
    context = {
        "form": form,
        "columns": expected_columns(next(mappings_for(member, Kind.DATA)), arms_for(member)),
        "unfinished": unfinished.exclude(preview__is_news=False, preview__isnull=False).only(
            "public_id", "name", "state", "uploaded_at"
        ),
    }
    return page(request, member, "imports/upload.html", **context)


def _onward(request: HttpRequest, member: Member, upload: Upload) -> HttpResponse:
    if upload.state == State.STORED and (preview := actions.preview_of(upload)):
        stored = "Recorded." if preview.is_news else "The ledger is unchanged."
        messages.success(request, f"{stored} {preview.summary} {preview.who_waits}".strip())
        return back_to("dashboard", member)
    return back_to("confirm-upload", member, upload.public_id)


def _questions(request: HttpRequest, member: Member, upload: Upload) -> HttpResponse:
    problems = actions.problems_of(upload)
    questions = Questions(member, upload, request.POST)
    if request.method == "POST":
        given: dict[str, Any] = {"member": member, "upload": upload, "columns": questions.keys}
        try:
            if "refresh" in request.POST or not questions.all_seen:
                return _onward(request, member, actions.ask(**given))
            if not questions.unanswered:
                return _onward(request, member, actions.remap(**given))
            for each in questions.unanswered:
                each.error = "This needs an answer."
            raise Refusal("Some questions below still need an answer.")
        except Refusal as refusal:
            problems = refusal.problems
    context = {"upload": upload, "questions": questions, "problems": problems[:PROBLEMS_SHOWN]}
    return page(request, member, "imports/questions.html", all_problems=len(problems), **context)


@trial_page(Permission.UPLOAD)
def confirm_upload(request: HttpRequest, member: Member, upload_id: UUID) -> HttpResponse:
    """One address for an upload, whatever it waits for."""
    upload, form = _found(member, upload_id), bound(StoreForm, request)
    if upload.state == State.STORED:
        return _onward(request, member, upload)
    if upload.is_at_work:
        return page(request, member, "imports/progress.html", upload=upload)
    if upload.state == State.ASKING:
        return _questions(request, member, upload)
    if "ask" in request.POST:
        with refusals_as_messages(request):
            actions.ask(member=member, upload=upload)
        return _onward(request, member, upload)
    # A second click on Preview must not pass for a confirmation.
    if "seen" in request.POST and form.is_valid():
        with refusals_on(form):
            stored = actions.store(member=member, upload=upload, **form.cleaned_data)
            return _onward(request, member, stored)
    problems = actions.problems_of(upload)
    context = {"upload": upload, "form": form, "preview": actions.preview_of(upload)}
    context |= {"problems": problems[:PROBLEMS_SHOWN], "all_problems": len(problems)}
    read = how_it_was_read(member, upload)
    return page(request, member, "imports/preview.html", read=read, **context)


@trial_page(Permission.UPLOAD)
def progress(request: HttpRequest, member: Member, upload_id: UUID) -> HttpResponse:
    """For the page that waits. Unlike the upload's own address, this has no side effect."""
    uploads = actions.uploads_of(member).only("state", "doing", "share_done")
    upload = get_object_or_404(uploads, public_id=upload_id)
    told = {"at_work": upload.is_at_work, "doing": upload.doing, "share": upload.share_done}
    return JsonResponse(told)


@require_POST
@trial_page(Permission.UPLOAD)
def discard(request: HttpRequest, member: Member, upload_id: UUID) -> HttpResponse:
    upload = _found(member, upload_id)
    if actions.discard(member=member, upload=upload):
        messages.success(request, f"Discarded {upload}. Nothing was stored.")
        return back_to("upload", member)
    return back_to("confirm-upload", member, upload_id)


@trial_page(Permission.UPLOAD)
def problems(request: HttpRequest, member: Member, upload_id: UUID) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="problems.csv"'}
    found = actions.problems_of(_found(member, upload_id))
    table = {"Where": [each.place for each in found], "Problem": [each.cause for each in found]}
    return HttpResponse(as_csv(table), content_type="text/csv; charset=utf-8", headers=headers)
