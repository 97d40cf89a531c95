"""The questions about a file. An answer may raise more, so they are built with the answers."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.http import QueryDict

from trialmon.ledger.models import Kind
from trialmon.ledger.uploads import takes_a_list
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.protocol.columns import MAX_GROUPINGS
from trialmon_analyses.phrasing import capitalised, counted, spoken
from trialmon_analyses.tables.sheet import code_of
from trialmon_analyses.tables.survey import Found, Survey

from .models import Upload
from .slots import LOST, PENDING, Path, Slot, get, put, slots
from .suggesting import likely_meaning

FROM_LIST = "(from the list)"
_ORDERS = {"day_first": "Day first: 31/12/2024", "month_first": "Month first: 12/31/2024"}
_MARKS = {".": "A point: 1,234 is over a thousand", ",": "A comma: 1.234 is over a thousand"}
_INSTANCES = {"": "There is only one", "first": "The first", "last": "The last"}
_REPEATS = {
    "": "Is a mistake, unless the rows are the same",
    "one_person": "Is one person",
    "different_people": "Belongs to different people",
}
_FORMS = {"": "Are pending", "read": "Are read as they stand"}
_UNKNOWN = {PENDING: "Not known yet", LOST: "Lost to follow-up"}


@dataclass
class Question:
    name: str
    label: str
    #: Each answer and its wording. With none, the answer is typed.
    options: dict[str, str]
    answer: Any
    help: str = ""
    error: str = ""
    many: bool = False
    #: Whether its answer changes what else is asked.
    leads: bool = False
    #: What is asked about the column that was chosen: of each value, and of them all.
    values: list["Question"] = field(default_factory=list)
    more: list["Question"] = field(default_factory=list)


def _name(*parts: str) -> str:
    """Tied to the column, so that an answer about one is never taken for another."""
    return "q" + hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _is_number(code: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.]+", code))


class Questions:
    """`keys` is the mapping with the answers in it, and `sections` are for the page."""

    def __init__(self, member: Member, upload: Upload, sent: QueryDict | None = None) -> None:
        self.member, self.upload, self.sent = member, upload, sent or QueryDict()
        self.survey = Survey.model_validate(upload.survey)
        self.columns, self.keys = dict(self.survey.columns), dict(upload.columns)
        self.unanswered: list[Question] = []
        #: Whether the member has seen every question that their answers raise.
        self.all_seen = True
        protocol = member.trial.protocol
        wanted = list(slots(member, upload.kind, replay=upload.replay))
        chosen = [(slot, self._column(slot)) for slot in wanted]
        self.source = list(self._source())
        self.sections: dict[str, list[Question]] = {}
        for slot, question in chosen:
            if found := self.columns.get(question.answer):
                self._about(slot, question, found)
            title = capitalised(spoken(slot.endpoint)) or capitalised(protocol.entry)
            self.sections.setdefault(title, []).append(question)
        if protocol.entry == "totals":
            self.sections["Totals"] += self._mark(protocol.primary, *self.columns.values())
        elif upload.kind == Kind.DATA:
            for name in protocol.entered:
                self.sections[capitalised(spoken(name))] += self._redcap(name)
            self.sections["Subgroups"] = list(self._groups())

    def ask(
        self, name: str, label: str, options: dict[str, str], now: Any, **more: Any
    ) -> Question:
        """An answer is needed unless a blank one is among the options."""
        answer = self.sent.get(name, now or "").replace("\0", "")
        self.all_seen &= name in self.sent
        if options and answer not in options:
            answer = ""
        question = Question(name, label, options, answer, **more)
        if options and "" not in options and not answer:
            question.options = {"": "Choose…", **options}
            self.unanswered.append(question)
        return question

    def set(self, path: Path, label: str, options: dict[str, str], **more: Any) -> Question:
        question = self.ask(".".join(path), label, options, get(self.keys, path), **more)
        put(self.keys, path, question.answer)
        return question

    def _source(self) -> Iterator[Question]:
        survey, keys = self.survey, self.keys
        if len(survey.sheets) > 1:
            yield self.set(("sheet",), "Sheet", {each: each for each in survey.sheets}, leads=True)
        if "value_labels" in keys or any(found.codes for found in self.columns.values()):
            options = {"": "Their labels", "codes": "Their numbers"}
            now = "codes" * (keys.get("value_labels") is False)
            question = self.ask("value_labels", "Read labelled values as", options, now, leads=True)
            put(keys, ("value_labels",), False if question.answer else None)
            yield question
        if survey.redcap_forms:
            yield self.set(("incomplete_forms",), "Outcomes on incomplete REDCap forms", _FORMS)
        yield from self._filters()

    def _filters(self) -> Iterator[Question]:
        before, after = self.keys.get("filter", {}), {}
        coded = [name for name, found in self.columns.items() if found.unfiltered or name in before]
        options = {"": "Keep every row", **{name: name for name in coded}}
        for index, now in enumerate([*before, ""]):
            label = "And filter by" if index else "Filter rows by"
            question = self.ask(f"filter-{index}", label, options, now, leads=True)
            if column := question.answer:
                name, values = _name("filter", column), self.columns[column].unfiltered
                spelling = {code_of(text): text for text in values}
                ticked = [spelling.get(code_of(each), each) for each in before.get(column, values)]
                offered = {text: text or "(blank)" for text in (*values, *ticked)}
                self.all_seen &= name in self.sent
                after[column] = [v for v in self.sent.getlist(name) if v in offered] or ticked
                label = f"Keep rows where {column} is"
                question.more = [
                    Question(name, label, offered, after[column], many=True, leads=True)
                ]
            yield question
        put(self.keys, ("filter",), after)

    def _column(self, slot: Slot) -> Question:
        keys, now = self.keys, get(self.keys, slot.path) or ""
        optional = not slot.required and slot.default not in self.columns
        options = {"": "Not in this file"} if optional else {}
        is_arm = slot.path[0] == "arm" and self.upload.kind == Kind.DATA
        if is_arm and takes_a_list(self.member) and not self.upload.replay:
            options[FROM_LIST] = "Not in this file: use the randomisation list"
            now = FROM_LIST if "randomisation_list" in keys else now
        options |= {name: name for name in self.columns}
        question = self.ask(slot.name, slot.label, options, now, help=slot.help, leads=True)
        if question.answer != now:
            for path in slot.meanings.values():
                put(keys, path, None)
        if slot.kind == "date" and (question.answer != now or not now):
            put(keys, slot.table, None)
        put(keys, slot.path, question.answer if question.answer in self.columns else None)
        if is_arm:
            keys.pop("randomisation_list", None)
            keys |= {"randomisation_list": {}} if question.answer == FROM_LIST else {}
        return question

    def _about(self, slot: Slot, question: Question, found: Found) -> None:
        column = question.answer
        if slot.kind != "codes" or not found.values:
            shown = ", ".join(found.examples) + ", …" * (found.distinct > len(found.examples))
            question.help = f"{counted(found.distinct, 'different value')}: {shown}".rstrip(": ")
        if slot.kind == "date" and found.asks_order is not None:
            order = (*slot.table, "order")
            if not get(self.keys, (*slot.table, "format")):
                options = ({} if found.asks_order else {"": "As the dates show"}) | _ORDERS
                name, label = _name(slot.name, column), f"Dates in {column} have the"
                question.more.append(self.ask(name, label, options, get(self.keys, order)))
                put(self.keys, order, question.more[0].answer)
        is_long = self.survey.redcap_events or self.survey.redcap_repeats
        repeats = found.distinct < self.survey.rows and not is_long
        if slot.path[0] == "participant" and repeats and self.upload.kind == Kind.DATA:
            question.more.append(self.set(("repeated_ids",), "An id on several rows", _REPEATS))
        if slot.meanings:
            values = found.values if slot.kind == "codes" else found.words
            question.values = self._meanings(slot, column, found, values)
        if slot.kind == "number":
            question.more += self._mark(slot.endpoint, found)
        if slot.kind == "number" and slot.path[1] == "column":
            question.more.append(self._missing_numbers(slot, column))

    def _meanings(
        self, slot: Slot, column: str, found: Found, values: list[tuple[str, int]]
    ) -> list[Question]:
        """Codes that were given before and are not in this file are kept."""
        codes = {meaning: get(self.keys, path) or [] for meaning, path in slot.meanings.items()}
        before = {code_of(code): meaning for meaning, each in codes.items() for code in each}
        options = {meaning: _UNKNOWN.get(meaning, meaning) for meaning in slot.meanings}
        asked = []
        for text, count in values:
            own = [code_of(text), code_of(found.codes.get(text, text))]
            now = next((before[code] for code in own if code in before), None)
            now = now or likely_meaning(slot, column, found, text)
            name, rows = _name(slot.name, column, text), counted(count, "row")
            asked.append(each := self.ask(name, text or "(blank)", options, now, help=rows))
            codes = {m: [c for c in given if code_of(c) != own[0]] for m, given in codes.items()}
            if each.answer and (text or each.answer != PENDING):
                codes[each.answer].append(text)
        # A mapping gives both of yes and no, though a young trial may have seen only one.
        pair = {m: path[-1] for m, path in slot.meanings.items() if path[-1] in {"yes", "no"}}
        for meaning, word in pair.items() if any(codes[each] for each in pair) else ():
            taken = any(code_of(code) == word for each in codes.values() for code in each)
            codes[meaning] = codes[meaning] or [f"({word})" if taken else word]
        for meaning, path in slot.meanings.items():
            put(self.keys, path, codes[meaning])
        return asked

    def _mark(self, endpoint: str, *columns: Found) -> list[Question]:
        takes_it = "decimal" in self.member.trial.protocol.endpoints[endpoint].column_keys
        if not takes_it or not any(found.asks_mark for found in columns):
            return []
        questions = (each for section in self.sections.values() for each in section)
        if any(more.name == f"{endpoint}.decimal" for each in questions for more in each.more):
            return []
        return [self.set((endpoint, "decimal"), "The decimal mark is", _MARKS)]

    def _missing_numbers(self, slot: Slot, column: str) -> Question:
        path = slot.meanings[PENDING]
        codes = get(self.keys, path) or []
        now, label = " ".join(filter(_is_number, codes)), "Numbers that mean “not known”"
        question = self.ask(_name(slot.name, column), label, {}, now, help="Such as 999 or -1.")
        typed = re.findall(r"-?\d+(?:\.\d+)?", question.answer.replace("−", "-"))
        put(self.keys, path, [code for code in codes if not _is_number(code)] + typed)
        return question

    def _redcap(self, endpoint: str) -> Iterator[Question]:
        if events := self.survey.redcap_events:
            path = (endpoint, "redcap_event")
            given = get(self.keys, path) or []
            options = {"": "Whichever has it"} | {each: each for each in (*events, *given[:1])}
            question = self.ask(".".join(path), "REDCap event", options, given and given[0])
            if [question.answer] != given[:1]:
                put(self.keys, path, question.answer and [question.answer])
            yield question
        if self.survey.redcap_repeats:
            yield self.set((endpoint, "redcap_instance"), "REDCap instance", _INSTANCES)

    def _groups(self) -> Iterator[Question]:
        before, after = list(self.keys.get("groups", {}).items()), {}
        options = {"": "None", **{name: name for name in self.columns}}
        why = "For analyses by subgroup, such as sex or region."
        for index, (name, now) in enumerate([*before, ("", "")][:MAX_GROUPINGS]):
            label = "Subgroup" if now or not index else "Another subgroup"
            question = self.ask(f"group-{index}", label, options, now, leads=True, help=why)
            if column := question.answer:
                name = name if column == now else column.lower()[:100]
                named = self.ask(_name("group", column), "Its name in the protocol", {}, name)
                after[named.answer.strip() or name] = column
                question.more, question.help = [named], ""
            yield question
        put(self.keys, ("groups",), after)
