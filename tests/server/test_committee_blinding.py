"""Outside the closed circle, the recommendation and the decision are all that there is."""

import re
from uuid import uuid4

import pytest

from tests.protocols import alternating, as_csv, one_arm
from tests.server.caller import Caller
from tests.server.cast import Cast
from tests.server.reviewing import decide, looked, release, sign
from tests.server.test_committee_safety import AHEAD, LEVEL, PROTOCOL, held
from trialmon.alerts.models import Email
from trialmon.committee import reviewing
from trialmon.looks.actions import safety_look
from trialmon.trials.chain import head_for

VOLATILE = r"\w{64}|[0-9a-f-]{36}|\d\d:\d\d(:\d\d[.\d]*)?|nonce=\S+"


def known_to(cast, role, review=None):
    member, client, api = cast.member(role), cast.client(role), Caller(cast, role)
    urls = [cast.url(name) for name in ("dashboard", "reviews", "history", "members")]
    key = review.public_id if review else uuid4()
    urls += [cast.url(name, key) for name in ("review", "review-pdf", "minutes")]
    urls.append(cast.url("release", cast.looks[0].public_id))
    answers = [*map(client.get, urls), *map(api.get, ("reviews", "recommendations", "history"))]
    seen = [f"{each.status_code} {each.text}" for each in answers]
    seen += [f"{each.headline} {each.text} {each.path}" for each in cast.alerts(role)]
    emails = Email.objects.filter(to=member.user.email, body__contains=str(cast.trial.public_id))
    seen += [f"{each.subject} {each.body}" for each in emails.order_by("id")]
    # The count of unread alerts is over all of a person's trials, and so over both twins.
    return [re.sub(rf"{VOLATILE}|count.>\d+", "", each) for each in seen]


@pytest.mark.parametrize("role", ["sponsor", "site"])
def test_nothing_shows_before_the_signature(workers, role):
    cast = looked(workers)
    before, head = known_to(cast, role), head_for(cast.member(role), closed=False)
    review = release(cast, remarks="Closed")
    reviewing.comment(member=cast.member("committee"), review=review, text="Closed")
    reviewing.attach_minutes(member=cast.member("chair"), review=review, name="a", content=b"b")
    workers()
    assert known_to(cast, role, review) == before
    assert head_for(cast.member(role), closed=False) == head


@pytest.mark.parametrize("role", ["sponsor", "site"])
def test_the_same_recommendation_looks_the_same_whatever_led_to_it(workers, role):
    plain, fraught = looked(workers), looked(workers, "0" * 10)
    first = release(fraught, remarks="Closed")
    reviewing.withdraw(member=fraught.member(), review=first, reason="Closed")
    safety_look(member=fraught.member(), reason="Closed")
    workers()
    seen = []
    for cast, reason in [(plain, ""), (fraught, "Closed")]:
        review = release(cast)
        signed = sign(cast, review, reason=reason, words="Hurry up")
        assert signed.departs == bool(reason)
        decide(cast, signed, "stop", reason="Out of money")
        seen.append(known_to(cast, role, review))
    assert seen[0] == seen[1]
    everything = " ".join(seen[0])
    assert "Continue the trial" in everything
    assert "Stop the trial" in everything
    for private in ("Hurry up", "Out of money"):
        assert (private in everything) == (role == "sponsor")
    for email in Email.objects.all():
        assert not re.search("continue|stop|Closed|Hurry|Safety", email.subject + email.body)


def test_shared_results_do_not_share_the_review(workers):
    cast = looked(workers, protocol=one_arm(trial='results = "shared"'))
    look = cast.looks[0].public_id
    before = re.sub(VOLATILE, "", cast.page("look", look, role="sponsor"))
    review = release(cast)
    assert re.sub(VOLATILE, "", cast.page("look", look, role="sponsor")) == before
    assert cast.client("sponsor").get(review.get_absolute_url()).status_code == 403


def planned(workers, new):
    cast = Cast.of(PROTOCOL)
    for times in (5, 10):
        cast.upload(as_csv(alternating(new=new[:10] * times, standard=LEVEL[:10] * times)))
        workers()
    return cast, cast.looks[-1]


@pytest.mark.parametrize(("look_at", "coded"), [(held, False), (planned, False), (held, True)])
def test_a_review_of_safety_is_the_same_whatever_the_efficacy(workers, look_at, coded):
    pages = []
    for new in (AHEAD, LEVEL):
        cast, look = look_at(workers, new)
        review = release(cast, look, safety_only=True, coded=coded)
        page = cast.page("review", review.public_id, role="chair")
        assert "could not be computed" not in page
        # Each trial draws its own code.
        pages.append(re.sub(rf"{VOLATILE}|count.>\d+|Arm [AB]|\"(Arm )?[AB]\"", "", page))
    assert pages[0] == pages[1]
    assert ("standard" in pages[0].partition('id="report"')[2].split("Methods")[1]) != coded
