"""No analysis can carry efficacy into a view of safety."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.protocols import as_csv, example, one_arm
from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.monitoring.advice import advice, headline
from trialmon_analyses.monitoring.conclusion import without_efficacy
from trialmon_analyses.monitoring.finding import find
from trialmon_analyses.monitoring.schedule import Place
from trialmon_analyses.tables import read_records
from trialmon_plugins.regions import Regions

ON_TOXICITY = """
[endpoints.toxicity]
type = "binary"
better = "lower"
[analyses.toxic]
plugin = "regions"
endpoint = "toxicity"
parameter = "rate"
cuts = [0.3]
names = ["low", "high"]
[analyses.ahead]
plugin = "predictive"
endpoint = "toxicity"
parameter = "rate"
above = 0.3
guarantee = 0.9
[analyses.fragile]
plugin = "fragility"
endpoint = "toxicity"
[[rules]]
signal = "harm"
when = { metric = "toxic.high", above = 0.99 }
"""


def look_with(responders):
    protocol = read_protocol(one_arm(more=ON_TOXICITY))
    rows = [(each, int(each < responders), int(each < 4)) for each in range(20)]
    return analyse(protocol, read_records(protocol, as_csv(rows, "participant,response,toxicity")))


def test_trials_that_differ_in_efficacy_alone_look_the_same_on_safety():
    good, poor = (without_efficacy(x.protocol, x.findings) for x in map(look_with, (18, 11)))
    assert [(each.analysis, each.failure) for each in good] == [
        ("rate", ""),
        ("toxic", ""),
        ("ahead", ""),
    ]
    assert good == poor


def test_an_analysis_that_tries_the_rules_runs_at_planned_looks_only():
    fragile = '[analyses.fragile]\nplugin = "fragility"\nendpoint = "serious_event"\n'
    protocol = read_protocol(example("safety") + fragile)
    planned = Place("planned", 0, 100)
    assert "fragile" in planned.analyses(protocol)
    for place in replace(planned, kind="harm_check"), replace(planned, safety_only=True):
        assert place.analyses(protocol) == ("safety", "adverse_events")


@pytest.mark.parametrize(
    "peek",
    [lambda cut: cut.primary[0].events, lambda cut: int(cut.rows().outcomes["response"].value[0])],
)
def test_a_plugin_that_does_not_say_it_reads_efficacy_is_given_none(peek, monkeypatch):
    look = look_with(18)
    monkeypatch.setattr(Regions, "explain", lambda self, context, _: [][: peek(context.cut)])
    assert not find(look.protocol, "rate", look.cut, look.place).failure
    assert find(look.protocol, "toxic", look.cut, look.place).failure


def test_a_finding_has_the_same_numbers_without_its_explanation():
    look = look_with(18)
    for whole in look.findings:
        bare = find(look.protocol, whole.analysis, look.cut, look.place, explained=False)
        assert whole.blocks
        assert bare == whole.model_copy(update={"blocks": []})


@pytest.mark.parametrize(
    ("kind", "signal", "words"),
    [("planned", "harm", "Harm"), ("safety", "continue", "No harm signal")],
)
def test_the_headline_of_two_arms_reads_no_conclusion(kind, signal, words):
    protocol = SimpleNamespace(arms=("new", "standard"))
    assert headline(SimpleNamespace(kind=kind, signal=signal, protocol=protocol)) == words


def test_a_look_at_harm_alone_gives_no_advice_on_efficacy():
    look = look_with(11)
    assert advice(look) == "No rule is met, so the advice is to continue."
    seen = replace(look, place=replace(look.place, safety_only=True))
    assert advice(seen) == "No harm rule is met. Success and futility are not judged here."
