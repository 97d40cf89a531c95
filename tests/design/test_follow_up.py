"""Designs that follow participants over time: against the live code, rpact and closed forms."""

import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from tests.design.designs import example
from trialmon_analyses.design import calibrate, calibration_blocks, decision_tables, evaluate
from trialmon_analyses.design.evaluation import evaluate_exactly
from trialmon_analyses.design.simulation import chunk, courses, simulate
from trialmon_analyses.design.simulation.judging import ENDINGS
from trialmon_analyses.design.simulation.setting import Setting
from trialmon_analyses.design.simulation.staggered import Staggered
from trialmon_analyses.monitoring import Signal, read_protocol
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import between_looks, due_look
from trialmon_analyses.problems import Refusal

OPENS, MONTH = date(2000, 1, 1), 365.25 / 12
ENDPOINTS = {
    "death": ('type = "time_to_event", better = "higher"', "hazard_ratio", 1),
    "attacks": ('type = "events", better = "lower", prior.gamma = [1, 100]', "rate_ratio", 1),
    "relapse": ('type = "binary", better = "lower"', "difference", 0),
    "pain": ('type = "continuous", better = "lower"', "difference", 0),
}
TRUTHS = {
    "death": ["{ hazard = [0.001, 0.002], breaks = [300] }", "{ hazard_ratio = 0.7 }"],
    "attacks": ["{ rate = 0.002 }", "{ efficacy = 0.3 }"],
    "relapse": ["0.5", "0.35"],
    "pain": ["{ mean = 5, sd = 2 }", "{ mean = 4.5, sd = 2 }"],
}


def protocol_of(looks, endpoints, *, harm="", arms=2, more="", scenario=""):
    """The first endpoint decides success. A harm rule reads the last."""
    names, (first, *_), last = ["usual", "A", "B"][:arms], endpoints, [*endpoints][-1]
    text = f'title = "Followed"\narms = {names}\ncontrol = "usual"\nlooks = {{ {looks} }}\n{more}\n'
    truths = ""
    for name, keys in endpoints.items():
        kind, parameter, cut = ENDPOINTS[name]
        text += f"endpoints.{name} = {{ {kind} {keys} }}\n"
        text += f'analyses.{name} = {{ plugin = "regions", endpoint = "{name}", cuts = [{cut}],'
        text += f' parameter = "{parameter}", names = ["better", "worse"] }}\n'
        truths += "".join(f"{name}.{arm} = {TRUTHS[name][arm != 'usual']}\n" for arm in names)
    rules = [("success", "", f'"{first}.better", above = 0.93')]
    rules += [("harm", harm, f'"{last}.worse", above = 0.8')]
    rules += [("drop", "", f'"{first}.better", below = 0.6')] * (arms > 2)
    for signal, when, condition in rules:
        text += f'[[rules]]\nsignal = "{signal}"\n{when}\nwhen = {{ metric = {condition} }}\n'
    return read_protocol(f"""{text}[scenarios.x]
        {truths}accrual_per_month = 0.5
        opens_on = {OPENS}
        {scenario}""")


def run_in_whole_days(protocol, trials, monkeypatch):
    """A live trial knows only dates. The first enrolment is at the end of day 0."""
    exact, follow = courses.time_to_use_up, courses._Followed.follow
    monkeypatch.setattr(courses, "time_to_use_up", lambda *given: np.ceil(exact(*given)))
    monkeypatch.setattr(
        courses._Followed, "follow", lambda self, a, b, c: follow(self, a, np.ceil(b), c)
    )
    setting = Setting(protocol, protocol.scenarios["x"])
    cohort = Staggered(setting, trials, np.random.default_rng(5))
    cohort._gaps = np.floor(cohort._gaps) + 1
    return cohort, *run_and_watch(cohort)


def run_and_watch(cohort):
    """How the trials ended, and the totals at each (trial, day) that was judged."""
    seen, cut = {}, cohort.cut

    def watched(moment):
        found = cut(moment)
        totals = {name: [each.as_json() for each in arms] for name, arms in found.totals.items()}
        for at, key in enumerate(zip(moment.trial.tolist(), moment.day.tolist(), strict=True)):
            seen[key] = moment.take(at), totals, at
        return found

    cohort.cut = watched
    return chunk._Run(cohort).ends(), seen


def assert_same_totals(live, batch, at, names):
    for name in names:
        for mine, theirs in zip(batch[name], live.totals[name], strict=True):
            for field, value in theirs.as_json().items():
                found = mine[field][at] if np.ndim(mine[field]) else mine[field]
                assert found == pytest.approx(value, rel=1e-9, abs=1e-9), (name, field)


BY_EVENTS = 'count = "events", at = [8, 16], max_enrolled = 26'
PIECES = ', model = "piecewise", breaks = [200, 500], follow_up = 900'
LOSS = "loss_rate = { A = 0.2 }\ndropout_per_year = { usual = 0.2 }\n"
DELAY = LOSS + "delay_days = 100"


@pytest.mark.parametrize(
    "design",
    [
        {"looks": BY_EVENTS, "endpoints": {"death": ""}},
        {"looks": BY_EVENTS, "endpoints": {"death": PIECES}, "scenario": LOSS, "harm": "from = 3"},
        {"looks": BY_EVENTS, "endpoints": {"death": ""}, "arms": 3, "scenario": LOSS},
        {
            "looks": 'count = "events", at = [2002-01-01, 2004-01-01], max_enrolled = 20',
            "endpoints": {"death": "", "pain": ""},
            "scenario": "delay_days = 30",
            "more": "allocation.ratio = [1, 2]",
        },
        {
            "looks": 'count = "enrolled", at = [14, 22]',
            "endpoints": {"death": ", follow_up = 700", "relapse": ", window_days = 400"},
            "scenario": DELAY,
            "harm": "from = 6",
        },
        {"looks": "at = [10, 18]", "endpoints": {"relapse": "", "death": ""}, "scenario": DELAY},
        {
            "looks": BY_EVENTS,
            "endpoints": {"relapse": ', lost = "worst"', "death": ""},
            "more": 'allocation = { plugin = "thompson" }',
            "scenario": DELAY,
            "harm": "from = 4",
        },
    ],
)
def test_each_simulated_trial_has_the_totals_and_the_ending_of_its_replay(design, monkeypatch):
    protocol, trials = protocol_of(**design), 8
    cohort, ends, seen = run_in_whole_days(protocol, trials, monkeypatch)
    rulebook, setting, compared = Rulebook(protocol), cohort.setting, 0
    assert len({*zip(ends.code, ends.look, strict=True)}) > 1
    for trial in range(trials):
        entry = cohort._roster.entry[trial]
        everyone = np.array([np.isfinite(entry).sum()])
        whole = cohort.rows(replace(cohort.now.take(trial), enrolled=everyone, day=1e6))
        outcomes = {
            name: replace(each, dated=each.dated - 1) for name, each in whole.outcomes.items()
        }
        rows = replace(whole, enrolled=whole.enrolled - 1, outcomes=outcomes)
        watched = [cohort._courses[name].changes(None) for name in setting.watched]
        checks = {day for changes in watched for days in changes for day in days[trial]}
        days = {*entry, *cohort._primary.settled[trial], *setting.look_days, *checks} - {np.inf}
        previous, active = None, (True,) * len(protocol.arms)
        for day in sorted(days):
            on = OPENS + timedelta(day - 1)
            cut = replace(cut_of(protocol, rows, on), active=active)
            if place := due_look(protocol, cut, on, previous):
                previous = place
            elif day not in checks:
                continue
            if (trial, day) in seen:
                names = protocol.endpoints if place else setting.read_between_looks
                assert_same_totals(cut, *seen[trial, day][1:], names)
                compared += 1
            place = place or between_looks(protocol, cut, previous, "harm_check")
            while (verdict := rulebook.judge(cut, place)).signal == Signal.DROP:
                pairs = zip(protocol.arms, active, strict=True)
                active = tuple(kept and arm not in verdict.arms_to_drop() for arm, kept in pairs)
                cut = replace(cut, active=active)
            if verdict.signal != Signal.CONTINUE:
                break
        assert (verdict.signal, place.index) == (ENDINGS[ends.code[trial]], ends.look[trial])
        assert day == ends.day[trial]
        assert [arm.enrolled for arm in cut.primary] == ends.enrolled[:, trial].tolist()
        assert list(active) == (~ends.dropped[:, trial]).tolist()
        if ends.events is not None:
            assert cut.overall("events") == ends.events[trial]
    assert compared >= trials


@pytest.mark.parametrize("keys", ["", ', follow_up = 2.5, unit = "years"'])
def test_counts_over_exposure_have_the_totals_of_their_rows(keys, monkeypatch):
    monkeypatch.setitem(TRUTHS, "attacks", [f"{{ rate = {1 if keys else 0.002} }}"] * 2)
    looks = 'count = "events", at = [15, 40], max_enrolled = 30'
    protocol = protocol_of(looks, {"attacks": keys}, harm="from = 9", scenario=LOSS)
    cohort = Staggered(Setting(protocol, protocol.scenarios["x"]), 5, np.random.default_rng(1))
    ends, seen = run_and_watch(cohort)
    for moment, totals, at in seen.values():
        live = cut_of(protocol, cohort.rows(moment), None)
        assert_same_totals(live, totals, at, ["attacks"])
        assert live.count(protocol) == moment.count
    assert len(seen) > 40
    assert ends.events.max() == 40


def test_the_places_after_a_drop_go_to_the_arms_left():
    protocol = protocol_of(BY_EVENTS.replace("26", "60"), {"death": ""}, arms=3)
    cohort = Staggered(Setting(protocol, protocol.scenarios["x"]), 6, np.random.default_rng(0))
    assert not list(cohort.advance(0))
    before = cohort.now.enrolled.copy()
    cohort.now.active[1, :3] = False
    assert not list(cohort.advance(1))
    usual, dropped, other = cohort.now.enrolled
    assert (dropped == before[1]).tolist() == [True] * 3 + [False] * 3
    assert set(usual - other) <= {0, 1}


SPENDING = (
    example("event-driven").partition("[analyses")[0]
    + """
[analyses.test]
plugin = "spending"
[[rules]]
signal = "success"
when = { metric = "test.margin", at_least = 0 }
[scenarios"""
    + example("event-driven").partition("[scenarios")[2]
)


# rpact 4.4.0, for hazardRatio = 0.7 and 1:
#   design <- getDesignGroupSequential(kMax = 4, alpha = 0.025, typeOfDesign = "asOF")
#   getSimulationSurvival(design, median2 = 12, hazardRatio = 0.7, directionUpper = FALSE,
#     plannedEvents = 1:4 * 90, maxNumberOfSubjects = 600, accrualTime = 0, accrualIntensity = 25,
#     dropoutRate1 = 0.05, dropoutRate2 = 0.05, dropoutTime = 12, maxNumberOfIterations = 40000,
#     seed = 1)
@pytest.mark.parametrize(
    ("scenario", "by_look", "months", "events", "size"),
    [
        ("hoped", [0.003750, 0.278075, 0.435775, 0.201225], 26.424113, 269.714275, 572.878862),
        ("no_effect", [0, 0.001525, 0.008425, 0.016300], 30.063925, 358.967275, 599.759414),
    ],
)
def test_a_log_rank_design_agrees_with_rpact(scenario, by_look, months, events, size):
    protocol = read_protocol(SPENDING)
    found = simulate(protocol, protocol.scenarios[scenario], trials=10_000, seed=1)
    errors, within = found.errors, 3.5 * math.sqrt(1 + 10_000 / 40_000)
    assert found.success == pytest.approx(sum(by_look), abs=within * errors.success)
    for look, expected in zip(found.looks, by_look, strict=True):
        pooled = (look.success + 4 * expected) / 5
        assert look.success == pytest.approx(expected, abs=within * math.sqrt(pooled / 10_000))
    # rpact's participants arrive evenly, the first of them a 25th of a month after the start.
    days = (months - 1 / 25) * MONTH
    assert found.expected_duration_days == pytest.approx(
        days, abs=within * errors.expected_duration_days
    )
    assert found.expected_events == pytest.approx(events, abs=within * errors.expected_events)
    assert found.expected_size == pytest.approx(size, abs=within * errors.expected_size + 1)


def test_the_decision_table_has_rpacts_hazard_ratios():
    # getPowerSurvival(design, ...)$criticalValuesEffectScale: 0.40116 0.64293 0.75041 0.80872
    protocol = read_protocol(SPENDING)
    table, _ = decision_tables(protocol, evaluate_exactly(protocol))
    assert [row[1][:13] for row in table.rows] == [
        f"{ratio} or less" for ratio in ("0.401", "0.642", "0.750", "0.808")
    ]


def one_arm(kind, truth, scenario=""):
    return read_protocol(f"""
        title = "One arm"
        arms = ["new"]
        endpoints.y = {{ type = "{kind}", better = "lower", unit = "years" }}
        looks = {{ count = "events", at = 2001-12-30 }}
        [scenarios.x]
        y.new = {truth}
        accrual_per_month = 2
        opens_on = {OPENS}
        {scenario}""")


YEARS, LOG_2 = 730 / 365.25, math.log(2)


def events_by_the_end(hazard, dropout=0.0):
    """Of the first participant, and then of 24 a year."""
    leaving = hazard + dropout
    gone = 1 - math.exp(-leaving * YEARS)
    return hazard / leaving * (gone + 24 * (YEARS - gone / leaving))


@pytest.mark.parametrize(
    ("kind", "truth", "scenario", "expected"),
    [
        ("time_to_event", "{ median = 2 }", "", events_by_the_end(LOG_2 / 2)),
        ("time_to_event", "{ survival = 0.25, at = 4 }", "", events_by_the_end(LOG_2 / 2)),
        ("time_to_event", "{ hazard = [1, 1], breaks = [0.5] }", "", events_by_the_end(1)),
        ("time_to_event", "{ hazard = 1 }", "dropout_per_year = 0.5", events_by_the_end(1, LOG_2)),
        ("time_to_event", "{ hazard = 1 }", "loss_rate = 0.25", 0.75 * events_by_the_end(1)),
        ("events", "{ rate = 3 }", "", 3 * (YEARS + 12 * YEARS**2)),
        (
            "events",
            "{ rate = 3, uncertainty = 0.4 }",
            "",
            3 * math.exp(0.08) * (YEARS + 12 * YEARS**2),
        ),
    ],
)
def test_expected_events_have_their_closed_form(kind, truth, scenario, expected):
    protocol = one_arm(kind, truth, scenario)
    found = simulate(protocol, protocol.scenarios["x"], trials=2000, seed=0)
    assert found.expected_events == pytest.approx(expected, abs=3.5 * found.errors.expected_events)
    assert found.errors.expected_events < 0.02 * expected


def test_the_best_of_three_arms_wins_without_a_control():
    protocol = read_protocol("""
        title = "Three arms"
        arms = ["A", "B", "C"]
        endpoints.death = { type = "time_to_event", better = "higher" }
        looks = { count = "events", at = [30, 60], max_enrolled = 90 }
        analyses.best.plugin = "best_arm"
        rules = [{ signal = "success", when = { metric = "best.probability", above = 0.95 } }]
        [scenarios.x]
        death = { A.median = 100, B.hazard_ratio = 0.2, C.hazard_ratio = 1 }
        accrual_per_month = 10""")
    found = simulate(protocol, protocol.scenarios["x"], trials=200, seed=0)
    assert found.winner["B"] == found.success > 0.95


def test_a_forecast_stops_for_futility_and_is_held_to_a_budget():
    text = example("event-driven").replace("[90, 180, 270, 360]", "[4, 8, 12, 16]")
    text = (
        text.partition("[[rules]]")[0].replace("600", "24")
        + """
        [analyses.forecast]
        plugin = "predictive"
        parameter = "hazard_ratio"
        below = 1
        guarantee = 0.975
        [[rules]]
        signal = "futility"
        at = [12]
        when = { metric = "forecast.probability", below = 0.1 }
        [scenarios.harmful]
        death = { new = { hazard_ratio = 5 }, standard = { median = 12 } }
        accrual_per_month = 1
        [scenarios.cure]
        death = { new = { hazard_ratio = 0.02 }, standard = { median = 12 } }
        accrual_per_month = 1"""
    )
    protocol = read_protocol(text)
    runs = [simulate(protocol, each, trials=10, seed=0) for each in protocol.scenarios.values()]
    assert [each.futility for each in runs] == [1, 0]
    assert "at most 100 draws, and makes up to 1,600" in runs[0].why
    with pytest.raises(Refusal, match="Simulate at most"):
        evaluate(read_protocol(text.replace("= 24", "= 24000")))


def test_calibration_finds_schoenfelds_number_of_events():
    text = example("event-driven").partition("[[rules]]")[0].replace("90, 180, 270, 360", "60")
    text = (
        text.replace("600", "90")
        + """
        [[rules]]
        signal = "success"
        when = { metric = "effect.benefit", above = 0.9 }
        [scenarios"""
        + example("event-driven").partition("[scenarios")[2].replace("0.7 ", "0.5 ")
    )
    protocol = read_protocol(text)
    found = calibrate(protocol, false_positives=0.025, power=0.8, trials=3000)
    assert found.first.size == pytest.approx(4 * (1.96 + 0.8416) ** 2 / LOG_2**2, rel=0.12)
    assert found.first.threshold == pytest.approx(0.975, abs=0.009)
    looks = read_protocol(found.first.applied_to(text)).looks
    rows = dict(next(calibration_blocks(protocol, found)).rows)
    assert rows["Events at the final look"] == str(looks.counts[-1])
    assert (
        rows["Most enrolled"] == str(looks.max_enrolled) == str(math.ceil(1.5 * looks.counts[-1]))
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_enrolled = 600", "", "`max_enrolled`"),
        ("accrual_per_month = 25", "", "needs `accrual_per_month`"),
        ("{ median = 12 }", "{ hazard_ratio = 2 }", "stated outright"),
        ("{ median = 12 }", "{ median = 12, hazard = 0.1 }", "exactly one of"),
        ("{ median = 12 }", "{ survival = 0.4 }", "together with the time"),
        ("{ median = 12 }", "{ hazard = [0.1, 0.2] }", "one more `hazard`"),
        ("{ median = 12 }", "{ median = 0 }", "greater than 0"),
        ("{ median = 12 }", "{ median = 1e-9 }", "too rare or too common"),
        ("{ median = 12 }", "{ rate = 12 }", "Give a time to an event"),
        ("{ median = 12 }", "0.3", "Give a time to an event"),
        ("dropout_per_year", "drift", "cannot drift"),
        ("dropout_per_year", "delay_days", "known on the day"),
        ("dropout_per_year", "dropout_per_year.old", "not an arm"),
    ],
)
def test_a_scenario_that_cannot_be_followed_is_refused(old, new, cause):
    with pytest.raises(Refusal, match=cause):
        evaluate(read_protocol(example("event-driven").replace(old, new)), trials=10)
