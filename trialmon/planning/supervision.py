"""Keeping watch over a long computation, and naming the plugin that it is stuck or failed in."""

import faulthandler
import signal
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from trialmon.background.isolation import memory_cap
from trialmon_analyses.allocation import Allocator
from trialmon_analyses.deadline import OUT_OF_MEMORY, plugin_seconds
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.analyses import BoundAnalysis
from trialmon_analyses.monitoring.finding import why_it_failed
from trialmon_analyses.monitoring.protocol import AT_ONCE
from trialmon_analyses.problems import Problem, Refusal

BEAT_SECONDS = 0.5
#: One call judges a whole batch of trials, so it may take this many times a live look's limit.
_BATCH_ALLOWANCE = 4
_STANDARD_ERROR = 2


class Interrupted(BaseException):
    """Not an Exception, so that no plugin's error handling swallows it."""


class Stuck(Interrupted):
    """Its argument is the Problem."""


def _outermost_plugin(frames: Iterable[FrameType]) -> FrameType | None:
    calls = (each for each in frames if "self" in each.f_code.co_varnames[:1])
    plugins = BoundAnalysis | Allocator
    return next((each for each in calls if isinstance(each.f_locals.get("self"), plugins)), None)


def _blame(call: FrameType, why: str) -> Problem:
    place = "allocation"
    if isinstance(owner := call.f_locals["self"], BoundAnalysis):
        place = f"analyses.{owner.name.removesuffix(AT_ONCE)}"
    return Problem(place, f"The plugin failed: {why}.")


def naming_plugins(protocol: Protocol, refusal: Refusal) -> list[str]:
    """Its problems, with the name of the plugin beside each place that has one."""
    plugins = {f"analyses.{name}": each.plugin for name, each in protocol.analyses.items()}
    plugins["allocation"] = protocol.allocation.plugin
    return [
        f'{each.place}, plugin "{plugins[each.place]}": {each.cause}'
        if each.place in plugins
        else str(each)
        for each in refusal.problems
    ]


def plugin_at_fault(error: Exception) -> Problem | None:
    call = _outermost_plugin(frame for frame, _ in traceback.walk_tb(error.__traceback__))
    why = OUT_OF_MEMORY if isinstance(error, MemoryError) else why_it_failed(error)
    return _blame(call, why) if call else None


@contextmanager
def supervised(beat: Callable[[], None]) -> Iterator[None]:
    """Caps memory, and calls `beat` on a timer, which may raise Interrupted. For a main thread."""
    limit = _BATCH_ALLOWANCE * plugin_seconds()
    call: FrameType | None = None
    since = 0.0

    def wind() -> None:
        # If beats stop, the code is stuck where Python cannot interrupt it: end the process.
        faulthandler.dump_traceback_later(limit + 60, exit=True, file=_STANDARD_ERROR)
        signal.setitimer(signal.ITIMER_REAL, BEAT_SECONDS)

    def tick(_: int, frame: FrameType | None) -> None:
        nonlocal call, since
        inside = _outermost_plugin(reversed([each for each, _ in traceback.walk_stack(frame)]))
        if inside is not call:
            call, since = inside, time.monotonic()
        elif call and time.monotonic() - since > limit:
            raise Stuck(_blame(call, f"it gave no answer within {limit:g} seconds"))
        beat()
        wind()

    usual = signal.signal(signal.SIGALRM, tick)
    try:
        try:
            wind()
            with memory_cap():
                yield
        finally:
            # A last tick may raise even here, which must not leave the timers running.
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGALRM, usual)
