"""What a closed report is made from when there is no server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from trialmon.dashboard.timeline import Held
from trialmon.looks.people import People
from trialmon_analyses.monitoring import Look
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.monitoring.records import DatedTotals, Participants, Records
from trialmon_analyses.monitoring.replay import ROW_ORDER_NOTE, is_undated

from .of_a_look import Source

NO_CHAIN = "None: this report was made from files, by the command and not by a server"


def _with_path(look: Look, records: Records) -> Look:
    """The command works out no path between looks, as it prints none."""
    protocol = look.protocol
    path = cut_of(protocol, records, look.cut.on, path=True).path
    cut = replace(look.cut, path=path)
    findings = [
        find(protocol, each.analysis, cut, look.place)
        if any(metric.running for metric in each.declared)
        else each
        for each in look.findings
    ]
    return replace(look, cut=cut, findings=findings)


def source_of(
    looks: Sequence[Look], records: Records, notes: Sequence[str], digests: Mapping[str, str]
) -> Source:
    """`digests` are the SHA-256 of the files that were read, by what each holds."""
    look, entries = looks[-1], tuple[DatedTotals, ...]()
    if not isinstance(records, Participants):
        # A cut of totals has no date, but it holds the very totals of its last entry.
        ends = (n for n, each in enumerate(records, 1) if each.totals is look.cut.totals)
        entries = records[: max(ends, default=0)]
        look = _with_path(look, entries)
    elif not is_undated(records) or ROW_ORDER_NOTE in notes:
        # Rows with no dates may be in any order, unless a replay has taken them to be in turn.
        look = _with_path(look, look.cut.rows())
    counted = look.cut.rows() if isinstance(records, Participants) else entries
    return Source(
        look,
        People.of(look.protocol, counted, by_arm=True),
        history=[
            Held(each.protocol, each.place, int(each.cut.overall("evidence")), each.metrics)
            for each in looks
        ],
        dated=look.cut.on or look.protocol.today(),
        provenance=[
            *((f"{name}, SHA-256", digest) for name, digest in digests.items()),
            ("Audit chain's head", NO_CHAIN),
        ],
        notes=notes,
    )
