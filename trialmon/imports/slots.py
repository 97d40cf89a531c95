"""What a trial wants from a file, and where each answer goes in a mapping."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from trialmon.ledger.mappings import arms_for
from trialmon.ledger.models import Kind
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.protocol.columns import OutcomeColumn
from trialmon_analyses.phrasing import capitalised, spoken
from trialmon_analyses.tables.blinding import ARM_HEADING
from trialmon_analyses.tables.outcomes import READERS

#: The keys that lead to a place in a mapping.
Path = tuple[str, ...]
PENDING, LOST = "(pending)", "(lost)"
_IDS = ("usubjid", "(participant|patient|subject|subj|record|study |pt|p) ?id(num)?", "id")


def get(keys: Mapping[str, Any], path: Path) -> Any:
    found: Any = keys
    for key in path:
        found = found.get(key) if isinstance(found, Mapping) else None
    return found


def put(keys: dict[str, Any], path: Path, value: Any) -> None:
    """An empty value removes the key, and any table that it leaves empty."""
    first, *rest = path
    if rest:
        put(inner := dict(keys.get(first) or {}), tuple(rest), value)
        value = inner
    if value or value is False:
        keys[first] = value
    else:
        keys.pop(first, None)


@dataclass(frozen=True)
class Slot:
    """One column that may be read."""

    label: str
    path: Path
    kind: Literal["text", "codes", "number", "date"]
    #: Patterns for its heading, likeliest first.
    hints: tuple[str, ...] = ()
    #: The heading that is read if none is given.
    default: str = ""
    required: bool = False
    #: What a value may mean, and where the codes for that go.
    meanings: Mapping[str, Path] = field(default_factory=dict)
    help: str = ""
    endpoint: str = ""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def table(self) -> Path:
        return self.path[:-1]


def _arm(protocol: Protocol, *, required: bool) -> Slot:
    meanings = {arm: ("arm", "codes", arm) for arm in protocol.arms}
    hints = ("arm", "trt(01)?p", ARM_HEADING.pattern, "rx.*")
    return Slot("Arm", ("arm", "column"), "codes", hints, "arm", required, meanings)


def _of_endpoint(protocol: Protocol, name: str) -> Iterator[Slot]:
    endpoint = protocol.endpoints[name]
    keys, (first, *others) = endpoint.column_keys, endpoint.outcome_form
    own, second, *_ = (*READERS[endpoint.type](name, endpoint, OutcomeColumn()).columns(), "")
    unknown = {PENDING: (name, "pending"), LOST: (name, "lost")}
    hints = ("outcome|response|result",) * (name == protocol.primary)
    main = Slot(capitalised(spoken(name)), (name, "column"), "number", hints, own, True, unknown)
    if "time" in keys:
        yield from _of_time_to_event(name, first.label, own, second)
        return
    if first.choices:
        table = (name, "codes") if "codes" in keys else (name,)
        known = {word: (*table, word) for word in first.choices}
        main = replace(main, kind="codes", meanings=known | unknown)
    yield main
    for each in others:
        hints = (f".*{each.name}.*", "base|.*\\bpre\\b.*|pre.*") if each.name in keys else ()
        yield Slot(each.label, (name, each.name), "number", hints, second, True, unknown)
    if "minus" in keys:
        why = "To make the outcome a change from this column."
        yield Slot("Subtract", (name, "minus"), "number", meanings=unknown, help=why)
    yield Slot("Date of the outcome", (name, "date", "column"), "date")


def _of_time_to_event(name: str, label: str, time: str, status: str) -> Iterator[Slot]:
    unknown = {PENDING: (name, "pending"), LOST: (name, "lost")}
    hints: tuple[str, ...] = ("aval", "(fu ?)?time|days|tstop")
    yield Slot(label, (name, "time"), "number", hints, time, meanings=unknown)
    statuses = {"event": (name, "event", "yes"), "no event so far": (name, "event", "no")}
    meanings = statuses | unknown | {LOST: (name, "event", "lost")}
    hints = ("cnsr", "status|event", "cens.*|died|dead")
    yield Slot("Status", (name, "event", "column"), "codes", hints, status, meanings=meanings)
    why = "In place of the time: the date of the event, or else of the last contact."
    yield Slot("Date of the status", (name, "date", "column"), "date", help=why)
    why = "With the next, in place of all three above. Blank for no event."
    yield Slot("Date of the event", (name, "event_date", "column"), "date", help=why)
    yield Slot("Date last seen", (name, "last_seen", "column"), "date")


def slots(member: Member, kind: str, *, replay: bool = False) -> Iterator[Slot]:
    protocol, arms = member.trial.protocol, arms_for(member)
    several = len(protocol.arms) > 1
    if protocol.entry == "totals":
        yield Slot("Date", ("date", "column"), "date", (".*date.*|as of",), "date", True)
        yield from [_arm(protocol, required=True)] * several
        return
    hints: tuple[str, ...] = (*_IDS, "patient|subject", "rownames")
    yield Slot(
        "Participant id", ("participant", "column"), "text", hints, "participant", not replay
    )
    if several and arms != "hidden":
        yield _arm(protocol, required=kind == Kind.LIST or arms == "needed")
    if kind == Kind.LIST:
        return
    hints = ("site ?(id)?|cent(re|er)|hosp(ital|num)|(redcap )?data access group",)
    yield Slot("Site", ("site", "column"), "text", hints, "site")
    hints = ("(date )?(enrol|random|rand|entry)[a-z]*([ .](date|dt))?", "startdt|trtsdt|rfstdtc")
    windowed = arms == "needed" and any(each.window_days for each in protocol.endpoints.values())
    yield Slot("Date of enrolment", ("enrolled", "column"), "date", hints, "enrolled", windowed)
    for name in protocol.entered:
        yield from (replace(each, endpoint=name) for each in _of_endpoint(protocol, name))
