"""First guesses at a mapping. They only fill in the form, which someone then has to confirm."""

import re
from collections.abc import Mapping
from typing import Any

from trialmon.trials.models import Member
from trialmon_analyses.tables.sheet import code_of, heading
from trialmon_analyses.tables.survey import Found, Survey

from .models import Upload
from .slots import LOST, PENDING, Slot, get, put, slots

_COMMON = ("id", "patient_id", "subject", "USUBJID", "record_id", "treatment", "rx", "outcome")
_YES, _NO = {"yes", "y", "true", "checked"}, {"no", "n", "false", "unchecked"}
_WORDS = {
    "yes": _YES,
    "no": _NO,
    "event": _YES | {"event"},
    "no event so far": _NO | {"censored"},
    LOST: {"lost", "ltfu", "lost to follow up"},
    PENDING: {"", "pending"},
}


def likely_headings(member: Member, kind: str, keys: Mapping[str, Any]) -> list[str]:
    given = (get(keys, each.path) or each.default for each in slots(member, kind))
    return [*filter(None, given), *_COMMON]


def likely_meaning(slot: Slot, column: str, found: Found, value: str) -> str:
    """Blank where a guess could mislead: 1 may be either arm, or in CDISC's CNSR no event."""
    word = heading(re.sub(r"^\d+[_ .=:]+(?=[^\W\d])", "", value))
    spellings = {word, heading(code_of(value))}
    for meaning in slot.meanings:
        if heading(meaning) in spellings:
            return meaning
    if slot.kind == "codes" and re.search("cnsr|cens", heading(column)):
        return PENDING * (not value)
    if {code_of(text) for text, _ in found.values} <= {"0", "1", "", "lost"}:
        word = {"1": "yes", "0": "no"}.get(code_of(value), word)
    return next((each for each in slot.meanings if word in _WORDS.get(each, ())), "")


def _likely_column(slot: Slot, free: Mapping[str, Found]) -> str:
    def can_be(found: Found) -> bool:
        fits = {"codes": found.values, "number": found.has_numbers, "date": found.has_dates}
        return bool(fits.get(slot.kind, True))

    def has_the_words(found: Found) -> bool:
        words = {heading(re.sub(r"^\d+_", "", text)) for text, _ in found.values if text}
        return len(words) > 1 and words <= set(map(heading, slot.meanings)) - _YES - _NO

    possible = [name for name, found in free.items() if can_be(found)]
    named = [f".*\\b{re.escape(heading(slot.default))}\\b.*"] * bool(slot.endpoint and slot.default)
    by_heading = (
        name
        for hint in (*named, *slot.hints)
        for name in possible
        if re.fullmatch(hint, heading(name))
    )
    by_values = [name for name in possible if has_the_words(free[name])]
    ranked = list(by_heading)
    return next(iter([name for name in ranked if name in by_values] + by_values + ranked), "")


def with_suggestions(
    member: Member, upload: Upload, survey: Survey, before: Mapping[str, Any]
) -> dict[str, Any]:
    """The mapping with what this file lacks taken out, and likely columns put in its place."""
    keys, free = dict(before), dict(survey.columns)
    present = {heading(name): name for name in free} | {name: name for name in free}

    def in_file(name: str) -> str:
        return present.get(name) or present.get(heading(name), "")

    put(keys, ("sheet",), survey.sheet if len(survey.sheets) > 1 else "")
    put(keys, ("filter",), {in_file(c): v for c, v in keys.get("filter", {}).items() if in_file(c)})
    put(keys, ("groups",), {n: in_file(c) for n, c in keys.get("groups", {}).items() if in_file(c)})
    wanted = list(slots(member, upload.kind, replay=upload.replay))
    if "randomisation_list" in keys:
        wanted = [each for each in wanted if each.path[0] != "arm"]
    for each in wanted:
        if each.path[1:] == ("time",) and (time := get(keys, (each.endpoint, "column"))):
            put(keys, (each.endpoint, "column"), None)  # two names for one thing
            put(keys, each.path, time)
        put(keys, each.path, column := in_file(get(keys, each.path) or each.default))
        free.pop(column, None)
        # Another column may be coded the other way round.
        for path in each.meanings.values() if each.kind == "codes" and not column else ():
            put(keys, path, None)
    lacking = [each for each in wanted if not get(keys, each.path)]
    mapped = {each.endpoint for each in wanted if each not in lacking}
    # Where the mapping fits, an optional column was left out on purpose.
    if any(each.required or each.endpoint not in mapped for each in lacking):
        for each in lacking:
            if each.required or not each.endpoint or each.endpoint not in mapped:
                put(keys, each.path, column := _likely_column(each, free))
                free.pop(column, None)
    return keys
