"""The broker: Redis if there is one, or else a SQLite file. It holds nothing that matters."""

import sqlite3
from contextlib import closing
from typing import Any

from celery import current_app
from django.conf import settings


def _file() -> str:
    return f"{settings.DATA_FOLDER}/broker.sqlite3"


def broker_options() -> dict[str, Any]:
    if settings.REDIS_URL:
        return {
            "broker_url": settings.REDIS_URL,
            "broker_transport_options": {"socket_keepalive": True},
            "worker_prefetch_multiplier": 1,
        }
    from kombu.transport.sqlalchemy import Transport

    # As an option this would be passed on to SQLAlchemy, which raises.
    Transport.polling_interval = 0.1
    return {
        "broker_url": f"sqla+sqlite:///{_file()}",
        "broker_transport_options": {"connect_args": {"timeout": 30}},
        # At a prefetch limit, a polling transport stalls for two seconds before it acknowledges.
        "worker_prefetch_multiplier": 0,
    }


def sending_options() -> dict[str, Any]:
    """No request waits for a Redis that is down or silent.

    Not for listening: a worker whose acknowledgements time out can stop taking tasks for good.
    """
    impatient = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 2}
    return impatient if settings.REDIS_URL else {}


def reset_broker() -> None:
    """The embedded broker never deletes a message, so it starts empty. The sweeper refills it."""
    if settings.REDIS_URL:
        return
    for path in settings.DATA_FOLDER.glob("broker.sqlite3*"):
        path.unlink()
    with closing(sqlite3.connect(_file())) as database:
        database.execute("PRAGMA journal_mode=WAL")
    # Declared now, or processes that start together race to create the tables.
    with current_app.connection_for_write() as connection:
        for queue in settings.QUEUES:
            current_app.amqp.queues[queue](connection.default_channel).declare()


def forget_delivered_messages() -> None:
    """Else each poll of the embedded broker reads every message that was ever sent."""
    if not settings.REDIS_URL:
        with closing(sqlite3.connect(_file(), timeout=30)) as database, database:
            if database.execute(
                "SELECT 1 FROM sqlite_master WHERE name='kombu_message'"
            ).fetchone():
                database.execute("DELETE FROM kombu_message WHERE NOT visible")
