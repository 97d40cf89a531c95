"""The analysis: its settings, its checks, and the same look under other priors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError

from trialmon_analyses.inference.edge import Edges
from trialmon_analyses.monitoring import (
    Analysis,
    Block,
    Context,
    Estimate,
    Metric,
    Protocol,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.monitoring.analyses import bind, thresholds_of
from trialmon_analyses.monitoring.contract import Menus
from trialmon_analyses.monitoring.endpoints import Categorical, Endpoint, TimeToEvent
from trialmon_analyses.monitoring.endpoints.categorical import Category
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.verdict import judge
from trialmon_analyses.phrasing import capitalised, listed, spoken
from trialmon_analyses.problems import Problem
from trialmon_analyses.settings import Number, OneOrMany, Probability, problems_of

from ..models import model_of
from ..remembering import Remembering
from .follow_up import MissingCounts
from .means import MissingMeans
from .missing import Missing
from .opinions import Beliefs, Written, of_categories, of_hazards, of_means, of_rates
from .rates import MissingEvents, MissingGrades, MissingInCategories
from .showing import of_missing
from .times import MissingTimes, MissingTimesInTotals
from .tipping import Tipping

OPINIONS = ("sceptical", "enthusiastic")
#: By type of endpoint: what is missing, and the default priors.
TYPES: dict[str, tuple[type[Missing], Callable[[Context, Beliefs], dict[str, Written]]]] = {
    "binary": (MissingEvents, of_rates),
    "categorical": (MissingGrades, of_categories),
    "continuous": (MissingMeans, of_means),
    "events": (MissingCounts, of_hazards),
    "time_to_event": (MissingTimes, of_hazards),
}
#: The settings that only some types take.
_ONLY_FOR = {
    "centre": ("binary",),
    "hoped_odds_ratio": ("binary", "categorical"),
    "categories": ("categorical",),
}


def _edges(context: Context) -> Edges:
    """Every cell of a map ends at the same sizes, so their forecasts share what it takes to win."""
    return Edges()


def _under(question: Question, prior: Written) -> Protocol:
    """The protocol with another prior on the question's endpoint."""
    endpoint = question.endpoint
    kept = {name: getattr(endpoint, name) for name in endpoint.model_fields_set}
    other = type(endpoint).model_validate(kept | {"prior": prior})
    return question.protocol.changed(
        endpoints=question.protocol.endpoints | {question.endpoint_name: other}
    )


class Fragility(Remembering):
    title = "How fragile is this signal?"
    endpoint_types = tuple(TYPES)
    reads_whole_trial = True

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

    categories: OneOrMany[Category] = Field(
        default=(),
        title="Chosen categories",
        description="Those that the map and the enthusiast vary; if blank, the ends of the order.",
    )

    @classmethod
    def choices(cls, question: Question) -> Menus:
        return {key: {} for key, types in _ONLY_FOR.items() if question.endpoint.type not in types}

    def suited_to(self, protocol: Protocol, endpoint: Endpoint) -> Analysis:
        by_rows = isinstance(endpoint, TimeToEvent) and protocol.entry == "participants"
        return _WithRows.model_construct(**dict(self)) if by_rows else self

    def check(self, question: Question) -> Iterator[Problem]:
        protocol = question.protocol
        for key, types in _ONLY_FOR.items():
            if getattr(self, key) and question.endpoint.type not in types:
                yield Problem(key, f"This is for a {listed(types, 'or')} endpoint. Remove it.")
        if self.categories and isinstance(question.endpoint, Categorical):
            yield from model_of(question, self.categories).problems()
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
        return (
            "how the pending and lost outcomes would have to fall to change the signal, and the"
            " signal under a sceptical and an enthusiastic prior."
        )

    def declares(self, question: Question) -> list[Metric]:
        return [TYPES[question.endpoint.type][0].metric]

    def _categories(self, question: Question) -> tuple[str, ...]:
        """Without an order or a choice: those that a rule's analysis names, or else the first."""
        endpoint, protocol = question.endpoint, question.protocol
        if self.categories or not isinstance(endpoint, Categorical) or endpoint.ordered:
            return self.categories
        named = (
            getattr(analysis.plugin, "categories", ())
            for name, analysis in Rulebook(protocol).analyses.items()
            if protocol.endpoint_name(name) == question.endpoint_name
        )
        return next(filter(None, named), endpoint.categories[:1])

    def _missing(self, context: Context) -> Missing:
        question = context.question
        if categories := self._categories(question):
            return MissingInCategories(context, categories)
        if isinstance(question.endpoint, TimeToEvent) and question.protocol.entry == "totals":
            return MissingTimesInTotals(context)
        return TYPES[question.endpoint.type][0](context)

    def _tipping(self, context: Context) -> Tipping:
        return Tipping(self._missing(context))

    def metrics(self, context: Context) -> dict[str, Estimate]:
        tipping = self.once(self._tipping, context)
        missing, size = tipping.missing, np.nan
        with self.once(_edges, context, by_arm=False).in_use():
            if not missing.obstacle and tipping.nearest:
                size = missing.size(tipping.distance(tipping.nearest[0]))
        return {missing.metric.name: Estimate(size)}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        if not Rulebook(context.question.protocol).tests(context.place):
            yield Sentence(text="No rule applies at this look, so nothing could change its signal.")
            return
        yield from of_missing(self.once(self._tipping, context))
        yield from self._of_priors(context)

    def _of_priors(self, context: Context) -> Iterator[Block]:
        question = context.question
        beliefs = Beliefs(
            self.weight, self.centre, self.hoped_odds_ratio, self._categories(question)
        )
        defaults = TYPES[question.endpoint.type][1](context, beliefs)
        protocols = {"protocol's": question.protocol} | {
            each: _under(question, getattr(self, each) or defaults[each]) for each in OPINIONS
        }
        thresholds, signals, rows = thresholds_of(question.protocol), {}, []
        for name, protocol in protocols.items():
            rulebook, endpoint = Rulebook(protocol), protocol.endpoints[question.endpoint_name]
            if name in OPINIONS:
                with self.once(_edges, context, by_arm=False).in_use():
                    found = rulebook.metrics(context.cut, context.place, context.seed)
            else:
                found = self.once(self._tipping, context).metrics_now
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
    """Times are filled in from each participant's follow-up."""

    needs = "rows"
