"""Small protocols and data files for tests."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"

#: One arm, with a rule of each kind. Tests add to it through the three comments.
ONE_ARM = """
title = "One arm"
arms = ["treated"]
# trial

[endpoints.response]
type = "binary"
better = "higher"
prior = { beta = [1, 1] }
# endpoint

[looks]
at = [10, 20, 40]
# looks

[analyses.rate]
plugin = "regions"
parameter = "rate"
cuts = [0.5]
names = ["low", "high"]

[[rules]]
signal = "success"
when = { metric = "rate.high", above = [0.999, 0.99, 0.95] }

[[rules]]
signal = "harm"
when = { metric = "rate.low", above = [0.999, 0.99, 0.98] }
"""


def edited(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def one_arm(*changes, trial="", endpoint="", looks="", more=""):
    added = [("# trial", trial), ("# endpoint", endpoint), ("# looks", looks)]
    return edited(ONE_ARM, *added, *changes) + more


def example(name, *changes):
    """An example protocol's text, with each (old, new) replaced."""
    return edited((EXAMPLES / f"{name}.toml").read_text(), *changes)


def as_csv(rows, header="participant,arm,response"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def alternating(**arms):
    """Rows that take turns between arms, from each arm's outcomes: 1, 0, . pending or x lost."""
    rows = [
        (index, arm, {".": "", "x": "lost"}.get(outcome, outcome))
        for arm, outcomes in arms.items()
        for index, outcome in enumerate(outcomes)
    ]
    rows.sort(key=lambda row: row[0])
    return [(f"{arm}-{index + 1}", arm, outcome) for index, arm, outcome in rows]


def treated(outcomes):
    return as_csv(alternating(treated=outcomes))


def with_wayward(fault, signal="futility"):
    """`ONE_ARM` with a look at 7, where an outside plugin that a rule needs misbehaves."""
    comparison = "above = 0.99" if signal == "success" else "below = 0.01"
    return one_arm(
        ("[10, 20, 40]", "[3, 7, 40]"),
        ("[0.999, 0.99, 0.98]", "0.99"),
        more=f"""
[analyses.other]
plugin = "wayward"
fault = "{fault}"

[[rules]]
signal = "{signal}"
when = {{ metric = "other.share", {comparison} }}
""",
    )
