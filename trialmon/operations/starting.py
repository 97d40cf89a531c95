"""What stops a part from starting. Each problem names its setting and says what to do."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error, connection

from trialmon_analyses.problems import Problem, Refusal, refuse_if_any

from . import schema
from .heartbeats import our_broker, our_key
from .models import Heartbeat

SHORTEST_KEY, FEWEST_CHARACTERS = 50, 10
PLACEHOLDER = re.compile(r"change.?(me|this)|insecure|example|placeholder|secret.?key", re.I)
USE_TLS = "Put a proxy with TLS in front, and set TRIALMON_URL to its https address."


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def _is_https() -> bool:
    return urlsplit(str(settings.SITE_URL)).scheme == "https"


def _unsafe_mail() -> Iterator[Problem]:
    if _is_https() and not settings.SENDS_MAIL:
        cause = "It is not set, so alerts would be left in files and reach nobody."
        yield Problem("EMAIL_URL", f"{cause} Set it like smtp+tls://user:password@host:587.")
    is_private = (
        settings.EMAIL_USE_TLS or settings.EMAIL_USE_SSL or is_loopback(settings.EMAIL_HOST)
    )
    if settings.EMAIL_HOST_PASSWORD and not is_private:
        cause = "Its password would cross the network in the clear."
        yield Problem("EMAIL_URL", f"{cause} Start it with smtp+tls:// or smtp+ssl://.")


def _unsafe_sqlite() -> Iterator[Problem]:
    if settings.REDIS_URL and not is_loopback(urlsplit(settings.REDIS_URL).hostname):
        cause = "Redis is on another machine, but machines cannot share SQLite."
        yield Problem("REDIS_URL", f"{cause} Set DATABASE_URL to PostgreSQL, or unset REDIS_URL.")
    file = Path(connection.settings_dict["NAME"]).resolve()
    if file.exists() and file.stat().st_mode & 0o077 and file.parent.stat().st_mode & 0o077:
        yield Problem("DATABASE_URL", f"Other users can open {file}. Run: chmod 600 {file}")


def unsafe_settings() -> Iterator[Problem]:
    key = settings.SECRET_KEY
    if len(key) < SHORTEST_KEY or len(set(key)) < FEWEST_CHARACTERS or PLACEHOLDER.search(key):
        cause = f"It is a placeholder, or has fewer than {SHORTEST_KEY} random characters."
        yield Problem("SECRET_KEY", f"{cause} Make one with: openssl rand -hex 32")
    if not _is_https() and not is_loopback(urlsplit(settings.SITE_URL).hostname):
        cause = "Over plain http, passwords and results could be read on the network."
        yield Problem("TRIALMON_URL", f"{cause} {USE_TLS}")
    yield from _unsafe_mail()
    if connection.vendor == "sqlite":
        yield from _unsafe_sqlite()


def refuse_plain_http_on(host: str) -> None:
    if not _is_https() and not is_loopback(host):
        raise Refusal(Problem("--host", f"{host} would serve plain http to the network. {USE_TLS}"))


def refuse_unusable_database() -> None:
    try:
        applied = schema.applied()
    except Error as error:
        # Nothing has been read yet, so the error can quote no row.
        why = str(error).partition("\n")[0]
        cause = f"The database cannot be opened ({why}). Check the setting, and that it is running."
        raise Refusal(Problem("DATABASE_URL", cause)) from None
    if schema.is_newer(applied):
        raise Refusal(
            "The database was migrated by a newer release of trialmon. Install that release, or"
            " restore a backup from before the upgrade into an empty database."
        )


def refuse_unready_database() -> None:
    refuse_unusable_database()
    if schema.is_behind():
        raise Refusal("The database has unapplied migrations. Run: trialmon manage migrate")


def running_parts() -> list[Heartbeat]:
    if Heartbeat._meta.db_table not in connection.introspection.table_names():
        return []
    return list(Heartbeat.objects.live().only("part", "host", "key", "broker"))


def refuse_another_key() -> None:
    if other := next((each for each in running_parts() if each.key != our_key()), None):
        cause = f"It is not the key of a part that is running ({other})."
        raise Refusal(Problem("SECRET_KEY", f"{cause} Give every command the same one."))


def refuse_unsafe_start(*, migrates: bool) -> None:
    refuse_if_any(unsafe_settings())
    (refuse_unusable_database if migrates else refuse_unready_database)()
    refuse_another_key()
    if other := next((each for each in running_parts() if each.broker != our_broker()), None):
        cause = f"A part that is running ({other}) uses another broker."
        raise Refusal(Problem("REDIS_URL", f"{cause} Give every part the same Redis."))
