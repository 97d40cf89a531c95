"""`trialmon account`: make an ordinary account, or reset anyone's second factor."""

from argparse import Namespace

from trialmon.site.start import set_up


def run(arguments: Namespace) -> int:
    set_up()
    from trialmon.access.by_command import make_account, reset_second_factor
    from trialmon.operations.starting import refuse_unready_database

    refuse_unready_database()
    print((reset_second_factor if arguments.reset_second_factor else make_account)(arguments.email))
    return 0
