"""`trialmon administrator`: make or revoke an administrator."""

from argparse import Namespace

from django.core.management import call_command

from trialmon.site.start import set_up


def run(arguments: Namespace) -> int:
    set_up()
    # It is the first command in a new installation.
    call_command("migrate", verbosity=0)
    from trialmon.access.by_command import make_administrator, revoke_administrator

    print((revoke_administrator if arguments.revoke else make_administrator)(arguments.email))
    return 0
