"""Child processes that are started again when they end, and that never outlive their parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

log = logging.getLogger(__name__)
GRACE_SECONDS = 8


class Child:
    """`python -m MODULE ARGUMENT`, in a group of its own so that its pool can be ended with it."""

    def __init__(self, module: str, argument: object, *, files: Sequence[int] = ()) -> None:
        self.module, self.argument, self.files = module, str(argument), files
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", self.module, self.argument],
            stdin=subprocess.PIPE,
            # A plugin may print results.
            stdout=subprocess.DEVNULL,
            pass_fds=self.files,
            process_group=0,
        )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def end(self, grace: float = 0) -> None:
        """Work that is cut short is leased, and so is taken up again."""
        with self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace)
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


def end_with_parent() -> None:
    """For a child. Nothing is written to its input, which closes however the parent ends."""

    def wait() -> None:
        os.read(0, 1)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()


def stop_signal() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def supervise(children: Sequence[Child], goes_on: Callable[[], bool]) -> None:
    """Looks at the children each time that `goes_on` returns, and ends them once it says no."""
    try:
        while goes_on():
            for child in children:
                if not child.is_running():
                    log.error("A process of %s ended, and is being started again.", child.module)
                    child.end()
                    child.start()
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            child.end(max(0, deadline - time.monotonic()))
