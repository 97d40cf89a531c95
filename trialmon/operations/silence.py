"""Which parts have fallen silent, and telling the administrators."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from trialmon.alerts.courier import Courier
from trialmon.alerts.models import Email
from trialmon.alerts.raising import email_administrators
from trialmon_analyses.phrasing import listed

from .heartbeats import SWEEPER
from .models import Heartbeat, Silence
from .probes import waits


def longest_wait(queue: str) -> timedelta:
    """Beyond it, workers count as silent though their hearts beat. Designs are long by nature."""
    return timedelta(minutes=60 if queue == "designs" else 5)


def silent_parts() -> list[str]:
    alive = set(Heartbeat.objects.live().values_list("part", flat=True))
    alive -= {queue for queue, wait in waits().items() if wait > longest_wait(queue)}
    return [part for part in (*settings.QUEUES, SWEEPER) if part not in alive]


def named(parts: list[str]) -> str:
    queues = [part for part in parts if part != SWEEPER]
    names = [f"the workers for {listed(queues)}"] if queues else []
    return ", and ".join(names + ["the sweeper"] * (SWEEPER in parts))


def _news(before: list[str], now: list[str]) -> tuple[str, str]:
    """A subject and a text."""
    back = [part for part in before if part not in now]
    lines = [f"Back at work: {named(back)}."] if back else []
    if not now:
        return "Everything is running again", lines[0]
    lines.append(f"Silent: {named(now)}. Work waits for them, and none is lost.")
    return f"No answer from {named(now)}", "\n\n".join([*lines, "See Status, once signed in."])


def tell_administrators() -> None:
    """Once for each change, however many commands are watching."""
    told, silent = Silence.objects.get_or_create(pk=1)[0].parts, silent_parts()
    changed = told.split() != silent
    if changed:
        with transaction.atomic():
            if Silence.objects.filter(parts=told).update(parts=" ".join(silent)):
                email_administrators(*_news(told.split(), silent))
    if silent or changed:
        # From this process, since the mail worker and the sweeper may both be among them.
        courier = Courier((Email, Q(to_administrator=True)))
        with courier.threads:
            courier.run()
