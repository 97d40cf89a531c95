"""A protocol, and a look's place in it, read back in plain sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from ..blocks import Table
from ..deadline import in_time
from ..phrasing import as_written, capitalised, counted, listed, number, spoken
from .analyses import bind, for_arm
from .contract import Metric
from .cut import Cut
from .endpoints import Binary, Followed
from .finding import failed, why_it_failed
from .protocol import Condition, Looks, Planned, Protocol, Rule
from .schedule import NEARLY_COMPLETE, Place, is_of_safety, safety_analyses, safety_endpoints
from .stopping_prior import stopping_prior

_VERBS = {
    "above": "exceeds",
    "at_least": "reaches",
    "below": "falls below",
    "at_most": "is at most",
}


def describe_protocol(protocol: Protocol) -> dict[str, list[str]]:
    """Sentences under headings."""
    analyses: list[str] = []
    declared: dict[str, Metric] = {}
    for name in protocol.analyses:
        try:
            sentences, metrics = in_time(partial(_analysis, protocol, name))
        except Exception as error:
            sentences, metrics = [failed(protocol, name, why_it_failed(error)).failure], {}
        analyses += sentences
        declared |= metrics
    rules = [describe_rule(protocol, rule, declared) for rule in protocol.rules]
    return {
        "Arms": list(_arms(protocol)),
        "Endpoints": list(_endpoints(protocol)),
        "Looks": [*_looks(protocol.looks), *_end_of_follow_up(protocol)],
        "Analyses": analyses or ["There are no analyses."],
        "Rules": rules or ["There are no rules, so no look can signal a stop."],
        "Who sees what": list(_blinding(protocol)),
    }


def _analysis(protocol: Protocol, name: str) -> tuple[list[str], dict[str, Metric]]:
    bound = bind(protocol, name)
    described = map(bound.plugin.describe, bound.questions.values())
    return [f"{capitalised(spoken(name))}: {each}" for each in described], bound.declared


def _arms(protocol: Protocol) -> Iterator[str]:
    if len(protocol.arms) == 1:
        yield f"There is one arm: {protocol.arms[0]}."
        return
    if protocol.control:
        verb = "is" if len(protocol.arms) == 2 else "are each"
        yield (
            f"There are {len(protocol.arms)} arms: {listed(protocol.compared_arms)} {verb}"
            f" compared with the control, {protocol.control}."
        )
    else:
        yield f"There are {len(protocol.arms)} arms and no control: {listed(protocol.arms)}."
    try:
        yield protocol.allocator.describe()
        if not protocol.allocator.adaptive:
            yield f"The allocation ratio is {':'.join(map(str, protocol.ratio))}."
    except Exception as error:
        yield f'The allocator "{protocol.allocation.plugin}" failed: {why_it_failed(error)}'


def _endpoints(protocol: Protocol) -> Iterator[str]:
    for name, endpoint in protocol.endpoints.items():
        rank = "The primary" if name == protocol.primary else "A further"
        better = endpoint.describe_better()
        priors = {arm: endpoint.describe_prior(arm) for arm in protocol.arms}
        prior = listed(f"{text} on {arm}" for arm, text in priors.items())
        if len(set(priors.values())) == 1:
            prior = priors[protocol.arms[0]] + " on each arm" * (len(priors) > 1)
        window = ""
        if endpoint.window_days:
            window = f" An outcome counts {counted(endpoint.window_days, 'day')} after enrolment."
        yield (
            f"{rank} endpoint is {spoken(name)}. It is {endpoint.describe_type()}, and {better} is"
            f" better. The prior is {prior}.{_of_stopping_prior(protocol, name)}{window}"
            f" {lost_policy(protocol, name)}"
        )
        if isinstance(endpoint, Binary) and endpoint.historical:
            rate = endpoint.historical.distribution.updated(0, 0)
            low, high = map(number, rate.quantile(np.array([0.025, 0.975])))
            yield (
                f"The {spoken(name)} rate of the historical control is"
                f" {endpoint.historical.describe()}: a mean of {number(float(rate.mean()))}, and"
                f" 95% sure to lie from {low} to {high}. The trial's outcomes do not change it."
            )


def _of_stopping_prior(protocol: Protocol, name: str) -> str:
    if not protocol.endpoints[name].knows_the_rules:
        return ""
    try:
        return f" {in_time(partial(stopping_prior, protocol, name)).describe()}"
    except Exception as error:
        return f" It could not be worked out: {why_it_failed(error).rstrip('.')}."


def lost_policy(protocol: Protocol, endpoint: str) -> str:
    return protocol.endpoints[endpoint].describe_lost()


def _when(looks: Looks, planned: tuple[Planned, ...]) -> str:
    values = [as_written(each) for each in planned]
    if len(values) > 8:
        values = [*values[:3], "…", *values[-2:]]
    if looks.dates:
        return f"on {listed(values)}"
    return looks.when(planned[0]) if len(planned) == 1 else f"at {listed(values)} {looks.unit()}"


def _looks(looks: Looks) -> Iterator[str]:
    final = looks.when(looks.planned[-1])
    if len(looks.planned) == 1:
        yield f"There is one look, the final analysis, {final}."
    elif looks.every:
        step = looks.unit(1) if looks.every == 1 else f"{looks.every:,} {looks.unit()}"
        yield f"There is a look after every {step}, and the final analysis is {final}."
    else:
        interim = _when(looks, looks.planned[:-1])
        yield f"There are looks {interim}, and the final analysis is {final}."
    if looks.max_enrolled:
        yield f"At most {counted(looks.max_enrolled, 'participant')} will be enrolled."
    elif looks.count == "outcomes" and looks.counts:
        yield "Enrolment has no cap, so participants who are lost are replaced."
    if looks.confirm:
        yield "A look that is due waits until the statistician locks the data."
    else:
        yield "A look starts by itself as soon as it is due."


def _end_of_follow_up(protocol: Protocol) -> Iterator[str]:
    looks = protocol.looks
    if not isinstance(protocol.endpoints[protocol.primary], Followed):
        return
    if looks.count == "enrolled" and looks.counts:
        yield "The final analysis waits until nobody is left at risk."
    elif looks.max_enrolled:
        yield "The final analysis comes sooner if enrolment is full and nobody is left at risk."


def describe_rule(protocol: Protocol, rule: Rule, declared: Mapping[str, Metric]) -> str:
    conditions = " and ".join(_condition(protocol, rule, each, declared) for each in rule.when)
    if rule.from_count:
        noun = protocol.endpoint_of(rule.when[0].analysis).evidence_noun
        where = f"After every change of the data from {counted(rule.from_count, noun)} on"
    elif rule.at:
        where = capitalised(_when(protocol.looks, rule.at))
    else:
        where = "At every look"
    dropping = "drop an arm" if rule.automatic else "advise dropping an arm"
    action = dropping if rule.signal == "drop" else f"signal {rule.signal}"
    binding = f" This rule is {'' if rule.binding else 'non-'}binding."
    return f"{where}, {action} if {conditions}.{binding * (rule.signal == 'futility')}"


def _condition(
    protocol: Protocol, rule: Rule, condition: Condition, declared: Mapping[str, Metric]
) -> str:
    metric, meaning = condition.metric, f'"{condition.metric}"'
    if metric in declared:
        meaning = declared[metric].meaning
    elif arms := [arm for arm in protocol.compared_arms if for_arm(metric, arm) in declared]:
        others = "every" if rule.signal == "futility" else "any"
        meaning = f"{declared[for_arm(metric, arms[0])].meaning} (likewise for {others} other arm)"
    threshold = as_written(condition.thresholds[0])
    if len(set(condition.thresholds)) > 1:
        pairs = zip(condition.thresholds, rule.looks(protocol.looks), strict=True)
        threshold = ", then ".join(
            f"{as_written(value)} {_when(protocol.looks, tuple(look for _, look in group))}"
            for value, group in groupby(pairs, key=lambda pair: pair[0])
        )
    return f"{meaning} {_VERBS[condition.comparison]} {threshold}"


def _blinding(protocol: Protocol) -> Iterator[str]:
    if protocol.results == "closed":
        yield "Results are closed: only the unblinded statistician and the committee see them."
    else:
        yield "Results are shared with every member of the trial."
    if protocol.entry == "totals":
        yield "Data are entered as dated, cumulative totals for each arm."
    elif len(protocol.arms) > 1 and protocol.treatment == "masked":
        yield "Treatment is masked: site staff do not see a participant's arm."
    elif len(protocol.arms) > 1:
        yield "Treatment is open label: site staff see their own participants' arms."


def name_of_look(protocol: Protocol, place: Place) -> str:
    if place.kind == "harm_check":
        return "Harm check"
    if place.kind == "unplanned":
        return "Safety look" if place.safety_only else "Unplanned look"
    return "Final look" if place.final else f"Look {place.index + 1}"


def describe_place(protocol: Protocol, place: Place) -> Iterator[str]:
    """Whatever sets a look apart from one held exactly as planned."""
    looks = protocol.looks
    planned = looks.planned[place.index]
    if place.kind == "unplanned":
        yield f"Only harm rules apply, with the thresholds of the look {looks.when(planned)}."
    elif place.kind == "harm_check":
        yield "This is a check of the harm rules between looks."
    elif planned != place.count:
        yield f"This look was planned {looks.when(planned)}."
    if place.safety_only:
        yield from _without_efficacy(protocol)
    if place.skipped:
        passed = _when(looks, looks.planned[place.index - place.skipped : place.index])
        yield (
            f"The look {passed} was skipped."
            if place.skipped == 1
            else f"The looks {passed} were skipped."
        )
    if place.success_index is not None:
        yield (
            f"It falls short of {NEARLY_COMPLETE:.0%} of the plan, so success is judged by the"
            f" rules of the look {looks.when(looks.planned[place.success_index])}."
        )


def _without_efficacy(protocol: Protocol) -> Iterator[str]:
    yield "This is on safety alone: efficacy is not shown."
    mixed = [name for name in safety_analyses(protocol) if not is_of_safety(protocol, name)]
    if names := dict.fromkeys(spoken(protocol.endpoint_name(each)) for each in mixed):
        yield (
            f"A harm rule reads {listed(names)}, which also measures efficacy. So you are told"
            " whether that rule is met, and its value only if it is."
        )


def totals_table(protocol: Protocol, cut: Cut, name: str) -> Table:
    endpoint = protocol.endpoints[name]
    counts = {"pending": "Pending", "lost": "Lost"}
    if isinstance(endpoint, Followed):
        counts = {"at_risk": "Still at risk", "pending": "No follow-up yet", "lost": "Lost"}
    return Table(
        title=f"{capitalised(spoken(name))} by arm",
        header=["Arm", "Enrolled", capitalised(spoken(name)), *counts.values()],
        rows=[
            [arm, f"{each.enrolled:,}", endpoint.describe_totals(each)]
            + [f"{getattr(each, count):,}" for count in counts]
            for arm, each in zip(protocol.arms, cut.totals[name], strict=True)
        ],
    )


def totals_tables(protocol: Protocol, cut: Cut, place: Place) -> list[Table]:
    """Each endpoint's totals, then those that harm rules read without waiting for a window."""
    # A harm check is no look at efficacy.
    checked = set(map(protocol.endpoint_name, protocol.check_analyses))
    shown = [name for name in cut.totals if place.kind != "harm_check" or name in checked]
    if place.safety_only:
        shown = [name for name in shown if name in safety_endpoints(protocol)]
    tables = [totals_table(protocol, cut, name) for name in shown]
    for name in dict.fromkeys(map(protocol.endpoint_name, protocol.harm_analyses)):
        if name in cut.at_once and name in shown:
            table = totals_table(protocol, replace(cut, totals=cut.at_once), name)
            title = f"{capitalised(spoken(name))} so far, among all enrolled"
            tables.append(table.model_copy(update={"title": title}))
    return tables
