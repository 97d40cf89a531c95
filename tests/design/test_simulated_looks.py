"""Simulated trials against the code that runs a live one, a trial at a time."""

import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from trialmon_analyses.design.simulation import chunk, simulate
from trialmon_analyses.design.simulation.judging import ENDINGS
from trialmon_analyses.design.simulation.setting import Setting
from trialmon_analyses.design.simulation.timeline import Timeline
from trialmon_analyses.monitoring import Signal, read_protocol
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.records import Outcomes, Participants, State
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import between_looks, due_look
from trialmon_analyses.monitoring.standing import standing_of

OPENS = date(2000, 1, 1)


def protocol_of(looks, endpoint="", allocation="", harm="", arms=2):
    """Accrual is so slow, one in about 3,000 days, that two events seldom share a date."""
    names = ["usual", "A", "B"][:arms]
    rates = dict(zip(names, [0.5, 0.3, 0.6], strict=False))
    rules = [
        '{ signal = "success", when = { metric = "effect.better", above = 0.9 } }',
        '{ signal = "futility", when = { metric = "effect.better", below = 0.3 } }',
    ]
    if harm:
        rules += [
            f'{{ signal = "harm", {harm}, when = {{ metric = "effect.worse", above = 0.85 }} }}'
        ]
    if arms > 2:
        rules += ['{ signal = "drop", when = { metric = "effect.better", below = 0.35 } }']
    return read_protocol(f"""
        title = "A slow trial"
        arms = {names}
        control = "usual"
        endpoints.relapse = {{ type = "binary", better = "lower" {endpoint} }}
        looks = {{ {looks} }}
        allocation = {{ {allocation} }}
        rules = [{", ".join(rules)}]
        [analyses.effect]
        plugin = "regions"
        parameter = "difference"
        cuts = [0]
        names = ["better", "worse"]
        [scenarios.x]
        relapse = {{ {", ".join(f"{arm} = {rate}" for arm, rate in rates.items())} }}
        accrual_per_month = 0.01
        opens_on = {OPENS}
        delay_days = 6000
        loss_rate = {{ usual = 0.1, A = 0.3 }}
    """)


class LiveTrial:
    """Holds whatever look is due, as the server does."""

    def __init__(self, rulebook, seen):
        self.protocol, self.rulebook, self.seen = rulebook.protocol, rulebook, seen
        self.previous = self.look_cut = self.ending = None
        self.active = (True,) * len(self.protocol.arms)

    def cut(self, rows, day):
        return replace(cut_of(self.protocol, rows, OPENS + timedelta(day)), active=self.active)

    def once(self, work, *arguments):
        """Small trials meet the same totals again and again."""
        if (key := (work.__name__, repr(arguments))) not in self.seen:
            self.seen[key] = work(*arguments)
        return self.seen[key]

    def judge(self, cut, place):
        return self.once(
            self.rulebook.judge, Cut(cut.totals, cut.at_once, active=cut.active), place
        )

    def on(self, rows, day):
        protocol, cut = self.protocol, self.cut(rows, day)
        if place := due_look(protocol, cut, OPENS + timedelta(day), self.previous):
            self.previous, self.look_cut = place, cut
        else:
            place = between_looks(protocol, cut, self.previous, "harm_check")
        while (verdict := self.judge(cut, place)).signal == Signal.DROP:
            pairs = zip(protocol.arms, self.active, strict=True)
            self.active = tuple(kept and arm not in verdict.arms_to_drop() for arm, kept in pairs)
            cut = replace(cut, active=self.active)
        if verdict.signal != Signal.CONTINUE:
            enrolled = [arm.enrolled for arm in cut.primary]
            self.ending = (verdict.signal, place.index, enrolled, day, self.active)
        return self.ending


def rows_of(arm, entered, relapsed, lost):
    days = np.datetime64(OPENS) + np.array(entered, int)
    state = np.where(lost, State.LOST, State.KNOWN)
    outcomes = Outcomes(state, np.array(relapsed, float), days + 6000, np.arange(len(arm)))
    plain = Participants.numbered(np.array(arm, int), {})
    return replace(plain, enrolled=days, outcomes={"relapse": outcomes})


@pytest.mark.parametrize(
    "design",
    [
        {"looks": "at = [6, 12]"},
        {"looks": "at = [5, 10, 12], max_enrolled = 12", "endpoint": ", window_days = 9000"},
        {"looks": 'at = [7, 12], count = "enrolled"', "harm": "from = 3"},
        {
            "looks": 'at = [3, 6], count = "events", max_enrolled = 14',
            "endpoint": ', lost = "worst"',
        },
        {"looks": "at = [2060-01-01, 2120-01-01], max_enrolled = 12"},
        {"looks": "at = [6, 10]", "endpoint": ", window_days = 15000", "harm": "from = 4"},
        {"looks": "at = 9", "endpoint": ', window_days = 9000, lost = "worst"', "harm": "from = 4"},
        {"looks": "at = [6, 10, 14]", "allocation": 'plugin = "thompson"', "arms": 3},
    ],
)
def test_each_simulated_trial_ends_as_it_would_live(design):
    protocol, trials = protocol_of(**design), 12
    cohort = Timeline(Setting(protocol, protocol.scenarios["x"]), trials, np.random.default_rng(3))
    register = cohort._register
    register.make_room(256)
    ends = chunk._Run(cohort).ends()
    assert len(set(ends.code)) > 1
    rulebook, seen = Rulebook(protocol), {}
    window = protocol.endpoints["relapse"].window_days or 0
    for trial in range(trials):
        where = register.where(trial, np.arange(cohort.now.enrolled[:, trial].sum()))
        entered = register.day[where].astype(int)
        relapsed = register.outcomes["relapse"][where]
        rows = rows_of(register.arm[where], entered, relapsed, register.lost[where])
        dates = [(each - OPENS).days for each in protocol.looks.dates]
        days = sorted(map(int, {*entered, *(entered + 6000), *(entered + window), *dates}))
        live = LiveTrial(rulebook, seen)
        signal, look, enrolled, day, active = next(filter(None, (live.on(rows, d) for d in days)))
        assert (signal, look) == (ENDINGS[ends.code[trial]], ends.look[trial])
        assert enrolled == ends.enrolled[:, trial].tolist()
        assert day == pytest.approx(ends.day[trial], abs=1)
        assert list(active) == (~ends.dropped[:, trial]).tolist()


def plain_trial(live, rng):
    """One trial, written without the engine: participants come until the final size is filled."""
    protocol, scenario = live.protocol, live.protocol.scenarios["x"]
    people, arrival, outcome_days = [], 0, []
    while not live.ending:
        day = min([arrival, *outcome_days])
        rows = rows_of(*(zip(*people, strict=True) if people else [[]] * 4))
        if day < arrival:
            outcome_days.remove(day)
            live.on(rows, day)
            continue
        arrival += 1 + int(rng.exponential(3043.75))
        cut = live.cut(rows, day)
        if cut.overall("known") + cut.overall("pending") < protocol.looks.final_size:
            standing = standing_of(protocol, cut, live.look_cut)
            chances = live.once(protocol.allocator.probabilities, standing)
            arm = rng.choice(len(chances), p=chances)
            name = protocol.arms[arm]
            relapsed = rng.random() < scenario.truths["relapse"][name]
            people.append((arm, day, relapsed, rng.random() < scenario.loss_of(name)))
            outcome_days.append(day + 6000)
    return live.ending


@pytest.mark.parametrize("allocator", ["play_the_winner", "thompson"])
def test_the_figures_agree_with_a_plain_simulation(allocator):
    protocol = protocol_of("at = [4, 8]", allocation=f'plugin = "{allocator}"')
    result = simulate(protocol, protocol.scenarios["x"], trials=5000, seed=0)
    rng, rulebook, seen = np.random.default_rng(0), Rulebook(protocol), {}
    signals, _, enrolled, days, _ = zip(
        *(plain_trial(LiveTrial(rulebook, seen), rng) for _ in range(200)), strict=True
    )
    sizes = np.sum(enrolled, axis=1)
    for found, values in [
        (result.success, np.equal(signals, "success")),
        (result.futility, np.equal(signals, "futility")),
        (result.expected_size, sizes),
        (result.expected_share["A"], np.array(enrolled)[:, 1] / sizes),
        (result.expected_duration_days, days),
    ]:
        error = np.std(values) * math.sqrt(1 / 200 + 1 / 5000)
        assert found == pytest.approx(np.mean(values), abs=4 * error)
