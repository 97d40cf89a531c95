"""The demo trials whose allocation follows the outcomes."""

import numpy as np

from trialmon.enrolment.actions import randomise
from trialmon.enrolment.desk import open_desk
from trialmon.ledger.models import Enrolment
from trialmon.looks.computing import compute
from trialmon.looks.models import Work
from trialmon.looks.watching import check_for_looks

from .building import SITES, open_trial, upload_rows


def play_the_winner() -> None:
    """Lecoutre, section 6.3: 74 of 94 on t1 and 35 of 56 on t2, in an order the rule allows."""
    notice = "Totals from Lecoutre's tutorial; their order is simulated"
    member = open_trial("play-the-winner", notice, randomises=False)
    random = np.random.default_rng(6)
    # Each run on an arm ends in a failure, but for the last. With one failure more, t2 began.
    runs = {
        arm: iter(random.multinomial(successes, np.full(21, 1 / 21)))
        for arm, successes in (("t2", 35), ("t1", 74))
    }
    sequence = [(arm, success) for arm in [*runs] * 21 for success in [1] * next(runs[arm]) + [0]][
        :-1
    ]
    upload_rows(
        member,
        (
            {"participant": f"P-{number:03}", "arm": arm, "site": SITES[0], "success": success}
            for number, (arm, success) in enumerate(sequence, 1)
        ),
    )


def ecmo() -> None:
    """The second infant had conventional care and died. The other eleven had ECMO and lived."""
    notice = "Results from Bartlett et al., Pediatrics 1985;76:479-87, in the order usually quoted"
    rows = (
        {
            "participant": f"infant-{number:02}",
            "arm": "conventional" if number == 2 else "ECMO",
            "site": SITES[0],
            "survival": int(number != 2),
        }
        for number in range(1, 13)
    )
    upload_rows(open_trial("ecmo", notice, randomises=False), rows, replay=True)


def four_arms() -> None:
    """Randomised here. The third look advises a drop, and the sites go on enrolling."""
    member, random = (
        open_trial("four-arms", "Simulated data"),
        np.random.default_rng(4),
    )
    trial = member.trial
    rates = dict(zip(trial.protocol.arms, (0.2, 0.4, 0.45, 0.6), strict=True))
    # A known secret makes the demo the same every time. A real trial's is drawn at random.
    open_desk(trial, secret=random.bytes(32))
    for first in (1, 31, 61):
        names = [f"M-{number:03}" for number in range(first, first + 30)]
        for index, name in enumerate(names):
            randomise(member=member, participant=name, site=SITES[index % 3], eligible=True)
        people = Enrolment.objects.filter(trial=trial, participant__in=names).order_by("id")
        upload_rows(
            member,
            (
                {"participant": name, "arm": arm, "relief": int(random.random() < rates[arm])}
                for name, arm in people.values_list("participant", "arm")
            ),
        )
        # The next assignments follow this look, and no worker is running yet.
        check_for_looks(trial.pk)
        for work in Work.objects.filter(look__trial=trial, done=False):
            compute(work.pk)
