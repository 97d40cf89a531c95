"""What a proxy says of a request is believed only if it comes from TRIALMON_PROXY."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from trialmon.ui.middleware import Handler

from .environment import networks


def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address


def behind_a_proxy(handler: Handler) -> Handler:
    proxies = networks(settings.PROXY) if settings.PROXY else []

    def is_proxy(text: str) -> bool:
        with suppress(ValueError):
            return any(_address(text) in network for network in proxies)
        return False

    def respond(request: HttpRequest) -> HttpResponse:
        meta = request.META
        hops = meta.pop("HTTP_X_FORWARDED_FOR", "").split(",")
        if not is_proxy(meta.get("REMOTE_ADDR", "")):
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
        # Each proxy adds its caller at the end. What stands before that is the client's own claim.
        with suppress(ValueError):
            while hops and is_proxy(meta.get("REMOTE_ADDR", "")):
                meta["REMOTE_ADDR"] = str(_address(hops.pop()))
        return handler(request)

    return respond
