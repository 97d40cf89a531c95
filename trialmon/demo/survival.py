"""The demo of a time to an event."""

from datetime import timedelta

import numpy as np

from .building import SITES, open_trial, upload_rows

ENROLLED, DAYS_OPEN = 380, 960
MEDIAN_DAYS, HAZARD_RATIO, DAYS_TO_LOSS = 420, 0.85, 9_000


def survival() -> None:
    """Two of four looks have been held, each on the day of the event that brought it on."""
    member = open_trial("survival", "Simulated data")
    random, protocol = np.random.default_rng(5), member.trial.protocol
    arms = random.permuted(np.tile([0, 0, 1, 1], (ENROLLED // 4, 1)), axis=1).ravel()
    days_ago = np.sort(random.integers(1, DAYS_OPEN, ENROLLED))[::-1]
    means = MEDIAN_DAYS / np.log(2) / np.array([HAZARD_RATIO, 1])
    endings = [
        random.exponential(means[arms]),
        random.exponential(DAYS_TO_LOSS, ENROLLED),
        days_ago,
    ]
    followed, statuses = np.min(endings, axis=0).astype(int), np.argmin(endings, axis=0)
    rows = (
        {
            "participant": f"S-{index + 1:03}",
            "arm": protocol.arms[arms[index]],
            "site": SITES[index % 3],
            "enrolled": protocol.today() - timedelta(int(days_ago[index])),
            "last_date": protocol.today() - timedelta(int(days_ago[index] - followed[index])),
            "status": ("died", "lost", "alive")[statuses[index]],
        }
        for index in range(ENROLLED)
    )
    upload_rows(member, rows, replay=True)
