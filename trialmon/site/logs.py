"""The log says where something went wrong, and never with what data.

Whoever reads it is outside every closed circle. So nothing is searched for secrets: a line is built
only from text that stands in the source code, and from a few kinds of value.
"""

import ast
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID

WITHHELD = "…"
PLACEHOLDER = re.compile(r"%%|%(?:\((\w+)\))?[-+ #.\d]*[a-zA-Z]")
#: Such as the name of a queue. With no digit or slash, it is no number, date, token or link.
WORDS = re.compile(r"[A-Za-z_., ]{1,80}")
WARNING = re.compile(r"\S+\.py:\d+: \w+")
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


@cache
def _literals(source: str) -> frozenset[str]:
    try:
        nodes = ast.walk(ast.parse(Path(source).read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return frozenset()
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return frozenset(each.strip() for each in values if isinstance(each, str))


def _kind(error: BaseException) -> str:
    """Its type, with the system's or SQLite's standard words for the cause."""
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{name} ({os.strerror(error.errno)})"
    if code := getattr(error, "sqlite_errorname", None):
        return f"{name} ({code})"
    return name


def _value(record: logging.LogRecord, key: str | None, value: object) -> str:
    if isinstance(value, BaseException):
        return _kind(value)
    is_ours = record.name.startswith("trialmon.")
    is_task = record.name.startswith("celery.") and key == "name"
    is_name = isinstance(value, str) and WORDS.fullmatch(value)
    if (is_ours and isinstance(value, int | UUID)) or (is_name and (is_ours or is_task)):
        return str(value)
    return WITHHELD


def _message(record: logging.LogRecord) -> str:
    if request := getattr(record, "request", None):
        route = getattr(request, "resolver_match", None)
        method = request.method if getattr(request, "method", "") in METHODS else "A request"
        status = getattr(record, "status_code", WITHHELD)
        return f"{method} to {route.view_name if route else 'no known route'}: status {status}"
    text = record.msg.strip() if isinstance(record.msg, str) else None
    if text is None or text not in _literals(record.pathname):
        if record.name == "py.warnings" and (found := WARNING.match(record.getMessage())):
            return found[0]
        return f"A message from {record.pathname}, line {record.lineno}"
    named = record.args if isinstance(record.args, Mapping) else {}
    in_order = iter(record.args if isinstance(record.args, tuple) else ())

    def filled(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        return _value(record, found[1], named.get(found[1]) if found[1] else next(in_order, None))

    return PLACEHOLDER.sub(filled, text)


def _trace(error: BaseException | None, seen: set[int]) -> Iterator[str]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield from _trace(error.__cause__ or error.__context__, seen)
    for each in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        yield from _trace(each, seen)
    yield "Traceback (most recent call last):"
    yield from (frame.rstrip() for frame in traceback.format_tb(error.__traceback__))
    yield _kind(error)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"
        error: Any = record.exc_info and record.exc_info[1]
        # Celery wraps an error that has come from another process.
        error = getattr(error, "exc", error)
        return "\n".join(
            [line, *_trace(error if isinstance(error, BaseException) else None, set())]
        )


def log_the_uncaught() -> None:
    """Python would print warnings and errors that nothing catches in full, past the formatter."""

    def log(error: BaseException | None) -> None:
        logging.getLogger(__name__).error("An error was not caught.", exc_info=error)

    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log(error)
    threading.excepthook = lambda raised: log(raised.exc_value)
    sys.unraisablehook = lambda raised: log(raised.exc_value)
