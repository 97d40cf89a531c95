"""The closed report of a look that the server holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils import timezone
from django.utils.crypto import salted_hmac

from trialmon.access.roles import Permission
from trialmon.dashboard.results import as_held
from trialmon.enrolment.panel import panel as allocation_panel
from trialmon.ledger.reading import Ledger
from trialmon.looks import wording
from trialmon.looks.changes import changes_since
from trialmon.looks.cuts import cut_for, people_in
from trialmon.looks.gate import findings_for, looks_for
from trialmon.looks.models import PARTIAL_KINDS, Look
from trialmon.looks.outline import outline, to_draw
from trialmon.looks.people import People
from trialmon.planning.panel import panel as design_panel
from trialmon.trials.chain import head_for
from trialmon.trials.models import Member, Trial
from trialmon.ui.sections import Section
from trialmon_analyses import monitoring
from trialmon_analyses.monitoring.replay import HARM_NOTE, ROW_ORDER_NOTE
from trialmon_analyses.monitoring.sentences import describe_place, lost_policy
from trialmon_analyses.phrasing import as_written
from trialmon_analyses.problems import Refusal

from .coding import Coding, Explanation
from .of_a_look import Source, on_safety_alone, report_of
from .report import Report

SUPERSEDED = "This look has been superseded by a later run. It is kept as a record."


def _in_the_circle(member: Member) -> bool:
    return member.can[Permission.SEE_CLOSED_HISTORY]


def may_read(member: Member) -> bool:
    """Baseline and adverse events by arm would unmask, so sharing results does not share them."""
    protocol = member.trial.protocol
    masked = protocol.treatment == "masked" and len(protocol.arms) > 1
    return member.can[Permission.SEE_RESULTS] and (_in_the_circle(member) or not masked)


def coding_of(trial: Trial) -> Coding:
    """Drawn from the server's secret, so that neither the protocol nor an address tells it."""
    key = salted_hmac("trialmon.reports.coding", str(trial.public_id), algorithm="sha256")
    return Coding.of(trial.protocol.arms, key.hexdigest())


def _history(member: Member, look: Look) -> list[Any]:
    """The looks up to this one as they stood then. A later rerun knows of later corrections."""
    then = looks_for(member).exclude(finished_at=None).filter(pk__lte=look.pk)
    lines = outline(then.exclude(superseded_by__pk__lte=look.pk))
    own = [each.pk for each in lines].index(look.pk)
    return [*(each for each in lines[:own] if each.kind != "harm_check"), lines[own]]


def _provenance(member: Member, look: Look) -> Iterator[tuple[str, str]]:
    yield "Protocol", f"Version {look.version.number}"
    cut = [f"Ledger batch {look.batch}"]
    cut += [f"on {as_written(look.day)}"] if look.day else []
    cut += [f"to row {look.row_limit:,} in order of arrival"] if look.row_limit else []
    cut += [f"as corrected up to batch {look.corrected_to}"] if look.corrected_to else []
    yield "Cut", ", ".join(cut)
    at = timezone.localtime(look.started_at)
    yield "Started", f"{as_written(at.date())}, {at:%H:%M %Z}"
    yield "Look's id", str(look.public_id)
    yield "Audit chain's head", head_for(member, closed=_in_the_circle(member))


def _as_computed(member: Member, look: Look) -> monitoring.Look:
    cut, findings = replace(look.cut, on=look.day), findings_for(member, look)
    return monitoring.Look(look.protocol, cut, look.place, findings, look.conclusion)


def _people(look: Look) -> People:
    ledger = Ledger(look.trial)
    return look.people or people_in(look, cut_for(look, ledger, path=False), ledger)


def explain_in_code(member: Member, look: Look, *, safety_only: bool) -> Explanation:
    held = _as_computed(member, look)
    if held.cut.curves or any(each.from_rows for each in look.computed):
        # The totals are those frozen. The ledger gives only the rows behind them.
        rows = cut_for(look, Ledger(look.trial), path=False).rows
        held = replace(held, cut=replace(held.cut, rows=rows))
    return coding_of(look.trial).explain(on_safety_alone(held) if safety_only else held)


def _source(member: Member, look: Look, history: list[Any], front: Sequence[Section]) -> Source:
    protocol = look.protocol
    told = list(wording.notes(look))
    elsewhere = {*describe_place(protocol, look.place)}
    elsewhere |= {lost_policy(protocol, name) for name in protocol.endpoints}
    notes = [each for each in told if each in {HARM_NOTE, ROW_ORDER_NOTE}]
    superseded = looks_for(member).filter(supersedes=look).exists()
    return Source(
        _as_computed(member, look),
        _people(look),
        history=list(map(as_held, to_draw(looks_for(member), history))),
        dated=look.started_at.date(),
        provenance=list(_provenance(member, look)),
        remarks=[each for each in told if each not in {*elsewhere, *notes}],
        notes=notes,
        notices=[*filter(None, [member.trial.notice]), *[SUPERSEDED] * superseded],
        front=front,
        with_allocation=member.can[Permission.SEE_ALLOCATION],
        design=design_panel(member, [each for each in history if each.kind not in PARTIAL_KINDS]),
        allocation=allocation_panel(
            member, [look] * (look.kind not in PARTIAL_KINDS), for_a_report=True
        ),
    )


def closed_report(
    member: Member,
    look: Look,
    *,
    coded: bool = False,
    safety_only: bool = False,
    front: Sequence[Section] = (),
    since: Look | None = None,
    explanation: Explanation | None = None,
) -> Report:
    """`front` follows the answer. `since` is the look that the changes are counted from."""
    if not may_read(member) or not looks_for(member).filter(pk=look.pk).exists():
        raise PermissionDenied
    if not look.finished_at:
        raise Refusal(f"{look} is still being computed, so it has no report yet.")
    coding = coding_of(member.trial) if coded and len(look.protocol.arms) > 1 else None
    history = _history(member, look)
    planned = [each.pk for each in history[:-1] if each.kind == "planned"]
    since = since or looks_for(member).filter(pk__in=planned[-1:]).first()
    if since:
        partial = safety_only or look.kind in PARTIAL_KINDS
        changes = changes_since(member, look, safety_only=partial, since=since)
        front = [*front, Section.of("What changed since last time", changes)]
    # The codes change with the server's secret.
    if coding and not (explanation and explanation.codes == coding.codes):
        explanation = explain_in_code(member, look, safety_only=safety_only)
    source = _source(member, look, history, front)
    return report_of(source, coding=coding, explanation=explanation, safety_only=safety_only)
