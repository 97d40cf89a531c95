import json
from hashlib import sha256
from zipfile import ZipFile

import pytest

from tests.operations.installation import PREAMBLE, Installation

pytestmark = pytest.mark.stack
SCRIPTS = "from tests.operations.scripts import *\n"


def call(installation, name):
    return installation.script(f"{SCRIPTS}{name}()")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    made = Installation(tmp_path_factory.mktemp("original"))
    call(made, "fill")
    made.backup = tmp_path_factory.mktemp("backups") / "trialmon.zip"
    made.run("backup", made.backup)
    made.contents = call(made, "print_contents")
    return made


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, tmp_path):
    """Makes empty installations on one kind of database."""

    def make(name):
        if request.param == "sqlite":
            return Installation(tmp_path / name)
        url = request.getfixturevalue("postgres").new_database()
        return Installation(tmp_path / name, DATABASE_URL=url)

    return make


def test_everything_comes_back_exactly_on_either_database(original, empty, tmp_path):
    restored = empty("restored")
    restored.run("manage", "migrate")
    restored.run("restore", original.backup)
    assert call(restored, "print_contents") == original.contents
    key = restored.folder / "secret-key"
    assert key.read_text() == (original.folder / "secret-key").read_text()
    assert (original.backup.stat().st_mode | key.stat().st_mode) & 0o077 == 0
    assert list(original.backup.parent.iterdir()) == [original.backup]

    restored.run("backup", tmp_path / "again.zip")
    back = Installation(tmp_path / "back")
    back.run("restore", tmp_path / "again.zip")
    assert call(back, "print_contents") == original.contents

    assert "already has accounts" in restored.run("restore", original.backup, status=2)
    call(restored, "go_on")
    assert restored.run("verify").count("are intact") == 9


def test_a_backup_taken_while_writes_go_on_verifies(empty, tmp_path):
    live, restored = empty("live"), empty("restored")
    live.run("manage", "migrate")
    count = "from trialmon.ledger.models import Batch; print(Batch.objects.count())"
    with live.started("-c", f"{PREAMBLE}{SCRIPTS}write_for_ever()") as writer:
        assert writer.first_line == "Writing\n"
        live.run("backup", tmp_path / "live.zip")
        assert writer.poll() is None
    restored.run("restore", tmp_path / "live.zip")
    assert 1 < int(restored.script(count)) < int(live.script(count))
    assert "are intact" in restored.run("verify")


def test_an_older_backup_is_restored_as_it_was_and_then_migrated(original, empty, tmp_path):
    older = Installation(tmp_path / "older")
    older.run("restore", original.backup)
    # Django's own history has a column that was later dropped. And an app is yet to come.
    older.run("manage", "migrate", "contenttypes", "0001")
    older.run("manage", "migrate", "operations", "zero")
    older.run("backup", tmp_path / "older.zip")
    with ZipFile(tmp_path / "older.zip") as archive:
        tables = json.loads(archive.read("manifest.json"))["tables"]
    assert "name" in tables["django_content_type"]
    assert "operations_heartbeat" not in tables
    restored = empty("restored")
    restored.run("restore", tmp_path / "older.zip")
    restored.run("manage", "migrate", "--check")
    assert call(restored, "print_contents") == original.contents


def rewritten(backup, copy, change):
    """With checksums that agree."""
    with ZipFile(backup) as source, ZipFile(copy, "w") as target:
        files = {name: source.read(name) for name in source.namelist()}
        manifest = json.loads(files.pop("manifest.json"))
        change(manifest, files)
        manifest["sha256"] = {name: sha256(data).hexdigest() for name, data in files.items()}
        for name, data in {**files, "manifest.json": json.dumps(manifest)}.items():
            target.writestr(name, data)
    return copy


def test_a_restore_that_fails_late_leaves_nothing(original, empty, tmp_path):
    def lose_the_members(_, files):
        files["tables/trials_member.jsonl"] = b""

    target = empty("target")
    target.run("manage", "migrate")
    before, key = call(target, "print_contents"), (target.folder / "secret-key").read_text()
    broken = rewritten(original.backup, tmp_path / "broken.zip", lose_the_members)
    assert "Nothing was restored" in target.run("restore", broken, status=2)
    assert call(target, "print_contents") == before
    assert (target.folder / "secret-key").read_text() == key


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest, _: manifest.update(format=2, tables="reshaped"),
        lambda manifest, _: manifest["migrations"].append(["trials", "0999_later"]),
    ],
)
def test_a_newer_backup_is_refused(original, tmp_path, change):
    target, newer = Installation(tmp_path / "a"), rewritten(original.backup, tmp_path / "b", change)
    assert "newer release" in target.run("restore", newer, status=2)
    assert call(target, "print_tables") == "[]\n"


def test_the_wrong_key_or_file_is_refused(original, tmp_path):
    keyed = Installation(tmp_path / "keyed", SECRET_KEY="another key")
    assert "SECRET_KEY: It is not the backup's" in keyed.run("restore", original.backup, status=2)
    assert "is empty" in keyed.run("backup", tmp_path / "nothing.zip", status=2)
    assert "no secret key" in Installation(tmp_path / "typo").run("backup", "b.zip", status=2)
    assert "is not a backup" in original.run("backup", original.folder / "secret-key", status=2)
    assert "cannot be written" in original.run("backup", tmp_path / "no" / "b.zip", status=2)
    assert [each.name for each in tmp_path.iterdir()] == ["keyed"]


def test_a_full_disk_leaves_the_last_backup_as_it_was(original):
    before = original.backup.read_bytes()
    said = original.script(
        "import resource, sys; from trialmon.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))\n"
        f"sys.exit(main(['backup', '{original.backup}']))",
        status=2,
    )
    assert "cannot be written: File too large" in said
    assert original.backup.read_bytes() == before
    assert list(original.backup.parent.iterdir()) == [original.backup]
