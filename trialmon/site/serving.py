"""The web server, the workers and the sweeper, run together or apart until they are stopped."""

import fcntl
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings

from trialmon.background.broker import reset_broker
from trialmon.background.sweeper import SWEEP_SECONDS, sweep
from trialmon.operations.heartbeats import SWEEPER, WEB
from trialmon.operations.starting import refuse_plain_http_on, refuse_unsafe_start
from trialmon.operations.watch import watching
from trialmon_analyses.problems import Refusal

from .logs import log_the_uncaught
from .supervising import Child, stop_signal, supervise
from .web import answering

#: A sweeper that has begun no sweep for this long is stuck, and its heart stops.
LONGEST_SWEEP_SECONDS = 60


@contextmanager
def _sharing_the_broker() -> Iterator[None]:
    """The embedded broker is made afresh by a part that finds no other using it."""
    with (settings.DATA_FOLDER / "parts.lock").open("w") as in_use:
        with (settings.DATA_FOLDER / "start.lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with suppress(BlockingIOError):
                fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
                reset_broker()
            fcntl.flock(in_use, fcntl.LOCK_SH)
        yield


@contextmanager
def sole_server() -> Iterator[None]:
    """For `trialmon serve`, which migrates, and so must not start twice on one data folder."""
    with (settings.DATA_FOLDER / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"trialmon is already running on {settings.DATA_FOLDER}.") from None
        log_the_uncaught()
        refuse_unsafe_start(migrates=True)
        with _sharing_the_broker():
            yield


@contextmanager
def one_part() -> Iterator[None]:
    refuse_unsafe_start(migrates=False)
    with _sharing_the_broker():
        yield


def listen(host: str, port: int) -> socket.socket:
    refuse_plain_http_on(host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, ValueError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}:{port} ({error}). Choose another --port.") from None


def run_parts(
    *,
    listener: socket.socket | None = None,
    web_processes: int = 1,
    queues: Iterable[str] = (),
    sweeping: bool = False,
) -> None:
    stopping, swept_at = stop_signal(), time.monotonic()
    workers = {queue: Child("trialmon.site.worker", queue) for queue in queues}

    def goes_on() -> bool:
        nonlocal swept_at
        if sweeping:
            swept_at = time.monotonic()
            sweep()
        return not stopping.wait(SWEEP_SECONDS)

    def alive() -> Iterator[str]:
        yield from (queue for queue, worker in workers.items() if worker.is_running())
        if listener:
            yield WEB
        if sweeping and time.monotonic() - swept_at < LONGEST_SWEEP_SECONDS:
            yield SWEEPER

    children = list(workers.values())
    with ExitStack() as stack:
        stack.enter_context(watching(alive))
        if listener:
            shared = listener.fileno()
            children += [
                Child("trialmon.site.web", shared, files=[shared]) for _ in range(web_processes - 1)
            ]
            stack.enter_context(answering(listener))
        supervise(children, goes_on)


def serve(listener: socket.socket) -> None:
    run_parts(listener=listener, queues=settings.QUEUES, sweeping=True)
