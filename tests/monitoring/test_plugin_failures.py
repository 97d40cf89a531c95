import pytest

from tests.protocols import one_arm, treated, with_wayward
from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.monitoring.reading import stored_protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_records

pytestmark = pytest.mark.usefixtures("outside_plugins")
UNLOADABLE = one_arm(more='[analyses.other]\nplugin = "unloadable"')


def look(protocol, outcomes):
    return analyse(protocol, read_records(protocol, treated(outcomes)))


def test_an_outside_plugin_is_found_and_stamped_with_its_release():
    found = look(read_protocol(with_wayward("")), "1110000")
    assert found.metrics["other.share"] == 3 / 7
    assert found.findings[1].release == "wayward 1.2.3"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("raise", "no luck"),
        ("hang", "no answer"),
        ("silent", "gave no value"),
        ("impossible", "1.5"),
    ],
)
def test_a_failing_plugin_is_named_and_harms_no_other(fault, words, monkeypatch):
    protocol = read_protocol(with_wayward(fault))
    if fault == "hang":
        monkeypatch.setenv("TRIALMON_PLUGIN_SECONDS", "1.5")
    found = look(protocol, "1110000")
    sound, failed = found.findings
    assert '"wayward"' in failed.failure
    assert words in failed.failure
    assert sound.values["rate.high"] == pytest.approx(93 / 256)
    assert found.conclusion.signal == "not_evaluated"


def test_nan_never_reads_as_continue():
    assert look(read_protocol(with_wayward("nan")), "1110000").conclusion.signal == "not_evaluated"


def test_a_harm_rule_that_fired_still_counts():
    assert look(read_protocol(with_wayward("raise")), "0000000").conclusion.signal == "harm"


def test_numbers_stand_if_only_the_explanation_fails():
    found = look(read_protocol(with_wayward("explain")), "1110000")
    assert "lost for words" in found.findings[1].failure
    assert found.conclusion.signal == "continue"


def test_a_plugin_that_cannot_load_is_refused_by_name():
    with pytest.raises(Refusal, match='"unloadable" failed to load'):
        read_protocol(UNLOADABLE)


def test_a_locked_trial_goes_on_when_a_plugin_that_no_rule_needs_stops_loading():
    found = look(stored_protocol(UNLOADABLE), "1" * 10)
    assert "failed to load" in found.findings[1].failure
    assert found.conclusion.signal == "success"
