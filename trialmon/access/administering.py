"""Pages for those who look after the server."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from .models import User

View = Callable[..., HttpResponse]


def administrator_page(view: View) -> View:
    """To anyone but an administrator, the page does not exist."""

    @wraps(view)
    def guarded(request: HttpRequest, **keys: Any) -> HttpResponse:
        if not (isinstance(request.user, User) and request.user.is_administrator):
            raise Http404
        return view(request, **keys)

    return guarded
