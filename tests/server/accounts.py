"""People with passwords and authenticator apps, and short ways to sign in as them."""

import re

from django.core import mail
from django.test import Client
from django_otp.oath import totp

from trialmon.access import second_factor
from trialmon.access.models import User
from trialmon.background.sweeper import sweep

EMAIL, PASSWORD, NEW_PASSWORD = "ada@example.org", "seven green bottles", "eight maids a-milking"
KEY = b"12345678901234567890"


def ada():
    return User.objects.create_user(EMAIL, PASSWORD)


def code(steps=0, key=KEY):
    return f"{totp(key, drift=steps):06}"


def give_second_factor(user):
    """The recovery codes. The app's present code is left unused."""
    return second_factor.set_up(user=user, key=KEY.hex(), code=code(-1))


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def sign_in(client, password=PASSWORD, email=EMAIL, **request):
    return client.post("/sign-in/", {"username": email, "password": password}, **request)


def is_signed_in(client, **request):
    return client.get("/signed-in/", **request).status_code == 200


def letters(workers):
    """The emails sent since this was last asked."""
    sweep()
    workers()
    sent, mail.outbox = mail.outbox, []
    return sent


def choose_password(client, text):
    form = client.get(re.search(r"/password/\S+", text)[0]).url
    return client.post(form, dict.fromkeys(["new_password1", "new_password2"], NEW_PASSWORD))
