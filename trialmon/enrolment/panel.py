"""This app's part of the dashboard."""

from collections.abc import Sequence

from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon_analyses.blocks import Block


def panel(member: Member, looks: Sequence[Look]) -> list[Block]:
    return []
