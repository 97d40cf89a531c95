import psycopg.errors
import pytest
from django import db

from trialmon.background.outage import is_outage


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        (psycopg.errors.DiskFull, db.OperationalError, True),
        # What PostgreSQL gives when a limit on a file's size keeps it from writing.
        (psycopg.errors.InternalError_, db.InternalError, True),
        (psycopg.errors.InFailedSqlTransaction, db.InternalError, False),
        (psycopg.errors.UniqueViolation, db.IntegrityError, False),
    ],
)
def test_a_database_that_cannot_write_is_told_from_a_fault_of_ours(theirs, ours, expected):
    error = ours()
    error.__context__ = theirs()
    assert is_outage(error) is expected
