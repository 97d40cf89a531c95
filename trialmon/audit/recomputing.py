"""Computing each of a trial's looks again, from the ledger. Nothing here tells a result."""

from collections.abc import Iterator
from dataclasses import replace

from trialmon.enrolment.verifying import UNREADABLE
from trialmon.exports.actions import recorded_result
from trialmon.ledger.reading import Ledger
from trialmon.looks.cuts import cut_for
from trialmon.looks.models import Look
from trialmon.trials.models import Trial
from trialmon_analyses import monitoring
from trialmon_analyses.monitoring.conclusion import conclude
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.phrasing import listed
from trialmon_analyses.problems import Problem
from trialmon_analyses.tables.bundle import differences


def _causes(look: Look, ledger: Ledger) -> Iterator[str]:
    protocol, place = look.protocol, look.place
    cut = replace(cut_for(look, ledger, path=False), path=())
    # An analysis that failed then gave no number, and so has none to check.
    failures = {each.analysis: each for each in look.findings if each.failure and not each.values}
    findings = [
        failures.get(name) or find(protocol, name, cut, place, explained=False)
        for name in place.analyses(protocol)
    ]
    again = monitoring.Look(
        protocol, cut, place, findings, conclude(protocol, cut, place, findings)
    )
    found = differences(recorded_result(look), again)
    parts = dict.fromkeys(each.what.split(".")[0] for each in found if not each.is_rounding)
    if look.signal != again.conclusion.signal:
        parts["signal"] = None
    if not parts:
        return
    yield f"Computed again from the ledger, it differs in its {listed(parts)}."
    releases = {each.analysis: each.release for each in look.findings}
    for now in findings:
        if (then := releases.get(now.analysis)) and then != now.release:
            yield f"{now.plugin} came from {then}, and now from {now.release or 'nowhere'}."


def looks_that_differ(trial: Trial) -> Iterator[Problem]:
    ledger = Ledger(trial)
    finished = trial.looks.exclude(finished_at=None).order_by("id")
    finished = finished.defer("stored_people").prefetch_related("version", "works")
    for look in finished.iterator(chunk_size=100):
        try:
            cause = " ".join(_causes(look, ledger))
        except UNREADABLE:
            cause = "It cannot be computed again from what is stored."
        if cause:
            yield Problem(f"the look {look.public_id}", cause)
