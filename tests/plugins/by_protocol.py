"""Small protocols and made-up data, for trying a plugin as a user would."""

import numpy as np
import pytest

from trialmon_analyses.monitoring import BinaryTotals, read_protocol
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.look import hold_look
from trialmon_analyses.monitoring.schedule import as_planned
from trialmon_analyses.problems import Refusal


def protocol(analysis, *, arms=1, looks="at = [20, 59]", better="higher", endpoint="", rest=""):
    """A protocol whose one analysis is named `it`, and whose last arm is the control."""
    names = ["new", "other"][: max(arms - 1, 1)] + ["standard"] * (arms > 1)
    control = 'control = "standard"' * (arms > 1)
    return read_protocol(
        f'title = "A trial"\narms = {names}\n{control}\n'
        f'[endpoints.response]\ntype = "binary"\nbetter = "{better}"\n{endpoint}\n'
        f"[looks]\n{looks}\n[analyses.it]\n{analysis}\n{rest}"
    )


def rule(signal, metric, condition, more=""):
    return (
        f'[[rules]]\nsignal = "{signal}"\nwhen = {{ metric = "{metric}", {condition} }}\n{more}\n'
    )


def refusal(analysis, **parts):
    with pytest.raises(Refusal) as caught:
        protocol(analysis, **parts)
    return str(caught.value)


def cut(trial, arms):
    """Each arm is (events, known) or (events, known, pending)."""
    return Cut({trial.primary: tuple(BinaryTotals.of(*arm) for arm in arms)})


def look(trial, *arms, at=0):
    """A live look, at a planned look's index or at a place. No plugin may fail in it."""
    held = hold_look(trial, cut(trial, arms), as_planned(trial, at) if isinstance(at, int) else at)
    assert [finding.failure for finding in held.findings if finding.failure] == []
    return held


def said(held):
    blocks = [block for finding in held.findings for block in finding.blocks]
    return " ".join(block.text for block in blocks if block.kind == "sentence")


def assert_grid_agrees_with_looks(trial, sizes, at=0, tolerance=1e-12):
    """Every table of counts at once, against live looks at some of them."""
    arms = list(zip(np.ix_(*(np.arange(size + 1) for size in sizes)), sizes, strict=True))
    grid = bind(trial, "it").metrics(cut(trial, arms), as_planned(trial, at))
    shape = [size + 1 for size in sizes]
    drawn = np.random.default_rng(1).integers(0, shape, (6, len(sizes))).tolist()
    for table in [[0] * len(sizes), sizes, *drawn]:
        for name, value in look(trial, *zip(table, sizes, strict=True), at=at).metrics.items():
            batched = np.broadcast_to(grid[name].value, shape)[tuple(table)]
            assert batched == pytest.approx(value, abs=tolerance), (name, table)
