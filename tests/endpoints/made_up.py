"""Protocols and simulated files for endpoints that are not binary."""

import numpy as np

from trialmon_analyses.monitoring import analyse, read_protocol
from trialmon_analyses.tables import read_records

CONTINUOUS = 'type = "continuous"\nbetter = "higher"\n'
GRADES = (
    'type = "categorical"\ncategories = ["low", "mid", "high"]\nordered = true\nbetter = "higher"\n'
)


def protocol(endpoint, *analyses, arms="AB", at=60, trial="", more=""):
    """The endpoint is `y`, the last arm is the control, and the analyses are `a`, `b`, ..."""
    control = f'control = "{arms[-1]}"' if len(arms) > 1 else ""
    tables = "".join(
        f"[analyses.{n}]\n{each}\n" for n, each in zip("abcdef", analyses, strict=False)
    )
    return read_protocol(
        f'title = "T"\narms = {list(arms)}\n{control}\n{trial}\n[endpoints.y]\n{endpoint}\n'
        f"[looks]\nat = {at}\n{tables}{more}"
    )


def regions(parameter, cut, more=""):
    names = 'names = ["low", "high"]'
    return f'plugin = "regions"\nparameter = "{parameter}"\ncuts = [{cut}]\n{names}\n{more}'


def predictive(parameter, claim, guarantee, more=""):
    goal = f"{claim}\nguarantee = {guarantee}"
    return f'plugin = "predictive"\nparameter = "{parameter}"\n{goal}\n{more}'


def rule(signal, metric, condition, more=""):
    return (
        f'[[rules]]\nsignal = "{signal}"\nwhen = {{ metric = "{metric}", {condition} }}\n{more}\n'
    )


def as_file(values, baselines=None):
    rows = ["arm,y,y_baseline"]
    for arm, own in zip("ABCD", values, strict=False):
        before = baselines["ABCD".index(arm)] if baselines is not None else [""] * len(own)
        rows += [f"{arm},{y},{x}" for y, x in zip(own, before, strict=True)]
    return "\n".join(rows).encode()


def graded(*counts):
    return [np.repeat(["low", "mid", "high"], each).tolist() for each in counts]


def look_at(protocol, values, baselines=None):
    data = values if isinstance(values, bytes) else as_file(values, baselines)
    look = analyse(protocol, read_records(protocol, data))
    assert not [each.failure for each in look.findings if each.failure]
    return look


def said(look):
    return " ".join(b.text for each in look.findings for b in each.blocks if b.kind == "sentence")
