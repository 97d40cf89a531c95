"""`trialmon restore`: a backup into an empty installation, on either kind of database."""

from argparse import Namespace

from trialmon.site.start import set_up


def run(arguments: Namespace) -> int:
    set_up()
    from trialmon.operations.restore import restore

    made_at = restore(arguments.file).made_at
    print(f"Restored everything up to {made_at:%Y-%m-%d %H:%M:%S} UTC. Now run: trialmon verify")
    return 0
