"""Dated, cumulative totals, compared with the ledger."""

from collections.abc import Sequence
from dataclasses import asdict

from trialmon.trials.models import Member
from trialmon_analyses.monitoring.tallies import Tally, falls, incomplete
from trialmon_analyses.phrasing import spoken
from trialmon_analyses.problems import Problem, Refusal, refuse_if_any

from .batches import Change, Proposal
from .models import TotalsEntry


def propose_totals(member: Member, tallies: Sequence[Tally]) -> Proposal:
    """New totals for a date replace its old ones. That, or a count that falls, is a correction."""
    protocol, proposal = member.trial.protocol, Proposal()
    if any(tally.date > protocol.today() for tally in tallies):
        raise Refusal("The date of these totals is in the future.")
    refuse_if_any(
        Problem(f"{spoken(tally.endpoint)} on {tally.arm}, {problem.place}", problem.cause)
        for tally in tallies
        for problem in protocol.endpoints[tally.endpoint].tally_problems(tally.counts)
    )
    rows = {(r.date, r.endpoint, r.arm): r for r in TotalsEntry.objects.current(member.trial)}
    before = {key: Tally(*key, row.counts) for key, row in rows.items()}
    given = {(tally.date, tally.endpoint, tally.arm): tally for tally in tallies}
    refuse_if_any(incomplete(protocol, (before | given).values()))
    for key, tally in given.items():
        old = rows.get(key)
        new = TotalsEntry(trial=member.trial, supersedes=old, **asdict(tally))
        if old is None:
            proposal.additions["new total"] += 1
        elif old.counts == new.counts:
            continue
        else:
            proposal.changes.append(Change("changed total", str(new), old.in_words, new.in_words))
        proposal.rows.append(new)
    explained = set(falls(protocol, before.values()))
    for fall in falls(protocol, (before | given).values()):
        if fall not in explained:
            proposal.changes.append(
                Change("falling count", fall.subject, f"{fall.before:,}", f"{fall.after:,}")
            )
    return proposal
