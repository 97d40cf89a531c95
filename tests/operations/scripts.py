"""What the tests of backups run inside an installation."""

import itertools
import json
from datetime import UTC, datetime
from hashlib import sha256

from django.apps import apps
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.models import JSONField, Value

from tests.protocols import as_csv, one_arm, treated
from tests.server.cast import Cast
from trialmon.access.models import User
from trialmon.background.celery import app
from trialmon.demo.install import install_demo
from trialmon.imports.models import Content, Upload
from trialmon.planning.models import Run
from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Trial

AWKWARD = "tab\t newline\n\r backslash\\N \"quotes' %s \u2028 é 😀"
FLOATS = [0.1 + 0.2, 5e-324, 1.7976931348623157e308, float("inf")]


def _work_in_this_process():
    for name, task in app.tasks.items():
        if name.startswith("trialmon."):
            task.delay = task if name.startswith("trialmon.looks.") else lambda *_: None


def fill():
    """The demo's trials with their looks, and values that a careless format would change."""
    call_command("migrate", verbosity=0)
    _work_in_this_process()
    install_demo()
    cast = Cast.of(one_arm())
    cast.upload(treated("1101101111" * 2))
    for number in FLOATS:
        upload = Upload.objects.create(
            by=cast.member(),
            name=AWKWARD,
            is_small=True,
            share_done=number,
            uploaded_at=datetime(2024, 2, 29, 23, 59, 59, 999_999, UTC),
            columns=Value(None, JSONField()),
            survey={"text": AWKWARD, "number": 0.1 + 0.2, "whole": 2**63 + 1},
        )
        Content.objects.create(upload=upload, data=bytes(range(256)) * 300)
    User.objects.create(pk=2**40, email="far@example.org")
    assert Run.objects.exists()


def write_for_ever():
    _work_in_this_process()
    cast = Cast.of(one_arm(("[10, 20, 40]", "[10, 20, 100000]")))
    for number in itertools.count():
        cast.upload(as_csv([(f"P{number}", "treated", number % 2)]))
        if number == 0:
            print("Writing", flush=True)


def _plain(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else repr(value)


def _as_text(row):
    """PostgreSQL's JSON keeps neither the order of keys nor the sign of zero."""
    text = json.dumps(row, sort_keys=True, default=_plain)
    return repr(json.loads(text, parse_float=lambda digits: float(digits) + 0.0))


def print_contents():
    """Through the ORM and today's models, so by another way than a backup takes."""
    for model in apps.get_models(include_auto_created=True):
        fields = model._meta.concrete_fields
        every = model._base_manager.values_list(*(each.attname for each in fields))
        rows = sorted(_as_text(row) for row in every)
        nulls = [
            every.filter(**{f"{each.name}__isnull": True}).count()
            for each in fields
            if isinstance(each, JSONField)
        ]
        print(model._meta.label, len(rows), nulls, sha256(str(rows).encode()).hexdigest())


def go_on():
    """Sequences give new ids, and the append-only tables refuse a change."""
    _work_in_this_process()
    assert User.objects.create(email="next@example.org").pk > 2**40
    trials = Trial.objects.count()
    Cast.of(one_arm()).upload(treated("1101101111"))
    assert Trial.objects.count() == trials + 1
    guarded = [each for each in apps.get_models() if issubclass(each, AppendOnly)]
    filled = [each._meta.db_table for each in guarded if each.objects.exists()]
    assert len(filled) > 4
    for table in filled:
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"UPDATE {table} SET id = id")
        except IntegrityError:
            continue
        raise AssertionError(table)


def print_tables():
    print(connection.introspection.table_names())
