"""Each check catches a plugin that was made to fail it, and names the plugin and the data."""

from itertools import count

import numpy as np
import pytest

from tests.conformance.protocols import ONE, THREE, TWO, allocated, protocol
from trialmon.cli import main
from trialmon_analyses.allocation import Allocator
from trialmon_analyses.conformance import allocators, assert_conforms, check_plugins, samples
from trialmon_analyses.monitoring import (
    Analysis,
    Axis,
    Chart,
    Estimate,
    Metric,
    Sentence,
    Series,
    Table,
    read_protocol,
)
from trialmon_analyses.registry import Registry

RULE = '[[rules]]\nsignal = "success"\nwhen = { metric = "a0.share", above = 2 }'
CALLS = count()
SHARE = Metric("share", "probability", "the share")


def share(context):
    return (context.totals[0].events + 1) / (context.totals[0].known + 2)


class Sound(Analysis):
    title = "Share"

    def describe(self, question):
        return "the share."

    def declares(self, question):
        return [SHARE]

    def metrics(self, context):
        return {"share": Estimate(share(context))}


class Fair(Allocator):
    title = "Fair"

    def describe(self):
        return "By chance."


@pytest.fixture(autouse=True)
def install(monkeypatch):
    """Makes a variant of a plugin, under the name "mine"."""
    load = Registry.load
    monkeypatch.setattr(samples, "LARGE", 2000)
    monkeypatch.setattr(allocators, "STEPS", 2)

    def install(base, **members):
        made = type(base)("Mine", (base,), {"__module__": __name__, **members})
        monkeypatch.setattr(Registry, "load", lambda own, x: made if x == "mine" else load(own, x))

    return install


def faults_of(text):
    return [fault for each in check_plugins(read_protocol(text)) for fault in each.faults]


def giving(value, error=0.0):
    return {"metrics": lambda _, context: {"share": Estimate(value(context), error)}}


def declaring(*metrics):
    return {"declares": lambda *_: metrics}


def saying(*blocks):
    return {"explain": lambda *_: blocks}


def chart(x, y):
    series, table = Series(name="line", x=x, y=y), Table(title="", header=[], rows=[])
    return Chart(title="", x=Axis(title=""), y=Axis(title=""), series=[series], table=table)


def adds_in_place(context):
    events = context.totals[0].events
    events += 1
    return np.minimum(events / (context.totals[0].known + 2), 1)


def sorts_the_rows(context):
    context.rows().outcomes["y"].value.sort()
    return share(context)


def flattens_a_grid(context):
    both = sum(np.ravel(arm.events)[:1] for arm in context.totals)
    return share(context) if np.ndim(context.totals[0].events) < 2 else both / 100


def odds(context):
    arm = context.totals[0]
    return min(arm.events / (arm.known - arm.events), 1) if np.ndim(arm.events) == 0 else 0


TWO_METRICS = declaring(SHARE, Metric("other", "number", "another"))
ANALYSES = [
    ("declared metrics", "protocol alone", "twice", declaring(SHARE, SHARE)),
    ("declared metrics", "protocol alone", "kind", declaring(Metric("share", "chance", "it"))),
    ("declared metrics", "first look", "no probability", giving(lambda c: 1 + share(c))),
    ("declared metrics", "first look", "negative", giving(share, -1)),
    ("declared metrics", "first look", "add up to", declaring(Metric("share", "region", "it"))),
    ("ordinary data", "first look", "a0.share is not an", {"metrics": lambda *_: {"share": 0.5}}),
    ("ordinary data", "first look", "declares other but gave no value", TWO_METRICS),
    ("ordinary data", "first look", 'needs = "rows"', giving(lambda c: 1 / len(c.rows()))),
    ("edge data", "no data", "ZeroDivision", giving(odds)),
    ("edge data", "only pending", "ZeroDivision", giving(odds)),
    ("edge data", "all events", "ZeroDivision", giving(odds)),
    ("edge data", "no events", "divide", giving(lambda c: 0 * np.log(c.totals[0].events))),
    ("edge data", "last arm empty", "ZeroDivision", giving(lambda c: 1 / c.totals[1].known)),
    ("edge data", "large counts", "Overflow", giving(lambda c: 1 / 4.0 ** c.totals[0].known)),
    (
        "wanted metrics",
        "first look",
        "alone is wanted",
        TWO_METRICS | {"metrics": lambda _, c: {x: Estimate(1 / len(c.wanted)) for x in c.wanted}},
    ),
    ("batch equals single", "paired", "in the batch", giving(lambda c: np.mean(share(c)))),
    ("batch equals single", "grid", "in the batch", giving(flattens_a_grid)),
    ("batch equals single", "grid", "in the batch", giving(lambda c: np.transpose(share(c)))),
    ("batch equals single", "grid", "TypeError", giving(lambda c: float(share(c)))),
    ("batch equals single", "grid", "batch", giving(lambda c: share(c) + 1e-6 * np.ndim(share(c)))),
    ("repeatable", "first look", "same seed", giving(lambda _: 1 / (2 + next(CALLS)))),
    (
        "repeatable",
        "first look",
        "changed",
        {"explain": lambda *_: [Sentence(text=f"{next(CALLS)}")]},
    ),
    ("explanation", "first look", "not a block", saying("words")),
    (
        "explanation",
        "first look",
        "cells",
        saying(Table(title="T", header=["a"], rows=[["1", "2"]])),
    ),
    ("explanation", "first look", "differ in length", saying(chart([1, 2], [1]))),
    ("explanation", "first look", "NaN", saying(chart([1], [np.nan]))),
    ("explanation", "first look", "nan", saying(Sentence(text=f"It is {np.nan}."))),
    ("inputs unchanged", "grid", "totals", giving(adds_in_place)),
    ("inputs unchanged", "first look", "rows", giving(sorts_the_rows) | {"needs": "rows"}),
]


def assert_caught(text, check, data, cause):
    faults = faults_of(text)
    assert {each.plugin for each in faults} == {"mine"}
    assert any(x.check == check and data in x.data and cause in x.cause for x in faults), faults


@pytest.mark.parametrize(("check", "data", "cause", "members"), ANALYSES)
def test_a_faulty_analysis_is_caught(install, check, data, cause, members):
    install(Sound, **members)
    assert_caught(protocol("binary", ["mine"]), check, data, cause)


def chances(weights, **members):
    return {"probabilities": lambda _, given: given.in_proportion(weights(given)), **members}


def ahead(standing):
    return [1 + each for each in standing.now.good]


def counts_itself(standing):
    standing.assigned[0] += 1
    return [1, 1]


def remembers_in_place(_, memory, arm):
    memory += 1
    return memory


ALLOCATORS = [
    ("probabilities", "no data", "add up to 0.9", {"probabilities": lambda *_: [0.3] * 3}, THREE),
    ("probabilities", "dropped", "dropped arm", {"probabilities": lambda *_: [1 / 3] * 3}, THREE),
    ("probabilities", "first look", "not all", {"probabilities": lambda *_: [2, -1]}, TWO),
    ("repeatable", "first look", "changed", chances(lambda _: [1, 1 + next(CALLS)]), TWO),
    ("inputs unchanged", "first look", "standing", chances(counts_itself), TWO),
    (
        "inputs unchanged",
        "first look",
        "memory",
        {"first_memory": lambda *_: np.zeros(1, int), "remember": remembers_in_place},
        TWO,
    ),
    ("promises", "first look", "no outcome steers", chances(ahead), TWO),
    (
        "promises",
        "first look",
        "otherwise",
        chances(ahead, adaptive=True, enumerable="stay_or_switch"),
        TWO,
    ),
    *(
        (
            "batch equals single",
            shape,
            "alone",
            chances(lambda x: list(map(np.max, ahead(x))), adaptive=True),
            TWO,
        )
        for shape in ("paired", "grid")
    ),
    ("explanation", "first look", "not a block", {"show": lambda *_: "words"}, TWO),
]


@pytest.mark.parametrize(("check", "data", "cause", "members", "arms"), ALLOCATORS)
def test_a_faulty_allocator_is_caught(install, check, data, cause, members, arms):
    install(Fair, **members)
    assert_caught(allocated('plugin = "mine"', arms), check, data, cause)


def test_the_plugins_that_the_faulty_ones_vary_conform(install):
    install(Sound)
    assert faults_of(protocol("binary", ["mine"])) == []
    install(Fair, **chances(ahead, adaptive=True))
    assert faults_of(allocated('plugin = "mine"', THREE)) == []


def test_a_simulated_metric_is_held_to_its_standard_error(install):
    def noisy(context):
        return 0.5 + np.random.default_rng(context.seed).normal(0, 0.01, np.shape(share(context)))

    install(Sound, **giving(noisy, 0.01))
    assert faults_of(protocol("binary", ["mine"])) == []
    install(Sound, **giving(noisy, 0.0001))
    assert_caught(protocol("binary", ["mine"]), "batch equals single", "grid", "alone")


def test_no_value_is_a_fault_only_where_a_rule_needs_one(install):
    install(Sound, **giving(lambda _: np.nan), **declaring(Metric("share", "number", "it")))
    [outcome, _] = check_plugins(read_protocol(protocol("binary", ["mine"])))
    assert not outcome.faults
    assert "On no data, no value of a0.share." in outcome.notes
    assert_caught(protocol("binary", ["mine"], more=RULE), "ordinary data", "first look", "a rule")


def test_a_test_and_the_command_name_the_plugin_the_check_and_the_data(install, tmp_path, capsys):
    file = tmp_path / "protocol.toml"
    file.write_text(protocol("binary", ["mine"], ONE))
    install(Sound)
    assert main(["check-plugin", str(file)]) == 0
    assert "mine (analyses.a0): conforms" in capsys.readouterr().out

    install(Sound, **giving(odds))
    said = (
        'The plugin "mine" (analyses.a0) fails the check "edge data" on no data (new: no outcomes)'
    )
    assert main(["check-plugin", str(file)]) == 1
    assert said in " ".join(capsys.readouterr().out.split())
    with pytest.raises(AssertionError) as caught:
        assert_conforms(file)
    assert said in str(caught.value)
