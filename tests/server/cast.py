"""A locked trial with a member in each role, and short ways to act in it."""

from dataclasses import dataclass

from django.test import Client
from django.urls import reverse

from tests.protocols import EXAMPLES, alternating, as_csv, example
from trialmon.access.models import User
from trialmon.ledger.uploads import UnseenChanges, upload
from trialmon.trials.actions import create_trial, lock_protocol
from trialmon.trials.membership import add_member
from trialmon.trials.models import Member

__all__ = ["EXAMPLES", "SITE", "Cast", "alternating", "as_csv", "example"]
SITE = "North"


@dataclass
class Cast:
    trial_id: int

    @classmethod
    def of(cls, protocol, *, lock=True):
        user, _ = User.objects.get_or_create(email="statistician@example.org")
        member = create_trial(user=user, protocol=protocol.encode())
        for role in ("committee", "chair", "sponsor", "site"):
            site = SITE if role == "site" else ""
            add_member(member=member, email=f"{role}@example.org", role=role, site=site)
        if lock:
            lock_protocol(member=member, seen=1, acknowledged=True)
        return cls(member.trial_id)

    def member(self, role="statistician"):
        return Member.objects.current().get(trial=self.trial_id, role=role)

    @property
    def trial(self):
        return self.member().trial

    @property
    def looks(self):
        return list(self.trial.looks.order_by("id"))

    def upload(self, data, **options):
        """Upload a file, confirming any changes if there is a reason."""
        try:
            return upload(member=self.member(), data=data, **options)
        except UnseenChanges as unseen:
            if "reason" not in options:
                raise
            return upload(
                member=self.member(), data=data, seen=unseen.proposal.fingerprint, **options
            )

    def client(self, role="statistician"):
        client = Client()
        client.force_login(self.member(role).user)
        return client

    def url(self, name, *keys):
        return reverse(name, args=[self.trial.public_id, *keys])

    def page(self, name, *keys, role="statistician", **query):
        response = self.client(role).get(self.url(name, *keys), query)
        assert response.status_code == 200
        return response.text

    def alerts(self, role="statistician"):
        return list(self.member(role).alerts.order_by("id"))
