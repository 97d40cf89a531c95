"""`python -m trialmon.site.worker QUEUE`: the Celery worker of one queue, under a supervisor."""

import os
import sys
import warnings

from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import setup_logging, task_prerun
from django.conf import settings
from django.db import close_old_connections

from .start import load_for_good, set_up
from .supervising import end_with_parent

LOWEST_PRIORITY = 19


@setup_logging.connect
def keep_our_logging(**_: object) -> None:
    """That this receiver exists keeps Celery from adding its own handlers and formats."""


@task_prerun.connect
def check_the_connection(**_: object) -> None:
    """As a request does, since the database may have restarted while the worker waited."""
    close_old_connections()


def work(queue: str) -> None:
    from trialmon.background.celery import app

    # Advice for those who program with Celery. Tasks are JSON, so root unpickles nothing.
    warnings.simplefilter("ignore", SecurityWarning)
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    # Work is leased, so a task that loses the broker may as well finish.
    app.conf.worker_cancel_long_running_tasks_on_connection_loss = False
    # Whatever a plugin prints becomes a message too slight for the log.
    app.log.redirect_stdouts("INFO")  # type: ignore[arg-type]  # its pool takes only a name
    load_for_good("trialmon.looks.tasks")
    options = [f"--queues={queue}", f"--concurrency={settings.QUEUES[queue]}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--hostname={queue}@%h", *options, *alone])


if __name__ == "__main__":
    if sys.argv[1] == "designs":
        # A long simulation takes only the time that looks and pages leave.
        os.nice(LOWEST_PRIORITY)
    end_with_parent()
    set_up()
    work(sys.argv[1])
