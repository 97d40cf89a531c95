from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from tests.allocation.trials import THOMPSON, URN, ZELEN, rows, trial
from trialmon_analyses.allocation import Results, Standing
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.standing import setup_of, standing_of
from trialmon_analyses.problems import Refusal


def standing(protocol, data):
    cut = cut_of(protocol, rows(data) if isinstance(data, str) else data, None)
    return standing_of(protocol, Cut.from_json(protocol, cut.as_json()))


def chances(protocol, data):
    return protocol.allocator.probabilities(standing(protocol, data)).tolist()


@pytest.mark.parametrize(
    ("data", "first"),
    [("", 0.5), ("A?", 0.5), ("A1", 1), ("A0", 0), ("A0 B1", 0), ("A0 B0", 1), ("A0 B? Bx", 0)],
)
def test_zelen_follows_the_latest_outcome(data, first):
    assert chances(trial(ZELEN), data) == [first, 1 - first]


def test_where_lower_is_better_an_event_is_a_failure():
    assert chances(trial(ZELEN, better="lower"), "A1") == [0, 1]
    assert chances(trial(URN, better="lower"), "A1 B0") == [0.25, 0.75]


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_the_lost_count_as_failures_only_where_the_protocol_says(better):
    assert chances(trial(ZELEN, better=better, more='lost = "worst"'), "Ax") == [0, 1]
    assert chances(trial(URN, better=better, more='lost = "worst"'), "Ax") == [1 / 3, 2 / 3]
    assert chances(trial(URN, better=better), "Ax") == [0.5, 0.5]


def test_the_latest_outcome_goes_by_its_date_and_not_by_enrolment():
    data = rows("A0 A1")
    dated = np.array(["2030-03-01", "2030-02-01"], "datetime64[D]")
    late = replace(data, outcomes={"y": replace(data.outcomes["y"], dated=dated)})
    assert (chances(trial(ZELEN), data), chances(trial(ZELEN), late)) == ([1, 0], [0, 1])


def test_the_urn_gives_the_chances_of_the_ecmo_trial():
    words = ["A1", "B0", *["A1"] * 10]
    found = [chances(trial(URN), " ".join(words[:size]))[0] for size in range(12)]
    assert found == pytest.approx([size / (size + 1) for size in range(1, 13)])


def test_the_urn_shows_its_balls():
    protocol = trial(f"{URN}\ninitial = 2\nadd = 3")
    shown = protocol.allocator.show(standing(protocol, "A1 B0 A0 B?"), protocol.arms)
    assert shown.rows == [["A", "8"], ["B", "5"]]


def test_simple_randomisation_keeps_its_ratio():
    assert chances(trial('plugin = "simple"\nratio = [3, 1]'), "A1 A1 A0") == [0.75, 0.25]


RESULTS = Results([12, 3, 9, 8], [8, 17, 11, 12])


def best_among(arms):
    betas = {arm: stats.beta(RESULTS.good[arm] + 1, RESULTS.bad[arm] + 1) for arm in arms}
    x = np.linspace(0, 1, 2001)
    others = {arm: np.prod([betas[o].cdf(x) for o in arms if o != arm], axis=0) for arm in arms}
    found = {arm: integrate.simpson(betas[arm].pdf(x) * others[arm], x=x) for arm in arms}
    return np.array([found.get(arm, 0) for arm in range(4)])


def thompson(settings="", active=None, *, looked=True, better="higher"):
    protocol = trial(f"{THOMPSON}\n{settings}", arms="ABCD", better=better)
    now = replace(Standing.at_start(setup_of(protocol)), now=RESULTS, active=active)
    return protocol.allocator.probabilities(now.after_look() if looked else now)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_thompson_follows_the_probability_of_being_best(better):
    assert thompson(better=better) == pytest.approx(best_among([0, 1, 2, 3]), abs=1e-8)


def test_thompson_waits_for_a_look_and_for_its_burn_in():
    assert thompson(looked=False).tolist() == thompson("burn_in = 81").tolist() == [0.25] * 4
    assert thompson("burn_in = 80").tolist() == thompson().tolist()
    assert thompson('update = "every_outcome"', looked=False).tolist() == thompson().tolist()


def test_thompson_tempers_and_leaves_out_dropped_arms():
    roots = np.sqrt(best_among([1, 2, 3]))
    found = thompson("power = 0.5", [False, True, True, True])
    assert found == pytest.approx(roots / roots.sum(), abs=1e-6)


def test_thompson_protects_the_control_and_keeps_its_floor():
    best = best_among([0, 1, 2])
    rest = 0.65 * best[[0, 2]] / best[[0, 2]].sum()
    found = thompson("control_share = 0.3\nfloor = 0.05")
    assert found == pytest.approx([rest[0], 0.05, rest[1], 0.3], abs=1e-7)
    assert thompson("control_share = 0.4", looked=False) == pytest.approx([0.2, 0.2, 0.2, 0.4])
    assert thompson("control_share = 0.3", [False, False, False, True]).tolist() == [0, 0, 0, 1]


def test_a_batch_of_thompson_trials_keeps_every_limit():
    rng = np.random.default_rng(2)
    protocol = trial(f"{THOMPSON}\nfloor = 0.15\ncontrol_share = 0.3\nburn_in = 150", arms="ABCD")
    results = Results(*rng.integers(0, 40, (2, 4, 300)))
    active = (rng.random((4, 300)) < 0.7) | np.array([[1], [0], [0], [1]], bool)
    batch = Standing(setup_of(protocol), (0,) * 4, results, results, active=active)
    found = protocol.allocator.probabilities(batch)
    assert found.sum(axis=0) == pytest.approx(1)
    assert found[3] == pytest.approx(0.3)
    assert found[active].min() == pytest.approx(0.15)
    assert not found[~active].any()
    for one in range(10):
        own = Results(results.good[:, one], results.bad[:, one])
        alone = replace(batch, at_look=own, active=active[:, one])
        assert protocol.allocator.probabilities(alone) == pytest.approx(found[:, one], abs=2e-4)


@pytest.mark.parametrize(
    ("allocation", "arms", "cause"),
    [
        (URN, "ABC", "between 2 arms"),
        (f"{URN}\nratio = [2, 1]", "AB", "takes no ratio"),
        (f"{THOMPSON}\nfloor = 0.25", "ABCD", "nothing to adapt"),
        (f"{THOMPSON}\ncontrol_share = 0.3", "AB", "at least two arms"),
        (f"{THOMPSON}\ncontrol_share = 0.1\nfloor = 0.2", "ABC", "below the `floor`"),
        ("sizes = [4, 6]\nratio = [2, 1]", "AB", "block of 4 .* multiples of 3"),
        ('factors = { sex = ["f", "F"] }', "AB", "a level twice"),
    ],
)
def test_settings_that_cannot_work_are_refused(allocation, arms, cause):
    with pytest.raises(Refusal, match=cause):
        trial(allocation, arms=arms)


def test_only_a_binary_endpoint_can_steer(monkeypatch):
    protocol = trial(URN)
    other = {"y": protocol.endpoints["y"].changed(type="continuous")}
    monkeypatch.setattr(Protocol, "model_validate", lambda _: protocol.changed(endpoints=other))
    with pytest.raises(Refusal, match="cannot follow a continuous endpoint"):
        trial(URN)


def test_a_stratum_needs_every_answer():
    strata = trial('by_site = true\nfactors = { sex = ["f", "m"] }').allocator.stratified_by
    keys = {strata.key(site, {"sex": sex}) for site in ("Leeds", "York") for sex in "fm"}
    assert len(keys) == 4
    with pytest.raises(Refusal) as refused:
        strata.key("", {"sx": "f"})
    assert [each.place for each in refused.value.problems] == ["sx", "sex", "site"]
