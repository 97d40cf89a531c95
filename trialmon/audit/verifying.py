"""All that `trialmon verify` checks of one trial."""

from dataclasses import dataclass

from trialmon.background.snapshot import snapshot
from trialmon.enrolment import verifying as assignments
from trialmon.trials.models import Trial
from trialmon_analyses.phrasing import counted
from trialmon_analyses.problems import Problem

from .recomputing import looks_that_differ
from .rows import altered_rows
from .trail import broken_links

#: It counts neither entries nor looks, as whoever runs the check may be blinded.
INTACT = "The audit trail and the rows that it seals are intact, and every look came out the same."


@dataclass(frozen=True)
class Verdict:
    title: str
    problems: list[Problem]
    summary: list[str]


def verify(trial: Trial) -> Verdict:
    """The server may be running meanwhile."""
    with snapshot():
        trial.refresh_from_db()
        problems = [*broken_links(trial), *altered_rows(trial)]
        title = "A trial that cannot be read"
        try:
            title = str(trial)
            problems += looks_that_differ(trial)
            replayed = assignments.verify(trial)
        except assignments.UNREADABLE:
            replayed = assignments.Verified(0, [Problem("", "The trial cannot be read.")])
    if problems := problems + replayed.problems:
        failed = f"Verification failed: {counted(len(problems), 'problem')}."
        return Verdict(title, problems, [failed])
    return Verdict(title, [], [INTACT, *[replayed.summary] * trial.randomises])
