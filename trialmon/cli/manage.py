"""`trialmon manage`: Django's commands."""

from argparse import Namespace

from trialmon.site.start import manage


def run(arguments: Namespace) -> int:
    manage(["trialmon manage", *arguments.words])
    return 0
