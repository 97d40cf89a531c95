from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from trialmon.trials.pages import signed_in

from .inbox import alerts_of


def alerts(request: HttpRequest) -> HttpResponse:
    found = Paginator(alerts_of(signed_in(request)), 50).get_page(request.GET.get("page"))
    return render(request, "alerts/alerts.html", {"alerts": found})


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
