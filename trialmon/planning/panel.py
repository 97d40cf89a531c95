"""This app's part of the dashboard."""

from collections.abc import Sequence

from trialmon.access.roles import Permission
from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon_analyses.blocks import Block

from .live import live_blocks, live_runs_for


def panel(member: Member, looks: Sequence[Look]) -> list[Block]:
    """The path on the boundaries and the error rates, if they are of exactly these looks."""
    run = live_runs_for(member).last()
    if not run or run.options["looks"] != [look.pk for look in looks]:
        return []
    return live_blocks(run, member.trial.protocol, explain=False)


def panel_is_busy(member: Member) -> bool:
    """Whether the panel will change in a moment. Never, for those who may not see it."""
    return member.can[Permission.SEE_RESULTS] and live_runs_for(member).running().exists()
