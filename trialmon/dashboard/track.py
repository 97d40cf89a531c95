"""How far a trial has got along its planned looks."""

from dataclasses import dataclass
from datetime import datetime

from trialmon.looks.gate import Progress, held_for
from trialmon.trials.models import Member, Trial
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.phrasing import as_written, counted

MOST_STOPS = 40
#: Labels closer together than this share of the track would overlap.
LABEL_GAP = 0.16


@dataclass(frozen=True)
class Stop:
    percent: float
    label: str
    #: "held", "skipped" or "ahead".
    standing: str


@dataclass(frozen=True)
class Track:
    percent: float
    summary: str
    next_look: str
    stops: list[Stop]
    #: Pooled counts, by their labels.
    figures: dict[str, int]
    #: When the final look was held, if it has been.
    ended: datetime | None


def share_done(trial: Trial, progress: Progress) -> tuple[float, str]:
    """The percentage of the way to the final look, and the same in words."""
    looks = trial.protocol.looks
    if looks.counts and progress.count is not None:
        done, whole, unit = progress.count, looks.counts[-1], looks.unit()
    elif looks.max_enrolled:
        done, whole, unit = progress.enrolled, looks.max_enrolled, "participants"
    else:
        return 0, f"{counted(progress.enrolled, 'participant')} enrolled"
    return min(100 * done / whole, 100), f"{done:,} of {whole:,} {unit}"


def _figures(trial: Trial, progress: Progress) -> dict[str, int]:
    """Those at risk are left out: with those enrolled, they would give away the events."""
    protocol, known, pending = trial.protocol, "Outcomes known", "Pending"
    if isinstance(protocol.endpoints[protocol.primary], Followed):
        known, pending = "With follow-up", "None yet"
    return {"Enrolled": progress.enrolled, known: progress.known, pending: progress.pending}


def track(member: Member, progress: Progress) -> Track:
    trial = member.trial
    looks, held = trial.protocol.looks, held_for(member)
    upcoming = max(held, default=-1) + 1
    next_look = "The final look has been held."
    if upcoming <= looks.last:
        which = "final" if upcoming == looks.last else "next" if held else "first"
        next_look = f"The {which} look is {looks.when(looks.planned[upcoming])}."
    stops, labelled = [], 2.0
    if progress.count is not None and len(looks.counts) <= MOST_STOPS:
        for index, count in reversed(list(enumerate(looks.counts))):
            share = count / looks.counts[-1]
            label = as_written(count) if labelled - share >= LABEL_GAP else ""
            labelled = share if label else labelled
            standing = "held" if index in held else "skipped" if index < upcoming else "ahead"
            stops.append(Stop(100 * share, label, standing))
    figures, ended = _figures(trial, progress), held.get(looks.last)
    return Track(*share_done(trial, progress), next_look, stops[::-1], figures, ended)
