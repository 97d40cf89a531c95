"""Where a webhook may go. Only plain addresses pass, so that no two parsers can disagree."""

import re
from urllib.parse import urlsplit

from trialmon_analyses.problems import Refusal

from .models import AllowedOrigin

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_ADDRESS = re.compile(
    rf"(?P<origin>https?://(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9a-f:]+\])(?::[1-9][0-9]{{0,4}})?)"
    r"(?:/[A-Za-z0-9._~!$&'()*+,;=:@%/?-]*)?"
)
_PLAINLY = (
    "Write the address plainly, as in https://hooks.example.org/trialmon: the host in lower case,"
    " a port up to 65535 if any, and no user name, password, space or #."
)


def origin_of(url: str) -> str:
    """Its scheme, host and port, exactly as written."""
    if not (found := _ADDRESS.fullmatch(url)):
        raise Refusal(_PLAINLY)
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise Refusal(_PLAINLY) from None
    return found["origin"]


def is_allowed(url: str) -> bool:
    return AllowedOrigin.objects.filter(origin=origin_of(url)).exists()
