"""How fragile is this signal? To the outcomes that are missing, and to the prior."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError

from trialmon_analyses.blocks import Axis, Colour, Map, Pin, Zone
from trialmon_analyses.monitoring import (
    Analysis,
    Block,
    Context,
    Estimate,
    Metric,
    Protocol,
    Question,
    Sentence,
    Signal,
    Table,
)
from trialmon_analyses.monitoring.analyses import bind, thresholds_of
from trialmon_analyses.monitoring.endpoints import Continuous, Endpoint, TimeToEvent
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.verdict import judge
from trialmon_analyses.phrasing import capitalised, counted, listed, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, Probability, problems_of

from .opinions import DETECTABLE, Written, of_hazards, of_means
from .tipping import SIGNALS, Tipping

FEWEST = "fewest_to_change"
OPINIONS = ("sceptical", "enthusiastic")
COLOURS: dict[Signal, Colour] = {
    Signal.SUCCESS: "success",
    Signal.FUTILITY: "futility",
    Signal.HARM: "harm",
    Signal.DROP: -0.8,
    Signal.NOT_EVALUATED: "ink",
}


def _binary_opinions(settings: "Fragility", context: Context) -> dict[str, Written]:
    """Betas of equal weight: around no effect, and around an effect that is hoped for."""
    question, protocol = context.question, context.question.protocol
    sides = Tipping(context).sides
    known = sum(side.known for side in sides)
    rate = (sum(side.events for side in sides) + 0.5) / (known + 1)
    sign = {"higher": 1, "lower": -1}.get(question.endpoint.better)
    lean = sides[0].events * sides[1].known - sides[1].events * sides[0].known
    centre = settings.centre or rate
    size = max((protocol.looks.final_size or known) / len(protocol.arms), 8)
    weight = settings.weight or size / 4
    error = math.sqrt(len(question.arms) / (size * centre * (1 - centre)))
    hoped = settings.hoped_odds_ratio or math.exp(min(DETECTABLE * error, math.log(10)))
    shift = hoped ** (sign or (1 if lean >= 0 else -1))

    def beta(odds_ratio: float) -> Written:
        mean = centre * odds_ratio / (1 - centre + centre * odds_ratio)
        return {"beta": [max(float(f"{weight * each:.3g}"), 0.01) for each in (mean, 1 - mean)]}

    if len(question.arms) == 1:
        # Without a rate for no effect, the sceptic is as far behind the data as hope is ahead.
        return {"sceptical": beta(1 if settings.centre else 1 / shift), "enthusiastic": beta(shift)}
    hopes = {arm: beta(1 if arm == protocol.control else shift) for arm in protocol.arms}
    return {"sceptical": beta(1), "enthusiastic": hopes}


#: The default priors, by type of endpoint. Only a binary one has a map as well.
DEFAULT_OPINIONS: dict[str, Callable[["Fragility", Context], dict[str, Written]]] = {
    "binary": _binary_opinions,
    "continuous": lambda settings, context: of_means(context, settings.weight),
    "events": lambda settings, context: of_hazards(context, settings.weight),
    "time_to_event": lambda settings, context: of_hazards(context, settings.weight),
}


def _under(question: Question, prior: Written) -> Protocol:
    """The protocol with another prior on the question's endpoint."""
    endpoint = question.endpoint
    kept = {name: getattr(endpoint, name) for name in endpoint.model_fields_set}
    other = type(endpoint).model_validate(kept | {"prior": prior})
    return question.protocol.changed(
        endpoints=question.protocol.endpoints | {question.endpoint_name: other}
    )


class Fragility(Analysis):
    title = "How fragile is this signal?"
    endpoint_types = tuple(DEFAULT_OPINIONS)

    sceptical: Written | None = Field(
        default=None,
        title="Sceptical prior",
        description="In place of the default, which is centred on no effect: such as beta = [3, "
        "7].",
    )
    enthusiastic: Written | None = Field(
        default=None,
        title="Enthusiastic prior",
        description="In place of the default, which is centred on a benefit: such as beta = [5, "
        "5].",
    )
    weight: Annotated[Number, Field(ge=1, le=100_000)] | None = Field(
        default=None,
        title="Weight of each prior",
        description="In participants an arm; if blank, a quarter of the arm's final size.",
    )
    centre: Probability | None = Field(
        default=None,
        title="Rate with no effect",
        description="The rate if the treatment does nothing; if blank, the pooled rate so far.",
    )
    hoped_odds_ratio: Annotated[Number, Field(gt=1, le=100)] | None = Field(
        default=None,
        title="Hoped-for odds ratio",
        description="The enthusiast's, for a good outcome; if blank, what the trial is large "
        "enough to find.",
    )

    def suited_to(self, protocol: Protocol, endpoint: Endpoint) -> Analysis:
        by_rows = isinstance(endpoint, TimeToEvent) and protocol.entry == "participants"
        return _WithRows.model_construct(**dict(self)) if by_rows else self

    def check(self, question: Question) -> Iterator[Problem]:
        protocol = question.protocol
        if isinstance(question.endpoint, Continuous) and question.endpoint.baseline:
            yield Problem("plugin", "Adjusting for the baseline takes no other prior to try.")
        for key in () if _has_a_map(question) else ("centre", "hoped_odds_ratio"):
            if getattr(self, key):
                cause = "This is for a binary endpoint. Give `sceptical` and `enthusiastic`."
                yield Problem(key, cause)
        ruled = {each.analysis for rule in protocol.rules for each in rule.when}
        for name in sorted(ruled & protocol.analyses.keys()):
            plugin = bind(protocol, name).plugin
            if isinstance(plugin, Fragility):
                yield Problem("", f'"{name}" tries the rules, so no rule can use its metrics.')
            elif (
                plugin.needs == "rows"
                and self.needs != "rows"
                and protocol.endpoint_name(name) == question.endpoint_name
            ):
                cause = f'A rule uses "{name}", which needs each participant\'s data'
                yield Problem("plugin", f"{cause}, so it cannot be tried on other counts.")
        for opinion in OPINIONS:
            if (prior := getattr(self, opinion)) is None:
                continue
            try:
                endpoint = _under(question, prior).endpoints[question.endpoint_name]
                problems = list(endpoint.problems(protocol.arms))
            except ValidationError as error:
                problems = list(problems_of(error))
            yield from (Problem(p.place.replace("prior", opinion, 1), p.cause) for p in problems)

    def describe(self, question: Question) -> str:
        if not _has_a_map(question):
            return "the signal under a sceptical and an enthusiastic prior."
        return (
            "how the pending and lost outcomes would have to fall to change the signal, and the"
            " signal under a sceptical and an enthusiastic prior."
        )

    def declares(self, question: Question) -> list[Metric]:
        meaning = "the fewest missing outcomes that would change the signal by falling unexpectedly"
        return [Metric(FEWEST, "number", meaning, charted=False)]

    def metrics(self, context: Context) -> dict[str, Estimate]:
        tipping = Tipping(context) if _has_a_map(context.question) else None
        point = tipping.nearest if tipping and any(s.count for s in tipping.sides) else None
        return {FEWEST: Estimate(tipping.distance(point) if tipping and point else np.nan)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        if not Rulebook(context.question.protocol).tests(context.place):
            yield Sentence(text="No rule applies at this look, so nothing could change its signal.")
            return
        if _has_a_map(context.question):
            yield from _of_missing(Tipping(context))
        yield from self._of_priors(context)

    def _of_priors(self, context: Context) -> Iterator[Block]:
        question = context.question
        defaults = DEFAULT_OPINIONS[question.endpoint.type](self, context)
        protocols = {"protocol's": question.protocol} | {
            each: _under(question, getattr(self, each) or defaults[each]) for each in OPINIONS
        }
        thresholds, signals, rows = thresholds_of(question.protocol), {}, []
        for name, protocol in protocols.items():
            rulebook, endpoint = Rulebook(protocol), protocol.endpoints[question.endpoint_name]
            found = rulebook.metrics(context.cut, context.place, context.seed)
            signals[name] = judge(protocol, context.cut, context.place, found).signal
            shown = [
                rulebook.declared[metric].show(float(each.value), thresholds.get(metric, ()))
                for metric, each in sorted(found.items())
            ]
            priors = {arm: endpoint.describe_prior(arm) for arm in question.arms}
            stated = "; ".join(f"{arm}: {prior}" for arm, prior in priors.items())
            if len(set(priors.values())) == 1:
                stated = priors[question.arms[0]]
            rows.append([capitalised(name), spoken(signals[name]), *shown, stated])
        own = signals.pop("protocol's")
        other = [f"{spoken(s)} under the {name} prior" for name, s in signals.items() if s != own]
        same = "is the same under both, though a frequentist rule heeds no prior"
        verdict = f"would be {listed(other)}" if other else same
        yield Sentence(
            text=f"Tried with a sceptical and an enthusiastic prior for {listed(question.arms)},"
            f" the signal {verdict}."
        )
        header = [
            "Prior",
            "Signal",
            *(spoken(name.replace(".", ": ")) for name in sorted(found)),
            "Distribution",
        ]
        yield Table(title="The same look under other priors", header=header, rows=rows)


class _WithRows(Fragility):
    """A forecast of times, which a rule may use, reads each participant's follow-up."""

    needs = "rows"


def _has_a_map(question: Question) -> bool:
    return question.endpoint.type == "binary"


def _of_missing(tipping: Tipping) -> Iterator[Block]:
    question = tipping.context.question
    arms, endpoint = question.arms, spoken(question.endpoint_name)
    if not (missing := sum(side.count for side in tipping.sides)):
        yield Sentence(text=f"No outcome is pending or lost on {listed(arms, 'or')}.")
        return

    def falling(point: tuple[int, int]) -> str:
        sides = zip(arms, tipping.sides, point, strict=False)
        return f"{endpoint} in " + listed(
            f"{events:,} of {side.count:,} on {arm}" for arm, side, events in sides if side.count
        )

    said = f"{counted(missing, 'outcome is', 'outcomes are')} pending or lost."
    now, pins = spoken(tipping.signal_now), {"Like the known outcomes": tipping.expected}
    if (point := tipping.nearest) is None:
        said += f" Nowhere on the map does the signal change from {now}."
    else:
        then = spoken(SIGNALS[tipping.signals(*np.array(point)[:, None]).item()])
        said += f" Like the known ones, they would show {falling(tipping.expected)}."
        if fewest := tipping.distance(point):
            pins["Nearest change"] = point
            said += (
                f" It would take {fewest:,} falling otherwise to change the signal from {now} to"
                f" {then}: {falling(point)}."
            )
        else:
            said += f" That alone would change the signal from {now} to {then}."
    yield Sentence(text=said)
    yield _map(tipping, pins)


def _map(tipping: Tipping, pins: Mapping[str, tuple[int, int]]) -> Map:
    question, (arm, control) = tipping.context.question, tipping.sides
    titles = [
        f"{capitalised(spoken(question.endpoint_name))} among the {side.count:,} missing on {name}"
        for name, side in zip(question.arms, tipping.sides, strict=False)
    ]
    present, cells = np.unique(tipping.cells, return_inverse=True)
    signals = [SIGNALS[each] for each in present]
    grid: list[list[int]] = [row.tolist() for row in cells.reshape(tipping.cells.shape)]

    def stretches(row: list[int], zone: int) -> str:
        runs = groupby(zip(row, arm.tried.tolist(), strict=True), lambda pair: pair[0])
        own = [[count for _, count in run] for which, run in runs if which == zone]
        spans = [f"{run[0]:,}" + f" to {run[-1]:,}" * (len(run) > 1) for run in own]
        return ", ".join(spans) or "never"

    compared, note = len(titles) == 2, "This look's rules, with every missing outcome filled in."
    if any(len(side.tried) <= side.count for side in tipping.sides):
        note += " The map and its table try evenly spaced counts, not every one."
    return Map(
        title="The signal, for each way that the missing outcomes could fall",
        x=Axis(title=titles[0]),
        y=Axis(title=titles[1]) if compared else Axis(title="", ticks=False),
        columns=arm.tried.tolist(),
        rows=control.tried.tolist(),
        zones=[Zone(name=capitalised(spoken(s)), colour=COLOURS.get(s, "muted")) for s in signals],
        cells=grid,
        pins=[Pin(name=name, x=x, y=y) for name, (x, y) in pins.items()],
        note=note,
        table=Table(
            title=f"{titles[0]}: the counts that give each signal",
            header=titles[1:] + [capitalised(spoken(each)) for each in signals],
            rows=[
                [f"{count:,}"] * compared + [stretches(row, zone) for zone in range(len(signals))]
                for count, row in zip(control.tried.tolist(), grid, strict=True)
            ],
        ),
    )
