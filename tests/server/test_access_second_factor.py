import re
from base64 import b32decode
from datetime import UTC, datetime

import pytest
import time_machine
from django import forms
from django.test import Client

from tests.protocols import one_arm, treated
from tests.server.accounts import (
    EMAIL,
    PASSWORD,
    ada,
    choose_password,
    client_of,
    code,
    give_second_factor,
    is_signed_in,
    letters,
    sign_in,
)
from tests.server.caller import Caller, ok, problems
from tests.server.cast import Cast
from trialmon.access.by_command import reset_second_factor
from trialmon.access.identity import IdentityForm
from trialmon.access.models import User
from trialmon.access.passwords import password_path
from trialmon.trials.membership import require_second_factor
from trialmon.trials.models import Member
from trialmon_analyses.problems import Refusal


@pytest.fixture(autouse=True)
def clock():
    # RFC 6238, appendix B: at this time, the code of accounts.KEY ends in 279037.
    with time_machine.travel(datetime(2033, 5, 18, 3, 33, 20, tzinfo=UTC), tick=False) as clock:
        yield clock


def enters(given):
    client = Client()
    sign_in(client)
    client.post("/sign-in/code/", {"code": given})
    return is_signed_in(client)


def test_setting_up_takes_the_password_and_a_code_and_signs_out_others(workers):
    user, path = ada(), "/account/second-factor/"
    here, there = client_of(user), client_of(user)
    key, other = (re.search(r"<code>(.*)</code>", each.get(path).text)[1] for each in (here, there))
    assert key != other
    right = code(key=b32decode(key.replace(" ", "")))
    assert "not your password" in here.post(path, {"password": "no", "first_code": right}).text
    assert "clock" in here.post(path, {"password": PASSWORD, "first_code": "x"}).text
    shown = here.post(path, {"password": PASSWORD, "first_code": right}).text
    assert len(set(re.search(r"<pre>(.*)</pre>", shown, re.S)[1].split())) == 10
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert here.get(path).url == "/account/"
    assert not enters(right)
    assert "was set up" in letters(workers)[0].subject


def test_each_code_signs_in_once():
    recovery = give_second_factor(ada())
    assert [enters("279 037"), enters("279037"), enters(code(2))] == [True, False, False]
    assert [enters(recovery[0].upper()), enters(recovery[0])] == [True, False]


def test_the_password_alone_opens_nothing_and_is_soon_forgotten(clock):
    give_second_factor(ada())
    client, sent = Client(), {"username": EMAIL, "password": PASSWORD, "next": "/account/"}
    assert client.post("/sign-in/code/", {"code": code()}).url == "/sign-in/"
    assert client.post("/sign-in/", sent).url == "/sign-in/code/"
    assert not is_signed_in(client)
    clock.shift(601)
    assert client.post("/sign-in/code/", {"code": code()}).url == "/sign-in/"
    client.post("/sign-in/", sent)
    assert client.post("/sign-in/code/", {"code": code()}).url == "/account/"


def test_a_reset_link_does_not_skip_the_code():
    user, client = ada(), Client()
    give_second_factor(user)
    assert choose_password(client, password_path(user)).url == "/sign-in/code/"
    assert not is_signed_in(client)
    client.post("/sign-in/code/", {"code": code()})
    assert is_signed_in(client)


def test_wrong_codes_are_limited_by_the_quarter_hour_and_the_day(clock):
    give_second_factor(ada())
    for _ in range(4):
        assert not any(enters(each) for each in [*["wrong"] * 5, code()])
        clock.shift(15 * 60)
    assert not enters(code())
    clock.shift(23 * 3600)
    assert enters(code())


def test_signing_takes_a_fresh_code_which_a_slip_does_not_use_up(rf):
    class Signing(IdentityForm):
        reason = forms.CharField()

    request = rf.post("/")
    request.user = ada()
    give_second_factor(request.user)

    def wrong(**changed):
        sent = {"password": PASSWORD, "code": code(), "reason": "Agreed"} | changed
        return set(Signing(sent, asked_by=request).errors)

    assert (wrong(reason=""), wrong(password="no")) == ({"reason"}, {"password"})
    assert (wrong(code=""), wrong(), wrong()) == ({"code"}, set(), {"code"})


def test_new_recovery_codes_and_removal_take_the_password_and_a_code():
    user = ada()
    old, client = give_second_factor(user), client_of(user)
    for path in ("/account/second-factor/codes/", "/account/second-factor/remove/"):
        assert "is wrong" in client.post(path, {"password": PASSWORD, "code": "x"}).text
    client.post("/account/second-factor/codes/", {"password": PASSWORD, "code": old[0]})
    assert not enters(old[1])
    client.post("/account/second-factor/remove/", {"password": PASSWORD, "code": code()})
    assert is_signed_in(client)
    assert sign_in(Client()).url == "/"


def test_a_trial_that_requires_it_is_shut_to_pages_and_tokens_without_it(workers):
    cast = Cast.of(one_arm())
    early = Caller(cast, "committee")
    with pytest.raises(Refusal, match="your own"):
        require_second_factor(member=cast.member(), required=True)
    give_second_factor(cast.member().user)
    letters(workers)
    cast.client().post(cast.url("require-second-factor"), {"required": "yes"})
    assert "Required a second factor" in cast.trial.events.filter(closed=False).last().summary
    assert len(letters(workers)) == cast.trial.members.count() - 1
    User.objects.filter(password__startswith="!").update(password="accepted")
    assert "Shut out" in cast.page("members")

    shut = cast.client("committee").get(cast.url("dashboard"))
    assert (shut.status_code, "requires a second factor" in shut.text) == (403, True)
    assert not Member.objects.open_to(cast.member("committee").user)
    assert problems(early.get(), 404)
    assert ok(early.get("/api/v1/trials"))["items"] == []

    give_second_factor(cast.member("committee").user)
    late, browser = Caller(cast, "committee"), cast.client("committee")
    assert browser.get(cast.url("dashboard")).status_code == 200
    assert (early.get().status_code, late.get().status_code) == (404, 200)

    reset_second_factor("committee@example.org")
    assert not is_signed_in(browser)
    assert problems(late.get(), 404)
    cast.client().post(cast.url("require-second-factor"), {"required": "no"})
    ok(early.get())
    assert "committee@example.org was reset by" in cast.page("history", role="sponsor")


def test_no_list_shows_a_signal_of_a_trial_that_is_shut(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10))
    workers()
    client, lists = cast.client("committee"), ["/", "/alerts/"]
    assert all("Look 1" in client.get(path).text for path in lists)
    give_second_factor(cast.member().user)
    require_second_factor(member=cast.member(), required=True)
    assert [path for path in lists if "Look 1" in client.get(path).text] == []
    assert "requires a second factor" in client.get("/").text
