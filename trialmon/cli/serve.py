"""`trialmon serve`: migrate, then run everything until Ctrl-C."""

import os
from argparse import Namespace

import django
from django.core.management import call_command

from trialmon.site.start import data_folder, prepare


def run(arguments: Namespace) -> int:
    # The demo's accounts must never land among real trials.
    os.environ.setdefault("TRIALMON_DATA", "trialmon-demo" if arguments.demo else "trialmon-data")
    host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
    address = os.environ.setdefault("TRIALMON_URL", f"http://{host}:{arguments.port}")
    os.umask(0o077)
    prepare()
    django.setup()
    from trialmon.access.models import User
    from trialmon.demo.install import install_demo
    from trialmon.site.serving import listen, serve, sole_server

    with sole_server():
        web_server = listen(arguments.host, arguments.port)
        call_command("migrate", verbosity=0)
        lines = ["", f"trialmon is running at {address}", f"Its data are in {data_folder()}", ""]
        if arguments.demo:
            lines += ["Sign in as any of these:"]
            lines += [f"  {role:<24}{email:<30}{secret}" for role, email, secret in install_demo()]
        elif not User.objects.exists():
            lines += ["Make the first account with: trialmon administrator EMAIL"]
        print("\n".join([*lines, "", "Press Ctrl-C to stop."]), flush=True)
        serve(web_server)
    return 0
