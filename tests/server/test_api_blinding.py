from tests.protocols import one_arm
from tests.server.caller import Caller
from tests.server.cast import Cast
from tests.server.test_blinding import running


def test_a_look_is_not_reachable_through_another_trial(workers):
    cast, other = running(workers), Cast.of(one_arm())
    assert Caller(other).get(f"looks/{cast.looks[0].public_id}").status_code == 404


def test_a_site_cannot_tell_another_sites_participant_from_nobody(workers):
    api = Caller(running(workers), "site")
    for ask in (
        lambda who: api.get("participant", id=who),
        lambda who: api.send("outcomes", participant=who, state="lost", reason="Why"),
    ):
        assert {(each.status_code, each.text) for each in map(ask, ["P12", "X"])} == {
            (404, api.get("nothing").text)
        }
