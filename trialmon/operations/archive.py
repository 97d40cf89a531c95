"""A backup's file: a zip of a manifest, the secret key, and each table as lines of JSON."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from trialmon_analyses.problems import Refusal

from .schema import Key

FORMAT = 1
MANIFEST, KEY = "manifest.json", "secret-key"
#: What the zip module and pydantic raise, according to which byte is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class Heading(BaseModel):
    """What every format, now and later, begins with."""

    format: int
    trialmon: str


class Manifest(Heading):
    made_at: datetime
    migrations: list[Key]
    #: Each table's columns, in the order of a line's values.
    tables: dict[str, list[str]]
    #: Of every other file in the zip.
    sha256: dict[str, str]


def entry_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def write_entry(archive: ZipFile, name: str, pieces: Iterable[bytes]) -> str:
    """Returns its checksum."""
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as entry:
        for piece in pieces:
            digest.update(piece)
            entry.write(piece)
    return digest.hexdigest()


def is_backup(file: Path) -> bool:
    try:
        with ZipFile(file) as archive:
            Heading.model_validate_json(archive.read(MANIFEST))
    except _DAMAGE:
        return False
    return True


def from_a_newer_release(heading: Heading) -> Refusal:
    return Refusal(
        f"The backup was made by a newer release of trialmon ({heading.trialmon})."
        " Install that release or a later one."
    )


def _checked(archive: ZipFile) -> Manifest:
    text = archive.read(MANIFEST)
    if (heading := Heading.model_validate_json(text)).format > FORMAT:
        raise from_a_newer_release(heading)
    manifest = Manifest.model_validate_json(text)
    for name in (KEY, *map(entry_of, manifest.tables)):
        with archive.open(name) as entry:
            digest = hashlib.file_digest(entry, "sha256")  # type: ignore[call-overload]
        if digest.hexdigest() != manifest.sha256[name]:
            raise BadZipFile(name)
    return manifest


@contextmanager
def opened(file: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Every checksum is tested first."""
    try:
        stream = file.open("rb")
    except OSError as error:
        raise Refusal(f"{file} cannot be read: {error.strerror}.") from None
    with stream:
        try:
            archive = ZipFile(stream)
            manifest = _checked(archive)
        except _DAMAGE:
            cause = f"{file} is damaged, or is not a backup of trialmon."
            raise Refusal(f"{cause} Nothing was restored.") from None
        yield archive, manifest
