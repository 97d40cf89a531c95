"""`trialmon backup` and `restore` on a simulated trial: time, and the process's peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tests.operations.installation import Installation
from tests.services import Postgres

from .timing import Row

FILL = """
from django.core.management import call_command
from django.db import transaction
from tests.protocols import as_csv, one_arm
from tests.server.cast import Cast

call_command("migrate", verbosity=0)
transaction.on_commit = lambda *_, **__: None
cast = Cast.of(one_arm(("[10, 20, 40]", "[10, 20, {size}]")))
cast.upload(as_csv((f"P{{n}}", "treated", n % 2) for n in range({size})))
"""
BUDGET_SECONDS = 60


def _timed(name: str, installation: Installation, command: str, file: Path) -> Row:
    words = [sys.executable, "-m", "trialmon.cli", command, str(file)]
    start = time.perf_counter()
    with subprocess.Popen(
        words, env=installation.environment, stdout=subprocess.DEVNULL
    ) as process:
        _, status, used = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0
    cost = f"{used.ru_maxrss / 1024:.0f} MB of memory, {used.ru_utime + used.ru_stime:.1f} s of CPU"
    size = f"a file of {file.stat().st_size / 1e6:.1f} MB"
    return Row(f"{name} ({cost}, {size})", seconds, "budget", BUDGET_SECONDS)


def rows() -> Iterator[Row]:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(durable=True)) if Postgres.initdb else None
        for size in (20_000, 200_000):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            source, file, of = Installation(folder / "a"), folder / "backup.zip", f"{size:,}"
            source.script(FILL.format(size=size))
            yield _timed(f"Back up {of} from SQLite", source, "backup", file)
            yield _timed(f"Restore {of} to SQLite", Installation(folder / "b"), "restore", file)
            if postgres:
                moved = Installation(folder / "c", DATABASE_URL=postgres.new_database())
                yield _timed(f"Restore {of} to PostgreSQL", moved, "restore", file)
                yield _timed(f"Back up {of} from PostgreSQL", moved, "backup", file)
                moved.run("verify")
