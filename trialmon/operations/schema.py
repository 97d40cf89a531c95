"""The migrations that a database has had, beside those of this release."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Model

#: An app's label, and a migration's name.
Key = tuple[str, str]


def applied() -> list[Key]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def is_newer(migrations: Iterable[Key]) -> bool:
    return not set(migrations) <= MigrationLoader(None).disk_migrations.keys()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _in_order(migrations: Iterable[Key]) -> list[Migration]:
    graph, wanted = MigrationLoader(None).graph, set(migrations)
    every = dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
    return [graph.nodes[key] for key in every if key in wanted]


def models_after(migrations: Iterable[Key]) -> dict[str, type[Model]]:
    """By table: every model, as it was when just these had been applied."""
    state = ProjectState()
    for migration in _in_order(migrations):
        migration.mutate_state(state, preserve=False)
    models = state.apps.get_models(include_auto_created=True)
    return {
        each._meta.db_table: each for each in models if each._meta.managed and not each._meta.proxy
    }


def apply(migrations: Iterable[Key]) -> None:
    """To a database with no tables. No signal is sent, so nothing adds rows or triggers."""
    MigrationExecutor(connection).migrate([], [(each, False) for each in _in_order(migrations)])
