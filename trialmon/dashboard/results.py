"""What a reader of results sees on the dashboard. Nothing in it is later than the latest cut."""

from dataclasses import dataclass

from trialmon.enrolment.panel import panel as allocation_panel
from trialmon.looks.gate import findings_for, looks_for, sees_detail
from trialmon.looks.models import PARTIAL_KINDS, Look
from trialmon.looks.outline import outline, to_draw
from trialmon.planning.panel import panel as design_panel
from trialmon.trials.models import Member
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Table
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.monitoring.finding import Finding
from trialmon_analyses.monitoring.sentences import totals_tables

from .accrual import accrual_chart
from .timeline import Held, Timeline


@dataclass(frozen=True)
class Results:
    latest: Look
    #: The first look to give each signal that the latest does not repeat.
    earlier_signals: list[Look]
    #: An unplanned look since, which found no harm.
    later: Look | None
    totals: list[Table]
    sections: list[Section]


def as_held(look: Look) -> Held:
    return Held(look.protocol, look.place, look.evidence, look.metrics, len(look.dropped))


def _section(finding: Finding, timeline: Timeline, as_of: str) -> Section:
    blocks = [*timeline.charts(finding), *finding.blocks]
    return Section.of(finding.heading + as_of, blocks, finding.failure)


def _narrowed(table: Table) -> Table:
    """A table of totals, cut down to fit beside the answer."""
    header, *rows = ([row[0], row[2]] for row in [table.header, *table.rows])
    return Table(title=f"{table.title}, at this look", header=header, rows=rows)


def results_for(member: Member) -> Results | None:
    finished = looks_for(member).exclude(finished_at=None)
    # A look stands until its rerun has finished.
    standing = finished.filter(superseded_by__finished_at=None)
    if not (lines := outline(standing)):
        return None
    # A look at harm alone that found none says nothing against a standing signal.
    telling = [each for each in lines if each.kind == "planned" or each.signal != Signal.CONTINUE]
    last, last_telling = lines[-1], (telling or lines)[-1]
    first_to_give = {each.signal: each.pk for each in reversed(lines)}
    usual = {last_telling.signal, Signal.CONTINUE}
    earlier = [pk for signal, pk in first_to_give.items() if signal not in usual]
    # A harm check or a safety look runs only some analyses, so the charts end at a full look.
    complete = [each for each in lines if each.kind not in PARTIAL_KINDS]
    drawn = complete or lines
    whole = finished.in_bulk([last.pk, last_telling.pk, drawn[-1].pk, *earlier])
    latest = whole[last_telling.pk]
    full = [whole.get(look.pk, look) for look in to_draw(finished, drawn)]
    totals = [
        _narrowed(table) for table in totals_tables(latest.protocol, latest.cut, latest.place)
    ]
    timeline = Timeline(member.trial.protocol, list(map(as_held, full)), full[-1].cut.path)
    accrual = accrual_chart(full[-1]) if complete and sees_detail(member, latest.protocol) else []
    checked = findings_for(member, latest) if latest not in full else []
    # What the harm check has explained anew keeps only its charts over time.
    renewed = {each.analysis for each in checked if each.declared}
    findings = [
        each.model_copy(update={"blocks": []}) if each.analysis in renewed else each
        for each in findings_for(member, full[-1])
    ]
    as_of = f" ({str(full[-1]).lower()})" * (full[-1] != latest)
    allocation = allocation_panel(member, full) if complete else []
    sections = [
        *(
            Section.of(f"{each.heading} ({str(latest).lower()})", each.blocks, each.failure)
            for each in checked
        ),
        *(_section(finding, timeline, as_of) for finding in findings),
        Section.of("Against the design", design_panel(member, drawn)),
        Section.of("Allocation and accrual", [*accrual, *allocation]),
    ]
    return Results(
        latest,
        [whole[pk] for pk in earlier],
        whole[last.pk] if last != last_telling else None,
        totals,
        list(filter(None, sections)),
    )
