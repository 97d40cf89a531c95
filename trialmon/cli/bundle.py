"""`trialmon analyse BUNDLE.zip`: a look computed again, and compared with the one recorded."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from trialmon_analyses.monitoring import Block, Look, Sentence, Table
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables.bundle import ROUNDING, Bundle, Difference, differences, read_bundle

from .files import read
from .terminal import heading, show


def reproduce(arguments: Namespace, report: Callable[[Look], Iterable[Block | str]]) -> int:
    """The exit status is 1 if the result is not the one recorded."""
    bundle = read(arguments.protocol, read_bundle)
    if arguments.replay or arguments.final or arguments.on:
        raise Refusal("A bundle fixes its look, so it takes none of --replay, --final and --on.")
    look = bundle.reproduce()
    found = differences(bundle.manifest.recorded, look)
    matches = all(each.is_rounding for each in found)
    if arguments.json:
        check = {"matches": matches, "exactly": not found, "differences": list(map(asdict, found))}
        print(json.dumps({"looks": [look.as_json()], "notes": [], "bundle": check}, indent=2))
    else:
        title = heading(bundle.protocol.title, "=")
        show([title, *report(look), heading("The record"), *_verdict(bundle, look, found)])
    return 0 if matches else 1


def _verdict(bundle: Bundle, look: Look, found: list[Difference]) -> Iterator[Block]:
    if not found:
        yield Sentence(text="This result matches the one recorded, exactly.")
    elif real := [each for each in found if not each.is_rounding]:
        yield Sentence(text="This result DOES NOT MATCH the one recorded.")
        rows = [[each.what, str(each.recorded), str(each.now)] for each in real]
        yield Table(title="Differences", header=["What", "Recorded", "Now"], rows=rows)
    else:
        yield Sentence(
            text=f"This result matches the one recorded, to 1 part in {1 / ROUNDING:,.0f}."
        )
    then = bundle.manifest.recorded.get("plugins", {})
    for analysis, plugin in look.as_json()["plugins"].items():
        if then.get(analysis, plugin) != plugin:
            yield Sentence(text=f"{analysis} was recorded with {then[analysis]}, not {plugin}.")
