"""What every call passes before its body is parsed: the token, the rate and the size."""

import logging
import time

from django.core.cache import cache
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer
from ninja.throttling import BaseThrottle

from trialmon_analyses.text import MAX_FILE_BYTES

from .models import Token
from .tokens import token_of

log = logging.getLogger(__name__)
CALLS_A_MINUTE = 1200
MAX_JSON_BYTES = 1_000_000
#: A form's own headings and fields come on top of its file.
MAX_FORM_BYTES = MAX_FILE_BYTES + 100_000


def token_in(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token


class BearerToken(HttpBearer):
    openapi_description = "Make one on the page /tokens/."

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if found := token_of(token.strip()):
            _refuse_if_too_large(request)
        return found


def _refuse_if_too_large(request: HttpRequest) -> None:
    is_file = request.content_type == "multipart/form-data"
    size = request.headers.get("Content-Length", "")
    if size.isdecimal() and int(size) > (MAX_FORM_BYTES if is_file else MAX_JSON_BYTES):
        what, limit = ("file", MAX_FILE_BYTES) if is_file else ("body", MAX_JSON_BYTES)
        raise HttpError(413, f"The {what} is larger than the limit of {limit:,} bytes.")


class AccountRate(BaseThrottle):
    """Counts an account's calls in each minute of the clock, whichever tokens make them."""

    def allow_request(self, request: HttpRequest) -> bool:
        key = f"api-calls-{token_in(request).user_id}-{int(time.time() // 60)}"
        try:
            cache.add(key, 0, timeout=120)
            return cache.incr(key) <= CALLS_A_MINUTE
        except Exception as error:
            # Sites must still be able to randomise while Redis is down.
            log.warning("A call to the API was not counted (%s).", type(error).__name__)
            return True

    def wait(self) -> float:
        return 60 - time.time() % 60
