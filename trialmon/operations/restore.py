"""Filling an empty installation from a backup, in one transaction that includes the migrations."""

import os
from collections.abc import Iterable
from io import BufferedReader
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import Error, connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from trialmon.access.models import User
from trialmon.trials.models import Trial
from trialmon_analyses.problems import Problem, Refusal

from . import schema
from .archive import KEY, Manifest, entry_of, from_a_newer_release, opened
from .backup import replacing
from .models import Heartbeat, Probe, Silence
from .rows import fields_of, load
from .starting import refuse_unusable_database, running_parts

Models = dict[str, type[Model]]


def _models_of(manifest: Manifest) -> Models:
    if schema.is_newer(manifest.migrations):
        raise from_a_newer_release(manifest)
    models = schema.models_after(manifest.migrations)
    expected = {table: sorted(fields_of(model)) for table, model in models.items()}
    if expected != {table: sorted(columns) for table, columns in manifest.tables.items()}:
        raise Refusal(
            "The backup's tables are not those that its migrations make here."
            f" Restore it with the release that made it ({manifest.trialmon})."
        )
    return models


def _for_each(statement: str, tables: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(statement.format(connection.ops.quote_name(table)))


def _check_keys(when: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET CONSTRAINTS ALL {when}")


def _drop_empty_tables() -> None:
    """A migrated installation that nobody has used counts as empty."""
    existing = set(connection.introspection.table_names())
    if any(each._meta.db_table in existing and each.objects.exists() for each in (User, Trial)):
        raise Refusal(
            "This installation already has accounts or trials. Restore into an empty one: set"
            " TRIALMON_DATA to a new folder, and DATABASE_URL, if you use it, to a new database."
        )
    if running := running_parts():
        raise Refusal(f"Stop every part before restoring. One is running: {running[0]}.")
    ours = {*schema.models_after(schema.applied()), MigrationRecorder.Migration._meta.db_table}
    cascade = " CASCADE" * (connection.vendor == "postgresql")
    _for_each("DROP TABLE {}" + cascade, ours & existing)


def _fill(archive: ZipFile, manifest: Manifest, models: Models) -> None:
    _check_keys("DEFERRED")
    # A migration may have added rows, which the backup has as well.
    _for_each("DELETE FROM {}", models)
    for table, model in models.items():
        with archive.open(entry_of(table)) as entry:
            try:
                load(model, manifest.tables[table], BufferedReader(entry))  # type: ignore[type-var]
            except Error as error:
                raise _rejected(error, f"a row of {table}") from None
    connection.check_constraints()
    # PostgreSQL will not migrate a table that has checks outstanding.
    _check_keys("IMMEDIATE")
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    if connection.vendor == "postgresql":
        _for_each("ANALYZE {}", models)


def _rejected(error: Error, what: str) -> Refusal:
    """The error's own words may quote a row."""
    cause = error.__cause__ or error
    kind = getattr(cause, "sqlite_errorname", type(cause).__name__)
    return Refusal(f"The database would not take {what} ({kind}). Nothing was restored.")


def _keep_key(key: bytes) -> None:
    if "SECRET_KEY" not in os.environ:
        with replacing(settings.DATA_FOLDER / KEY) as stream:
            stream.write(key)


def restore(file: Path) -> Manifest:
    refuse_unusable_database()
    with opened(file) as (archive, manifest):
        models, key = _models_of(manifest), archive.read(KEY)
        if "SECRET_KEY" in os.environ and key != settings.SECRET_KEY.encode():
            cause = "It is not the backup's, on which the reports' codes for the arms depend."
            advice = f"Unset it, or set it to what this prints: unzip -p {file} {KEY}"
            raise Refusal(Problem("SECRET_KEY", f"{cause} {advice}"))
        try:
            # SQLite can migrate inside a transaction only if this was done before it began.
            with connection.constraint_checks_disabled(), transaction.atomic():
                _drop_empty_tables()
                schema.apply(manifest.migrations)
                _fill(archive, manifest, models)
                # This also puts the append-only triggers in place.
                call_command("migrate", verbosity=0)
                for of_the_old_processes in (Heartbeat, Probe, Silence):
                    of_the_old_processes._default_manager.all().delete()
                _keep_key(key)
        except Error as error:
            raise _rejected(error, "the backup") from None
        except OSError as error:
            raise Refusal(f"Nothing was restored: {error.strerror}.") from None
    return manifest
