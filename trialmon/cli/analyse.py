"""`trialmon analyse`: one look at a file, or its whole history. No database, no Django."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from trialmon_analyses.monitoring import (
    Block,
    Look,
    Protocol,
    Sentence,
    Table,
    analyse,
    read_protocol,
    replay_looks,
)
from trialmon_analyses.monitoring.advice import advice, headline
from trialmon_analyses.monitoring.analyses import thresholds_of
from trialmon_analyses.monitoring.records import Records
from trialmon_analyses.monitoring.replay import HARM_NOTE, ROW_ORDER_NOTE, is_undated
from trialmon_analyses.monitoring.sentences import (
    describe_place,
    lost_policy,
    name_of_look,
    totals_tables,
)
from trialmon_analyses.phrasing import capitalised, listed, spoken
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables.adverse_events import read_log

from .bundle import reproduce
from .files import read, read_data
from .terminal import heading, show


def run(arguments: Namespace) -> int:
    _check_report_options(arguments)
    if not arguments.data:
        return reproduce(arguments, _report)
    protocol = read(arguments.protocol, read_protocol)
    notes: list[str] = []
    records = _with_log(protocol, read_data(protocol, arguments, notes), arguments.adverse_events)
    if arguments.on and arguments.on > protocol.today():
        raise Refusal(f"--on {arguments.on} is in the future.")
    if arguments.on and is_undated(records):
        raise Refusal("--on needs a file with dates of enrolment.")
    if arguments.replay:
        looks = replay_looks(protocol, records, on=arguments.on)
    else:
        looks = [analyse(protocol, records, final=arguments.final, on=arguments.on)]
    notes += [ROW_ORDER_NOTE] if arguments.replay and is_undated(records) else []
    if arguments.replay and protocol.harm_analyses:
        notes.append(HARM_NOTE)
    if arguments.report:
        _write_report(arguments, looks, records, notes)
    if arguments.json:
        print(json.dumps({"looks": [look.as_json() for look in looks], "notes": notes}, indent=2))
    else:
        history = [_history(looks)] if arguments.replay else []
        told = [Sentence(text=note) for note in notes]
        show([heading(protocol.title, "="), *history, *told, *_report(looks[-1])])
    failures = {each.failure for look in looks for each in look.findings if each.failure}
    for failure in sorted(failures):
        print(failure, file=sys.stderr)
    return 0


def _check_report_options(arguments: Namespace) -> None:
    if not arguments.report:
        if arguments.coded or arguments.code_key or arguments.safety_only:
            raise Refusal("--coded, --code-key and --safety-only go with --report FILE.pdf.")
    elif arguments.report.suffix.lower() != ".pdf":
        # Which also keeps a slip of the hand from writing over the data.
        raise Refusal(
            f"The report is a PDF, so its name must end in .pdf, unlike {arguments.report}."
        )
    elif not arguments.data:
        raise Refusal("--report takes a protocol and its data. A bundle has no report.")


def _write_report(
    arguments: Namespace, looks: list[Look], records: Records, notes: list[str]
) -> None:
    # Imported here, so that an analysis with no report starts as quickly as ever.
    from trialmon.reports.coding import Coding
    from trialmon.reports.of_a_look import report_of
    from trialmon.reports.offline import source_of
    from trialmon.reports.pdf import pdf_of

    protocol, coding = looks[-1].protocol, None
    if (arguments.coded or arguments.code_key) and len(protocol.arms) > 1:
        coding = Coding.of(protocol.arms, arguments.code_key or protocol.title)
    files = {"Protocol": arguments.protocol, "Data": arguments.data}
    files |= {"Adverse events": arguments.adverse_events}
    files |= {"Randomisation list": arguments.randomisation_list}
    digests = {name: read(path, sha256).hexdigest() for name, path in files.items() if path}
    source = source_of(looks, records, notes, digests)
    pdf = pdf_of(report_of(source, coding=coding, safety_only=arguments.safety_only))
    try:
        arguments.report.write_bytes(pdf)
    except OSError as error:
        raise Refusal(f"{arguments.report} cannot be written: {error.strerror}.") from None
    if coding and not arguments.json:
        code = listed(f"{code} is {arm}" for arm, code in coding.codes.items())
        show([Sentence(text=f"In the report, {code}.")])


def _with_log(protocol: Protocol, records: Records, file: Path | None) -> Records:
    """A missing log must not pass for a trial with no adverse events."""
    if protocol.keeps_a_log != bool(file):
        raise Refusal("Give --adverse-events FILE if, and only if, an endpoint has `from_log`.")
    if not file or isinstance(records, tuple):
        return records
    enrolled = dict(zip(map(str.casefold, records.ids), records.enrolled.tolist(), strict=True))
    return replace(
        records, adverse_events=read(file, partial(read_log, protocol, enrolled=enrolled))
    )


def _history(looks: list[Look]) -> Table:
    protocol = looks[0].protocol
    thresholds = thresholds_of(protocol)
    declared = {m.name: m for look in looks for each in look.findings for m in each.declared}
    shown = [metric for metric in declared.values() if metric.charted or metric.name in thresholds]

    def cells(look: Look) -> Iterator[str]:
        for metric in shown:
            value = look.metrics.get(metric.name)
            yield "failed" if value is None else metric.show(value, thresholds.get(metric.name, ()))

    return Table(
        title="Every look",
        header=[capitalised(protocol.looks.unit()), "Signal", *(metric.name for metric in shown)],
        rows=[
            [f"{look.place.count:,}", spoken(look.conclusion.signal), *cells(look)]
            for look in looks
        ],
    )


def _report(look: Look) -> Iterator[Block | str]:
    protocol, place = look.protocol, look.place
    name = f"{name_of_look(protocol, place)}, {protocol.looks.when(place.count)}"
    yield heading(f"{name}: {headline(look)}")
    yield Sentence(text=advice(look))
    for reason in look.conclusion.reasons:
        verdict = f"Rule {reason.rule} ({reason.signal}), {spoken(reason.outcome)}."
        yield Sentence(text=f"{verdict} {reason.sentence}")
    yield from (Sentence(text=each) for each in describe_place(protocol, place))
    yield from totals_tables(protocol, look.cut, place)
    for endpoint, arms in look.cut.totals.items():
        if any(arm.lost for arm in arms):
            yield Sentence(text=lost_policy(protocol, endpoint))
    for finding in look.findings:
        yield heading(finding.heading)
        yield from [Sentence(text=finding.failure)] if finding.failure else finding.blocks
