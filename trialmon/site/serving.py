"""The web server, the workers and the sweeper, run together or apart until they are stopped."""

import fcntl
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings

from trialmon.background.broker import reset_broker
from trialmon.background.sweeper import SWEEP_SECONDS, sweep
from trialmon_analyses.problems import Refusal

from .supervising import Child, stop_signal, supervise
from .web import answering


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
        with _sharing_the_broker():
            yield


@contextmanager
def one_part() -> Iterator[None]:
    with _sharing_the_broker():
        yield


def listen(host: str, port: int) -> socket.socket:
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
    stopping = stop_signal()

    def goes_on() -> bool:
        if sweeping:
            sweep()
        return not stopping.wait(SWEEP_SECONDS)

    workers = {queue: Child("trialmon.site.worker", queue) for queue in queues}
    children = list(workers.values())
    with ExitStack() as stack:
        if listener:
            shared = listener.fileno()
            children += [
                Child("trialmon.site.web", shared, files=[shared]) for _ in range(web_processes - 1)
            ]
            stack.enter_context(answering(listener))
        supervise(children, goes_on)


def serve(listener: socket.socket) -> None:
    run_parts(listener=listener, queues=settings.QUEUES, sweeping=True)
