"""A plugin's work in a process of its own, so that whatever it does, its worker lives to tell."""

import ctypes
import os
import resource
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn, TypeVar

from django.conf import settings

T = TypeVar("T")
#: What an operator or the system sends, and no fault in a program does.
FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


class Crashed(Exception):
    """The work ended its own process, or hung. The argument says which, of "it"."""


class Killed(Exception):
    """The process was ended from outside, which says nothing about the work."""


@contextmanager
def memory_cap() -> Iterator[None]:
    """Past the plugins' allowance on top of what the process has now, allocating fails."""
    pages = int(Path("/proc/self/statm").read_text().split()[5])
    cap = pages * resource.getpagesize() + settings.PLUGIN_MEGABYTES * 2**20
    usual, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if usual == resource.RLIM_INFINITY or cap < usual:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (usual, hard))


def _answer(work: Callable[[], object], pipe: Connection) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in FROM_OUTSIDE[1:]:
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        # A core file would hold participants' data.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with memory_cap():
            answer = work()
        pipe.send(answer)
    finally:
        # Nothing may be tidied up: the connections that it inherited are its parent's.
        os._exit(1)


def isolated(work: Callable[[], T], seconds: float, beat: Callable[[], None], every: float) -> T:
    """What `work` returns in a fork of this process. It must not raise, or use the database."""
    hearing, telling = Pipe(duplex=False)
    if not (child := os.fork()):
        _answer(work, telling)
    telling.close()
    deadline = time.monotonic() + seconds
    try:
        while not hearing.poll(every):
            if time.monotonic() > deadline:
                raise Crashed(f"it gave no answer within {seconds:g} seconds, and was killed")
            beat()
        with suppress(EOFError, OSError):
            answer: T = hearing.recv()
            return answer
    finally:
        hearing.close()
        # One that is ending already keeps its own status.
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in FROM_OUTSIDE:
        raise Killed
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    raise Crashed(f"it crashed its process ({how})")
