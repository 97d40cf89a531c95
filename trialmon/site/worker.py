"""For `celery --app trialmon.site.worker worker`."""

import django

from .start import prepare

prepare()
django.setup()

from trialmon.background.celery import app  # noqa: E402

__all__ = ["app"]
