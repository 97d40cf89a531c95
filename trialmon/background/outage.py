"""What users are told while the database is lost or a disk is full."""

import errno
import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

CAUSE = "The server cannot reach its database, or cannot write because a disk is full."
ADVICE = (
    "Tell its administrator if this lasts. A change is stored whole or not at all, so check"
    " whether yours was before you repeat it."
)
RETRY_SECONDS = 10
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
#: PostgreSQL's code for a failure of its own, as when a quota or a limit keeps a file from growing.
_INTERNAL = "XX000"


def is_outage(error: BaseException | None) -> bool:
    """It may lie behind another error, such as that of a rollback which failed too."""
    if error is None:
        return False
    no_room = isinstance(error, OSError) and error.errno in _NO_ROOM
    is_lost = isinstance(error, OperationalError | InterfaceError)
    is_one = no_room or is_lost or getattr(error, "sqlstate", None) == _INTERNAL
    return is_one or is_outage(error.__context__)


def _unavailable(request: HttpRequest) -> HttpResponse:
    cause, headers = f"{CAUSE} {ADVICE}", {"Retry-After": str(RETRY_SECONDS)}
    if request.path.startswith("/api/"):
        problems = [{"place": "", "cause": cause}]
        return JsonResponse({"problems": problems}, status=503, headers=headers)
    # Without the request, as asking who the user is would need the database.
    page = render_to_string("background/outage.html", {"cause": cause})
    return HttpResponse(page, status=503, headers=headers)


def server_error(request: HttpRequest) -> HttpResponse:
    return _unavailable(request) if is_outage(sys.exception()) else defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes a session that it cannot save for one that the user has ended."""
    if is_outage(exception):
        return _unavailable(request)
    return defaults.bad_request(request, exception)
