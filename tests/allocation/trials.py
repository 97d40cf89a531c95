"""Small trials for the tests of allocation, and plain-Python answers to check them against."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import betaln

from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.records import Participants, State

ZELEN = 'plugin = "play_the_winner"'
URN = 'plugin = "randomised_play_the_winner"'
THOMPSON = 'plugin = "thompson"'
SECRET = bytes(range(32))


def trial(allocation="", *, arms="AB", looks="at = [20]", better="higher", top="", more=""):
    """The last arm is the control. `more` starts inside the endpoint's table."""
    return read_protocol(
        f'title = "Simulated"\narms = {list(arms)}\ncontrol = "{arms[-1]}"\n{top}\n'
        f"[allocation]\n{allocation}\n[looks]\n{looks}\n"
        f'[endpoints.y]\ntype = "binary"\nbetter = "{better}"\nprior = {{ beta = [1, 1] }}\n{more}'
    )


def rows(text):
    """Participants as "A1 B0 A? Bx": an arm, then an event, none, pending or lost."""
    words = text.split()
    arms = np.array([ord(word[0]) - ord("A") for word in words], np.int64)
    found = Participants.numbered(arms, {"y": np.array([word[1] == "1" for word in words], float)})
    states = {"?": State.PENDING, "x": State.LOST}
    state = np.array([states.get(word[1], State.KNOWN) for word in words], np.int64)
    return replace(found, outcomes={"y": replace(found.outcomes["y"], state=state)})


@cache
def first_is_higher(table):
    """Pr(A's rate > B's) under uniform priors, as a finite sum."""
    a, b, c, d = (count + 1 for count in table)
    steps = np.arange(a)
    logs = betaln(c + steps, b + d) - np.log(b + steps) - betaln(1 + steps, b) - betaln(c, d)
    return float(np.exp(logs).sum())


def zelen(table, last):
    """The chance of A next. A table is A's events and others, then B's; `last` is an index."""
    return 0.5 if last is None else float(last in (0, 3))


def urn(table, last, initial=1, add=1):
    return (initial + add * (table[0] + table[3])) / (2 * initial + add * sum(table))


def plus(table, cell):
    return tuple(count + (index == cell) for index, count in enumerate(table))


def forecaster(rule, size, pending=(), start=0):
    """From a table and its last outcome, the chance of ending 80% sure that A is higher."""

    @cache
    def onward(table, last):
        done = sum(table) - start
        if sum(table) == size:
            return float(first_is_higher(table) >= 0.8 - 1e-12)
        first = 1 - pending[done] if done < len(pending) else rule(table, last)
        total = 0.0
        for cell in range(4):
            if chance := (first if cell < 2 else 1 - first):
                chance *= (table[cell] + 1) / (table[cell] + table[cell ^ 1] + 2)
                total += chance * onward(plus(table, cell), cell)
        return total

    return onward


def forecast(rule, text, size):
    words, table, last = text.split(), (0, 0, 0, 0), None
    for word in (word for word in words if word[1] in "01"):
        last = 2 * (word[0] == "B") + (word[1] == "0")
        table = plus(table, last)
    pending = [int(word[0] == "B") for word in words if word[1] == "?"]
    return forecaster(rule, size, pending, sum(table))(table, last)
