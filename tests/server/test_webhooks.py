import re
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from threading import Event

import pytest
import time_machine
from django.core import mail
from django.test import Client
from django.utils import timezone
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from tests.protocols import one_arm, treated
from tests.server.cast import Cast
from tests.server.receivers import administrator, hook, listening
from trialmon.alerts import transports
from trialmon.alerts.delivery import deliver, undelivered
from trialmon.alerts.models import AllowedOrigin, Post, Webhook
from trialmon.alerts.raising import Message, alert, email
from trialmon.alerts.webhooks import add_webhook, allow_origin, withdraw_origin
from trialmon.trials.membership import remove_member
from trialmon_analyses.problems import Refusal

NEWS = Message("News", 'Of "<b>é</b>"\non two lines')
ALLOWED = "https://hooks.example.org"


@pytest.fixture
def cast(workers):
    cast = Cast.of(one_arm())
    workers()
    mail.outbox.clear()
    return cast


@pytest.fixture
def receiver():
    with listening() as server:
        yield server


@pytest.fixture
def calls(monkeypatch):
    """Stands in for the HTTP call, so that nothing is sent."""
    made = []
    monkeypatch.setattr(transports, "post_to", lambda url, *_: made.append(url) or 200)
    return made


def test_the_standard_library_accepts_our_signature_and_no_other(cast, workers, receiver):
    secret = hook(cast.member("sponsor"), f"{receiver.origin}/in?key=1")
    alert([cast.member("sponsor")], NEWS, "/")
    workers()
    [(path, headers, body)] = receiver.got
    assert path == "/in?key=1"
    assert Verifier(secret).verify(body, headers)["data"]["text"] == NEWS.text
    with pytest.raises(WebhookVerificationError):
        Verifier(secret).verify(body.replace(b"News", b"Nows"), headers)


def test_a_webhook_says_what_the_email_does_and_never_the_signal(cast, workers, receiver):
    hook(cast.member("committee"), receiver.origin)
    cast.upload(treated("1" * 10))
    email([cast.member("committee")], NEWS, "/a-secret-link/")
    workers()
    [data] = [each["data"] for each in receiver.payloads]
    said = f"{data['trial']['title']}\n\n{data['text']}\n\n{data['url']}\n"
    assert said in [each.body for each in mail.outbox if each.to == ["committee@example.org"]]
    assert cast.looks[0].signal == "success"
    assert b"uccess" not in receiver.got[0][2]


@pytest.mark.parametrize(("status", "tries"), [(503, 2), (429, 2), (404, 1), (307, 1), (302, 1)])
def test_only_a_passing_fault_is_tried_again(cast, workers, later, receiver, status, tries):
    secret = hook(cast.member("sponsor"), f"{receiver.origin}/in")
    receiver.status = status
    alert([cast.member("sponsor")], NEWS, "/")
    workers()
    page = cast.page("webhooks", role="sponsor")
    assert ("has been given up" in page) == (tries == 1)
    assert "own words" not in page
    receiver.status = 200
    later()
    assert [path for path, *_ in receiver.got] == ["/in"] * tries
    assert len({(headers["webhook-id"], body) for _, headers, body in receiver.got}) == 1
    if tries > 1:
        assert Verifier(secret).verify(receiver.got[1][2], receiver.got[1][1])
    assert undelivered().webhooks.given_up == (tries == 1)


def test_the_waits_double_and_a_webhook_is_given_up_after_three_days(cast, receiver):
    hook(cast.member("sponsor"), receiver.origin)
    receiver.status, waits = 500, []
    with time_machine.travel(timezone.now(), tick=False) as clock:
        alert([cast.member("sponsor")], NEWS, "/")
        for _ in range(7):
            deliver()
            waits.append(round((Post.objects.get().due_at - timezone.now()).total_seconds()))
            clock.shift(waits[-1] + 1)
        clock.shift(timedelta(days=3))
        deliver()
    assert waits == [30, 60, 120, 240, 480, 900, 900]
    assert Post.objects.get().due_at is None


def test_a_receiver_that_hangs_delays_no_other(cast, workers, receiver):
    with listening() as hanging:
        all_through, released = Event(), []
        hanging.meanwhile = lambda _: released.append(all_through.wait(5))
        receiver.meanwhile = lambda _: len(receiver.got) == 3 and all_through.set()
        hook(cast.member("sponsor"), hanging.origin)
        hook(cast.member("sponsor"), receiver.origin)
        for _ in range(3):
            alert([cast.member("sponsor")], NEWS, "/")
        workers()
    assert released == [True] * 3


def test_a_trickling_answer_is_cut_off(cast, workers, receiver, monkeypatch):
    cut_off = Event()

    def trickle(request):
        with suppress(OSError):
            for _ in range(200):
                request.wfile.write(b"H")
                time.sleep(0.02)
            return
        cut_off.set()

    monkeypatch.setattr(transports, "TIMEOUT_SECONDS", 0.2)
    receiver.meanwhile, receiver.handle_error = trickle, lambda *_: None
    hook(cast.member("sponsor"), receiver.origin)
    alert([cast.member("sponsor")], NEWS, "/")
    workers()
    assert cut_off.wait(3)
    assert undelivered().webhooks.waiting == 1


def test_no_proxy_is_taken_from_the_environment(cast, workers, receiver, monkeypatch):
    with listening() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.origin)
        hook(cast.member(), receiver.origin)
        alert([cast.member()], NEWS, "/")
        workers()
    assert (len(receiver.got), proxy.got) == (1, [])


def test_no_host_is_allowed_by_default(cast, calls):
    with pytest.raises(Refusal, match="Ask an administrator"):
        add_webhook(member=cast.member(), url=ALLOWED)


def test_addresses_that_only_resemble_an_allowed_one_are_refused(cast, calls):
    allow_origin(user=administrator(), origin="hooks.example.org")
    for url in [
        "http://hooks.example.org/",
        "HTTPS://hooks.example.org/",
        "https://HOOKS.example.org/",
        "https://hooks.example.org:8443/",
        "https://hooks.example.org:0443/",
        "https://hooks.example.org:99999/",
        "https://hooks.example.org:/",
        "https://hooks.example.org./",
        "https://hooks.example.org.other.invalid/",
        "https://sub.hooks.example.org/",
        "https://hooks.example.org@other.invalid/",
        "https://hooks.example.org:1@other.invalid/",
        "https://user:password@hooks.example.org/",
        "https://hooks.example.org\\@other.invalid/",
        "https://other.invalid#hooks.example.org",
        "https://hooks.example.org/a\r\nHost: other.invalid",
        "https://hooks.example.org/\n",
        "https://hooks\N{IDEOGRAPHIC FULL STOP}example.org/",
        "https://[:::]/",
        "ftp://hooks.example.org/",
        "",
    ]:
        with pytest.raises(Refusal):
            add_webhook(member=cast.member(), url=url)
    assert add_webhook(member=cast.member(), url=f"{ALLOWED}/a@b?c=d").startswith("whsec_")


@pytest.mark.parametrize("change", ["none", "withdrawn", "left"])
def test_host_and_membership_are_checked_again_at_delivery(cast, workers, calls, change):
    hook(cast.member("sponsor"), ALLOWED)
    alert([cast.member("sponsor")], NEWS, "/")
    if change == "withdrawn":
        withdraw_origin(user=administrator(), origin=ALLOWED)
    if change == "left":
        remove_member(member=cast.member(), leaver=cast.member("sponsor"))
    workers()
    assert calls == [ALLOWED] * (change == "none")
    assert undelivered().webhooks.waiting == 0


def test_only_an_administrator_allows_a_host(cast):
    for client, status in [(cast.client(), 404), (admin := Client(), 302)]:
        admin.force_login(administrator())
        assert not AllowedOrigin.objects.exists()
        assert client.post("/webhook-hosts/", {"origin": ALLOWED}).status_code == status
    assert "the host alone" in admin.post("/webhook-hosts/", {"origin": f"{ALLOWED}/a"}).text
    for client, left in [(cast.client(), 1), (admin, 0)]:
        client.post("/webhook-hosts/withdraw/", {"origin": ALLOWED})
        assert AllowedOrigin.objects.count() == left


def test_a_member_adds_tests_and_removes_only_their_own(cast, workers, receiver):
    allow_origin(user=administrator(), origin=receiver.origin)
    client = cast.client("site")
    assert "whsec_" in client.post(cast.url("webhooks"), {"url": receiver.origin}).text
    webhook = Webhook.objects.get()
    test, remove = (cast.url(f"{verb}-webhook", webhook.public_id) for verb in ("test", "remove"))
    assert [cast.client().post(url).status_code for url in (test, remove)] == [404, 404]
    client.post(test)
    assert "still on its way" in client.post(test, follow=True).text
    workers()
    assert [each["type"] for each in receiver.payloads] == ["test"]
    page = cast.page("webhooks", role="site")
    assert "was delivered" in page
    assert webhook.secret not in page
    client.post(remove)
    assert not Webhook.objects.exists()


def test_the_receiver_in_the_docs_works(cast, workers, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs/alerts.md").read_text()
    example = {"__name__": "receiver"}
    with listening() as server:
        monkeypatch.setenv("WEBHOOK_SECRET", hook(cast.member(), server.origin))
        exec(re.search(r"```python\n(.*?)```", text, re.S)[1], example)
        server.RequestHandlerClass = example["Receiver"]
        hook(cast.member("sponsor"), server.origin)  # signs with another secret
        alert([cast.member(), cast.member("sponsor")], NEWS, "/")
        workers()
    assert capsys.readouterr().out == f"{cast.trial}: News\n"
    assert Post.objects.exclude(sent_at=None).get().webhook.member == cast.member()
