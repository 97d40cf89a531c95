"""`trialmon selftest`: the reference values, computed again here. No database, no Django."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from trialmon.reports.report import Answer, Chapter, Report
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Sentence
from trialmon_analyses.problems import Refusal
from trialmon_analyses.validation import COLLECTIONS, recompute, references
from trialmon_analyses.validation.record import METHOD, SCOPE, Record

from .terminal import heading, show

SIGNATURES = ("Run by", "Approved by")
_LINE = "_" * 22


def run(arguments: Namespace) -> int:
    record = Record(list(map(recompute, references())))
    path = arguments.output
    if not path and not arguments.json:
        path = Path(f"trialmon-validation-{record.at:%Y-%m-%d-%H%M%S}.pdf")
    if arguments.json:
        print(json.dumps(record.as_json(), indent=2, allow_nan=False))
    else:
        title, last = heading(f"Self-test: {record.verdict}", "="), Sentence(text=record.conclusion)
        show([title, record.summary(), *record.mismatches(), last])
    if path:
        _write(path, _report(record))
        print(f"The report is in {path}.", file=sys.stderr)
    return int(not record.passed)


def _write(path: Path, report: Report) -> None:
    from trialmon.reports.pdf import pdf_of

    pdf = pdf_of(report)
    try:
        # An earlier report may be a record, and so is never replaced.
        with path.open("xb") as file:
            file.write(pdf)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None


def _chapters(record: Record) -> Iterator[Chapter]:
    said = [Sentence(text=each) for each in (METHOD, SCOPE)]
    yield Chapter.of("Summary", Section.of("", [record.summary(), *record.mismatches(), *said]))
    lines = [
        (each, f"\nName {_LINE}   Signature {_LINE}   Date {_LINE[:10]}") for each in SIGNATURES
    ]
    yield Chapter("Signatures", [], lines)
    yield Chapter.of("Plugins installed", Section.of("", [record.plugin_table()]))
    for collection, title in COLLECTIONS.items():
        yield Chapter.of(title, Section.of("", [record.table(collection)]))


def _report(record: Record) -> Report:
    signal = "success" if record.passed else "harm"
    return Report(
        kind="Validation report",
        title=f"Self-test of trialmon {record.versions['trialmon']}",
        occasion=f"{record.at:%Y-%m-%d}",
        marking="It holds no trial's data",
        closed=False,
        dated=record.at.date(),
        facts=[
            ("Run at", f"{record.at:%Y-%m-%d %H:%M:%S} UTC"),
            ("Machine", record.machine),
            ("Platform", record.platform),
            *record.versions.items(),
        ],
        answer=Answer(signal, record.verdict.capitalize(), record.conclusion, [], []),
        chapters=list(_chapters(record)),
    )
