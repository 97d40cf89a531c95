"""Every bundled plugin keeps its contract, on every type of endpoint that it serves."""

import tomllib
from pathlib import Path

import pytest

from tests.conformance.protocols import PROTOCOLS
from trialmon_analyses.conformance import assert_conforms
from trialmon_analyses.monitoring.contract import ANALYSES
from trialmon_analyses.monitoring.endpoints import ENDPOINT_TYPES
from trialmon_analyses.monitoring.reading import stored_protocol

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_the_plugins_conform(name):
    assert_conforms(PROTOCOLS[name])


def test_every_entry_point_is_covered():
    protocols = list(map(stored_protocol, PROTOCOLS.values()))
    tried = {
        (choice.plugin, each.endpoint_of(name).type)
        for each in protocols
        for name, choice in each.analyses.items()
    }
    bundled = PROJECT["entry-points"]
    served = {
        (name, kind)
        for name in bundled["trialmon.analyses"]
        for kind in ANALYSES.load(name).endpoint_types
        # It takes only an endpoint with `from_log`, and only a binary one can have that.
        if name != "adverse_events" or "from_log" in ENDPOINT_TYPES[kind].model_fields
    }
    assert tried == served
    assert {each.allocation.plugin for each in protocols} == set(bundled["trialmon.allocators"])
