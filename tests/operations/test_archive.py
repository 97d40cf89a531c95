import random

import pytest
from django.apps import apps
from django.db import connection

from trialmon.access.models import User
from trialmon.operations.archive import entry_of, opened
from trialmon.operations.backup import back_up
from trialmon.operations.rows import CODES, kind_of
from trialmon_analyses.problems import Refusal

NATIVE = ("Auto", "Boolean", "Char", "Float", "Integer", "JSON", "Slug", "Text")


@pytest.fixture
def backup(db, tmp_path):
    User.objects.create_user("someone@example.org")
    back_up(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def read(file):
    with opened(file) as (archive, manifest):
        return manifest, [archive.read(entry_of(table)) for table in manifest.tables]


def test_every_table_and_kind_of_field_is_covered(backup):
    assert {*read(backup)[0].tables, "django_migrations"} == {
        *connection.introspection.table_names()
    }
    kinds = {kind_of(each) for model in apps.get_models() for each in model._meta.concrete_fields}
    assert not [
        each for each in kinds - CODES.keys() if not each.removesuffix("Field").endswith(NATIVE)
    ]


def test_damage_is_refused_unless_it_changes_nothing(backup, tmp_path):
    whole, intact, chance, refusals = backup.read_bytes(), read(backup), random.Random(1), []
    for turn in range(200):
        data, at = bytearray(whole), chance.randrange(len(whole))
        data[at] ^= 1 << chance.randrange(8)
        (tmp_path / "damaged").write_bytes(data[:at] if turn % 10 == 0 else data)
        try:
            assert read(tmp_path / "damaged") == intact
        except Refusal as refusal:
            refusals.append(str(refusal))
    assert len(refusals) > 100
    assert all("is damaged" in each for each in refusals)
