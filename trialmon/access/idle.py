"""Signing out whoever has done nothing for a while."""

import time
from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import SESSION_KEY, logout
from django.http import HttpRequest, HttpResponse, JsonResponse

Handler = Callable[[HttpRequest], HttpResponse]
#: The header that a page sends when it asks for something by itself.
REFRESH = "Trialmon-Refresh"
ACTIVE_AT = "active_at"
#: Activity is noted this many times in a time-out, since each note is a write.
NOTES = 30


def idle_seconds() -> float:
    return float(settings.IDLE_MINUTES) * 60


def note_activity(request: HttpRequest) -> None:
    request.session[ACTIVE_AT] = time.time()


def time_out(handler: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        if SESSION_KEY in request.session:
            if ACTIVE_AT not in request.session:
                note_activity(request)
            idle = time.time() - request.session[ACTIVE_AT]
            if idle > idle_seconds():
                logout(request)
                messages.info(request, "You were signed out, as you had been away for a while.")
            elif idle > idle_seconds() / NOTES and REFRESH not in request.headers:
                note_activity(request)
        return handler(request)

    return respond


def for_pages(request: HttpRequest) -> dict[str, float]:
    return {"idle_seconds": idle_seconds()}


def who(request: HttpRequest) -> HttpResponse:
    """An open page asks this, and clears itself once the answer is no longer its reader."""
    return JsonResponse({"email": request.user.get_username()})
