from collections import Counter

import pytest
from django.test import Client
from pydantic import BaseModel
from scipy import stats

from tests.protocols import as_csv, example, one_arm, treated
from tests.server.caller import Caller, ok, problems
from tests.server.cast import SITE, Cast
from tests.server.sites import arm_of, trial_of

MEASURED = """
[endpoints.score]
type = "continuous"
better = "lower"
baseline = true
range = [0, 63]
"""


def test_from_a_protocol_to_a_finished_look(workers):
    api = Caller(Cast.of(one_arm()))
    made = ok(api.send("/api/v1/trials", protocol=one_arm()))
    api.base = f"/api/v1/trials/{made['id']}"
    assert ok(api.get())["state"] == "draft"
    revised = one_arm(("One arm", "Revised"))
    assert ok(api.send("protocol", method="put", protocol=revised, version=1))["version"] == 2
    assert problems(api.send("lock", version=1))
    assert ok(api.send("lock", version=2))["state"] == "running"
    assert api.upload(treated("110110110.")) == "10 new participants and 9 new outcomes."
    ok(api.send("outcomes", participant="TREATED-10", values={"outcome": "yes"}))
    assert ok(api.get())["busy"]
    workers()
    [listed] = ok(api.get("looks"))["items"]
    result = ok(api.get(f"looks/{listed['id']}"))["result"]
    assert result["metrics"]["rate.high"] == pytest.approx(stats.beta.sf(0.5, 8, 4), abs=1e-12)
    again = ok(api.send(f"looks/{listed['id']}/rerun", reason="To be sure"))
    assert (again["supersedes"], again["signal"]) == (listed["id"], None)
    assert ok(api.get(f"looks/{again['id']}"))["result"] is None
    assert problems(api.get(f"looks/{again['id']}/bundle"))
    assert problems(api.send("looks", kind="data_lock")) == [("", "No look is due.")]
    assert ok(api.send("looks", kind="final", reason="Funding ended"))["final"]
    assert ok(api.send("state", change="stop", reason="Done"))["state"] == "stopped"
    assert ok(api.get("history"))["items"][0]["summary"] == "Stopped the trial."


def test_an_outcome_takes_what_its_endpoint_declares():
    api = Caller(Cast.of(example("five-looks") + MEASURED))
    assert [each["name"] for each in ok(api.get())["endpoints"]["score"]["values"]] == [
        "value",
        "baseline",
    ]
    ok(api.send("participants", participant="a/b ?&", arm="new"))
    about = {"participant": "a/b ?&", "endpoint": "score"}
    refused = problems(api.send("outcomes", **about, values={"value": 64, "basline": 3}))
    assert [place for place, _ in refused] == ["values", "values.value", "values.baseline"]
    assert problems(api.send("outcomes", **about, state="lost", values={"value": 1}))
    assert problems(api.send("outcomes", **about, values={"value": "1", "baseline": 2}))
    assert problems(api.send("outcomes", participant="a/b ?&", values={"outcome": 1}))
    ok(api.send("outcomes", **about, state="pending", values={"baseline": 20}))
    values = {"value": 12.5, "baseline": 20}
    ok(api.send("outcomes", **about, values=values, date="2020-01-02"))
    assert ok(api.get("participant", id="a/b ?&"))["outcomes"] == {
        "response": {"state": "pending", "values": {}, "date": None},
        "score": {"state": "known", "values": values, "date": "2020-01-02"},
    }
    assert "reason" in problems(api.send("outcomes", **about, state="lost"))[0][1]


def test_bad_input_lists_every_problem_and_stores_nothing():
    cast = Cast.of(one_arm())
    api = Caller(cast)
    refused = api.send("participants", participant=" ", arm="a\0", enrolled=86400, stie="North")
    assert [place for place, _ in problems(refused)] == ["participant", "arm", "enrolled", "stie"]
    rows = as_csv((n, "treated", "maybe") for n in range(1500))
    assert len(problems(api.send_file(rows))) == 1500
    assert problems(api.client.post(api.url("outcomes"), b"{", "application/json"), 400)
    assert problems(api.get("nothing"), 404)
    assert cast.trial.batches == 0


def test_totals():
    api = Caller(Cast.of(one_arm(trial='entry = "totals"')))

    def enter(day, **counts):
        return api.send("totals", date=day, totals=[{"arm": "treated", "counts": counts}])

    assert len(problems(enter("2020-01-01", yes=1.5, lost=-1, maybe=2))) == 4
    assert ok(enter("2020-01-01", yes=4, no=2))["summary"] == "1 new total."
    assert "need a reason" in problems(enter("2020-02-01", yes=3, no=9))[0][1]
    [row] = ok(api.get("totals"))["items"]
    assert row["counts"] == {"yes": 4, "no": 2, "pending": 0, "lost": 0}


def test_an_upload_changes_only_what_was_previewed():
    cast = Cast.of(one_arm())
    api = Caller(cast)
    api.upload(treated("11"))
    sent = ok(api.send_file(treated("10")))
    assert problems(api.store(sent, reason="Typo"), 409)[1][1] == "yes becomes no."
    assert "reason" in problems(api.store(sent, seen=sent["preview"]["seen"]))[0][1]
    assert cast.trial.batches == 1
    stored = ok(api.store(sent, reason="Typo", seen=sent["preview"]["seen"]))
    assert (stored["state"], stored["preview"]["summary"]) == ("stored", "1 changed outcome.")
    stale = ok(api.send_file(treated("101")))
    api.upload(treated("100"))
    assert problems(api.store(stale), 409)


def test_a_mapping_is_remembered():
    api, columns = Caller(Cast.of(one_arm())), '{"participant": "who", "response": "what"}'
    assert "`columns`" in problems(api.send_file(b"who,what\nA,1"))[0][1]
    for bad in ["[", "[]", '{"site": "\\u0000"}', '{"site": "\\ud800"}', '{"filter": {"a": NaN}}']:
        assert problems(api.send_file(b"who,what\nA,1", columns=bad))[0][0] == "columns"
    api.upload(b"who,what\nA,1", columns=columns)
    assert api.upload(b"who,what\nA,1\nB,") == "1 new participant."


def test_a_large_file_goes_to_a_worker(workers, monkeypatch):
    monkeypatch.setattr("trialmon.imports.actions.SMALL_BYTES", 0)
    api = Caller(Cast.of(one_arm()))
    good, bad = (ok(api.send_file(treated(each))) for each in ("11", "12"))
    assert (good["state"], good["preview"]) == ("working", None)
    workers()
    assert "Row 3" in problems(api.get(f"uploads/{bad['id']}"))[0][0]
    assert ok(api.store(good))["state"] == "working"
    workers()
    assert ok(api.get(f"uploads/{good['id']}"))["state"] == "stored"


def test_pages_cover_a_list_once():
    cast = Cast.of(one_arm())
    cast.upload(treated("1." * 10))
    api, offset, seen = Caller(cast), 0, []
    while offset is not None:
        page = ok(api.get("participants", limit=5, offset=offset))
        seen += [each["participant"] for each in page["items"]]
        offset = page["next_offset"]
    assert seen == sorted(f"treated-{n}" for n in range(1, 21))
    assert ok(api.get("participants", pending=True))["total"] == 10
    assert problems(api.get("participants", limit=1001))


def test_a_site_randomises_and_only_the_pharmacy_learns_the_arm():
    cast = trial_of()
    site = Caller(cast, "site")
    given = ok(site.send("randomisations", participant="A", eligible=True, site="South"))
    assert given["arm"] is None
    assert problems(site.send("participants", participant="B", arm="zorblat"), 403)
    assert problems(site.get("treatments"), 403)
    [kit] = ok(Caller(cast, "pharmacist").get("treatments"))["items"]
    assert (kit["kit"], kit["arm"], kit["site"]) == (given["kit"], arm_of(cast, "A"), SITE)


def test_a_time_to_an_event():
    api = Caller(Cast.of(example("event-driven")))
    ok(api.send("participants", participant="A", arm="new", enrolled="2020-01-01"))
    for values in ({"time": 2, "status": "no event so far"}, {"time": 7.5, "status": "event"}):
        told = ok(api.send("outcomes", participant="A", values=values))
        assert told["outcomes"]["death"]["values"] == values


def test_adverse_events():
    cast = Cast.of(example("safety"))
    cast.upload(
        as_csv([("A", "new", 1, SITE), ("B", "new", 1, "South")], "participant,arm,response,site")
    )
    site, event = (
        Caller(cast, "site"),
        {"term": "Rash", "grade": 3, "serious": True, "date": "2020-01-01"},
    )
    reported = ok(site.send("adverse-events", participant="A", **event))
    assert problems(site.send("adverse-events", participant="B", **event))
    ok(Caller(cast).send("adverse-events", participant="B", **event))
    assert ok(site.get("adverse-events"))["items"] == [reported]
    assert list(ok(site.get("participant", id="A"))["outcomes"]) == ["response"]
    assert problems(site.send("outcomes", participant="A", endpoint="serious_event"))


def test_no_two_schemas_share_a_name():
    """In the OpenAPI document, one would silently stand for both."""

    def kinds(base):
        return {kind for each in base.__subclasses__() for kind in (each, *kinds(each))}

    documented = Client().get("/api/v1/openapi.json").json()["components"]["schemas"]
    ours = (each for each in kinds(BaseModel) if each.__module__.startswith("trialmon."))
    names = Counter(each.__name__ for each in ours if each.__name__ in documented)
    assert names["Participant"] == 1
    assert [name for name, times in names.items() if times > 1] == []
