"""Fills an empty installation with simulated trials, and prints them and the queues as JSON."""

import json
import secrets
import sys

import numpy as np
from django.conf import settings

from tests.protocols import as_csv, example
from trialmon.site.start import set_up

ARMS = ("new", "standard")
ROLES = ("statistician", "committee", "sponsor", "site")
#: A trial takes no more participants than this in the soak, and so never reaches its last look.
MOST_ADDED = 400


def planned_looks(size: int) -> list[int]:
    """The first is held at the start. Others follow closely, so that the workers have work."""
    return [*range(size, size + 30, 3), size + MOST_ADDED + 100]


def _protocol(number: int, size: int, randomises: bool) -> bytes:
    plan = ("every = 100\nfinal = 500", f"at = {planned_looks(size)}")
    text = example("five-looks", ("Two arms, five looks", f"Simulated trial {number}"), plan)
    return (text + '\n[allocation]\nplugin = "permuted_blocks"\n' * randomises).encode()


def _file(number: int, size: int) -> bytes:
    responded = np.random.default_rng(number).random(size) < 0.3
    rows = ((f"S{n}", ARMS[n % 2], int(responded[n]), f"Site {n % 9}") for n in range(size))
    return as_csv(rows, "participant,arm,response,site")


def seed(trials: int, size: int, teams: int) -> list[dict]:
    """A team is an account in each role, and the trials that they share."""
    from django.contrib.auth.hashers import make_password
    from django.core.management import call_command

    from trialmon.access.models import User
    from trialmon.api.tokens import make_token
    from trialmon.ledger.uploads import upload
    from trialmon.trials.actions import create_trial, lock_protocol
    from trialmon.trials.membership import add_member

    call_command("migrate", verbosity=0)
    password, made = secrets.token_hex(), []
    hashed = make_password(password)
    for team in range(teams):
        emails = {role: f"{role}{team}@soak.invalid" for role in ROLES}
        user, *_ = (User.objects.create(email=each, password=hashed) for each in emails.values())
        own = []
        for number in range(team, trials, teams):
            randomises = len(own) % 2 == 0
            member = create_trial(user=user, protocol=_protocol(number, size, randomises))
            for role in ROLES[1:]:
                site = "Site 0" if role == "site" else ""
                add_member(member=member, email=emails[role], role=role, site=site)
            lock_protocol(member=member, seen=1)
            upload(member=member, data=_file(number, size))
            trial = member.trial
            own.append({"id": str(trial.public_id), "number": trial.pk, "randomises": randomises})
        token = make_token(user=user, name="Soak", days=7)
        made.append({"emails": emails, "password": password, "token": token, "trials": own})
    return made


if __name__ == "__main__":
    set_up()
    print(json.dumps([seed(*map(int, sys.argv[1:])), list(settings.QUEUES)]))
