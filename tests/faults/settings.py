"""The product's own settings, and the gates at which a test can stop its processes."""

from trialmon.site.settings import *  # noqa: F403

INSTALLED_APPS += ["tests.faults.gates.Gates"]  # noqa: F405
