from itertools import pairwise

import pytest

from trialmon.access.models import User
from trialmon.access.roles import Role
from trialmon.demo import adaptive
from trialmon.demo.building import address
from trialmon.enrolment.course import course_to
from trialmon.ledger.reading import Ledger
from trialmon.trials.models import Trial


@pytest.fixture
def built(workers):
    def build(demo):
        User.objects.create_user(address(Role.STATISTICIAN))
        demo()
        workers()
        return Trial.objects.get()

    return build


def test_lecoutres_trial_has_his_totals_and_obeys_the_rule(built):
    trial = built(adaptive.play_the_winner)
    look, rows = trial.looks.get(), Ledger(trial).after(1)
    assert [(arm.events, arm.known) for arm in look.cut.primary] == [(74, 94), (35, 56)]
    stays = [before == after for before, after in pairwise(rows.arm)]
    assert stays == list(rows.outcomes["success"].value[:-1] == 1)
    assert course_to(look).chances[rows.arm, range(150)].tolist() == [0.5] + [1] * 149


def test_the_ecmo_urn_fills_as_it_did(built):
    looks = list(built(adaptive.ecmo).looks.order_by("id"))
    assert course_to(looks[-1]).chances[0] == pytest.approx([n / (n + 1) for n in range(1, 13)])
    assert looks[-1].metrics["rerun.p_value"] == pytest.approx(2 / 39)
    assert course_to(looks[2]).sequence == {1: 0, 2: 1, 3: 0}


def test_the_four_arm_trial_awaits_a_drop(built):
    looks = built(adaptive.four_arms).looks.order_by("id")
    assert [look.arms_with("drop") for look in looks] == [[], [], ["Regimen A"]]
