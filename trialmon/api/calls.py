"""What all of the API's calls share: membership, permission, idempotency and paging."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Header, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon.trials.sight import log_view

from .door import token_in
from .errors import Refused
from .idempotency import fingerprint, once

T = TypeVar("T")
View = Callable[..., Any]
MOST_PER_PAGE = 1000
REFUSALS = frozenset({400, 401, 403, 404, 409, 413, 422, 429})
KEY = Header(  # type: ignore[type-arg]
    None,
    alias="Idempotency-Key",
    pattern=r"^[ -~]{1,200}$",
    description="Makes a retry safe: the same key and body get the same answer, and act once.",
)


class Paging(BaseModel):
    limit: Annotated[int, Field(ge=1, le=MOST_PER_PAGE)] = 100
    offset: Annotated[int, Field(ge=0, le=1_000_000_000)] = 0


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    next_offset: int | None = Field(description="Null on the last page.")


def paged(rows: QuerySet[Any, Any], paging: Paging, shown: Callable[[Any], Iterable[T]]) -> Page[T]:
    total, end = rows.count(), paging.offset + paging.limit
    items = list(shown(rows[paging.offset : end]))
    return Page(items=items, total=total, next_offset=end if end < total else None)


def _parameter(name: str, kind: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def _answering(view: View, permission: Permission | None, *, writes: bool) -> View:
    def answer(
        request: HttpRequest, trial_id: UUID | None = None, key: str | None = None, **given: Any
    ) -> HttpResponse:
        token = token_in(request)
        member = trial_id and get_object_or_404(token.memberships, trial__public_id=trial_id)
        if member and permission:
            member.require(permission)
        if writes and token.read_only:
            raise HttpError(403, "This token is read only.")

        def write() -> tuple[Member, str]:
            told = view(member or token, **given)
            # The one write outside a trial is that which creates it.
            by = member or token.memberships.get(trial__public_id=told.id)
            return by, told.model_dump_json()

        with timezone.override(member.trial.protocol.timezone if member else None):
            if key:
                text, again = once(token, key, fingerprint(request.path, given), write)
                headers = {"Idempotent-Replayed": str(again).lower()}
                return HttpResponse(text, "application/json", headers=headers)
            told = view(member or token, **given)
        if member and not writes:
            log_view(member, f"“{view.__name__.replace('_', ' ')}” through the API", request.path)
        if isinstance(told, HttpResponse):
            return told
        return HttpResponse(told.model_dump_json(), "application/json")

    return wraps(view)(answer)


class Calls(Router):
    """A view takes the caller's membership first, or their token if the path names no trial."""

    def call(
        self,
        method: str,
        path: str,
        permission: Permission | None = None,
        *,
        files: Iterable[str] = (),
    ) -> Callable[[View], None]:
        """`files` are the media types of a call that answers with a file."""
        writes = method != "GET"

        def register(view: View) -> None:
            declared = inspect.signature(view)
            _, *own = declared.parameters.values()
            # The framework reads a call's inputs, and writes its documentation, from this.
            inputs = [
                _parameter("request", HttpRequest),
                *[_parameter("trial_id", UUID)] * ("{trial_id}" in path),
                *(each.replace(kind=each.KEYWORD_ONLY) for each in own),
                *[_parameter("key", str | None, KEY)] * writes,
            ]
            answer = _answering(view, permission, writes=writes)
            answer.__signature__ = inspect.Signature(inputs)  # type: ignore[attr-defined]
            content = {each: {"schema": {"type": "string", "format": "binary"}} for each in files}
            self.add_api_operation(
                path,
                [method],
                answer,
                response={200: None if content else declared.return_annotation, REFUSALS: Refused},
                operation_id=view.__name__,
                summary=view.__name__.replace("_", " ").capitalize(),
                openapi_extra={"responses": {200: {"content": content}}} if content else None,
            )

        return register
