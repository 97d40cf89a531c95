"""Demo trials are made by the same actions as real ones."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from trialmon.access.models import User
from trialmon.access.roles import AT_A_SITE, Role
from trialmon.ledger.uploads import upload
from trialmon.planning.actions import start_evaluation
from trialmon.trials.actions import create_trial, lock_protocol
from trialmon.trials.membership import add_member
from trialmon.trials.models import Member

SITES = ("North", "South", "East")


def address(role: Role) -> str:
    return f"{role.value}@demo.invalid"


def open_trial(name: str, notice: str, *, randomises: bool | None = None) -> Member:
    """A locked trial with a member in every role. Returns its statistician."""
    protocol = (Path(__file__).with_name("protocols") / f"{name}.toml").read_bytes()
    user = User.objects.get(email=address(Role.STATISTICIAN))
    member = create_trial(user=user, protocol=protocol, notice=notice)
    for role in Role:
        if role != Role.STATISTICIAN:
            site = SITES[0] if role in AT_A_SITE else ""
            add_member(member=member, email=address(role), role=role, site=site)
    lock_protocol(member=member, seen=1, randomises=randomises, acknowledged=True)
    if member.trial.protocol.scenarios:
        start_evaluation(member=member, version=member.trial.in_force)
    return member


def upload_rows(
    member: Member, rows: Iterable[Mapping[str, object]], *, replay: bool = False
) -> None:
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    upload(member=member, data=text.getvalue().encode(), replay=replay)
