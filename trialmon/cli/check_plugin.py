"""`trialmon check-plugin`: a protocol's plugins against their contracts. No database, no Django."""

from argparse import Namespace

from trialmon_analyses.blocks import Sentence
from trialmon_analyses.conformance import check_plugins
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.phrasing import counted

from .files import read
from .terminal import heading, show


def run(arguments: Namespace) -> int:
    outcomes = check_plugins(read(arguments.protocol, read_protocol))
    for each in outcomes:
        verdict = counted(len(each.faults), "fault") if each.faults else "conforms"
        title = heading(f"{each.plugin} ({each.place}): {verdict}")
        show([title, *(Sentence(text=str(line)) for line in (*each.faults, *each.notes)), ""])
    return int(any(each.faults for each in outcomes))
