"""What must hold before Django starts: readable settings, a private folder and a secret key."""

import gc
import os
import secrets
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile

from trialmon_analyses.problems import Problem, Refusal, refuse_if_any

from .environment import ADDRESSES, NUMBERS, OTHERS, malformed
from .logs import log_the_uncaught

SETTINGS = "trialmon.site.settings"


def data_folder() -> Path:
    return Path(os.environ.get("TRIALMON_DATA") or "trialmon-data").resolve()


def key_file() -> Path:
    return data_folder() / "secret-key"


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        if any(folder.iterdir()):
            cause = f"Other users can open {folder}. Run: chmod 700 {folder}"
            raise Refusal(Problem("TRIALMON_DATA", cause))
        folder.chmod(0o700)


def _make_key() -> None:
    """Of parts that start together one makes it, and none reads it half written."""
    with NamedTemporaryFile("w", dir=data_folder()) as file, suppress(FileExistsError):
        file.write(secrets.token_urlsafe(64))
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, key_file())


def prepare() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    # Looks run side by side in processes; threads inside each would only fight for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in (*NUMBERS, *ADDRESSES, *OTHERS):
        if os.environ.get(name) == "":
            del os.environ[name]
    refuse_if_any(malformed(os.environ))
    os.umask(0o077)
    try:
        _make_private(data_folder())
        if "SECRET_KEY" not in os.environ and not key_file().exists():
            _make_key()
    except OSError as error:
        cause = f"The data folder {data_folder()} cannot be written: {error.strerror}."
        raise Refusal(Problem("TRIALMON_DATA", cause)) from None


def set_up() -> None:
    import django

    prepare()
    django.setup()
    log_the_uncaught()


def load_for_good(module: str) -> None:
    """For a process that will last. Each search of the modules for garbage would take 150 ms."""
    import_module(module)
    gc.freeze()


def manage(argv: list[str]) -> None:
    from django.core.management import execute_from_command_line

    prepare()
    execute_from_command_line(argv)
