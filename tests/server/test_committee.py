import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, transaction

from tests.protocols import one_arm, treated, with_wayward
from tests.server.caller import Caller, ok
from tests.server.reviewing import (
    PASSWORD,
    as_read,
    chair_with_a_password,
    decide,
    looked,
    release,
    sign,
)
from trialmon.alerts.concerns import unacknowledged
from trialmon.audit.verifying import verify
from trialmon.committee import deciding, reviewing
from trialmon.committee.models import Comment, Decision, Recommendation, Review
from trialmon.looks.actions import rerun, safety_look, unplanned_look
from trialmon.trials.actions import change_state
from trialmon_analyses.problems import Refusal


@pytest.fixture
def cast(workers):
    return looked(workers)


def headlines(cast, role):
    return [each.headline for each in cast.alerts(role)]


def sent(cast, review, **said):
    said = {"course": "continue", "password": PASSWORD} | as_read(cast, review) | said
    return {f"sign-{name}": value for name, value in said.items()}


def test_from_release_to_decision_on_the_pages(cast):
    look = cast.looks[0]
    assert "Release to the committee" in cast.page("look", look.public_id)
    assert "Release to the committee" not in cast.page("look", look.public_id, role="chair")
    for _ in range(2):
        cast.client().post(cast.url("release", look.public_id), {"remarks": "<b>Slow</b> accrual"})
    review = Review.objects.get()
    url = review.get_absolute_url()
    assert headlines(cast, "committee")[-1] == "For your review: Look 1"
    for _ in range(2):
        cast.client("committee").post(url, {"comment-text": "<i>Worrying</i>"})
    assert Comment.objects.count() == 1
    chair = chair_with_a_password(cast)
    page = chair.get(url).text
    assert "&lt;b&gt;Slow&lt;/b&gt; accrual" in page
    assert "&lt;i&gt;Worrying&lt;/i&gt;" in page
    form = sent(cast, review, course="pause", reason="Too slow", words="Find more sites")
    assert "not your password" in chair.post(url, form | {"sign-password": "wrong"}).text
    assert not Recommendation.objects.exists()
    assert [chair.post(url, form).status_code for _ in range(2)] == [302, 302]
    signed = Recommendation.objects.get()
    assert (signed.departs, signed.head) == (True, form["sign-head"])
    assert "Too slow" in cast.page("review", review.public_id, role="committee")
    assert cast.trial.state == "running"
    assert headlines(cast, "sponsor").count("The committee recommends: pause the trial") == 1
    answer = {f"{signed.public_id}-course": "pause", f"{signed.public_id}-seen": "running"}
    for _ in range(2):
        assert cast.client("sponsor").post(cast.url("reviews"), answer).status_code == 302
    assert (cast.trial.state, Decision.objects.count()) == ("paused", 1)
    for role in ("chair", "site"):
        assert headlines(cast, role)[-1] == "The sponsor has decided: pause the trial"
    pdf = chair.get(cast.url("review-pdf", review.public_id))
    assert pdf.content.startswith(b"%PDF")
    (told,) = ok(Caller(cast, "committee").get("reviews"))["items"]
    assert told["signature"]["reason"] == "Too slow"
    assert told["outcome"]["decision"]["course"] == "pause"
    assert verify(cast.trial).problems == []
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        Recommendation.objects.update(course="stop")


def test_each_step_belongs_to_one_role(cast):
    look, review = cast.looks[0], release(cast)
    for role in ("committee", "chair", "sponsor"):
        with pytest.raises(PermissionDenied):
            reviewing.release(member=cast.member(role), look=look)
    for role in ("statistician", "committee", "sponsor"):
        response = cast.client(role).post(review.get_absolute_url(), sent(cast, review))
        assert response.status_code == 403
    signed = sign(cast, review)
    for role in ("statistician", "chair", "site"):
        with pytest.raises(PermissionDenied):
            deciding.decide(
                member=cast.member(role),
                recommendation_id=signed.public_id,
                course="stop",
                seen="running",
            )


@pytest.mark.parametrize(
    ("outcomes", "follows"), [("1111110000", "continue"), ("1" * 10, "stop"), ("0" * 10, "stop")]
)
def test_a_departure_from_the_signal_needs_a_reason(workers, outcomes, follows):
    cast = looked(workers, outcomes)
    review = release(cast)
    for course in {"continue", "modify", "pause", "stop"} - {follows}:
        with pytest.raises(Refusal, match="does not follow the signal"):
            sign(cast, review, course, words="Words")
    with pytest.raises(Refusal, match="what to modify"):
        sign(cast, review, "modify", reason="Why")
    assert not sign(cast, review, follows).departs
    assert unacknowledged(cast.member()) == []
    with pytest.raises(Refusal, match="already signed"):
        sign(cast, review, "pause", reason="Second thoughts")


@pytest.mark.usefixtures("outside_plugins")
def test_a_look_that_gave_no_advice_supports_no_course(workers):
    cast = looked(workers, "1010101", with_wayward("raise"))
    assert cast.looks[-1].signal == "not_evaluated"
    with pytest.raises(Refusal, match="does not follow"):
        sign(cast, release(cast))


def test_on_safety_alone_the_signal_is_that_of_the_harm_rules(workers):
    cast = looked(workers, "1" * 10)
    review = release(cast, safety_only=True)
    page = cast.page("review", review.public_id, role="chair")
    assert "To follow the signal is to continue." in page
    assert "stop for success" not in page
    assert "0.9995" not in page
    assert not sign(cast, review).departs


def test_a_signature_is_bound_to_what_was_read(cast, workers):
    review = release(cast)
    before, chair = sent(cast, review), chair_with_a_password(cast)
    with pytest.raises(Refusal, match="has changed"):
        sign(cast, review, head="0" * 64)
    cast.upload(treated("1111110000" + "0" * 29))
    workers()
    rerun(member=cast.member(), look=cast.looks[0], reason="To be sure")
    workers()
    response = chair.post(review.get_absolute_url(), before)
    assert "has changed since you opened it" in response.text
    assert "There is a newer harm signal" in response.text
    assert "has been superseded" in response.text
    assert as_read(cast, review)["fingerprint"] in response.text
    with pytest.raises(Refusal, match="read the warnings"):
        sign(cast, review)
    assert "newer harm signal" in sign(cast, review, acknowledged=True).cautions[0]


def test_a_comment_since_the_page_was_opened_must_be_read(cast):
    review = release(cast)
    before = as_read(cast, review)
    reviewing.comment(member=cast.member("committee"), review=review, text="Wait")
    with pytest.raises(Refusal, match="has changed"):
        sign(cast, review, **before)


def test_an_earlier_harm_signal_can_be_reviewed(workers):
    harm = ("above = [0.999, 0.99, 0.98] }", "above = 0.98 }\nfrom = 5")
    cast = looked(workers, "00000", one_arm(harm))
    cast.upload(treated("0000011111"))
    workers()
    assert "Harm check" in cast.page("reviews")
    review = release(cast, cast.looks[0])
    assert review.safety_only
    assert "A later look has been held" in cast.page("review", review.public_id, role="chair")
    assert not sign(cast, review, "stop", acknowledged=True).departs


def test_changes_are_counted_from_the_last_review(cast, workers):
    first = release(cast)
    for outcomes in ("1111110000" * 2, "1111110000" * 3):
        cast.upload(treated(outcomes))
    safety_look(member=cast.member(), reason="Asked for")
    workers()
    on_safety = release(cast)
    cast.upload(treated("1111110000" * 4))
    workers()
    assert (first.since, on_safety.since) == (None, first.look)
    assert "set against look 1" in cast.page("review", release(cast).public_id)


def test_a_review_can_be_withdrawn_and_released_anew(cast, workers):
    review = release(cast)
    with pytest.raises(Refusal, match="Withdraw that review"):
        release(cast, remarks="More")
    cast.client().post(review.get_absolute_url(), {"withdraw-reason": "No comments"})
    with pytest.raises(Refusal, match="withdrawn"):
        sign(cast, review)
    assert "was withdrawn" in cast.page("review", review.public_id, role="chair")
    assert release(cast, remarks="More").is_open
    with pytest.raises(Refusal, match="finished look"):
        release(cast, unplanned_look(member=cast.member(), reason="Asked for"))


def test_minutes(cast, monkeypatch):
    review, chair = release(cast), cast.client("chair")

    def attach(content):
        file = SimpleUploadedFile("minutes.html", content, "text/html")
        return chair.post(review.get_absolute_url(), {"minutes-sent": "", "minutes-file": file})

    for _ in range(2):
        attach(b"<p>Closed</p>")
    url = cast.url("minutes", review.minutes.get().public_id)
    response = cast.client("committee").get(url)
    assert response.content == b"<p>Closed</p>"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == 'attachment; filename="minutes.html"'
    assert "Downloaded minutes" in cast.page("history")
    assert cast.client("sponsor").get(url).status_code == 403
    monkeypatch.setattr(reviewing, "MAX_MINUTES_MB", 1)
    assert "at most 1 MB" in attach(b"x" * 1_000_001).text
    assert review.minutes.count() == 1
    assert verify(cast.trial).problems == []


@pytest.mark.parametrize(
    ("before", "course", "after"),
    [
        (None, "continue", "running"),
        (None, "stop", "stopped"),
        ("pause", "continue", "running"),
        ("pause", "modify", "paused"),
        ("pause", "pause", "paused"),
        ("stop", "stop", "stopped"),
    ],
)
def test_a_decision_changes_the_state(cast, before, course, after):
    signed = sign(cast, release(cast))
    if before:
        change_state(member=cast.member(), change=before, reason="Supplies")
        with pytest.raises(Refusal, match="The trial is now"):
            decide(cast, signed, course, seen="running")
    if course != "continue":
        with pytest.raises(Refusal, match="departing from the recommendation"):
            decide(cast, signed, course)
    if before == "stop":
        with pytest.raises(Refusal, match="for good"):
            decide(cast, signed, "continue")
    decide(cast, signed, course, reason="Why")
    assert cast.trial.state == after
    with pytest.raises(Refusal, match="already been recorded"):
        decide(cast, signed, course, reason="Another")


def test_what_waits_stays_on_the_home_page_until_it_is_done(workers):
    def waiting():
        roles = ("committee", "chair", "sponsor", "site")
        return [role for role in roles if "waits for you" in cast.client(role).get("/").text]

    cast = looked(workers)
    assert waiting() == []
    review = release(cast)
    for role in ("committee", "chair"):
        cast.client(role).post("/alerts/read/")
    assert waiting() == ["committee", "chair"]
    signed = sign(cast, review)
    assert waiting() == ["sponsor"]
    decide(cast, signed, "continue")
    assert waiting() == []
