"""A design whose error rates are one binomial tail, for the tests of the Design page."""

from scipy import stats

from tests.protocols import one_arm
from trialmon.planning.models import Run

SCENARIOS = """
[scenarios.chance]
null = true
response = { treated = 0.5 }

[scenarios.hoped]
response = { treated = 0.75 }
"""
ONE_LOOK = one_arm(
    ("[10, 20, 40]", "[20]"),
    ("[0.999, 0.99, 0.95]", "0.95"),
    ("[0.999, 0.99, 0.98]", "0.98"),
    more=SCENARIOS,
)
THREE_LOOKS = one_arm(more=SCENARIOS)


def success(size, rate, threshold=0.95):
    """The chance of success of `ONE_LOOK`, by SciPy."""
    wins = [k for k in range(size + 1) if stats.beta.sf(0.5, k + 1, size - k + 1) > threshold]
    return stats.binom.pmf(wins, size, rate).sum()


def latest(cast, kind="evaluation"):
    return Run.objects.filter(version__trial=cast.trial_id, kind=kind).last()


def send(cast, form, role="statistician", **fields):
    data = {f"{form}-{name}": value for name, value in fields.items()}
    return cast.client(role).post(cast.url("design"), data)


def press(cast, name, run, role="statistician", **data):
    return cast.client(role).post(cast.url(name, run.public_id), data, follow=True)
