"""For each type of endpoint, protocols that between them use every bundled plugin."""

ONE = 'arms = ["new"]'
TWO = 'arms = ["new", "old"]\ncontrol = "old"'
THREE = 'arms = ["low", "high", "old"]\ncontrol = "old"'
BY_EVENTS = "at = [12, 24]\nmax_enrolled = 80"
ENDPOINTS = {
    "binary": 'better = "higher"',
    "continuous": 'better = "higher"',
    "categorical": 'better = "higher"\nordered = true\ncategories = ["poor", "fair", "good"]',
    "time_to_event": 'better = "higher"\nunit = "months"',
    "events": 'better = "lower"\nunit = "years"',
}


def protocol(kind, analyses, arms=TWO, more=""):
    """`analyses` has a line for each: its plugin, and then any settings."""
    looks = BY_EVENTS if kind in {"time_to_event", "events"} else "at = [18, 36]"
    lines = []
    for number, line in enumerate(analyses):
        plugin, _, settings = line.partition(" ")
        lines.append(f'a{number} = {{ plugin = "{plugin}"{settings and ", "}{settings} }}\n')
    return (
        f'title = "A trial"\n{arms}\n[endpoints.y]\ntype = "{kind}"\n{ENDPOINTS[kind]}\n'
        f"[looks]\n{looks}\n[analyses]\n{''.join(lines)}{more}"
    )


def about(parameter, cut, side="above", more=""):
    asked = f'parameter = "{parameter}"{more}'
    return [
        f'regions {asked}, cuts = [{cut}], names = ["below", "above"]',
        f"predictive {asked}, {side} = {cut}, guarantee = 0.9",
    ]


def rule(side="above"):
    return f'[[rules]]\nsignal = "success"\nwhen = {{ metric = "a0.{side}", above = 0.95 }}\n'


def allocated(settings, arms=TWO):
    return protocol("binary", [], arms, f"[allocation]\n{settings}")


COMMON = ["best_arm", "spending", "fragility"]
GOOD = 'categories = "good"'
LOGGED = '[endpoints.harm]\ntype = "binary"\nbetter = "lower"\nfrom_log = "serious"\n'
PROTOCOLS = {
    "binary": protocol(
        "binary",
        [
            *about("difference", 0),
            *COMMON,
            "bayes_factor",
            "partitions",
            "centres",
            "randomisation_test",
            "predictive_power",
            "conditional_power assumed = { new = 0.6, old = 0.4 }",
            "two_by_two above = { sensitivity = 0.5, implication = 0.1 }",
            'adverse_events endpoint = "harm"',
        ],
        more=rule() + LOGGED + '[allocation]\nplugin = "simple"',
    ),
    "binary, one arm": protocol(
        "binary",
        [
            *about("rate", 0.4),
            "fragility",
            *(f"{each} null = 0.4" for each in ("bayes_factor", "spending", "conditional_power")),
            "predictive_power null = 0.4",
        ],
        ONE,
        rule(),
    ),
    "binary, three arms": protocol(
        "binary", [*about("odds_ratio", 1), "best_arm", "partitions"], THREE
    ),
    "continuous": protocol(
        "continuous", [*about("difference", 0), *COMMON, "bayes_factor"], more=rule()
    ),
    "continuous, one arm": protocol(
        "continuous", [*about("mean", 0), "bayes_factor null = 0"], ONE
    ),
    "continuous, adjusted": protocol("continuous", ["best_arm"], THREE).replace(
        "[looks]", "baseline = true\n[looks]"
    ),
    "continuous, own variances": protocol("continuous", ["best_arm"], THREE).replace(
        "[looks]", 'variances = "unequal"\n[looks]'
    ),
    "categorical": protocol(
        "categorical",
        [
            *about("difference", 0, more=f", {GOOD}"),
            about("superiority", 0.5)[0],
            f"best_arm {GOOD}",
            "spending",
            "fragility",
            "bayes_factor",
            "partitions",
        ],
        more=rule(),
    ),
    "time to an event": protocol(
        "time_to_event", [*about("hazard_ratio", 1, "below"), *COMMON], more=rule("below")
    ),
    "counts": protocol("events", [*about("rate_ratio", 1, "below"), *COMMON], more=rule("below")),
    "blocks": allocated('plugin = "permuted_blocks"\nratio = [2, 1, 1]', THREE),
    "simple": allocated('plugin = "simple"\nratio = [2, 1, 1]', THREE),
    "Zelen": allocated('plugin = "play_the_winner"'),
    "urn": allocated('plugin = "randomised_play_the_winner"'),
    "Thompson": allocated('plugin = "thompson"\nupdate = "every_outcome"'),
    "Thompson, protected": allocated(
        'plugin = "thompson"\ncontrol_share = 0.3\nfloor = 0.1', THREE
    ),
}
