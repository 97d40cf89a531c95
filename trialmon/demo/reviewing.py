"""A demo trial's latest look, in the hands of its committee."""

from trialmon.access.roles import Role
from trialmon.committee.reviewing import comment, release
from trialmon.looks.computing import compute
from trialmon.looks.models import Work
from trialmon.looks.watching import check_for_looks
from trialmon.trials.models import Member

REMARKS = (
    "These data, and this comment, are simulated.\n"
    "No rule is met at this look. All three sites are enrolling, and no outcome has been corrected."
)
QUESTION = "A simulated comment: I am content to go on. Could we see the sites apart next time?"


def await_the_chair(statistician: Member) -> None:
    trial = statistician.trial
    # No worker runs yet, so their work is done here. They will find nothing left to do.
    check_for_looks(trial.pk)
    for work in Work.objects.filter(look__trial=trial).order_by("id"):
        compute(work.pk)
    look = trial.looks.filter(kind="planned").latest("index")
    review = release(member=statistician, look=look, remarks=REMARKS)
    comment(member=trial.members.get(role=Role.COMMITTEE), review=review, text=QUESTION)
