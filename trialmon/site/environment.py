"""Settings that cannot be read. No message repeats an address, which may hold a password."""

import math
from collections.abc import Iterator, Mapping
from email.utils import parseaddr
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from trialmon_analyses.problems import Problem

#: The kind of each, and its least and greatest values.
NUMBERS: dict[str, tuple[type[int] | type[float], float, float]] = {
    "TRIALMON_PLUGIN_SECONDS": (float, 0.1, 86_400),
    "TRIALMON_PLUGIN_MEGABYTES": (int, 128, 1_000_000),
    "TRIALMON_LEASE_SECONDS": (float, 1, 3600),
    "TRIALMON_DESIGN_PROCESSES": (int, 1, 512),
    "TRIALMON_IDLE_MINUTES": (float, 0.01, 10_080),
}
#: The schemes of each, and an example.
ADDRESSES = {
    "TRIALMON_URL": (("https", "http"), "https://trials.example.org"),
    "DATABASE_URL": (("postgres", "postgresql", "sqlite"), "postgres://user:password@host/name"),
    "REDIS_URL": (("redis", "rediss"), "redis://:password@host:6379/0"),
    "EMAIL_URL": (("smtp", "smtps", "smtp+tls", "smtp+ssl"), "smtp+tls://user:password@host:587"),
}
OTHERS = ("SECRET_KEY", "TRIALMON_DATA", "TRIALMON_FROM_EMAIL", "TRIALMON_PROXY")


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(each.strip(), strict=False) for each in text.split(",")]


def _number(kind: type[int] | type[float], text: str) -> float:
    try:
        return kind(text)
    except ValueError:
        return math.nan


def _is_address(name: str, text: str) -> bool:
    try:
        parts = urlsplit(text)
        if parts.scheme not in ADDRESSES[name][0] or parts.port == 0 or len(text.split()) > 1:
            return False
    except ValueError:
        return False
    path = parts.path.strip("/")
    if name == "DATABASE_URL":
        return bool(path) and not parts.fragment
    if name == "TRIALMON_URL" and (path or parts.query or parts.username):
        return False
    return bool(parts.hostname) and not parts.fragment and (not path or path.isdecimal())


def _proxy_problems(text: str) -> Iterator[Problem]:
    advice = "Give the proxy's addresses or networks, such as 10.0.0.5,10.0.1.0/28."
    try:
        if any(each.prefixlen == 0 for each in networks(text)):
            yield Problem("TRIALMON_PROXY", f"This would let anyone pose as the proxy. {advice}")
    except ValueError:
        yield Problem("TRIALMON_PROXY", f"This cannot be read. {advice}")


def malformed(environment: Mapping[str, str]) -> Iterator[Problem]:
    for name, (kind, least, most) in NUMBERS.items():
        if (text := environment.get(name)) and not least <= _number(kind, text) <= most:
            wanted = "a whole number" if kind is int else "a number"
            yield Problem(name, f'Give {wanted} from {least:g} to {most:,}, not "{text}".')
    for name, (_, example) in ADDRESSES.items():
        if (text := environment.get(name)) and not _is_address(name, text):
            rest = (
                ", with no path" if name == "TRIALMON_URL" else ", with a password percent-encoded"
            )
            yield Problem(name, f"This cannot be read. Write it like {example}{rest}.")
    sender = environment.get("TRIALMON_FROM_EMAIL")
    if sender and ("@" not in parseaddr(sender)[1].strip("@") or not sender.isprintable()):
        yield Problem("TRIALMON_FROM_EMAIL", "Give one address, such as trialmon@example.org.")
    if proxy := environment.get("TRIALMON_PROXY"):
        yield from _proxy_problems(proxy)
