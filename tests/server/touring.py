"""Every address that shows a member something of a trial, with the trial's latest ids in it."""

from uuid import uuid4

from django.test import Client

from tests.firewall.routes import addresses
from trialmon.api.tokens import make_token
from trialmon.committee.models import Minutes, Review
from trialmon.imports.models import Upload
from trialmon.ledger.models import AdverseEventEntry
from trialmon.ledger.participants import visible_to
from trialmon.planning.models import Run
from trialmon_analyses.workbench import QUESTIONS

#: What makes a route do other work than it does when it is asked plainly.
VARIANTS = {
    "closed-report": ["coded=true", "safety_only=true"],
    "closed-report-pdf": ["coded=true"],
    "participants": ["pending", "q=12", "page=300"],
    "list_participants": ["limit=1000", "pending=true"],
    "list_treatments": ["limit=1000"],
    "list_looks": ["limit=1000"],
    "list_adverse_events": ["limit=1000"],
    "read_history": ["limit=1000"],
    "pharmacy": ["q=12"],
    "history": ["views"],
}


def keys_of(member):
    trial = member.trial

    def latest(rows, field="public_id", most=1):
        return list(rows.order_by("-id").values_list(field, flat=True)[:most])

    return {name: [] for name in ("alert_id", "token_id", "sketch_id", "uidb64", "token")} | {
        "member_id": latest(trial.members),
        "webhook_id": latest(member.webhooks),
        "concern_id": latest(trial.concerns),
        "trial_id": [trial.public_id],
        "look_id": latest(trial.looks.filter(kind="planned")),
        "review_id": latest(Review.objects.filter(trial=trial), most=2),
        "minutes_id": latest(Minutes.objects.filter(trial=trial)),
        "run_id": latest(Run.objects.filter(version__trial=trial)),
        "upload_id": latest(Upload.objects.filter(by__trial=trial)),
        "identity": latest(AdverseEventEntry.objects.filter(trial=trial), "identity"),
        "number": [trial.in_force.number],
        "slug": [next(iter(QUESTIONS))],
    }


def tour(member):
    """A name for each address, and the address. The member may not be able to open them all."""
    person = visible_to(member).first()
    for name, at, address in addresses(keys_of(member)):
        for query in ["", *VARIANTS.get(name, [])]:
            label = name + f" #{at + 1}" * bool(at) + f"?{query}" * bool(query)
            yield label, f"{address}?id={person}&{query}"


def client_of(member):
    secret = make_token(user=member.user, name=str(uuid4()), days=1)
    client = Client(headers={"Authorization": f"Bearer {secret}", "Host": "localhost"})
    client.force_login(member.user)
    return client
