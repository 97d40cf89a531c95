"""What only this member can do to move a trial on. It stays on their home page until it is done."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from trialmon.access.roles import Permission
from trialmon.looks.drops import open_advice
from trialmon.looks.gate import progress_for
from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.phrasing import listed


@dataclass(frozen=True)
class Errand:
    member: Member
    text: str
    path: str


#: Apps above this one add theirs. Each is given all of one person's memberships.
finders: list[Callable[[Sequence[Member]], Iterable[Errand]]] = []


def errands_found(members: Sequence[Member]) -> list[Errand]:
    return [errand for find in finders for errand in find(members)]


def _of_the_statistician(member: Member, latest: Look | None) -> Iterator[str]:
    if member.trial.is_draft:
        yield "Read the protocol back and lock it."
    elif progress_for(member).awaits_lock:
        yield "A look is due, and waits for you to lock the data."
    elif latest and latest.signal == Signal.DROP and (arms := open_advice(member.trial)[1]):
        yield f"{latest} advises dropping {listed(arms)}."


def errands_of(members: Sequence[Member], latest: Mapping[int, Look]) -> list[Errand]:
    own = [
        Errand(member, text, member.trial.get_absolute_url())
        for member in members
        if member.can[Permission.MANAGE]
        for text in _of_the_statistician(member, latest.get(member.trial_id))
    ]
    return own + errands_found(members)
