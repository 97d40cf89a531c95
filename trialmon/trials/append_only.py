"""Rows that the database itself refuses to change or delete."""

from typing import Any

from django.apps import AppConfig
from django.db import connections, models

REFUSAL = "this table is append-only"


class AppendOnly(models.Model):
    class Meta:
        abstract = True


def _triggers(vendor: str, table: str) -> list[str]:
    if vendor == "sqlite":
        return [
            f"CREATE TRIGGER IF NOT EXISTS {table}_no_{verb} BEFORE {verb} ON {table}"
            f" BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            for verb in ("update", "delete")
        ]
    return [
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS"
        f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        f"CREATE OR REPLACE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE ON {table}"
        " FOR EACH ROW EXECUTE FUNCTION refuse_change()",
    ]


def install_triggers(app_config: AppConfig, using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers when it rebuilds the table."""
    connection = connections[using]
    existing = connection.introspection.table_names()
    tables = [
        each._meta.db_table for each in app_config.get_models() if issubclass(each, AppendOnly)
    ]
    with connection.cursor() as cursor:
        for table in set(tables) & set(existing):
            for statement in _triggers(connection.vendor, table):
                cursor.execute(statement)
