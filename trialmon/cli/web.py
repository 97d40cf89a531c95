"""`trialmon web`: the web server alone."""

import os
from argparse import Namespace

from trialmon.site.start import set_up
from trialmon_analyses.problems import Refusal

MOST_PROCESSES = 64


def run(arguments: Namespace) -> int:
    if not 1 <= arguments.processes <= MOST_PROCESSES:
        raise Refusal(f"--processes must be from 1 to {MOST_PROCESSES}.")
    host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
    address = f"http://{host}:{arguments.port}"
    os.environ.setdefault("TRIALMON_URL", address)
    set_up()
    from trialmon.site.serving import listen, one_part, run_parts

    with one_part():
        listener = listen(arguments.host, arguments.port)
        print(f"The web server is running at {address}. Press Ctrl-C to stop.", flush=True)
        run_parts(listener=listener, web_processes=arguments.processes)
    return 0
