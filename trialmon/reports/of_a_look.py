"""The closed report of a look, whether the server held it or the command did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from trialmon.dashboard.timeline import Held, Timeline
from trialmon.looks.people import People, share, with_baselines
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Block, Sentence, Table
from trialmon_analyses.monitoring import Look
from trialmon_analyses.monitoring.conclusion import Reason, conclude, without_efficacy
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.monitoring.protocol import AT_ONCE
from trialmon_analyses.monitoring.schedule import is_of_safety, safety_endpoints
from trialmon_analyses.monitoring.sentences import (
    describe_place,
    describe_protocol,
    lost_policy,
    name_of_look,
    totals_tables,
)
from trialmon_analyses.phrasing import as_written, capitalised, listed, number, spoken

from .answer import answer_of, name_of_rule
from .coding import Coding, Explanation, reworded
from .report import Chapter, Facts, Report

MARKING = "CONFIDENTIAL · Closed results, not for the sponsor or the sites"
SHARED = "CONFIDENTIAL · Interim results by arm"
CODED = (
    "The arms are coded, and are listed in the order of their codes. The code hides their names,"
    " not their parts: the wording of a comparison or a rule tells which arm is the control, and"
    " an arm's size may tell more. Treat this report as unblinding."
)


@dataclass(frozen=True)
class Source:
    """All that a closed report is made from."""

    look: Look
    people: People
    #: The looks up to this one, which is the last.
    history: Sequence[Held]
    dated: date
    provenance: Facts
    #: How the look came about, and what people said of it. These may speak of efficacy.
    remarks: Sequence[str] = ()
    #: What bears on any reading of the data.
    notes: Sequence[str] = ()
    notices: Sequence[str] = ()
    #: These follow the answer.
    front: Sequence[Section] = ()
    #: The path on the design's boundaries, in words that may name an arm.
    design: Sequence[Block] = ()
    #: The course of an adaptive allocation, which names the arms and tells of efficacy.
    allocation: Sequence[Block] = ()
    #: An allocator's settings would help some readers to foresee an arm.
    with_allocation: bool = True

    @property
    def on_safety(self) -> bool:
        return self.look.place.safety_only or self.look.place.kind == "harm_check"


def _sentences(title: str, texts: Sequence[str]) -> Section:
    return Section.of(title, [Sentence(text=each) for each in texts])


def _flow(source: Source) -> Chapter:
    protocol, cut = source.look.protocol, source.look.cut
    stages = {"known": "In the analysis", "pending": "Outcome pending", "lost": "Lost to follow-up"}
    if isinstance(protocol.endpoints[protocol.primary], Followed):
        stages = {"known": "With follow-up", "pending": "No follow-up yet"}
        # Whoever is neither at risk nor lost has had the event.
        if not source.on_safety:
            stages |= {"at_risk": "Still at risk", "lost": "Lost to follow-up"}
    many = len(protocol.arms) > 1

    def counts(what: str) -> list[int]:
        return [int(getattr(arm, what)) for arm in cut.primary] + [int(cut.overall(what))] * many

    enrolled = counts("enrolled")
    columns = [list(map(share, counts(what), enrolled)) for what in stages]
    lines = zip([*protocol.arms, "All arms"], (f"{n:,}" for n in enrolled), *columns, strict=False)
    table = Table(
        title=f"Participants, and their follow-up for {spoken(protocol.primary)}",
        header=["Arm", "Enrolled", *stages.values()],
        rows=list(map(list, lines)),
    )
    policy = Sentence(text=lost_policy(protocol, protocol.primary))
    chart = source.people.enrolment(protocol.arms)
    return Chapter.of("Participant flow", Section.of("", [table, policy, *chart]))


def _reported_baselines(look: Look) -> Iterator[Block]:
    yield Sentence(text="This trial reports totals, so it holds no sites or subgroups.")
    for name in with_baselines(look.protocol):
        rows = []
        for arm, totals in zip(look.protocol.arms, look.cut.totals[name], strict=True):
            own = totals.as_json()
            size, squares = own["known"], own["baseline_squares"]
            sd = np.sqrt(squares / (size - 1)) if size > 1 else np.nan
            mean = number(own["baseline_mean"], spread=np.nan_to_num(sd)) if size else "–"
            rows.append([arm, f"{size:,}", mean, number(sd)])
        title = f"{capitalised(spoken(name))} at baseline, among those with an outcome"
        yield Table(title=title, header=["Arm", "Number", "Mean", "SD"], rows=rows)


def _baseline(source: Source) -> Chapter:
    protocol = source.look.protocol
    many = len(protocol.arms) > 1
    if protocol.entry == "totals":
        blocks = list(_reported_baselines(source.look))
    else:
        blocks = source.people.baseline(protocol.arms)
    return Chapter.of("Baseline" + " by arm" * many, Section.of("", blocks))


def _rules(title: str, reasons: list[Reason]) -> list[Table]:
    rows = [
        [f"{each.rule}. {name_of_rule(each)}: {each.sentence}", capitalised(spoken(each.outcome))]
        for each in reasons
    ]
    return [Table(title=title, header=["Rule", "Outcome"], rows=rows)] * bool(rows)


def _analyses(source: Source, *, of_safety: bool) -> Iterator[Section]:
    look, protocol = source.look, source.look.protocol
    # Such charts go by the number of events, which is a total of efficacy.
    untimed = look.place.safety_only and isinstance(protocol.endpoints[protocol.primary], Followed)
    for each in look.findings:
        safety = is_of_safety(protocol, each.analysis) or each.analysis.endswith(AT_ONCE)
        if (safety or source.on_safety) != of_safety:
            continue
        ran = [held for held in source.history if each.analysis in held.analyses]
        # One look alone is no course over time.
        timed = not untimed and (len(ran) > 1 or bool(ran and each.path))
        charts = Timeline(protocol, ran, look.cut.path).charts(each) if timed else ()
        yield Section.of(each.heading, [*each.blocks, *charts], each.failure)


def _safety_totals(source: Source) -> list[Table]:
    look = source.look
    place = look.place if source.on_safety else replace(look.place, safety_only=True)
    return totals_tables(look.protocol, look.cut, place)


def _efficacy(source: Source) -> Chapter:
    look, of_safety = source.look, _safety_totals(source)
    totals = [t for t in totals_tables(look.protocol, look.cut, look.place) if t not in of_safety]
    reasons = [each for each in look.conclusion.reasons if each.signal != "harm"]
    return Chapter.of(
        "Efficacy",
        Section.of("", [*totals, *_rules("The rules of efficacy at this look", reasons)]),
        *_analyses(source, of_safety=False),
        Section.of("Against the design", source.design),
        Section.of("Adaptive allocation", source.allocation),
    )


def _safety(source: Source) -> Chapter:
    reasons = [each for each in source.look.conclusion.reasons if each.signal == "harm"]
    blocks: list[Block] = [*_safety_totals(source), *_rules("The harm rules at this look", reasons)]
    absent = ["No harm rule applies at this look."] * (not reasons)
    if not safety_endpoints(source.look.protocol):
        absent.append("The protocol has no separate endpoint of safety.")
    blocks += [Sentence(text=" ".join(absent))] * bool(absent)
    return Chapter.of("Safety", Section.of("", blocks), *_analyses(source, of_safety=True))


def _methods(source: Source, *, coded: bool) -> Chapter:
    protocol = source.look.protocol
    described = describe_protocol(protocol)
    if coded:
        described["Arms"] = [f"The arms are shown as {listed(sorted(protocol.arms))}."]
    elif not source.with_allocation or "plugin" not in protocol.allocation.model_fields_set:
        # A rule that the protocol leaves unstated may not be the one by which it was randomised.
        described["Arms"] = described["Arms"][:1]
    return Chapter.of("Methods", *(_sentences(*each) for each in described.items()))


def _provenance(source: Source) -> Chapter:
    rows = [
        [each.analysis, each.plugin, each.release or "not known", _exactness(each.errors)]
        for each in source.look.findings
    ]
    header = ["Analysis", "Plugin", "Release", "Computed"]
    tables = [Table(title="What computed each analysis", header=header, rows=rows)] * bool(rows)
    return replace(Chapter.of("Provenance", Section.of("", tables)), facts=source.provenance)


def _exactness(errors: dict[str, float]) -> str:
    return "with simulation" if errors else "without simulation"


def _report(source: Source, *, coded: bool) -> Report:
    look, protocol, safety_only = source.look, source.look.protocol, source.on_safety
    name, count = name_of_look(protocol, look.place), look.place.count
    # The number of events is an efficacy total.
    size = f", at {count:,} {protocol.looks.unit(count)}"
    size *= not (safety_only and protocol.looks.count == "events")
    notes = [*describe_place(protocol, look.place), *source.notes, *source.remarks]
    chapters = [
        *(Chapter.of(each.title, replace(each, title="")) for each in source.front if each),
        _flow(source),
        _baseline(source),
        *([] if safety_only else [_efficacy(source)]),
        _safety(source),
        _methods(source, coded=coded),
        _provenance(source),
    ]
    return Report(
        kind="Closed report" + " on safety" * safety_only,
        title=protocol.title,
        occasion=name,
        marking=MARKING if protocol.results == "closed" else SHARED,
        closed=True,
        dated=source.dated,
        facts=[
            ("Look", name + size),
            *([("Data cut", as_written(look.cut.on))] if look.cut.on else []),
            ("Arms", listed(sorted(protocol.arms) if coded else protocol.arms)),
            ("Participants enrolled", f"{look.cut.overall('enrolled'):,}"),
        ],
        chapters=chapters,
        answer=answer_of(look, notes),
        notices=(*source.notices, *[CODED] * coded),
    )


def _in_code(source: Source, coding: Coding, explanation: Explanation) -> Source:
    look = coding.look(source.look, explanation.findings)
    titled = look.protocol.model_copy(update={"title": coding.hidden(look.protocol.title)})
    before, after = (
        {
            name(m.name): capitalised(m.meaning.rstrip(","))
            for f in each.findings
            for m in f.declared
        }
        for each, name in ((source.look, coding.metric), (look, str))
    )
    # Where a metric's meaning stands alone, as in the table of changes, its coded words are known.
    meanings = {before[name]: after[name] for name in before.keys() & after.keys()}
    return replace(
        source,
        look=replace(look, protocol=titled),
        history=list(coding.history(source.history)),
        notices=list(map(coding.hidden, source.notices)),
        notes=list(map(coding.told, source.notes)),
        remarks=list(map(coding.told, source.remarks)),
        front=reworded(list(source.front), lambda text: meanings.get(text) or coding.told(text)),
        design=(),
        allocation=(),
    )


def on_safety_alone(look: Look) -> Look:
    if look.place.safety_only:
        return look
    place = replace(look.place, safety_only=True)
    conclusion = conclude(look.protocol, look.cut, place, look.findings)
    findings = without_efficacy(look.protocol, look.findings)
    return replace(look, place=place, findings=findings, conclusion=conclusion)


def report_of(
    source: Source,
    *,
    coding: Coding | None = None,
    explanation: Explanation | None = None,
    safety_only: bool = False,
) -> Report:
    """`explanation` is what `coding` gave of the same look on the same terms, if that was kept."""
    if safety_only and not source.look.place.safety_only:
        source = replace(source, look=on_safety_alone(source.look), remarks=(), design=())
    if not coding:
        return _report(source, coded=False)
    explanation = explanation or coding.explain(source.look)
    source = _in_code(source, coding, explanation)
    report = _report(source, coded=True)

    def in_order(section: Section) -> Section:
        blocks = map(coding.in_order, [*section.text, *section.charts])
        return Section.of(section.title, blocks, section.failure)

    chapters = [replace(c, sections=list(map(in_order, c.sections))) for c in report.chapters]
    report = replace(report, chapters=chapters)
    return coding.scrubbed(report, source.look, source.people, explanation.words)
