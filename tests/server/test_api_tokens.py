import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core.cache import cache
from django.db import connection
from django.test import Client

from tests.protocols import one_arm, treated
from tests.server.caller import Caller, ok, problems
from tests.server.cast import SITE, Cast
from trialmon.access.models import User
from trialmon.api import door
from trialmon.api.models import Token
from trialmon.api.tasks import forget_old_receipts
from trialmon.trials.membership import add_member, remove_member

ANN = {"participant": "Ann", "arm": "treated"}


@pytest.fixture
def cast():
    return Cast.of(one_arm())


def test_a_token_is_shown_once_and_can_be_revoked(cast):
    browser = cast.client()
    form = {"name": "<b>Nightly", "member": cast.member().public_id, "days": 30}
    [secret] = re.findall(r"trialmon_\w{64}", browser.post("/tokens/", form).text)
    page = browser.get("/tokens/").text
    assert "&lt;b&gt;Nightly" in page
    assert "never used" in page
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            assert secret[-20:] not in page + str(cursor.fetchall())
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert ok(script.get("/api/v1/trials"))["total"] == 1
    assert "last used" in browser.get("/tokens/").text
    revoke = f"/tokens/{Token.objects.get().public_id}/revoke/"
    assert cast.client("site").post(revoke).status_code == 404
    browser.post(revoke)
    assert problems(script.get("/api/v1/trials"), 401)
    assert "Revoked an API token." in cast.page("history")


def test_only_a_live_token_admits(cast):
    api = Caller(cast)
    assert problems(cast.client().get(api.base), 401)
    assert api.client.get(cast.url("dashboard")).status_code == 302
    with time_machine.travel(timedelta(days=8)):
        assert problems(api.get(), 401)
    ok(api.get())
    User.objects.update(is_active=False)
    assert problems(api.get(), 401)


def test_a_token_can_be_confined(cast):
    scoped, reader, other = (
        Caller(cast, scoped=True),
        Caller(cast, read_only=True),
        Cast.of(one_arm()),
    )
    assert problems(scoped.get(Caller(other).base), 404)
    assert problems(scoped.send("/api/v1/trials", protocol=one_arm()), 403)
    assert [ok(each.get("/api/v1/trials"))["total"] for each in (scoped, reader)] == [1, 2]
    assert problems(reader.send("participants", **ANN), 403)
    assert problems(reader.send_file(treated("1")), 403)
    ok(reader.get("participants"))


def test_a_token_follows_its_owners_role_unless_confined_to_one(cast):
    general, scoped = Caller(cast, "sponsor"), Caller(cast, "sponsor", scoped=True)
    assert problems(general.get("looks"), 403)
    remove_member(member=cast.member(), leaver=cast.member("sponsor"))
    assert problems(general.get(), 404)
    add_member(member=cast.member(), email="sponsor@example.org", role="committee")
    ok(general.get("looks"))
    assert problems(scoped.get("looks"), 401)


def test_the_rate_is_limited_for_each_account(cast, monkeypatch):
    monkeypatch.setattr(door, "CALLS_A_MINUTE", 3)
    cache.clear()
    with time_machine.travel(datetime(2030, 1, 1, 0, 0, 45, tzinfo=UTC), tick=False) as clock:
        first, second = Caller(cast), Caller(cast)
        assert [each.get().status_code for each in (first, second) * 2] == [200, 200, 200, 429]
        assert first.get()["Retry-After"] == "15"
        ok(Caller(cast, "site").get())
        clock.shift(15)
        ok(first.get())


def test_a_large_body_is_refused_unread(cast, monkeypatch):
    api = Caller(cast)
    assert "1,000,000 bytes" in problems(api.send("outcomes", reason="x" * 10**6), 413)[0][1]
    monkeypatch.setattr(door, "MAX_FORM_BYTES", 1000)
    assert problems(api.send_file(treated("1" * 100)), 413)


def test_a_write_with_a_key_is_done_once(cast):
    api = Caller(cast)
    assert problems(api.send("participants", "k", participant="Ann", arm="other"))
    first = api.send("participants", "k", **ANN)
    ok(api.send("outcomes", participant="Ann", values={"outcome": "no"}))
    again = Caller(cast).send("participants", "k", **dict(reversed(ANN.items())))
    assert ok(again) == ok(first)
    assert [each["Idempotent-Replayed"] for each in (first, again)] == ["false", "true"]
    assert problems(api.send("participants", "k", **ANN, site="South"), 409)
    assert problems(api.send(Caller(Cast.of(one_arm())).url("participants"), "k", **ANN), 409)
    ok(Caller(cast, "site").send("participants", "k", participant="Bo", arm="treated"))
    assert ok(api.send_file(treated("1"), key="file")) == ok(
        api.send_file(treated("1"), key="file")
    )
    assert problems(api.send_file(treated("11"), key="file"), 409)
    assert cast.trial.batches == 3
    with time_machine.travel(timedelta(days=8)):
        forget_old_receipts()
    ok(api.send_file(treated("11"), key="file"))


def test_a_trial_is_created_once(cast):
    api = Caller(cast)
    made = {ok(api.send("/api/v1/trials", "new", protocol=one_arm()))["id"] for _ in range(2)}
    assert len(made) == 1
    assert problems(
        Caller(cast, scoped=True).send("/api/v1/trials", "new", protocol=one_arm()), 404
    )


def test_an_answer_does_not_outlive_the_right_to_see_it(cast):
    site = Caller(cast, "site")
    for name in ("Ann", "Bo"):
        ok(site.send("participants", name, participant=name, arm="treated"))
    moved = {**ANN, "site": "South", "enrolled": None, "in_error": False, "reason": "Moved"}
    ok(Caller(cast).send("participant", method="put", **moved))
    assert problems(site.send("participants", "Ann", **ANN), 403)
    remove_member(member=cast.member(), leaver=cast.member("site"))
    add_member(member=cast.member(), email="site@example.org", role="site", site=f"Not {SITE}")
    assert problems(site.send("participants", "Bo", participant="Bo", arm="treated"), 404)


def test_nor_does_a_files_preview():
    cast = Cast.of(one_arm(trial='results = "shared"'))
    site, data = Caller(cast, "site"), b"participant,response\nAnn,1"
    site.upload(data)
    assert ok(site.send_file(data, "k")) == ok(site.send_file(data, "k"))
    moved = {**ANN, "site": "South", "enrolled": None, "in_error": False, "reason": "Moved"}
    ok(Caller(cast).send("participant", method="put", **moved))
    assert problems(site.send_file(data, "k"), 403)
