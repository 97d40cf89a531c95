"""What is run inside an installation that was restored from a release's backup."""

import pytest
from django.apps import apps
from django.test import Client
from django.urls import reverse

from tests.stored.simulating import PASSWORD
from trialmon.committee.models import Minutes, Review
from trialmon.trials.models import Amendment, Trial
from trialmon.trials.seals import Sealed

PAGES = ["dashboard", "looks", "protocol", "design", "members", "history", "reviews", "open-report"]


def open_everything():
    client = Client(SERVER_NAME="localhost")
    signed_in = {"username": "statistician@example.org", "password": PASSWORD}
    assert client.post(reverse("sign-in"), signed_in).status_code == 302
    addresses = ["/", reverse("alerts"), reverse("tokens")]
    for trial in Trial.objects.all():
        addresses += [reverse(name, args=[trial.public_id]) for name in [*PAGES, "export-csv"]]
        for look in trial.looks.filter(kind="planned"):
            names = ("look", "closed-report", "look-zip")
            addresses += [reverse(name, args=[trial.public_id, look.public_id]) for name in names]
    addresses += [
        each.get_absolute_url() for each in (*Review.objects.all(), *Amendment.objects.all())
    ]
    assert {each: client.get(each).status_code for each in addresses} == dict.fromkeys(
        addresses, 200
    )

    # Under a uniform prior, P(rate > 1/2 | s of 10) is P(Binomial(11, 1/2) <= s).
    looks = Trial.objects.earliest("id").looks.order_by("id")
    assert [each.metrics["rate.high"] for each in looks] == pytest.approx(
        [1981 / 2048, 1816 / 2048]
    )
    assert bytes(Minutes.objects.get().content) == b"\0\xff"
    sealed = (each for each in apps.get_models() if issubclass(each, Sealed))
    print("Empty:", [each.__name__ for each in sealed if not each.objects.exists()])
