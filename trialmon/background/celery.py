"""The Celery app. A task carries only the id of a row, which says what is still to be done."""

import logging
from typing import Any

from celery import Celery
from django.db import transaction

from .broker import broker_options, sending_options

log = logging.getLogger(__name__)


class App(Celery):
    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        options.setdefault("transport_options", sending_options())
        return super().connection_for_write(url, **options)


app = App("trialmon")
app.conf.update(
    task_default_queue="looks",
    task_routes={
        # Blinded members see when new data are checked, so that must not wait for any analysis.
        "trialmon.looks.tasks.review": {"queue": "data"},
        "trialmon.alerts.*": {"queue": "mail"},
        # Long work, where it cannot delay a look.
        "trialmon.enrolment.*": {"queue": "designs"},
        "trialmon.planning.*": {"queue": "designs"},
        # Short work, for which someone waits on a page.
        "trialmon.editor.*": {"queue": "pages"},
        "trialmon.imports.*": {"queue": "pages"},
    },
    # A new connection to PostgreSQL costs more than most tasks do.
    CELERY_DB_REUSE_MAX=1000,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    **broker_options(),
)
app.set_default()
app.autodiscover_tasks()


def enqueue(task: Any, *ids: int) -> None:
    """Send a task once the transaction commits. If the broker is down, the sweeper will."""

    def send() -> None:
        try:
            task.delay(*ids)
        except Exception as error:
            log.warning("The broker took no task (%s); the sweeper will try again.", error)

    transaction.on_commit(send)
