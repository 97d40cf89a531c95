"""Passwords, limits on tries, the idle time-out and administrators."""

import logging
from datetime import UTC, datetime

import pytest
import time_machine
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.http import Http404, HttpResponse
from django.test import Client

from tests.protocols import one_arm
from tests.server.accounts import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    ada,
    choose_password,
    client_of,
    is_signed_in,
    letters,
    sign_in,
)
from tests.server.caller import Caller, ok
from tests.server.cast import Cast
from trialmon.access import by_command
from trialmon.access.administering import administrator_page
from trialmon.access.models import Tally, User
from trialmon.access.passwords import ChoosePassword, password_path
from trialmon.access.throttle import address_of
from trialmon_analyses.problems import Refusal

MINUTE = 60
REFRESH = {"headers": {"Trialmon-Refresh": "1"}}


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC), tick=False) as clock:
        yield clock


def fail(times, email=EMAIL):
    for number in range(times):
        assert "is wrong" in sign_in(Client(), "no", email, REMOTE_ADDR=f"192.0.2.{number}").text


@pytest.mark.parametrize("email", [EMAIL, "nobody@example.org"])
def test_an_account_is_throttled_alike_whether_or_not_it_exists(email, clock):
    ada()
    fail(10, email)
    clock.shift(5 * MINUTE + 1)
    refused = sign_in(Client(), email=email.upper()).text
    assert "Too many failed sign-ins to this account. Try again in 10\xa0minutes." in refused
    clock.shift(10 * MINUTE)
    assert (sign_in(Client(), email=email).status_code == 302) == (email == EMAIL)


def test_behind_a_proxy_each_client_is_counted_apart(settings):
    settings.PROXY = "127.0.0.1"
    ada()

    def from_client(address, email=EMAIL):
        return sign_in(Client(), email=email, headers={"X-Forwarded-For": address})

    for number in range(30):
        from_client("192.0.2.99", f"{number}@example.org")
    assert "from your network" in from_client("192.0.2.1, 192.0.2.99").text
    assert from_client("192.0.2.1").status_code == 302


def test_an_address_is_throttled_whatever_header_it_sends(clock):
    ada()
    for number in range(30):
        claimed = {"X-Forwarded-For": f"192.0.2.{number}"}
        sign_in(Client(), email=f"{number}@example.org", headers=claimed, REMOTE_ADDR="192.0.2.99")
    assert "from your network" in sign_in(Client(), REMOTE_ADDR="192.0.2.99").text
    assert sign_in(Client(), REMOTE_ADDR="192.0.2.1").status_code == 302
    clock.shift(16 * MINUTE)
    fail(1)
    assert Tally.objects.count() == 2


@pytest.mark.parametrize(
    ("address", "counted"),
    [("2001:db8::1:2", "2001:db8::/64"), ("::ffff:192.0.2.1", "192.0.2.1"), ("", "")],
)
def test_a_network_of_ipv6_is_one_address(rf, address, counted):
    assert address_of(rf.get("/", REMOTE_ADDR=address)) == counted


def test_right_passwords_are_not_counted():
    ada()
    assert {sign_in(Client()).status_code for _ in range(31)} == {302}


def test_a_stranger_shuts_out_neither_a_known_browser_nor_a_reset(workers):
    ada()
    known, new = Client(), Client()
    sign_in(known)
    known.post("/sign-out/")
    fail(10)
    assert sign_in(known).status_code == 302
    assert "Too many" in sign_in(new).text
    new.post("/password/", {"email": EMAIL})
    choose_password(new, letters(workers)[0].body)
    assert is_signed_in(new)
    assert not is_signed_in(known)
    assert "Too many" in sign_in(known, NEW_PASSWORD).text
    for _ in range(10):
        assert "is wrong" in sign_in(new, "no").text
    assert "Too many" in sign_in(new, NEW_PASSWORD).text


def test_a_reset_answers_alike_sends_nothing_itself_and_is_limited(workers, mailoutbox):
    ada()
    answers = [
        Client().post("/password/", {"email": email}, follow=True).text
        for email in [EMAIL.upper(), "nobody@example.org"] * 5
    ]
    assert len(set(answers)) == 1
    assert (mailoutbox, list(workers.sent)) == ([], [])
    assert "Too many links" in Client().post("/password/", {"email": EMAIL}).text
    assert [each.to for each in letters(workers)] == [[EMAIL]] * 3


def test_changing_a_password_takes_the_old_one_and_signs_out_others(workers):
    user = ada()
    here, there = client_of(user), client_of(user)

    def change(old, new=NEW_PASSWORD):
        sent = {"password": old, "new_password1": new, "new_password2": new}
        return here.post("/account/password/", sent, follow=True).text

    assert "not your password" in change("no")
    assert "too short" in change(PASSWORD, "brief")
    assert "is changed" in change(PASSWORD)
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert "was changed" in letters(workers)[0].subject
    for _ in range(4):
        change("no")
    assert "Too many wrong passwords" in change(NEW_PASSWORD, PASSWORD)


def test_only_what_a_person_does_puts_off_the_time_out(clock):
    client = client_of(ada())
    for _ in range(3):
        assert is_signed_in(client)
        clock.shift(29 * MINUTE)
    assert is_signed_in(client, **REFRESH)
    clock.shift(2 * MINUTE)
    answer = client.get("/account/", follow=True)
    assert answer.redirect_chain == [("/sign-in/?next=/account/", 302)]
    assert "You were signed out" in answer.text


def test_the_session_is_written_once_a_minute_at_most(clock):
    client, written = client_of(ada()), set()
    for _ in range(20):
        client.get("/account/")
        written.add(Session.objects.get().expire_date)
        clock.shift(5)
    assert len(written) == 2


def test_an_error_puts_no_link_in_the_log(monkeypatch, caplog):
    path = password_path(ada())
    monkeypatch.setattr(ChoosePassword, "get_user", lambda *_: int(path))
    assert Client(raise_request_exception=False).get(path).status_code == 500
    (console,) = [each for each in logging.root.handlers if each.name == "console"]
    written = "".join(map(console.format, caplog.records))
    assert "ValueError" in written
    assert path.split("/")[-2] not in written


def test_the_api_answers_while_its_counter_is_down(monkeypatch, caplog):
    def down(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(cache, "add", down)
    ok(Caller(Cast.of(one_arm())).get())
    assert "not counted" in caplog.text


def test_the_command_makes_promotes_and_revokes_an_administrator(rf):
    cast, client, request = Cast.of(one_arm()), Client(), rf.get("/")
    page = administrator_page(lambda _: HttpResponse("in"))
    choose_password(client, by_command.make_administrator(EMAIL.upper()))
    assert "administrator of this server" in client.get("/account/").text
    assert client.get(cast.url("dashboard")).status_code == 404
    by_command.revoke_administrator(EMAIL)
    request.user = User.objects.get(email=EMAIL)
    with pytest.raises(Http404):
        page(request)
    assert "/password/" not in by_command.make_administrator(EMAIL)
    request.user.refresh_from_db()
    assert page(request).text == "in"


@pytest.mark.parametrize(
    ("email", "act", "cause"),
    [
        ("ada", by_command.make_account, "not an email address"),
        ("nobody@example.org", by_command.reset_second_factor, "no account"),
        (EMAIL, by_command.reset_second_factor, "no second factor"),
        (EMAIL, by_command.revoke_administrator, "not an administrator"),
    ],
)
def test_the_command_refuses_with_the_cause(email, act, cause):
    ada()
    with pytest.raises(Refusal, match=cause):
        act(email)
    assert list(User.objects.values_list("is_administrator", flat=True)) == [False]


def test_the_command_makes_an_ordinary_account_that_can_create_a_trial():
    client = Client()
    choose_password(client, by_command.make_account(EMAIL))
    assert client.get("/trials/new/").status_code == 200
    assert client.get("/status/").status_code == 404
    assert "/password/" not in by_command.make_account(EMAIL)
