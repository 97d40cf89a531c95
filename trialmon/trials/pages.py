"""What all of a trial's pages share: the reader must be a member, with the permission."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from trialmon.access.identity import signed_in
from trialmon.access.idle import REFRESH
from trialmon.access.roles import Permission

from .models import Member
from .sight import log_view

View = Callable[..., HttpResponse]


def _name(request: HttpRequest) -> str:
    name = request.resolver_match and request.resolver_match.url_name
    return f"the page “{(name or '').replace('-', ' ')}”"


def trial_page(permission: Permission | None = None) -> Callable[[View], View]:
    """Hands a view the reader's membership. To anyone else, the trial does not exist.

    Any page can carry the latest signal, so each one shown to a reader of results is on record.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, trial_id: UUID, **keys: Any) -> HttpResponse:
            members = Member.objects.current().filter(user=signed_in(request))
            member = get_object_or_404(members, trial__public_id=trial_id)
            if member.lacks_second_factor:
                return render(request, "access/second_factor_needed.html", status=403)
            if permission:
                member.require(permission)
            with timezone.override(member.trial.protocol.timezone):
                response = view(request, member, **keys)
            if response.status_code == HTTPStatus.OK:
                log_view(member, _name(request), request.path, refreshed=REFRESH in request.headers)
            return response

        return guarded

    return decorate


def page(request: HttpRequest, member: Member, template: str, **context: Any) -> HttpResponse:
    """A template that extends trials/base.html."""
    trial = member.trial
    shared = {"member": member, "trial": trial, "protocol": trial.protocol}
    return render(request, template, shared | context)


def back_to(name: str, member: Member, *keys: object) -> HttpResponse:
    return redirect(name, member.trial.public_id, *keys)
