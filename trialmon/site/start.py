"""What must exist before Django starts: the private data folder and the secret key."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from trialmon_analyses.problems import Refusal

SETTINGS = "trialmon.site.settings"


def data_folder() -> Path:
    return Path(os.environ.get("TRIALMON_DATA", "trialmon-data")).resolve()


def prepare() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    # Looks run side by side in processes; threads inside each would only fight for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.umask(0o077)
    folder = data_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError), (folder / "secret-key").open("x") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(secrets.token_urlsafe(64))
    except OSError as error:
        raise Refusal(f"The data folder {folder} cannot be written: {error.strerror}.") from None


def set_up() -> None:
    import django

    prepare()
    django.setup()


def manage(argv: list[str]) -> None:
    from django.core.management import execute_from_command_line

    prepare()
    execute_from_command_line(argv)
