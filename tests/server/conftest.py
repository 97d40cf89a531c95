from collections import deque
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from trialmon.background.celery import app
from trialmon.background.sweeper import sweep


@pytest.fixture(autouse=True)
def workers(db, monkeypatch):
    """Stands in for the broker. Calling it runs every task that was sent, and all they send."""
    sent = deque()
    monkeypatch.setattr(transaction, "on_commit", lambda send, **_: sent.append(send))
    for task in app.tasks.values():
        monkeypatch.setattr(task, "delay", lambda *ids, task=task: run(task, ids))
    failures = []

    def run(task, ids):
        try:
            task(*ids)
        except Exception as error:
            failures.append(error)

    def work():
        while sent:
            sent.popleft()()
            if failures:
                raise failures.pop()

    work.sent = sent
    return work


@pytest.fixture
def later(workers):
    """Lets an hour pass, sweeps, and runs the workers."""
    with time_machine.travel(timezone.now()) as clock:

        def an_hour_later():
            clock.shift(timedelta(hours=1))
            sweep()
            workers()

        yield an_hour_later
