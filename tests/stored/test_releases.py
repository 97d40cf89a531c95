"""What any release stored opens whole in this one. Never replace or remove one of these backups."""

from pathlib import Path

import pytest
from django.core.management import call_command

from tests.operations.installation import Installation

BACKUPS = sorted(Path(__file__).parent.glob("*.zip"))
DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.stack)]


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("backup", BACKUPS, ids=lambda each: each.stem)
def test_a_release_s_backup_restores_verifies_and_opens(backup, database, tmp_path, request):
    settings = {}
    if database == "postgresql":
        settings["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    installation = Installation(tmp_path / "data", **settings)
    installation.run("restore", backup)
    assert installation.run("verify").count("are intact") == 5
    said = installation.script("from tests.stored.opening import *; open_everything()")
    if backup == BACKUPS[-1]:
        assert "Empty: []" in said


@pytest.mark.django_db
def test_the_migrations_are_those_of_the_models():
    assert BACKUPS
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
