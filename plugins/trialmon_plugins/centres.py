"""A hierarchical model of a binary outcome by centre or subgroup (Lecoutre, section 18.5.2)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import betaincinv, expit, logit, ndtri

from trialmon_analyses.blocks import Axis, Forest, ForestRow, Mark, Span
from trialmon_analyses.inference import Counts, Floats
from trialmon_analyses.inference.centres import Hierarchy, Likelihoods
from trialmon_analyses.monitoring import (
    Block,
    Context,
    Estimate,
    Metric,
    Question,
    Sentence,
    Table,
)
from trialmon_analyses.monitoring.records import Participants, State, Texts
from trialmon_analyses.phrasing import as_written, capitalised, counted, number, spoken
from trialmon_analyses.problems import Problem, Refusal, suggestion
from trialmon_analyses.settings import Label, Number

from .remembering import Remembering

SITE, NOT_GIVEN = "site", "(not given)"
MOST_GROUPS = 2_000
#: With more groups than both together, the plot shows the largest and the most unusual.
LARGEST, UNUSUAL = 12, 8
LEVELS = (0.5, 0.025, 0.975)


def grouping_of(rows: Participants, by: str) -> Texts:
    """Each participant's group."""
    groupings: dict[str, Texts] = {SITE: rows.site, **rows.groups}
    if by not in groupings:
        hint = f'Map its column at upload, or with groups = {{ {by} = "COLUMN" }} under [columns].'
        raise Refusal(f'The data have no grouping "{by}". {hint} {suggestion(by, groupings)}')
    return groupings[by]


@dataclass(frozen=True)
class Groups:
    """Those with a known outcome. Counts are by (arm, group)."""

    names: list[str]
    events: Counts
    known: Counts

    def raw(self) -> Floats:
        """By (estimate and limits, group): each on its own, or NaN where it has no estimate."""
        levels, others = np.array(LEVELS)[:, None], self.known - self.events
        if len(self.known) == 1:
            limits = betaincinv(self.events + 0.5, others + 0.5, levels[1:])
            rate = self.events / self.known
            return np.vstack([rate, np.minimum(limits[:1], rate), np.maximum(limits[1:], rate)])
        cells = np.array([*self.events, *others])
        cells = cells + 0.5 * (cells == 0).any(axis=0)
        middle = np.log(cells[0] * cells[3] / (cells[1] * cells[2]))
        found = np.exp(middle + ndtri(levels) * np.sqrt((1 / cells).sum(axis=0)))
        compared = self.known.all(axis=0) & self.events.any(axis=0) & others.any(axis=0)
        return np.where(compared, found, np.nan)


@dataclass(frozen=True)
class _Fit:
    """What a look needs of the model, whose grids are too large to keep for each arm."""

    groups: Groups
    #: At `LEVELS`: the typical rate or odds ratio, the spread, and each group's own.
    overall: Floats
    spread: Floats
    shrunken: Floats
    #: Of being below the cut.
    overall_below: float
    groups_below: Floats
    spread_above: float


def _span(values: Sequence[float] | Floats, cuts: Sequence[float] = ()) -> Span | None:
    if np.isnan(values[0]):
        return None
    value, low, high = map(float, values)
    label = "{} ({} to {})".format(*(number(each, cuts) for each in (value, low, high)))
    return Span(value=value, low=low, high=high, label=label)


class Centres(Remembering):
    title = "Centres and subgroups"
    needs = "rows"

    by: Label = Field(
        default=SITE,
        title="Grouped by",
        description="The site, or another grouping that the data have.",
    )
    cut: Annotated[Number, Field(gt=0)] | None = Field(
        default=None,
        title="Compared with",
        description="A rate for one arm; against a control an odds ratio, which is 1 unless given.",
    )
    overall_sd: Annotated[Number, Field(ge=0.1, le=10)] = Field(
        default=2.5,
        title="Prior SD overall",
        description="Of the typical log odds, or log odds ratio, around 0.",
    )
    spread_scale: Annotated[Number, Field(ge=0.05, le=5)] = Field(
        default=0.5,
        title="Prior scale of the spread",
        description="Of the half-normal prior on the spread between groups, on the log odds scale.",
    )
    large_spread: Annotated[Number, Field(gt=0)] = Field(
        default=0.5,
        title="Spread that matters",
        description="The probability of a greater spread between groups is reported.",
    )

    def check(self, question: Question) -> Iterator[Problem]:
        if len(question.arms) == 1 and (self.cut or 0) >= 1:
            yield Problem("cut", "With one arm the cut is a rate, between 0 and 1.")

    def _cut(self, question: Question) -> float | None:
        return self.cut or (1.0 if len(question.arms) == 2 else None)

    def _noun(self, question: Question) -> str:
        endpoint = spoken(question.endpoint_name)
        if len(question.arms) == 1:
            return f"{endpoint} rate"
        return "odds ratio of {} for {} against {}".format(endpoint, *question.arms)

    def _bad_side(self, question: Question) -> str | None:
        return {"higher": "below", "lower": "above"}.get(question.endpoint.better)

    def describe(self, question: Question) -> str:
        return (
            f"the {self._noun(question)} by {spoken(self.by)}, each drawn towards the others by a"
            f" hierarchical model. On the log odds scale, the overall value has a Normal(0,"
            f" {self.overall_sd:g}²) prior and the spread a half-normal of scale"
            f" {self.spread_scale:g}."
        )

    def declares(self, question: Question) -> list[Metric]:
        group, noun, cut = spoken(self.by), self._noun(question), self._cut(question)
        typical, spread = f"the {noun} in a typical {group}", f"the spread by {group}"
        numbers = {"overall": typical, "spread": spread}
        chances = {"spread_above": f"{spread} is above {as_written(self.large_spread)}"}
        if cut:
            for side in ("below", "above"):
                chances[f"overall_{side}"] = f"{typical} is {side} {as_written(cut)}"
            if bad := self._bad_side(question):
                chances["worst_group"] = (
                    f"the {noun} is {bad} {as_written(cut)} in the {group} where that is likeliest"
                )
        return [
            *(
                Metric(name, "number", f"the posterior median of {what}", charted=False)
                for name, what in numbers.items()
            ),
            *(
                Metric(name, "probability", f"the probability that {what}", charted=False)
                for name, what in chances.items()
            ),
        ]

    def _groups(self, context: Context) -> Groups:
        question, rows = context.question, context.rows()
        labels = grouping_of(rows, self.by).tolist()
        names = np.array(sorted(set(labels)), object)
        if len(names) > MOST_GROUPS:
            raise Refusal(f"There are {len(names):,} groups; the limit is {MOST_GROUPS:,}.")
        places = {name: place for place, name in enumerate(names)}
        group = np.fromiter(map(places.get, labels), np.int64, len(labels))
        outcomes, arms = rows.outcomes[question.endpoint_name], question.protocol.arms
        on_arms = [rows.arm == arms.index(arm) for arm in question.arms]
        known = outcomes.state == State.KNOWN
        events, sizes, lost = (
            np.array([np.bincount(group[which & own], minlength=len(names)) for own in on_arms])
            for which in (known & (outcomes.value == 1), known, outcomes.state == State.LOST)
        )
        totals = question.binary.counted(events, sizes, pending=0, lost=lost)
        events, sizes = np.asarray(totals.events), np.asarray(totals.known)
        kept = sizes.any(axis=0)
        return Groups([str(n) or NOT_GIVEN for n in names[kept]], events[:, kept], sizes[:, kept])

    def _fit(self, context: Context) -> _Fit:
        groups = self._groups(context)
        if one_arm := len(groups.known) == 1:
            data = Likelihoods.of_rates(groups.events[0], groups.known[0])
        else:
            data = Likelihoods.of_odds_ratios(groups.events, groups.known)
        forward, back = (logit, expit) if one_arm else (np.log, np.exp)
        model = Hierarchy(data, self.overall_sd, self.spread_scale)
        cut = float(forward(self._cut(context.question) or 0.5))
        return _Fit(
            groups,
            overall=back([model.mean_quantile(each) for each in LEVELS]),
            spread=np.array([model.spread_quantile(each) for each in LEVELS]),
            shrunken=back(model.effect_quantiles(LEVELS)) if groups.names else np.zeros((3, 0)),
            overall_below=model.mean_below(cut),
            groups_below=model.effects_below(cut) if groups.names else np.zeros(0),
            spread_above=1 - model.spread_below(self.large_spread),
        )

    def metrics(self, context: Context) -> dict[str, Estimate]:
        fit = self.once(self._fit, context)
        is_low_bad = self._bad_side(context.question) == "below"
        bad = fit.groups_below if is_low_bad else 1 - fit.groups_below
        values = {
            "overall": fit.overall[0],
            "overall_below": fit.overall_below,
            "overall_above": 1 - fit.overall_below,
            "spread": fit.spread[0],
            "spread_above": fit.spread_above,
            "worst_group": bad.max(initial=0),
        }
        return {name: Estimate(float(values[name])) for name in context.wanted}

    def explain(self, context: Context, metrics: Mapping[str, Estimate]) -> Iterator[Block]:
        question, fit, group = context.question, self.once(self._fit, context), spoken(self.by)
        groups = fit.groups
        if len(groups.names) < 2:
            yield Sentence(
                text=f"There is nothing to compare until more than one {group} has outcomes."
            )
            return
        cuts = [cut] if (cut := self._cut(question)) else []
        overall, spread = _span(fit.overall, cuts), _span(fit.spread)
        assert overall
        assert spread
        large = context.probability("spread_above", metrics["spread_above"].value)
        yield Sentence(
            text=f"Over {counted(len(groups.names), 'group')}, the {self._noun(question)} in a"
            f" typical {group} is {overall.label}. The spread by {group}, a standard deviation on"
            f" the log odds scale, is {spread.label}, and is above {as_written(self.large_spread)}"
            f" with probability {large}. These are posterior medians with 95% intervals."
        )
        yield self._forest(question, groups, fit.shrunken, overall)

    def _forest(
        self, question: Question, groups: Groups, shrunken: Floats, overall: Span
    ) -> Forest:
        one_arm, cut, group = len(question.arms) == 1, self._cut(question), spoken(self.by)
        rows = [
            ForestRow(name=name, spans=[_span(raw), _span(own)])
            for name, raw, own in zip(groups.names, groups.raw().T, shrunken.T, strict=True)
        ]
        order = np.argsort(-groups.known.sum(axis=0), kind="stable")
        shown, note = (
            order,
            "Shrunken estimates lean on the other groups, the more so with few data.",
        )
        if len(order) > LARGEST + UNUSUAL:
            rest = order[LARGEST:]
            scaled = (logit if one_arm else np.log)(np.append(overall.value, shrunken[0, rest]))
            distance = np.abs(scaled[1:] - scaled[0])
            shown = np.append(order[:LARGEST], rest[np.sort(np.argsort(-distance)[:UNUSUAL])])
            note += (
                f" Shown are the {LARGEST} largest of {len(order):,}, then the {UNUSUAL} others"
                " furthest from the typical value. The table has them all."
            )
        low = min(shrunken[1, shown].min(), overall.low, cut or np.inf)
        high = max(shrunken[2, shown].max(), overall.high, cut or 0)
        # Room for most raw estimates, without letting the wildest squeeze the rest.
        room = (high - low) / 2
        view = (max(low - room, 0), min(high + room, 1)) if one_arm else (low / 3, high * 3)
        counts = [
            [f"{a:,} of {b:,}" for a, b in zip(events, known, strict=True)]
            for events, known in zip(groups.events.T, groups.known.T, strict=True)
        ]
        title = f"The {self._noun(question)}, by {group}"
        return Forest(
            title=title,
            x=Axis(title="Rate") if one_arm else Axis(title="Odds ratio", scale="log"),
            series=["Raw", "Shrunken"],
            rows=[
                *(rows[each] for each in shown),
                ForestRow(name=f"Typical {group}", spans=[None, overall], overall=True),
            ],
            marks=[Mark(name=as_written(cut), x=cut)] if cut else [],
            view=view,
            note=note,
            table=Table(
                title=f"{title}, with 95% intervals",
                header=[capitalised(group), *question.arms, "Raw", "Shrunken"],
                rows=[
                    [rows[i].name, *counts[i], *(s.label if s else "none" for s in rows[i].spans)]
                    for i in order
                ],
            ),
        )
