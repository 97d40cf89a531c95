"""`trialmon worker`: a Celery worker for each of some queues."""

from argparse import Namespace

from django.conf import settings

from trialmon.site.start import set_up
from trialmon_analyses.problems import Problem, refuse_if_any, suggestion


def run(arguments: Namespace) -> int:
    set_up()
    from trialmon.site.serving import one_part, run_parts

    named = [name for each in arguments.queues or settings.QUEUES for name in each.split(",")]
    queues = list(dict.fromkeys(named))
    refuse_if_any(
        Problem("--queues", f'There is no queue "{name}". {suggestion(name, settings.QUEUES)}')
        for name in queues
        if name not in settings.QUEUES
    )
    with one_part():
        print(f"Workers are running for {', '.join(queues)}. Press Ctrl-C to stop.", flush=True)
        run_parts(queues=queues)
    return 0
