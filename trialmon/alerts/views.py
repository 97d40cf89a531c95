from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from trialmon.access.identity import signed_in
from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon.trials.pages import trial_page

from . import concerns
from .inbox import alerts_of, log_signals_shown


def alerts(request: HttpRequest) -> HttpResponse:
    found = Paginator(alerts_of(signed_in(request)), 50).get_page(request.GET.get("page"))
    log_signals_shown(found)
    members = Member.objects.open_to(signed_in(request)).order_by("-id")
    return render(request, "alerts/alerts.html", {"alerts": found, "members": members})


@require_POST
def open_alert(request: HttpRequest, alert_id: UUID) -> HttpResponse:
    alert = get_object_or_404(alerts_of(signed_in(request)), public_id=alert_id)
    alert.read_at = alert.read_at or timezone.now()
    alert.save(update_fields=["read_at"])
    return redirect(alert.path)


@require_POST
def mark_all_read(request: HttpRequest) -> HttpResponse:
    alerts_of(signed_in(request)).filter(read_at=None).update(read_at=timezone.now())
    return redirect("alerts")


@require_POST
@trial_page(Permission.SEE_CLOSED_HISTORY)
def acknowledge(request: HttpRequest, member: Member, concern_id: UUID) -> HttpResponse:
    concern = get_object_or_404(member.trial.concerns, public_id=concern_id)
    concerns.acknowledge(member=member, concern=concern)
    messages.success(request, "Your acknowledgement is on record, and the reminders have ended.")
    return redirect("alerts" if request.POST.get("from") == "alerts" else concern.path)
