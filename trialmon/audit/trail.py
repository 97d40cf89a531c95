"""Checking the chain of a trial's audit trail."""

import re
from collections.abc import Iterator

from trialmon.trials.chain import digest_of, payload_hash
from trialmon.trials.models import Event, Trial
from trialmon_analyses.problems import Problem, Refusal

SHORTEST_HEAD = 20


def as_head(typed: str) -> str:
    """A head as it is copied from a report, or the start of one."""
    head = "".join(typed.lower().split())
    if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_HEAD},64}}", head):
        raise Refusal(
            f"A head is 64 of the characters 0 to 9 and a to f. Give at least its first"
            f" {SHORTEST_HEAD}."
        )
    return head


def _missing(first: int, last: int) -> Problem:
    if first == last:
        return Problem(f"audit entry {first}", "It has been removed.")
    return Problem(f"audit entries {first} to {last}", "They have been removed.")


def broken_links(trial: Trial) -> Iterator[Problem]:
    """Each entry is set against its neighbours as stored, so a fault is named where it is."""
    before, open_digest, open_known = Event(pk=0, number=0), "", True
    for entry in trial.events.order_by("number").iterator():
        place, follows = f"audit entry {entry.number}", entry.number == before.number + 1
        if not follows:
            open_known = False
            yield _missing(before.number + 1, entry.number - 1)
        if entry.pk < before.pk:
            yield Problem(place, f"It was stored before entry {before.number}: one has been moved.")
        elif follows and entry.payload_hash != payload_hash(entry, before.digest):
            yield Problem(place, "Its payload has been altered, or it follows another entry now.")
        elif open_known and entry.digest != digest_of(entry, open_digest):
            yield Problem(place, "Its envelope has been altered, or it follows another entry now.")
        if not entry.closed:
            open_digest, open_known = entry.digest, True
        before = entry
    if before.number < trial.entries:
        yield _missing(before.number + 1, trial.entries)
    elif before.number > trial.entries:
        yield Problem(f"audit entry {trial.entries + 1}", "It was not written by the server.")
