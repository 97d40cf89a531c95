from datetime import date, timedelta

import numpy as np
import pytest

from tests.server.cast import Cast
from tests.server.sites import ARMS, protocol
from trialmon.enrolment.standings import standings_at
from trialmon.ledger.models import Batch, Enrolment, Outcome
from trialmon.ledger.reading import Ledger
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.standing import standing_of

START = date(2020, 1, 1)


@pytest.mark.parametrize("undated", [0, 0.15])
@pytest.mark.parametrize("endpoint", ["", "window_days = 9", 'better = "lower"\nlost = "worst"'])
def test_one_pass_gives_what_a_cut_at_each_moment_does(endpoint, undated):
    """On a ledger of random corrections to arms, dates and outcomes, some dated ahead."""
    random, member = np.random.default_rng(0), Cast.of(protocol(endpoint=endpoint)).member()
    latest, moments = {}, [(0, START)]

    def day(number, blank):
        return (
            None
            if random.random() < blank
            else START + timedelta(number + random.integers(-9, 4).item())
        )

    for number in range(1, 61):
        own = {"trial": member.trial}
        own["batch"] = Batch.objects.create(number=number, by=member, **own)
        for key in map(str, random.integers(number // 3 + 2, size=3)):
            if (Enrolment, key) not in latest or random.random() < 0.3:
                table, facts = Enrolment, {"arm": random.choice(ARMS[:2])}
                facts |= {"date": day(number, undated), "in_error": random.random() < 0.1}
            else:
                table, facts = Outcome, {"endpoint": "response", "value": random.integers(2)}
                facts |= {"state": random.choice([0, 1, 1, 2]), "date": day(number, 0.5)}
            before = latest.get((table, key))
            latest[table, key] = table.objects.create(key=key, supersedes=before, **own, **facts)
        moments += [(number, START + timedelta(number))] * random.integers(3)
    ledger = Ledger(member.trial)
    cuts = [cut_of(ledger.protocol, ledger.after(batch), on) for batch, on in moments]
    expected = [standing_of(ledger.protocol, cut).as_json() for cut in cuts]
    assert [each.as_json() for each in standings_at(ledger, moments)] == expected
    assert len({str(each) for each in expected}) > 20
