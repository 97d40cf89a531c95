"""From a protocol file to a checked protocol, or to every problem in it."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from ..deadline import in_time
from ..problems import Problem, Refusal, refuse_if_any, suggestion
from ..settings import UNKNOWN_KEY, problems_of
from ..text import text_of
from .analyses import bind, for_arm
from .contract import Metric, Question
from .direction import backwards
from .finding import why_it_failed
from .protocol import Protocol, Rule
from .protocol.consistency import inconsistencies, rule_inconsistencies
from .standing import setup_of

MAX_PROTOCOL_BYTES = 200_000


def protocol_text(data: bytes) -> str:
    # Pasting from a page or a word processor leaves no-break spaces, which TOML forbids.
    text = text_of(data, limit=MAX_PROTOCOL_BYTES).replace("\u00a0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def stored_protocol(text: str) -> Protocol:
    """A protocol that `read_protocol` accepted earlier. This runs no plugin."""
    return Protocol.model_validate(tomllib.loads(text))


def read_protocol(source: str | bytes) -> Protocol:
    """Check a protocol's TOML in full, or raise a Refusal that lists every problem."""
    data = _parsed(protocol_text(source.encode() if isinstance(source, str) else source))
    try:
        protocol = Protocol.model_validate(data)
    except ValidationError as error:
        problems = list(problems_of(error))
        with suppress(ValidationError):
            problems += _problems(*_remainder(data, error))
        refuse_if_any(problems)
        raise
    refuse_if_any(_problems(protocol, dict(enumerate(protocol.rules, 1))))
    return protocol


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        hint = ' It has curly quotes, where TOML needs straight ones: ".' * bool({*"“”"} & {*text})
        raise Refusal(f"The protocol is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise Refusal("The protocol's lists or tables are nested too deeply.") from None


def _remainder(data: dict[str, Any], error: ValidationError) -> tuple[Protocol, dict[int, Rule]]:
    """The protocol less its faulty parts, and its rules by number, so that checking can go on."""
    bad_rules = set()
    missing = {each["loc"] for each in error.errors() if each["type"].endswith("missing")}
    for each in error.errors():
        match each["loc"]:
            case ("rules", int(index), *_):
                bad_rules.add(index)
            case ("endpoints", name, "prior", *_):
                data["endpoints"][name].pop("prior", None)
            case ("columns" | "scenarios" as section, *_):
                data.pop(section, None)
            case (*path, key) if each["type"] == UNKNOWN_KEY:
                table: Any = data
                for step in path:
                    table = table[step]
                meant = re.search(r'Did you mean "(.+)"', each["msg"])
                value = table.pop(key)
                if meant and (*path, meant[1]) in missing:
                    table[meant[1]] = value
    rules = data.get("rules")
    numbered = enumerate(rules if isinstance(rules, list) else [])
    kept = {index + 1: rule for index, rule in numbered if index not in bad_rules}
    protocol = Protocol.model_validate({**data, "rules": list(kept.values())})
    return protocol, dict(zip(kept, protocol.rules, strict=True))


def _guarded(place: str, plugin: str, check: Callable[[], Iterable[Problem]]) -> list[Problem]:
    """The problems that a check finds, where the check runs a plugin's code."""
    try:
        found = in_time(lambda: list(check()))
    except Refusal as refusal:
        found = refusal.problems
    except Exception as error:
        found = [Problem("", f'The plugin "{plugin}" failed on a test: {why_it_failed(error)}.')]
    return [problem.within(place) for problem in found]


def _at_odds(problems: Iterable[Problem]) -> bool:
    places = ("arms", "control", "allocation", "endpoints")
    return any(each.place.startswith(places) for each in problems)


def _problems(protocol: Protocol, rules: Mapping[int, Rule]) -> list[Problem]:
    problems = list(inconsistencies(protocol))
    # With arms or endpoints at odds, plugins cannot be run on made-up data.
    runnable = not _at_odds(problems)
    for name in protocol.endpoints:
        of_prior = Question(protocol, name, protocol.arms).prior_problems()
        problems += [Problem(f"endpoints.{name}.prior", each.cause) for each in of_prior]
    allocation = _guarded(
        "allocation", protocol.allocation.plugin, partial(_allocation_problems, protocol)
    )
    if allocation:
        protocol = protocol.changed(allocation=type(protocol.allocation)())
    declared: dict[str, dict[str, Metric]] = {}
    check: Callable[[], Iterable[Problem]]
    for name in protocol.analyses:
        if protocol.endpoint_name(name) in protocol.endpoints:
            check = partial(_analysis_problems, protocol, name, declared)
            problems += _guarded(f"analyses.{name}", protocol.analyses[name].plugin, check)
    for number, rule in rules.items():
        found = [*rule_inconsistencies(protocol, rule), *_metric_problems(protocol, rule, declared)]
        problems += [problem.within(f"rules[{number}]") for problem in found]
        if runnable and not found and all(each.analysis in declared for each in rule.when):
            plugins = sorted({protocol.analyses[each.analysis].plugin for each in rule.when})
            check = partial(backwards, protocol, rule)
            problems += _guarded(f"rules[{number}]", '" or "'.join(plugins), check)
    return problems + allocation


def _allocation_problems(protocol: Protocol) -> Iterator[Problem]:
    allocator = protocol.allocator
    if allocator.arms not in {None, len(protocol.arms)}:
        yield Problem("plugin", f"This rule allocates between {allocator.arms} arms.")
    if allocator.adaptive and protocol.allocation.ratio:
        yield Problem("ratio", "Outcomes steer this rule, so it takes no ratio.")
    if allocator.adaptive and protocol.endpoints[protocol.primary].better == "neither":
        yield Problem("plugin", 'This rule favours the better arm, but `better` is "neither".')
    if allocator.adaptive and (kind := protocol.endpoints[protocol.primary].type) != "binary":
        cause = f"Good and bad outcomes steer this rule, so it cannot follow a {kind} endpoint."
        yield Problem("plugin", f"{cause} Put a binary endpoint first, or use a fixed ratio.")
    # Faults in the arms, the ratio and the priors are reported elsewhere, and leave no setup.
    if not _at_odds(inconsistencies(protocol)):
        yield from allocator.check(setup_of(protocol))


def _analysis_problems(
    protocol: Protocol, name: str, declared: dict[str, dict[str, Metric]]
) -> list[Problem]:
    """An analysis's problems. If it has none, its metrics are added to `declared`."""
    analysis = bind(protocol, name)
    if not (problems := list(analysis.problems())):
        declared[name] = analysis.declared
    return problems


def _metric_problems(
    protocol: Protocol, rule: Rule, declared: Mapping[str, Mapping[str, Metric]]
) -> Iterator[Problem]:
    for condition in rule.when:
        if (metrics := declared.get(condition.analysis)) is None:
            continue
        names = [condition.metric, *(for_arm(condition.metric, arm) for arm in protocol.arms)]
        metric = next((metrics[name] for name in names if name in metrics), None)
        if metric is None:
            hint = suggestion(condition.metric, metrics)
            yield Problem("when.metric", f'There is no metric "{condition.metric}". {hint}')
        elif metric.kind in {"region", "probability"}:
            for threshold in condition.thresholds:
                if not 0 <= threshold <= 1:
                    cause = f"A probability lies between 0 and 1, not at {threshold:g}."
                    yield Problem(f"when.{condition.comparison}", cause)
