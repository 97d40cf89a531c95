"""The Design page: evaluating, calibrating, the decision table and comparisons."""

from importlib import metadata
from itertools import pairwise, product

import pytest
from django.core.exceptions import PermissionDenied

from tests.protocols import edited, example, one_arm
from tests.server.cast import Cast
from tests.server.designs import ONE_LOOK, latest, press, send, success
from trialmon.access.models import User
from trialmon.planning import actions
from trialmon.planning.answer import percent
from trialmon.planning.models import Run
from trialmon.trials.actions import create_trial, lock_protocol, revise_protocol
from trialmon_analyses.design import evaluate_exactly
from trialmon_analyses.design.charter import map_chart
from trialmon_analyses.monitoring import read_protocol

OTHERS = ["committee", "sponsor", "site"]


@pytest.fixture
def draft():
    return Cast.of(ONE_LOOK, lock=False)


@pytest.fixture
def calibrated(draft, workers):
    send(draft, "calibrate", seen=1, false_positives="2.5", power="80")
    workers()
    return latest(draft, "calibration")


def revise(cast):
    text = edited(ONE_LOOK, ("[20]", "[30]"))
    revise_protocol(member=cast.member(), protocol=text.encode(), seen=1)


def test_a_statisticians_visit_starts_one_evaluation_that_all_may_read(draft, workers):
    assert "not been evaluated yet" in draft.page("design", role="committee")
    assert latest(draft) is None
    assert "data-busy" in draft.page("design")
    draft.page("design")
    workers()
    [run] = Run.objects.all()
    assert (run.version.number, run.options["seed"]) == (1, 0)
    assert run.software == metadata.version("trialmon")
    for role in OTHERS:
        page = draft.page("design", role=role)
        assert f"{success(20, 0.5):.2%}" in page
        assert f"{success(20, 0.75):.2%}" in page
        assert "Coverage of the 95% interval" in page
        assert not any(word in page for word in ("data-busy", "Calibrate", "Evaluate again"))


@pytest.mark.parametrize("role", OTHERS)
def test_only_the_statistician_starts_cancels_or_applies(draft, calibrated, role):
    running = actions.start_evaluation(member=draft.member(), version=draft.trial.in_force)
    responses = [
        send(draft, "evaluate", role, engine="auto", trials=100, seed=1),
        send(draft, "calibrate", role, seen=1, false_positives=5),
        press(draft, "cancel-run", running, role),
        press(draft, "apply-calibration", calibrated, role),
    ]
    assert [each.status_code for each in responses] == [403] * 4
    member = draft.member(role)
    for act in [
        lambda: actions.start_evaluation(member=member, version=running.version),
        lambda: actions.start_calibration(member=member, seen=1, false_positives=0.05),
        lambda: actions.cancel(member=member, run=running),
        lambda: actions.apply_calibration(member=member, run=calibrated),
    ]:
        with pytest.raises(PermissionDenied):
            act()


def test_a_run_of_another_trial_cannot_be_reached(calibrated):
    other = Cast.of(ONE_LOOK, lock=False)
    for name in ("cancel-run", "apply-calibration"):
        assert press(other, name, calibrated).status_code == 404


def test_too_large_a_run_is_refused_at_once():
    cast = Cast.of(edited(ONE_LOOK, ("at = [20]", "every = 1\nfinal = 2000")), lock=False)
    cast.page("design")
    page = send(cast, "evaluate", engine="simulation", trials=10_000_000, seed=0).text
    assert "and the limit is 30" in page
    assert "Simulate at most" in page
    assert [run.state for run in Run.objects.all()] == ["running"]


def test_with_no_scenario_the_page_says_what_to_add_and_the_table_stands(workers):
    cast = Cast.of(one_arm(), lock=False)
    assert "Add scenarios" in cast.page("design")
    workers()
    # Pr(rate > 0.5) is 1 - 1/2048 at 10 of 10, and 1 - 12/2048 at 9.
    assert "stop for success with 10 or more" in cast.page("decision-table", role="sponsor")


def test_a_maps_shading_covers_just_the_counts_in_its_table():
    protocol = read_protocol(example("five-looks"))
    boundary = evaluate_exactly(protocol).boundaries[0]
    chart = map_chart(protocol, boundary)
    for control, arm in product(range(0, 51, 5), range(51)):
        # A point is inside an outline that passes above it an odd number of times.
        shaded = [
            each.name
            for each in chart.series
            for sides in [zip(pairwise(each.x), each.y, strict=False)]
            if sum(min(x) < control < max(x) and y > arm for x, y in sides) % 2
        ]
        assert shaded == [*filter(None, [boundary.given(control).signal_at(arm)])]


def test_a_design_with_no_table_says_why(workers):
    cast = Cast.of(example("four-arms"), lock=False)
    send(cast, "evaluate", engine="auto", trials=20, seed=0)
    workers()
    assert "There are more than two arms" in cast.page("decision-table")
    page = cast.page("design")
    assert "Simulated, 20 trials" in page
    assert "0 of 20" in page  # false positives, which so few trials cannot put at 0%


@pytest.mark.parametrize("size", ["first", "steady"])
def test_applying_a_calibration_revises_the_draft(draft, calibrated, size):
    assert "Steady size" in draft.page("design")
    assert "applied, in version 2" in press(draft, "apply-calibration", calibrated, size=size).text
    protocol, option = draft.trial.protocol, getattr(calibrated.calibration, size)
    [final], [threshold] = protocol.looks.counts, protocol.rules[0].when[0].thresholds
    assert (final, threshold) == (option.size, option.threshold)
    assert success(final, 0.5, threshold) <= 0.025
    assert success(final, 0.75, threshold) >= 0.8
    assert "Applied the calibration of version 1" in draft.page("history")


def test_a_calibration_is_not_applied_to_a_changed_draft(draft, calibrated):
    revise(draft)
    assert "The protocol has changed" in press(draft, "apply-calibration", calibrated).text
    assert "has changed" in send(draft, "calibrate", seen=1, false_positives=5).text
    assert draft.trial.protocol.looks.counts == (30,)


def test_a_locked_protocol_is_not_calibrated(draft, calibrated):
    lock_protocol(member=draft.member(), seen=1)
    assert "The protocol is locked" in press(draft, "apply-calibration", calibrated).text
    assert "The protocol is locked" in send(draft, "calibrate", seen=1, false_positives=5).text
    assert draft.trial.in_force.number == 1


def test_a_calibration_that_cannot_be_done_says_why(workers):
    cast = Cast.of(edited(ONE_LOOK, ("null = true", "")), lock=False)
    send(cast, "calibrate", seen=1, false_positives=5)
    workers()
    assert "False positives need a scenario" in cast.page("design")


def test_versions_and_the_readers_own_trials_stand_side_by_side(draft, workers):
    revise(draft)
    mine = Cast.of(edited(ONE_LOOK, ("One arm", "Mine"), ("[20]", "[25]")))
    stranger = User.objects.create(email="stranger@example.org")
    theirs = create_trial(user=stranger, protocol=edited(ONE_LOOK, ("One arm", "Theirs")).encode())
    keys = [f"{draft.trial.public_id}.1", f"{draft.trial.public_id}.2", f"{mine.trial.public_id}.1"]
    assert "data-busy" in draft.page("compare-designs", design=keys)
    workers()
    page = draft.page("compare-designs", role="sponsor", design=keys)
    assert "".join(f"<td>{success(size, 0.75):.4f}</td>" for size in (20, 30, 25)) in page
    page = draft.page("compare-designs", design=f"{theirs.trial.public_id}.1")
    assert "Choose among these designs" in page
    assert "Theirs" not in page


def test_a_headline_is_never_rounded_to_a_certainty():
    shown = [percent(each) for each in (0, 1e-9, 0.025, 1 - 1e-9, 1)]
    assert shown == ["0.00%", "< 0.01%", "2.50%", "> 99.99%", "100.00%"]
