"""When the looks at follow-up fall, and what each may know."""

from datetime import date, timedelta
from time import strptime

import numpy as np
import pytest

from tests.endpoints.followed import COUNTS, LOG_RANK, START, TIMES, as_file, simulated
from tests.endpoints.made_up import look_at, predictive, protocol, regions, rule
from trialmon_analyses.monitoring import analyse, replay_looks
from trialmon_analyses.monitoring.calendar_forecast import calendar_forecast
from trialmon_analyses.monitoring.cut import Cut, cut_of
from trialmon_analyses.monitoring.look import hold_look
from trialmon_analyses.monitoring.replay import replay
from trialmon_analyses.tables import read_records

RATIO = regions("hazard_ratio", 1)
TODAY = date(2025, 1, 1)


def replayed(trial, rows, **options):
    return replay_looks(trial, read_records(trial, as_file(rows, **options)), on=TODAY)


def test_a_replay_cuts_on_the_day_of_the_nth_event_and_censors_everyone_there():
    rows = simulated(1)
    days = sorted(entry + timedelta(time) for _, _, entry, time, status in rows if status == 1)
    for look, count in zip(replayed(protocol(TIMES, at=[10, 30]), rows), (10, 30), strict=True):
        assert look.cut.on == days[count - 1]
        seen = [min(time, (look.cut.on - entry).days) for _, _, entry, time, _ in rows]
        assert look.cut.overall("exposure") == sum(each for each in seen if each > 0)
        assert look.cut.overall("enrolled") == sum(each >= 0 for each in seen)
        assert look.place.count == sum(day <= look.cut.on for day in days)


def with_another_future(rows, day, rng):
    """The same trial up to the day. After it, people come, go and end otherwise."""
    changed = []
    for name, arm, entry, time, status in rows:
        later, ending = int(rng.integers(1, 300)), rng.choice(["1", "0", "lost"])
        if entry > day:
            changed += [(name, rng.choice(["A", "B"]), day + timedelta(later), later, ending)] * (
                later % 2
            )
        elif entry + timedelta(time) > day:
            changed.append((name, arm, entry, (day - entry).days + later, ending))
        else:
            changed.append((name, arm, entry, time, status))
    return [changed[each] for each in rng.permutation(len(changed))]


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_changing_anything_after_a_looks_date_leaves_that_look_unchanged(seed):
    model = 'model = "piecewise"\nbreaks = [100]' * (seed % 2)
    at = "[2020-09-01, 2022-01-01]" if seed > 3 else "[15, 45]"
    forecast = predictive("hazard_ratio", "below = 1", 0.975, 'test = "log_rank"')
    analyses = [RATIO, forecast, *[LOG_RANK] * (seed <= 3)]
    trial, rows = protocol(TIMES + model, *analyses, at=f"{at}\nmax_enrolled = 80"), simulated(seed)

    def first_look(rows):
        _, cut, place = next(replay(trial, read_records(trial, as_file(rows)), TODAY))
        look = hold_look(trial, cut, place)
        assert not any(each.failure for each in look.findings)
        return cut.on, cut.as_json(), look.findings

    before = first_look(rows)
    other = with_another_future(rows, before[0], np.random.default_rng(seed))
    assert sorted(map(str, other)) != sorted(map(str, rows))
    assert first_look(other) == before


def test_the_path_passes_through_what_was_known_on_each_events_day():
    trial = protocol(TIMES + 'unit = "months"', at=[10, 30])
    rows = [(*row[:3], row[3] / 30.4375, row[4]) for row in simulated(2)]
    (_, first, _), (_, last, _) = replay(trial, read_records(trial, as_file(rows)), TODAY)
    last = Cut.from_json(trial, last.as_json())
    [point] = np.flatnonzero(sum(arm.events for arm in last.path) == first.overall("events"))
    for name in ("exposure", "at_risk", "excess"):
        assert getattr(last.path[0], name)[point] == pytest.approx(getattr(first.primary[0], name))


def test_without_dates_a_replay_goes_by_rows():
    rows = ["A,9,1", "B,8,0", "B,7,1", "A,6,1", "B,5,1"]
    first, final = replayed(protocol(TIMES, at=[2, 4]), zip(rows), header="arm,y,y_event")
    assert (first.cut.overall("exposure"), final.cut.overall("exposure")) == (24, 35)


def test_a_count_waits_for_the_end_of_its_exposure():
    rows = [(1, "A", START, 2, 10), (2, "B", START, 3, 20), (3, "A", START, 1, 30)]
    looks = replayed(
        protocol(COUNTS, at=[4, 6]), rows, header="participant,arm,enrolled,y,y_exposure"
    )
    assert [(look.place.count, look.cut.overall("pending")) for look in looks] == [(5, 1), (6, 0)]


@pytest.mark.parametrize(("last", "final"), [("5,0", False), ("5,lost", True), ("12,0", True)])
def test_the_final_look_comes_when_nobody_is_left_at_risk(last, final):
    trial = protocol(TIMES + "follow_up = 12", at="3\nmax_enrolled = 3")
    assert look_at(trial, f"arm,y,y_event\nA,3,1\nB,2,1\nA,{last}".encode()).place.final == final


@pytest.mark.parametrize(("events", "signal"), [(3, "continue"), (4, "harm")])
def test_a_harm_rule_starts_from_a_number_of_events(events, signal):
    trial = protocol(TIMES, RATIO, more=rule("harm", "a.high", "above = 0.9", "from = 4"))
    data = "arm,y,y_event" + "\nA,1,1" * events + "\nB,100,0" * 9
    assert look_at(trial, data.encode()).conclusion.signal == signal


@pytest.mark.parametrize(("sharing", "charts"), [("", 1), ('results = "shared"', 0)])
def test_curves_are_drawn_once_and_never_where_they_would_unmask(sharing, charts):
    trial = protocol(TIMES, RATIO, LOG_RANK, arms="ABC", trial=sharing)
    look = look_at(trial, as_file(simulated(3, means=(300, 200, 100))))
    drawn = [b for f in look.findings for b in f.blocks if b.kind == "chart" and b.strips]
    assert [len(each.series) for each in drawn] == [3] * charts


def test_the_forecast_of_a_looks_date_covers_it_and_reads_no_arm():
    trial, day, covered = protocol(TIMES, at="[100, 150]\nmax_enrolled = 200"), date(2020, 9, 1), 0
    for seed in range(10):
        rows = simulated(seed, size=200, means=(250, 250))
        records = read_records(trial, as_file(rows))
        blocks = calendar_forecast(trial, records, day)
        low, high = (date(*strptime(each, "%d %B %Y")[:3]) for each in blocks[1].rows[0][2:4])
        covered += low <= next(replay(trial, records, TODAY))[0].on <= high
    assert covered >= 7
    one_arm = read_records(trial, as_file([(row[0], "A", *row[2:]) for row in rows]))
    assert calendar_forecast(trial, one_arm, day) == blocks


def test_the_date_of_a_look_at_totals_follows_the_pace_of_events():
    """At one event a day, a hundred more take about a hundred days."""
    trial = protocol(COUNTS, at=500, trial='entry = "totals"')
    rows = [
        (day, arm, *each)
        for day, *each in [("2019-06-01", 10, 0, 0), ("2020-01-01", 500, 200, 200_000)]
        for arm in "AB"
    ]
    records = read_records(trial, as_file(rows, "date,arm,n,events,exposure"))
    assert "around 10 April 2020" in calendar_forecast(trial, records, START)[0].text
    assert analyse(trial, records).place.count == cut_of(trial, records, None).count(trial) == 400
