"""Writing everything that the server holds, as it stood at one moment, to one private file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.utils import timezone

from trialmon.background.snapshot import snapshot
from trialmon_analyses.problems import Refusal

from . import schema
from .archive import FORMAT, KEY, MANIFEST, Manifest, entry_of, is_backup, write_entry
from .rows import dump, fields_of
from .starting import refuse_another_key, refuse_unusable_database


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, even if the power fails, and only to its owner."""
    handle, partial = mkstemp(dir=file.parent, prefix=f".{file.name}.", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(handle)
        Path(partial).replace(file)
    finally:
        Path(partial).unlink(missing_ok=True)
    folder = os.open(file.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def _write(archive: ZipFile) -> Manifest:
    made_at, migrations = timezone.now(), schema.applied()
    if not migrations:
        raise Refusal("The database is empty. Set DATABASE_URL or TRIALMON_DATA as for the server.")
    # The database's own models, so that a new release can back it up before migrating it.
    models = schema.models_after(migrations)
    sums = {KEY: write_entry(archive, KEY, [settings.SECRET_KEY.encode()])}
    for table, model in models.items():
        sums[entry_of(table)] = write_entry(archive, entry_of(table), dump(model))
    manifest = Manifest(
        format=FORMAT,
        trialmon=version("trialmon"),
        made_at=made_at,
        migrations=migrations,
        tables={table: list(fields_of(model)) for table, model in models.items()},
        sha256=sums,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def back_up(file: Path) -> Manifest:
    refuse_unusable_database()
    refuse_another_key()
    try:
        if file.exists() and not (file.is_file() and is_backup(file)):
            raise Refusal(f"{file} exists and is not a backup, so it will not be replaced.")
        with (
            replacing(file) as stream,
            ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive,
            snapshot(),
        ):
            return _write(archive)
    except OSError as error:
        raise Refusal(f"{file} cannot be written: {error.strerror}.") from None
