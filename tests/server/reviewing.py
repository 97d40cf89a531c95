"""Short ways through a review."""

from tests.protocols import one_arm, treated
from tests.server.cast import Cast
from trialmon.committee import deciding, reviewing
from trialmon.committee.gate import reviews_for
from trialmon.committee.reading import reading_of

PASSWORD = "a long enough password"


def looked(workers, outcomes="1111110000", protocol=None):
    cast = Cast.of(protocol or one_arm())
    cast.upload(treated(outcomes))
    workers()
    return cast


def release(cast, look=None, **terms):
    return reviewing.release(member=cast.member(), look=look or cast.looks[-1], **terms)


def as_read(cast, review):
    chair = cast.member("chair")
    reading = reading_of(chair, reviews_for(chair).get(pk=review.pk))
    return {"head": reading.head, "fingerprint": reading.fingerprint}


def sign(cast, review, course="continue", **said):
    said = as_read(cast, review) | said
    return deciding.sign(member=cast.member("chair"), review=review, course=course, **said)


def decide(cast, signed, course, **said):
    said = {"recommendation_id": signed.public_id, "seen": cast.trial.state} | said
    return deciding.decide(member=cast.member("sponsor"), course=course, **said)


def chair_with_a_password(cast):
    user = cast.member("chair").user
    user.set_password(PASSWORD)
    user.save()
    return cast.client("chair")
