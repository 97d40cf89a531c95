"""The information of a look, by which alpha is spent."""

from collections.abc import Iterator

from trialmon_analyses.monitoring import Protocol, Question
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.problems import Problem


def planned_information(protocol: Protocol) -> int:
    """Information is measured in the looks' own count, to which it is proportional."""
    looks = protocol.looks
    return looks.counts[-1] if looks.counts else looks.max_enrolled or 0


def information_problems(question: Question) -> Iterator[Problem]:
    protocol, looks = question.protocol, question.protocol.looks
    both = question.endpoint, protocol.endpoints[protocol.primary]
    if any(isinstance(each, Followed) for each in both):
        if question.endpoint_name != protocol.primary:
            cause = "The looks count the primary endpoint, and so not this one's information."
            yield Problem("endpoint", cause)
        elif looks.dates or looks.count != "events":
            yield Problem("", "Alpha is spent by events. Plan the looks at numbers of events.")
    elif looks.count == "enrolled":
        yield Problem(
            "",
            "Alpha is spent by information, not enrolment. Count the looks by outcomes or events.",
        )
    elif looks.dates and (looks.count != "outcomes" or not looks.max_enrolled):
        yield Problem(
            "", "To spend alpha on dates, count outcomes and give the looks a `max_enrolled`."
        )
