from pathlib import Path

import pytest

from trialmon_analyses.conformance import assert_conforms
from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.tables import read_records

PILOT = Path(__file__).parents[1] / "pilot.toml"


def test_it_conforms():
    assert_conforms(PILOT)


def test_it_conforms_against_a_control():
    arms = '["offered", "usual"]\ncontrol = "usual"'
    assert_conforms(PILOT.read_text().partition("[scenarios")[0].replace('["offered"]', arms))


def test_the_sd_is_that_of_a_beta_distribution():
    rows = [f"{number},offered,{int(number < 15)}" for number in range(20)]
    data = "\n".join(["participant,arm,adhered", *rows]).encode()
    protocol = read_protocol(PILOT.read_bytes())
    look = analyse(protocol, read_records(protocol, data))
    # Beta(16, 6) has the variance ab / ((a + b)² (a + b + 1)).
    assert look.metrics["precision.sd"] ** 2 == pytest.approx(16 * 6 / (22**2 * 23))
