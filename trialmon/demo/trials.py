"""The demo trials."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np

from .adaptive import ecmo, four_arms, play_the_winner
from .building import SITES, open_trial, upload_rows
from .reviewing import await_the_chair
from .survival import survival


def teaching() -> None:
    """Lecoutre, section 5.4: 10 of the first 20 pupils answer correctly."""
    member = open_trial("teaching", "Totals from Lecoutre's tutorial; their order is simulated")
    answers = np.random.default_rng(1).permutation([1] * 10 + [0] * 10)
    upload_rows(
        member,
        (
            {"participant": f"pupil-{number:02}", "site": SITES[0], "correct": answer}
            for number, answer in enumerate(answers, 1)
        ),
    )


def vaccine() -> None:
    """Cases drawn for a vaccine of 60% efficacy, under the published protocol's rules."""
    member = open_trial("vaccine", "Simulated data, under the rules of protocol C4591001")
    start = member.trial.protocol.today() - timedelta(days=130)
    cases = np.random.default_rng(3).random(120) < 2 / 7
    rows = (
        {
            "participant": f"case-{index + 1:03}",
            "site": SITES[index % 3],
            "enrolled": start + timedelta(days=index),
            "vaccinated": int(vaccinated),
        }
        for index, vaccinated in enumerate(cases)
    )
    upload_rows(member, rows, replay=True)


def under_way() -> None:
    """The third look is with the committee, and three more outcomes bring on the fourth."""
    member = open_trial("under-way", "Simulated data")
    random, protocol, enrolled = np.random.default_rng(11), member.trial.protocol, 249
    arms = random.permuted(np.tile([0, 0, 1, 1], (63, 1)), axis=1).ravel()[:enrolled]
    healed = random.random(enrolled) < np.array([0.56, 0.4])[arms]
    days_ago = np.sort(random.triangular(10, 10, 420, enrolled).astype(int))[::-1]
    rows = (
        {
            "participant": f"U-{index + 1:03}",
            "arm": protocol.arms[arms[index]],
            "site": SITES[index % 3],
            "enrolled": protocol.today() - timedelta(days=int(days_ago[index])),
            "healing": int(healed[index]) if index < 237 else "",
        }
        for index in range(enrolled)
    )
    everyone = list(rows)
    for size in (60, 120, 180, enrolled):
        upload_rows(member, everyone[:size])
    await_the_chair(member)


DEMOS: list[Callable[[], None]] = [
    teaching,
    vaccine,
    play_the_winner,
    ecmo,
    four_arms,
    survival,
    under_way,
]
