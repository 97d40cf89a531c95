"""The files that commands are given."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from trialmon_analyses.problems import Refusal
from trialmon_analyses.text import MAX_FILE_BYTES

T = TypeVar("T")


def read(path: Path, reader: Callable[[bytes], T]) -> T:
    """A file through its reader. A refusal says which file it is about."""
    try:
        with path.open("rb") as file:
            return reader(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except Refusal as refusal:
        raise Refusal(f"{path} cannot be used:", *refusal.problems) from None
