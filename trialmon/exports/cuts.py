"""The data of a look, or of the ledger now, as far as a member may see them."""

from dataclasses import replace

import numpy as np

from trialmon.access.roles import Permission
from trialmon.ledger.participants import key_of, visible_to
from trialmon.ledger.reading import Ledger
from trialmon.looks.cuts import records_of
from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon.ui.spreadsheets import Table
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.records import Participants, State
from trialmon_analyses.monitoring.replay import Moment
from trialmon_analyses.tables.bundle import Bundle, Data

from .columns import participants_table, totals_table


def data_now(member: Member) -> Data:
    """One who has no arm yet gets the index after the last arm's."""
    ledger = Ledger(member.trial, unassigned=len(member.trial.protocol.arms), log=False)
    batch = member.trial.batches
    if member.trial.protocol.entry == "totals":
        return tuple(ledger.tallies(batch))
    records = ledger.after(batch)
    assert isinstance(records, Participants)
    return records


def data_of(look: Look) -> tuple[Data, Moment]:
    """What a look was cut from, and where."""
    ledger = Ledger(look.trial)
    records, moment = records_of(look, ledger)
    if isinstance(records, Participants):
        return records, moment
    dates = {each.date for each in records if not look.day or each.date <= look.day}
    tallies = ledger.tallies(look.corrected_to or look.batch)
    return tuple(each for each in tallies if each.date in dates), moment


def as_counted(bundle: Bundle) -> Data:
    """The data as the look counted them: an outcome that did not count yet is pending."""
    if not isinstance(recorded := bundle.data, Participants):
        return bundle.data
    rows = bundle.cut.rows()
    position = {name: row for row, name in enumerate(recorded.ids)}
    theirs = np.array([position[name] for name in rows.ids], int)
    outcomes = dict(rows.outcomes)
    for name in bundle.protocol.entered:
        each = outcomes[name]
        # A replay gives dates of its own to outcomes that have none.
        undated = np.isnat(recorded.outcomes[name].dated[theirs]) | (each.state == State.PENDING)
        outcomes[name] = replace(each, dated=np.where(undated, np.datetime64("NaT"), each.dated))
    return replace(rows, outcomes=outcomes)


def table_for(member: Member, protocol: Protocol, data: Data) -> Table:
    if not isinstance(data, Participants):
        return totals_table(protocol, data)
    # The order of recording would show where a block ends, so others get the order of ids.
    if member.site or not member.can[Permission.SEE_ALLOCATION]:
        keys = [key_of(name) for name in data.ids]
        visible = set(visible_to(member).values_list("key", flat=True))
        rows = sorted((key, row) for row, key in enumerate(keys) if key in visible)
        data = data.take(np.array([row for _, row in rows], int))
    return participants_table(protocol, data, arms=member.can[Permission.SEE_ARMS])
