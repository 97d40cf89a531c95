"""How one version of a protocol differs from another: in sentences, and line by line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from trialmon.trials.models import Member, ProtocolVersion
from trialmon.trials.withheld import files_for
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.sentences import describe_protocol

LINES_AROUND = 2
#: Stretches of text, each with whether it is what changed.
Words = list[tuple[str, bool]]


@dataclass(frozen=True)
class Line:
    change: Literal["removed", "added", "same", "gap"]
    words: Words


@dataclass(frozen=True)
class Difference:
    sentences: dict[str, list[Line]]
    lines: list[Line]


def _marked(before: str, after: str) -> tuple[Words, Words]:
    old, new = (re.findall(r"\d+(?:[.,]\d+)*|\w+|\W", each) for each in (before, after))
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return (
        [("".join(old[a:b]), step != "equal") for step, a, b, _, _ in steps if a < b],
        [("".join(new[a:b]), step != "equal") for step, _, _, a, b in steps if a < b],
    )


def _changed(before: list[str], after: list[str]) -> Iterator[Line]:
    if len(before) == len(after):
        for old, new in map(_marked, before, after):
            yield from (Line("removed", old), Line("added", new))
    else:
        yield from (Line("removed", [(each, False)]) for each in before)
        yield from (Line("added", [(each, False)]) for each in after)


def _lines(before: list[str], after: list[str], around: int) -> Iterator[Line]:
    for number, group in enumerate(
        SequenceMatcher(None, before, after).get_grouped_opcodes(around)
    ):
        if number and around:
            yield Line("gap", [("…", False)])
        for step, old_start, old_end, start, end in group:
            if step == "equal":
                yield from (Line("same", [(each, False)]) for each in after[start:end])
            else:
                yield from _changed(before[old_start:old_end], after[start:end])


def _sentences(protocol: Protocol) -> dict[str, list[str]]:
    return {"Title": [protocol.title], **describe_protocol(protocol)}


def difference(member: Member, old: ProtocolVersion, new: ProtocolVersion) -> Difference:
    """As far as this member may read either."""
    before, after = _sentences(old.protocol), _sentences(new.protocol)
    sentences = {key: list(_lines(before.get(key, []), after[key], 0)) for key in after}
    old_file, new_file = (each.splitlines() for each in files_for(member, old, new))
    return Difference(
        {heading: lines for heading, lines in sentences.items() if lines},
        list(_lines(old_file, new_file, LINES_AROUND)),
    )
