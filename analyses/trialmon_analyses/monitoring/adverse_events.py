"""The log of adverse events: any number for each participant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

#: Which events of the log an endpoint counts.
Severity = Literal["serious", "severe", "any"]
GRADES = range(1, 6)
SEVERE_FROM_GRADE = 3
MAX_TERM_LENGTH = 200


@dataclass(frozen=True)
class AdverseEvent:
    participant: str
    term: str
    grade: int
    serious: bool
    date: date
    #: Stays the same through corrections. Empty for an event read from a file.
    identity: str = ""

    @property
    def key(self) -> tuple[str, str, object]:
        """Two reports of one term for one participant on one day are of the same event."""
        return self.participant.casefold(), self.term.casefold(), self.date

    def is_at_least(self, severity: Severity) -> bool:
        severe = self.grade >= SEVERE_FROM_GRADE
        return {"serious": self.serious, "severe": severe, "any": True}[severity]


@dataclass(frozen=True)
class Log:
    events: tuple[AdverseEvent, ...] = ()

    def of(self, participants: Iterable[str], until: date | None) -> Self:
        """The events of these participants, up to a date."""
        known = {each.casefold() for each in participants} if self.events else set()
        theirs = (each for each in self.events if each.participant.casefold() in known)
        return type(self)(tuple(each for each in theirs if not until or each.date <= until))

    def among(self, earlier: "Log") -> Self:
        """The events that an earlier log had, as they stand now."""
        known = {each.identity for each in earlier.events}
        return type(self)(tuple(each for each in self.events if each.identity in known))

    def affected(self, severity: Severity) -> set[str]:
        """The ids, in folded case, of those with such an event."""
        return {each.key[0] for each in self.events if each.is_at_least(severity)}


def objection(event: AdverseEvent, enrolled: Mapping[str, date | None], today: date) -> str:
    """Why an event cannot be logged, if it cannot. `enrolled` is by id in folded case."""
    if (key := event.participant.casefold()) not in enrolled:
        return f"{event.participant} is not a participant that you can report on."
    if event.date > today:
        return f"The event is dated {event.date}, which is in the future."
    if (start := enrolled[key]) and event.date < start:
        return f"The event is dated {event.date}, before enrolment on {start}."
    if event.grade not in GRADES:
        return f"A grade is from {GRADES[0]} to {GRADES[-1]}."
    if event.grade == GRADES[-1] and not event.serious:
        return "An event of grade 5 is a death, and so is serious."
    return ""
