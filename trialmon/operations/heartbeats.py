"""Each running command writes down which of its parts are alive."""

import socket
from collections.abc import Iterable
from datetime import timedelta
from importlib.metadata import version
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from .models import Heartbeat

WEB, SWEEPER = "web", "sweeper"
FORGOTTEN_AFTER = timedelta(days=1)


def _hash(text: str) -> str:
    return salted_hmac(__name__, text, algorithm="sha256").hexdigest()


def our_key() -> str:
    return _hash("key")


def our_broker() -> str:
    """Machines may know one Redis by different names. The embedded broker is in one folder."""
    folder = settings.DATA_FOLDER
    return _hash("redis" if settings.REDIS_URL else f"{folder} {folder.stat().st_ino}")


def beat(command: UUID, parts: Iterable[str]) -> None:
    now = timezone.now()
    same = {"host": socket.gethostname(), "software": version("trialmon")}
    same |= {"key": our_key(), "broker": our_broker()}
    Heartbeat.objects.bulk_create(
        [Heartbeat(command=command, part=part, at=now, **same) for part in parts],
        update_conflicts=True,
        unique_fields=["command", "part"],
        update_fields=["at"],
    )
    Heartbeat.objects.filter(at__lt=now - FORGOTTEN_AFTER).delete()
