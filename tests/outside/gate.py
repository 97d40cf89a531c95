"""Where a process of the server stops, for as long as a test keeps that gate shut."""

import os
import time
from pathlib import Path


def folder():
    return Path(os.environ.get("TEST_GATES", "/nonexistent"))


def is_shut(name):
    return (folder() / name).exists()


def leave_a_mark(name):
    (folder() / f"{name}@{os.getpid()}").touch()


def pass_through(name):
    if is_shut(name):
        leave_a_mark(name)
        while is_shut(name):
            time.sleep(0.02)
