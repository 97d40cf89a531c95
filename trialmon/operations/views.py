from http import HTTPStatus

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from trialmon.access.administering import administrator_page

from . import status
from .heartbeats import SWEEPER
from .silence import named, silent_parts


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Whether this process answers. Restarting it would mend nothing else."""
    return JsonResponse({"web": True})


@login_not_required
@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    """Whether data that are entered now will be looked at."""
    try:
        silent = set(silent_parts())
        found = {"database": True, "workers": not silent - {SWEEPER}}
        found["sweeper"] = SWEEPER not in silent
    except Error:
        found = {"database": False}
    code = HTTPStatus.OK if all(found.values()) else HTTPStatus.SERVICE_UNAVAILABLE
    return JsonResponse(found, status=code)


@administrator_page
def status_page(request: HttpRequest) -> HttpResponse:
    work, deliveries = status.work(), status.deliveries()
    context = {
        "silent": named(silent_parts()),
        "is_amiss": any(each.is_amiss for each in [*work, *deliveries]),
        "parts": status.parts(),
        "sections": {"Late and failed work": work, "Undelivered alerts": deliveries},
        "now": timezone.now(),
        "database": connection.display_name,
        "broker": "Redis" if settings.REDIS_URL else "the embedded broker",
        "sends_mail": settings.SENDS_MAIL,
    }
    return render(request, "operations/status.html", context)
