"""The open report, which is the same for every member."""

from django.utils import timezone

from trialmon.ledger.reading import Ledger
from trialmon.looks.gate import held_looks
from trialmon.trials.chain import head_for
from trialmon.trials.models import Member
from trialmon_analyses.phrasing import as_written
from trialmon_analyses.problems import Refusal

from .pooled import pooled_chapters
from .report import Chapter, Report


def open_report(member: Member) -> Report:
    trial, protocol = member.trial, member.trial.protocol
    if trial.is_draft:
        raise Refusal("A draft has no data to report. Its protocol must be locked first.")
    today, held = protocol.today(), held_looks(trial)
    # Those whose arm is not known yet count like anyone else.
    records = Ledger(trial, unassigned=len(protocol.arms), log=False).after(trial.batches)
    enrolled, chapters = pooled_chapters(protocol, records, today)
    latest = "None yet"
    if held:
        index = max(held)
        name = "The final look" if index == protocol.looks.last else f"Look {index + 1}"
        latest = f"{name}, held on {as_written(timezone.localdate(held[index]))}"
    provenance = [
        ("Protocol", f"Version {trial.in_force.number}"),
        ("Data", f"All that was recorded when this report was made, on {as_written(today)}"),
        ("Open chain's head", head_for(member, closed=False)),
    ]
    return Report(
        kind="Open report",
        title=protocol.title,
        occasion=as_written(today),
        marking="Open to the trial's members · Pooled over the arms, with no results",
        closed=False,
        dated=today,
        facts=[
            ("Data up to", as_written(today)),
            ("State of the trial", trial.get_state_display()),
            ("Participants enrolled", f"{enrolled:,}"),
            ("Latest planned look", latest),
        ],
        chapters=[*chapters, Chapter("Provenance", [], provenance)],
        notices=tuple(filter(None, [trial.notice])),
    )
