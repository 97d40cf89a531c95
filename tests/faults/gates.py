"""Runs inside the server under test, so that a fault lands at one exact moment."""

from functools import partial
from pathlib import Path

from celery import Task, signals
from django.apps import AppConfig
from django.db import transaction
from gate import is_shut, leave_a_mark, pass_through


def at_a_batch(**_):
    pass_through("rows written")
    transaction.on_commit(partial(pass_through, "rows committed"))


def at_a_start(**_):
    pass_through("look starting")


def at_a_finish(**_):
    pass_through("look finishing")


def at_a_failure(sender, **_):
    leave_a_mark(f"failed {sender.name}")


def at_a_tasks_end(sender, **_):
    leave_a_mark(f"ended {sender.name}")


def delay(task, *ids):
    if is_shut("twice"):
        task.apply_async(ids)
        leave_a_mark(f"twice {task.name}")
    return task.apply_async(ids)


class Gates(AppConfig):
    name, path = "tests.faults", str(Path(__file__).parent)

    def ready(self):
        from trialmon.ledger.batches import batch_recorded
        from trialmon.looks.computing import look_finished
        from trialmon.looks.starting import look_started

        batch_recorded.connect(at_a_batch)
        look_started.connect(at_a_start)
        look_finished.connect(at_a_finish)
        signals.task_failure.connect(at_a_failure)
        signals.task_postrun.connect(at_a_tasks_end)
        Task.delay = delay
