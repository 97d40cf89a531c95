"""`pytest --ds=tests.stack.settings` runs the server's tests on PostgreSQL and Redis."""

from tests.settings import *  # noqa: F403

# tests/conftest.py starts both, and fills in their ports.
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "USER": "trialmon",
        "NAME": "trialmon",
    }
}
REDIS_URL = "redis://127.0.0.1:0/0"
