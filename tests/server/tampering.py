"""Changing rows behind the server's back, as someone with the database's password could."""

from django.db import connection


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


def unguard(*tables):
    """Drops the triggers that keep these tables append-only, and the checks of foreign keys."""
    if connection.vendor == "postgresql":
        sql("SET LOCAL session_replication_role = replica")
        return
    for table in tables:
        for verb in ("update", "delete"):
            sql(f"DROP TRIGGER IF EXISTS {table._meta.db_table}_no_{verb}")


def swap(table, column, first, second):
    for old, new in ((first, 10**9), (second, first), (10**9, second)):
        sql(f"UPDATE {table._meta.db_table} SET {column} = %s WHERE {column} = %s", new, old)
