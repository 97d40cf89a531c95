"""What an administrator is shown. They are in no closed circle, so only open facts are counted.

Harm checks, unplanned looks, reruns, signals and closed messages must change nothing here.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from trialmon.alerts.delivery import Backlog, undelivered
from trialmon.background.leases import MOST_ATTEMPTS
from trialmon.ledger.models import Batch
from trialmon.looks.models import Look
from trialmon.planning.models import Run
from trialmon_analyses.phrasing import counted

from .heartbeats import SWEEPER, WEB
from .models import Heartbeat
from .probes import waits
from .silence import silent_parts

LATE_AFTER, RECENT = timedelta(minutes=10), timedelta(days=7)
JOBS = {
    WEB: "Pages and the API",
    "data": "Finds the looks that are due",
    "looks": "Analyses",
    "mail": "Email and webhooks",
    "pages": "Uploads and the editor",
    "designs": "Designs and simulations",
    SWEEPER: "Sends lost work again",
}


@dataclass(frozen=True)
class Part:
    name: str
    job: str
    state: str
    #: Each command that runs it, by its machine and release.
    places: list[str]
    wait: str


@dataclass(frozen=True)
class Count:
    what: str
    number: int
    is_amiss: bool
    note: str = ""


def _roughly(span: timedelta) -> str:
    """To the minute, as seconds would show each piece of work passing."""
    minutes = span // timedelta(minutes=1)
    if minutes >= 120:
        return counted(minutes // 60, "hour")
    return counted(minutes, "minute") if minutes else "under a minute"


def parts() -> list[Part]:
    beats, silent, waiting = (
        list(Heartbeat.objects.live().order_by("host")),
        silent_parts(),
        waits(),
    )

    def part(name: str) -> Part:
        places = [f"{each.host}, version {each.software}" for each in beats if each.part == name]
        state = "Running" if name not in silent else "Stuck" if places else "Silent"
        wait = _roughly(waiting.get(name, timedelta())) if name in settings.QUEUES else ""
        return Part(name, JOBS.get(name, ""), state, places, wait)

    return [part(name) for name in (WEB, *settings.QUEUES, SWEEPER)]


def work() -> list[Count]:
    now = timezone.now()
    planned = Look.objects.filter(kind="planned", supersedes=None)
    unread = Batch.objects.filter(number__gt=F("trial__watch__batch"))
    runs = Run.objects.of_the_design().filter(started_at__gt=now - RECENT)
    late = f"for over {_roughly(LATE_AFTER)}"
    faults = {
        f"Trials whose new data have waited {late}": (
            unread.filter(recorded_at__lt=now - LATE_AFTER).values("trial").distinct().count()
        ),
        f"Planned looks unfinished {late}": (
            planned.filter(finished_at=None, started_at__lt=now - LATE_AFTER).count()
        ),
        "Planned looks with an analysis that lost every worker, in the last week": (
            planned.filter(started_at__gt=now - RECENT, works__attempts__gt=MOST_ATTEMPTS)
            .values("id")
            .distinct()
            .count()
        ),
    }
    failed = runs.filter(state=Run.State.FAILED).count()
    return [
        *(Count(what, number, number > 0) for what, number in faults.items()),
        # Most often the protocol is at fault, and its author has been told.
        Count("Designs that could not be evaluated, in the last week", failed, False),
    ]


def _of(name: str, backlog: Backlog) -> list[Count]:
    oldest = f"The oldest for {_roughly(backlog.oldest)}" if backlog.oldest else ""
    return [
        Count(f"{name} waiting", backlog.waiting, not backlog.is_flowing, oldest),
        Count(f"{name} given up in the last day", backlog.given_up, backlog.given_up > 0),
    ]


def deliveries() -> list[Count]:
    backlogs = undelivered()
    return [*_of("Emails", backlogs.mail), *_of("Webhooks", backlogs.webhooks)]
