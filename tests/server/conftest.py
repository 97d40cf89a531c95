from collections import deque

import pytest
from django.db import transaction

from trialmon.background.celery import app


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
