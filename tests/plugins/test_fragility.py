"""The tipping point, against live looks at the completed data."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from tests.plugins.by_protocol import cut as cut_of_counts
from tests.plugins.by_protocol import look, protocol, refusal, rule, said
from trialmon.ui.plots import plot
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.look import hold_look
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import as_planned


def rules(parameter="difference", cut=0):
    regions = (
        f'plugin = "regions"\nparameter = "{parameter}"\ncuts = [{cut}]\nnames = ["bad", "good"]'
    )
    success, harm = (
        rule("success", "effect.good", "above = 0.975"),
        rule("harm", "effect.bad", "above = 0.9"),
    )
    return f"[analyses.effect]\n{regions}\n{success}{harm}"


def trial(settings="", **parts):
    return protocol(
        f'plugin = "fragility"\n{settings}',
        **{"arms": 2, "rest": rules(), "looks": "at = [60, 200]"} | parts,
    )


def test_every_cell_is_the_signal_of_the_completed_look():
    held = look(trial(), (20, 30, 5), (11, 30, 4))
    drawn, plain = (
        held.findings[0].blocks[1],
        protocol('plugin = "bayes_factor"', arms=2, looks="at = [60, 200]", rest=rules()),
    )
    changes = []
    for x, y in product(range(6), range(5)):
        completed = cut_of_counts(plain, [(20 + x, 35), (11 + y, 34)])
        held_then = hold_look(plain, completed, as_planned(plain, 0), explained=False)
        signal = held_then.conclusion.signal
        assert drawn.zones[drawn.cells[y][x]].name.lower() == signal
        changes += [abs(x - 3) + abs(y - 1)] * (signal != "success")
    assert held.metrics["it.fewest_to_change"] == min(changes) > 0
    hatches = [trace["fillpattern"]["shape"] for trace in plot(drawn)["data"] if "fill" in trace]
    assert len(set(hatches)) == len(drawn.zones) == 2


@pytest.mark.parametrize("events", [250, 200, 120])
def test_the_fewest_is_exact_between_the_lines_of_the_map(events):
    big = trial(looks="at = [800, 2000]")
    held = look(big, (events, 400, 300), (190, 400, 211))
    x, y = np.ix_(np.arange(301), np.arange(212))
    every = Rulebook(big).judge(
        cut_of_counts(big, [(events + x, 700), (190 + y, 611)]), as_planned(big, 0)
    )
    distance = abs(x - round(300 * events / 400)) + abs(y - 100)
    assert (
        held.metrics["it.fewest_to_change"]
        == distance[~every.signals[held.conclusion.signal]].min()
    )


def test_the_lost_are_freed_from_their_imputed_outcome():
    one = trial(arms=1, endpoint='lost = "worst"', rest=rules("rate", 0.5))
    totals = one.endpoints["response"].counted(16, 20, pending=0, lost=10)
    held = hold_look(one, Cut({"response": (totals,)}), as_planned(one, 0))
    least = next(k for k in range(11) if stats.beta.sf(0.5, 16.5 + k, 14.5 - k) > 0.975)
    assert held.findings[0].blocks[1].table.rows == [[f"{least} to 10", f"0 to {least - 1}"]]
    assert "That alone would change the signal from continue to success" in said(held)


def test_other_priors():
    held = look(trial("sceptical = { beta = [50, 50] }"), (20, 30), (11, 30))
    assert "No outcome is pending or lost" in said(held)
    assert "would be continue under the sceptical prior" in said(held)
    own, sceptical, enthusiastic = held.findings[0].blocks[-1].rows
    stated = look(trial(endpoint="prior = { beta = [50, 50] }"), (20, 30), (11, 30))
    assert sceptical[3] == f"{stated.metrics['effect.good']:.4f}"
    assert (own[1], enthusiastic[1]) == ("success", "success")


@pytest.mark.parametrize("better", ["higher", "neither"])
def test_the_default_sceptic_doubts_and_the_enthusiast_hopes(better):
    rows = look(trial(better=better), (16, 30), (15, 30)).findings[0].blocks[-1].rows
    own, sceptical, enthusiastic = (float(row[3]) for row in rows)
    assert 0.5 < sceptical < own < enthusiastic


def test_refusals():
    on_itself = rule("futility", "it.fewest_to_change", "below = 2")
    assert "no rule can use its metrics" in refusal('plugin = "fragility"', rest=on_itself)
    by_rows = '[analyses.c]\nplugin = "centres"\n' + rule("harm", "c.worst_group", "above = 0.99")
    assert "each participant's data" in refusal('plugin = "fragility"', arms=2, rest=by_rows)
    assert "it.sceptical.beta" in refusal('plugin = "fragility"\nsceptical = { beta = [0, 1] }')
