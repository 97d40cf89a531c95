"""A time limit on a plugin's code, in any thread of any process."""

import ctypes
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")
OUT_OF_MEMORY = "it asked for more memory than it may have"


def plugin_seconds() -> float:
    return float(os.environ.get("TRIALMON_PLUGIN_SECONDS", 30))


def in_time(work: Callable[[], T]) -> T:
    """What `work` returns or raises, or TimeoutError once the plugins' time limit has passed."""
    seconds = plugin_seconds()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except MemoryError:
            outcome.set_exception(MemoryError(OUT_OF_MEMORY))
        except Exception as error:
            outcome.set_exception(error)
        except SystemExit:
            outcome.set_exception(RuntimeError("it tried to end the process"))

    # A daemon, so that a thread that never returns cannot keep the process alive.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    if wait([outcome], seconds).done:
        return outcome.result()
    # Ends a busy loop, which would otherwise slow every other thread for good.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
    raise TimeoutError(f"it gave no answer within {seconds:g} seconds")
