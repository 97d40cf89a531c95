"""Whether the parts of a protocol fit each other. Nothing here needs a plugin."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...phrasing import as_written, counted, listed
from ...problems import Problem, suggestion
from ..endpoints import Events, Followed, TimeToEvent
from .columns import Columns
from .model import AT_ONCE, Protocol
from .rules import Rule
from .scenarios import Scenario


def inconsistencies(protocol: Protocol) -> Iterator[Problem]:
    yield from _in_arms(protocol)
    yield from _in_looks(protocol)
    yield from _in_endpoints(protocol)
    yield from _in_columns(protocol)
    for name, choice in protocol.analyses.items():
        if name.endswith(AT_ONCE):
            yield Problem(f"analyses.{name}", f'Names that end in "{AT_ONCE}" are reserved.')
        if choice.endpoint and choice.endpoint not in protocol.endpoints:
            hint = suggestion(choice.endpoint, protocol.endpoints)
            yield Problem(
                f"analyses.{name}.endpoint", f'"{choice.endpoint}" is not an endpoint. {hint}'
            )
    for name, scenario in protocol.scenarios.items():
        for problem in scenario.problems(protocol.endpoints, protocol.arms):
            yield problem.within(f"scenarios.{name}")


def _repeated(words: Iterable[str]) -> list[str]:
    """Files are matched without regard to case, so neither may names differ only by it."""
    return [word for word, times in Counter(map(str.casefold, words)).items() if times > 1]


def _in_arms(protocol: Protocol) -> Iterator[Problem]:
    arms, control = protocol.arms, protocol.control
    for arm in _repeated(arms):
        yield Problem("arms", f'"{arm}" is listed twice.')
    if control and control not in arms:
        yield Problem("control", f'"{control}" is not an arm. {suggestion(control, arms)}')
    elif control and len(arms) == 1:
        yield Problem("control", "A trial with one arm has no control.")
    if len(protocol.ratio) != len(arms):
        yield Problem("allocation.ratio", f"Give one number for each of the {len(arms)} arms.")


def _in_looks(protocol: Protocol) -> Iterator[Problem]:
    primary, looks = protocol.endpoints[protocol.primary], protocol.looks
    final, cap = max(looks.counts, default=0), looks.max_enrolled
    if looks.count == "events" and not primary.has_events:
        yield Problem("looks.count", f"A {primary.type} endpoint has no events to count.")
    elif looks.count == "events" and cap and cap < final and not isinstance(primary, Events):
        cause = f"`max_enrolled` is {cap:,}, so the final look at {final:,} could never be reached."
        yield Problem("looks", cause)
    if not isinstance(primary, Followed):
        return
    if looks.count == "outcomes":
        cause = "Follow-up is never simply known or not."
        yield Problem("looks.count", f'{cause} Count "events", or those "enrolled".')
    elif looks.count == "enrolled" and final and not primary.follow_up:
        cause = "The final look waits until everyone has been followed. Say for how long."
        yield Problem(f"endpoints.{protocol.primary}.follow_up", cause)


def _in_endpoints(protocol: Protocol) -> Iterator[Problem]:
    for name, endpoint in protocol.endpoints.items():
        place = f"endpoints.{name}"
        if name in Columns.model_fields or name in Scenario.model_fields:
            yield Problem(place, f'"{name}" is reserved. Give the endpoint another name.')
        if endpoint.logged_severity:
            yield from (Problem(f"{place}.from_log", each) for each in _log_faults(protocol, name))
        if endpoint.window_days and protocol.entry == "totals":
            cause = "A window needs each participant's date of enrolment, which totals lack."
            yield Problem(f"{place}.window_days", cause)
        if isinstance(endpoint, TimeToEvent) and endpoint.breaks and protocol.entry == "totals":
            cause = "A piecewise model needs each participant's time, which totals lack."
            yield Problem(f"{place}.model", cause)
        yield from (problem.within(place) for problem in endpoint.problems(protocol.arms))


def _log_faults(protocol: Protocol, name: str) -> Iterator[str]:
    endpoint = protocol.endpoints[name]
    if name == protocol.primary:
        yield "The primary endpoint is entered, not logged. Put this one after it."
    if protocol.entry == "totals":
        yield "The log of adverse events is by participant, which totals are not."
    if endpoint.better != "lower":
        yield 'Fewer adverse events are better, so give better = "lower".'
    if endpoint.window_days or endpoint.lost == "worst":
        yield "Logged events count at once among all enrolled, with no window and nobody lost."


def _in_columns(protocol: Protocol) -> Iterator[Problem]:
    columns = protocol.columns
    for arm in columns.arm.codes:
        if arm not in protocol.arms:
            hint = suggestion(arm, protocol.arms)
            yield Problem(f"columns.arm.codes.{arm}", f"This is not an arm. {hint}")
    for name in columns.outcomes:
        if name not in protocol.endpoints:
            hint = suggestion(name, [*protocol.endpoints, *Columns.model_fields])
            yield Problem(f"columns.{name}", f"This key is unknown. {hint}")
        else:
            for problem in columns.outcome(name).problems(protocol.endpoints[name]):
                yield problem.within(f"columns.{name}")


def rule_inconsistencies(protocol: Protocol, rule: Rule) -> Iterator[Problem]:
    planned = protocol.looks.planned
    if strays := [each for each in rule.at or () if each not in planned]:
        yield Problem("at", f"No look is planned at {listed(map(as_written, strays), 'or')}.")
    elif rule.at and list(rule.at) != sorted(set(rule.at), key=planned.index):
        yield Problem("at", "List the looks in order, each once.")
    if rule.signal == "drop" and len(protocol.arms) < 3:
        yield Problem("signal", "An arm can be dropped only from a trial of three or more.")
    looks = len(rule.looks(protocol.looks))
    for condition in rule.when:
        if len(condition.thresholds) not in {1, looks}:
            yield Problem(
                f"when.{condition.comparison}",
                f"There are {len(condition.thresholds)} thresholds for {counted(looks, 'look')}."
                " Give one, or one for each look of the rule.",
            )
        if condition.analysis not in protocol.analyses:
            hint = suggestion(condition.analysis, protocol.analyses)
            yield Problem("when.metric", f'"{condition.metric}" names no analysis. {hint}')
