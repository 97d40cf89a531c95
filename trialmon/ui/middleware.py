from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers

Handler = Callable[[HttpRequest], HttpResponse]
# Plotly sets styles inline. Scripts, and everything else, come from this server alone.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:;"
    " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def private_pages(handler: Handler) -> Handler:
    """No page is cached, where the next user of a shared computer could read it."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = handler(request)
        response["Content-Security-Policy"] = POLICY
        add_never_cache_headers(response)
        return response

    return respond
