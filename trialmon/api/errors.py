"""Whatever is refused gets one shape of answer, which lists every problem."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, Throttled, ValidationError
from pydantic import BaseModel

from trialmon_analyses.problems import Problem, Refusal

from .door import CALLS_A_MINUTE


class Refused(BaseModel):
    """Nothing was stored."""

    problems: list[Problem]


class Conflict(Refusal):
    """The request is sound, but at odds with an earlier one or with what was recorded since."""


def _refused(status: int, problems: Iterable[Problem]) -> JsonResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JsonResponse({"problems": list(map(asdict, problems))}, status=status, headers=headers)


def _saying(status: int, cause: str) -> Callable[..., JsonResponse]:
    return lambda *_, **__: _refused(status, [Problem("", cause)])


def _invalid(request: HttpRequest, invalid: ValidationError) -> JsonResponse:
    def place(where: tuple[Any, ...]) -> str:
        # The first step is the part of the request, and the second the name given to a body.
        return ".".join(map(str, where[2:] if where[0] == "body" else where[1:])) or where[0]

    problems = (
        Problem(place(each["loc"]), each["msg"].removeprefix("Value error, "))
        for each in invalid.errors
    )
    return _refused(422, problems)


not_found = _saying(404, "There is no such thing, or this token has no sight of it.")
_unreadable = _saying(400, "The request cannot be read.")

HANDLERS: dict[type[Exception], Callable[..., JsonResponse]] = {
    Refusal: lambda _, refusal: _refused(422, refusal.problems),
    Conflict: lambda _, conflict: _refused(409, conflict.problems),
    ValidationError: _invalid,
    AuthenticationError: _saying(
        401, 'Send "Authorization: Bearer TOKEN", with a token that is neither expired nor revoked.'
    ),
    PermissionDenied: _saying(403, "Your role in this trial does not allow this."),
    Http404: not_found,
    Throttled: _saying(429, f"An account may make {CALLS_A_MINUTE:,} calls a minute."),
    HttpError: lambda _, error: _refused(error.status_code, [Problem("", error.message)]),
    **dict.fromkeys([BadRequest, MultiPartParserError, SuspiciousOperation], _unreadable),
}
