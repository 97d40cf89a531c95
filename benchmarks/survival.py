"""Times to an event, centres and the tipping point, on simulated data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from trialmon_analyses.inference.survival import (
    End,
    Followed,
    GammaPrior,
    HazardClaim,
    LogRankTest,
    Outlook,
    log_rank,
    posterior_of,
)
from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.monitoring.records import Participants, State

from .timing import Row, best_time

PROTOCOL = """
title = "Simulated"
arms = ["new", "standard"]
control = "standard"
endpoints.death = { type = "binary", better = "lower" }
looks.at = [10000, 30000]
analyses.effect = { plugin = "regions", parameter = "ratio", cuts = [1], names = ["good", "bad"] }
rules = [{ signal = "success", when = { metric = "effect.good", above = 0.99 } }]
"""


def w9(final: HazardClaim | LogRankTest) -> list[float]:
    """The shape of W9: 300 of 600 enrolled, 12 months each, and both forecasts."""
    rng, arms = np.random.default_rng(1), []
    for hazard in (0.015, 0.026):
        seen, time = np.minimum(rng.uniform(0, 14, 150), 12), rng.exponential(1 / hazard, 150)
        prior = GammaPrior(0.1, 0.1)
        arms.append(Followed(prior, np.minimum(seen, time), time < seen, time >= seen, 150))
    outlook = Outlook(arms, End(follow_up=12))
    return [outlook.chance(final, if_stopped=each, draws=5000).value for each in (True, False)]


def participants(seed: int, pending: int = 0) -> Participants:
    """As many as the International Stroke Trial, in 466 hospitals of uneven size."""
    rng, size = np.random.default_rng(seed), 19_435
    arm = np.arange(size) % 2
    rows = Participants.numbered(arm, {"death": (rng.random(size) < 0.6 + 0.02 * arm) * 1.0})
    state = np.where(np.arange(size) < pending, State.PENDING, State.KNOWN)
    site = rng.choice(466, size, p=rng.dirichlet(np.full(466, 0.7))).astype(str).astype(object)
    outcomes = {"death": replace(rows.outcomes["death"], state=state)}
    return replace(rows, site=site, outcomes=outcomes)


def look_time(plugin: str, pending: int) -> float:
    protocol = read_protocol(f'{PROTOCOL}analyses.it.plugin = "{plugin}"')
    seeds = count()  # new data for each run, so that nothing is cached

    def work() -> None:
        findings = analyse(protocol, participants(next(seeds), pending)).findings
        assert not any(each.failure for each in findings)

    return best_time(work)


def tail(name: str, cut: float, breaks: tuple[float, ...], trials: int) -> None:
    events = np.random.default_rng(2).poisson(40, (2, trials, len(breaks) + 1))
    prior = GammaPrior(0.1, 0.1, breaks)
    arms = [prior.updated(each if breaks else each[:, 0], 900) for each in events]
    posterior_of(name, *arms, landmark=12).below(cut)


def rows() -> Iterator[Row]:
    finals: dict[str, HazardClaim | LogRankTest] = {
        "Bayesian": HazardClaim("survival_difference", "above", 0, 0.975, landmark=12),
        "log-rank": LogRankTest("below", -1.96),
    }
    for name, final in finals.items():
        workload, seconds = f"W9 {name}, 5,000 imputations", best_time(partial(w9, final))
        yield Row(workload, seconds, "budget", 0.2)
        yield Row(workload, seconds, "goldilocks", 6.3, goal=30, quoted=True)

    time = np.random.default_rng(3).exponential(size=(5000, 600))
    seconds = best_time(lambda: log_rank(time, time < 0.5, np.arange(600) < 300).z)
    yield Row("5,000 log-rank statistics of 600", seconds, "budget", 0.2)
    for label, case in {
        "5,000 hazard ratios over three pieces": ("hazard_ratio", 0.9, (3, 9), 5000),
        "1,000 exponential differences in survival": ("survival_difference", 0.05, (), 1000),
        "20 differences in survival over three pieces": ("survival_difference", 0.05, (3, 9), 20),
    }.items():
        yield Row(label, best_time(partial(tail, *case)), "budget", 0.5)
    yield Row("A look by centre, 466 hospitals", look_time("centres", 0), "budget", 2)
    yield Row("A tipping point, 6,000 pending", look_time("fragility", 6000), "budget", 2)
