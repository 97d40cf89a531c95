"""`trialmon sweep`: the sweeper alone."""

from argparse import Namespace

from trialmon.site.start import set_up


def run(arguments: Namespace) -> int:
    set_up()
    from trialmon.site.serving import one_part, run_parts

    with one_part():
        print("The sweeper is running. Press Ctrl-C to stop.", flush=True)
        run_parts(sweeping=True)
    return 0
