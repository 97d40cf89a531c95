"""Opening every page of a trial in this process, and timing it."""

import time
from collections.abc import Iterator

from django.core.cache import cache
from django.db import transaction

from tests.server.touring import client_of, tour
from trialmon.trials.models import Trial

#: Each opens only the pages that no role before them could, but site staff open their own too.
ROLES = ("statistician", "pharmacist", "site")
MOST_RUNS, PATIENCE = 4, 1.0


def _kind(media_type: str) -> str:
    if media_type.startswith(("text/html", "application/json", "application/toml", "text/plain")):
        return "pages"
    return "PDFs" if media_type == "application/pdf" else "exports"


@transaction.atomic
def timed_pages(trial: Trial, part: str) -> list[tuple[float, str, str]]:
    """Each one's best time, kind and name. The database is left as it was."""
    timed = list(_timed(trial, part))
    transaction.set_rollback(True)
    return timed


def _timed(trial: Trial, part: str) -> Iterator[tuple[float, str, str]]:
    opened = set()
    for role in ROLES:
        member = trial.members.get(role=role)
        client = client_of(member)
        for name, address in tour(member):
            own = role == "site" and "report" not in name
            if part not in name or (name in opened and not own):
                continue
            cache.clear()
            times: list[float] = []
            while len(times) < MOST_RUNS and sum(times[1:]) < PATIENCE:
                start = time.process_time()
                if (response := client.get(address)).status_code != 200:
                    break
                times.append(time.process_time() - start)
            if times:
                opened.add(name)
                label = f"{name}, {role}, {str(trial).split()[0].lower()} trial"
                yield round(min(times), 5), _kind(response["Content-Type"]), label
