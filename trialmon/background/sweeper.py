"""The sweeper enqueues again whatever was lost, and starts what falls due with time."""

import logging
from collections.abc import Callable

from django.db import close_old_connections

from .broker import forget_delivered_messages

SWEEP_SECONDS = 2
log = logging.getLogger(__name__)
_sweeps: list[Callable[[], None]] = [forget_delivered_messages]


def swept(function: Callable[[], None]) -> Callable[[], None]:
    """Run a function at every sweep. It must be safe to run twice, and in two places at once."""
    _sweeps.append(function)
    return function


def sweep() -> None:
    for function in _sweeps:
        try:
            function()
        except Exception:
            log.exception("The sweep %s failed.", function.__name__)
            close_old_connections()
