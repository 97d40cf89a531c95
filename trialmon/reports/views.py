from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from trialmon.exports.actions import Download
from trialmon.looks.gate import looks_for
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import refusals_as_messages

from .closed import closed_report, coding_of, may_read
from .open import open_report
from .pdf import pdf_of
from .report import Report


def as_page(
    request: HttpRequest, member: Member, report: Report, *, pdf_url: str = ""
) -> HttpResponse:
    return page(request, member, "reports/report.html", report=report, pdf_url=pdf_url)


def as_pdf(report: Report) -> HttpResponse:
    name = f"{slugify(report.title)[:60] or 'trial'}-{slugify(f'{report.kind} {report.occasion}')}"
    return Download(f"{name}.pdf", "application/pdf", pdf_of(report)).response()


def _shown(request: HttpRequest, member: Member, report: Report, *, pdf: bool) -> HttpResponse:
    if pdf:
        return as_pdf(report)
    address = f"{request.path.rstrip('/')}.pdf?{request.GET.urlencode()}".rstrip("?")
    return as_page(request, member, report, pdf_url=address)


@require_GET
@trial_page()
def reports(request: HttpRequest, member: Member) -> HttpResponse:
    if not may_read(member):
        return page(request, member, "reports/reports.html")
    finished = looks_for(member).exclude(finished_at=None).select_related("superseded_by")
    light = finished.light().defer("metrics").reverse()
    looks = Paginator(light, 50).get_page(request.GET.get("page"))
    codes = coding_of(member.trial).codes if len(member.trial.protocol.arms) > 1 else {}
    context = {"may_read": True, "looks": looks, "codes": list(codes.items())}
    return page(request, member, "reports/reports.html", **context)


@require_GET
@trial_page()
def open_one(request: HttpRequest, member: Member, pdf: bool = False) -> HttpResponse:
    with refusals_as_messages(request):
        return _shown(request, member, open_report(member), pdf=pdf)
    return back_to("reports", member)


@require_GET
@trial_page()
def closed_one(
    request: HttpRequest, member: Member, look_id: UUID, pdf: bool = False
) -> HttpResponse:
    look = get_object_or_404(looks_for(member), public_id=look_id)
    coded, safety_only = (request.GET.get(each) == "true" for each in ("coded", "safety_only"))
    with refusals_as_messages(request):
        report = closed_report(member, look, coded=coded, safety_only=safety_only)
        return _shown(request, member, report, pdf=pdf)
    return back_to("reports", member)
