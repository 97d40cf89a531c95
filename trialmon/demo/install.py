"""The demo's accounts, with new passwords at every start, and its trials, made once."""

import secrets

from django.db import transaction

from trialmon.access.models import User
from trialmon.access.roles import Role
from trialmon.alerts.models import Email
from trialmon_analyses.problems import Refusal

from .building import address
from .trials import DEMOS


def install_demo() -> list[tuple[str, str, str]]:
    """Each role, with its email address and password."""
    if User.objects.exists() and not User.objects.filter(email=address(Role.STATISTICIAN)).exists():
        raise Refusal("This database has real accounts, so the demo will not be added to it.")
    accounts = [(role.label, address(role), secrets.token_hex(6)) for role in Role]
    with transaction.atomic():
        is_new = not User.objects.exists()
        for _, email, password in accounts:
            user, _ = User.objects.get_or_create(email=email)
            user.set_password(password)
            user.save()
        if is_new:
            for build in DEMOS:
                build()
            # Nobody is there to be invited.
            Email.objects.all().delete()
    return accounts
