"""Arms shown as A and B.

An arm may be called "test" or "standard", so replacing words would garble "the log-rank test" and
give the code away. The look is explained afresh instead, under a protocol with the arms renamed.
"""

import hmac
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from itertools import product
from string import ascii_uppercase
from typing import Any, TypeVar

from pydantic import BaseModel

from trialmon.dashboard.timeline import Held
from trialmon.looks.people import People
from trialmon_analyses.blocks import Chart, Forest, Part, Series, Table
from trialmon_analyses.monitoring import Look, Protocol
from trialmon_analyses.monitoring.conclusion import conclude
from trialmon_analyses.monitoring.curves import with_curves
from trialmon_analyses.monitoring.finding import Finding, find

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
HIDDEN = "[withheld]"
UNCODABLE = "This analysis cannot be shown with the arms coded. See the report with their names."
#: Fields that a renderer reads and never prints.
UNPRINTED = {"kind", "style", "scale", "colour", "signal"}
#: Names that reports use as ordinary words too.
ORDINARY = {"new", "old", "test", "standard", "control", "treatment", "active", "high", "low"}
ORDINARY |= {"none", "no", "yes", "both", "one", "two", "first", "second", "early", "late"}


def reworded(part: T, change: Callable[[str], str]) -> T:
    """Any part of a report, with every printed string changed."""

    def again(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, list | tuple):
            return type(value)(map(again, value))
        if isinstance(value, BaseModel):
            printed = set(type(value).model_fields) - UNPRINTED
            return value.model_copy(update={name: again(getattr(value, name)) for name in printed})
        if is_dataclass(value) and not isinstance(value, type):
            printed = {each.name for each in fields(value)} - UNPRINTED
            return replace(value, **{name: again(getattr(value, name)) for name in printed})
        return value

    changed: T = again(part)
    return changed


def _values(model: BaseModel) -> dict[str, Any]:
    values = {name: getattr(model, name) for name in type(model).model_fields}
    return values | (model.model_extra or {})


def _with(model: M, **changes: Any) -> M:
    """A copy that keeps none of the original's cached properties."""
    return model.model_construct(model.model_fields_set, **_values(model) | changes)


def _pattern(names: Iterable[str], before: str = "", after: str = "") -> re.Pattern[str]:
    """Whole names, however their words are joined. Scripts without spaces have no word's edge."""
    words = (re.split(r"[ _]", name) for name in sorted(names, key=len, reverse=True))
    either = "|".join("[ _-]".join(map(re.escape, each)) for each in words) or "(?!)"
    edge = "[0-9a-zà-ɏ]"
    return re.compile(f"{before}(?<!{edge})(?P<arm>{either})(?!{edge}){after}", re.IGNORECASE)


def _is_word(name: str) -> bool:
    """A number or a single letter names nothing when it stands in a sentence."""
    return any(map(str.isalpha, name)) and not (len(name) == 1 and name.isascii())


class CodedProtocol(Protocol):
    """Its arms keep their order, as the cut's do, but are compared in the order of their codes."""

    @property
    def compared_arms(self) -> tuple[str, ...]:
        return tuple(sorted(super().compared_arms))


class Explanation(Part):
    """All of a coded report that takes the look's rows or its plugins, and so is worth keeping."""

    codes: dict[str, str]
    findings: list[Finding]
    #: Users' words that those findings may repeat, such as sites and adverse events' terms.
    words: list[str]


@dataclass(frozen=True)
class Coding:
    #: Each arm's code, in the order of the codes.
    codes: Mapping[str, str]

    @classmethod
    def of(cls, arms: Iterable[str], key: str) -> "Coding":
        """The same key always gives the same codes, whatever the order of the arms."""
        drawn = sorted(arms, key=lambda arm: hmac.digest(key.encode(), arm.encode(), "sha256"))
        # If an arm is really called A, another arm shown as A would mislead.
        taken = {arm.upper().split()[-1] for arm in drawn}
        letters = [*ascii_uppercase, *map("".join, product(ascii_uppercase, repeat=2))]
        free = (f"Arm {each}" for each in letters if each not in taken)
        return cls(dict(zip(drawn, free, strict=False)))

    def metric(self, name: str) -> str:
        analysis, _, rest = name.partition(".")
        arm, _, own = rest.rpartition(".")
        return f"{analysis}.{self.codes[arm]}.{own}" if arm in self.codes else name

    def _by_metric(self, values: Mapping[str, T]) -> dict[str, T]:
        return {self.metric(name): value for name, value in values.items()}

    def _setting(self, value: Any, *, inside: bool = False) -> Any:
        """A setting names arms as the keys of a table, or in the lists within one."""
        if isinstance(value, dict):
            by_arm = value.keys() <= self.codes.keys()
            return {
                self.codes[key] if by_arm else key: self._setting(each, inside=True)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self._setting(each, inside=inside) for each in value]
        return self.codes.get(value, value) if inside and isinstance(value, str) else value

    def protocol(self, protocol: Protocol) -> Protocol:
        def coded(model: M) -> M:
            tables = {
                name: value for name, value in _values(model).items() if isinstance(value, dict)
            }
            return _with(model, **{name: self._setting(each) for name, each in tables.items()})

        rules = (
            _with(rule, when=tuple(_with(c, metric=self.metric(c.metric)) for c in rule.when))
            for rule in protocol.rules
        )
        return _with(
            CodedProtocol.model_construct(protocol.model_fields_set, **_values(protocol)),
            arms=tuple(self.codes[arm] for arm in protocol.arms),
            control=protocol.control and self.codes[protocol.control],
            endpoints={name: coded(each) for name, each in protocol.endpoints.items()},
            analyses={name: coded(each) for name, each in protocol.analyses.items()},
            allocation=coded(protocol.allocation),
            rules=tuple(rules),
            scenarios={},
        )

    def history(self, looks: Iterable[Held]) -> Iterator[Held]:
        versions: dict[int, Protocol] = {}
        for look in looks:
            if id(look.protocol) not in versions:
                versions[id(look.protocol)] = self.protocol(look.protocol)
            metrics = self._by_metric(look.metrics)
            yield replace(look, protocol=versions[id(look.protocol)], metrics=metrics)

    def _finding(self, recorded: Finding, again: Finding) -> Finding:
        """The recorded numbers in the new words, if those words are of the same numbers."""
        if not recorded.declared:
            return recorded.model_copy(update={"failure": self.told(recorded.failure)})
        values = self._by_metric(recorded.values)
        agrees = values.keys() == again.values.keys() and all(
            math.isclose(value or 0, again.values[name] or 0, rel_tol=1e-6, abs_tol=1e-9)
            for name, value in values.items()
        )
        kept = {"values": values, "errors": self._by_metric(recorded.errors)}
        kept |= {"path": self._by_metric(recorded.path)}
        withheld = {} if agrees else {"blocks": [], "failure": UNCODABLE}
        return again.model_copy(update={"release": recorded.release, **kept, **withheld})

    def explain(self, look: Look) -> Explanation:
        """The look's cut needs its rows if it has curves or a finding from rows."""
        protocol, cut = self.protocol(look.protocol), replace(look.cut, path=())
        cut = with_curves(protocol, cut) if cut.curves else cut
        again = [find(protocol, each.analysis, cut, look.place) for each in look.findings]
        words = set()
        if any(each.from_rows for each in look.findings):
            rows = cut.rows()
            words = {*rows.groups, *(each.term for each in rows.adverse_events.events)}
            words = words.union(rows.site, *rows.groups.values())
        return Explanation(codes=self.codes, findings=again, words=sorted(words))

    def look(self, look: Look, again: list[Finding]) -> Look:
        protocol, cut, place = self.protocol(look.protocol), look.cut, look.place
        findings = list(map(self._finding, look.findings, again))
        # The signal is the one recorded, and only its sentences are new. They also tell of the
        # metrics that a safety look's findings withhold.
        read = [own if own.declared else new for own, new in zip(findings, again, strict=True)]
        worded = conclude(protocol, cut, place, read).reasons
        sentences = {(each.rule, each.arm): each.sentence for each in worded}
        reasons = []
        for each in look.conclusion.reasons:
            arm = each.arm and self.codes[each.arm]
            sentence = sentences.get((each.rule, arm), "")
            reasons.append(each.model_copy(update={"arm": arm, "sentence": sentence}))
        reasons.sort(key=lambda each: (each.rule, each.arm or ""))
        drops = sorted(self.codes[arm] for arm in look.conclusion.drops)
        conclusion = look.conclusion.model_copy(update={"reasons": reasons, "drops": drops})
        return Look(protocol, replace(cut, curves={}), place, findings, conclusion)

    @cached_property
    def _plain(self) -> re.Pattern[str]:
        return _pattern(arm for arm in self.codes if _is_word(arm) and arm.lower() not in ORDINARY)

    @cached_property
    def _in_context(self) -> re.Pattern[str]:
        lead = r"(?P<lead>\b(?:on|for|than|drop|dropping) (?:the )?)"
        return _pattern(self.codes, lead, r"(?:[ ]arm\b|(?=[.,;:)](?!\d)|$| (?:than|and|is|was) ))")

    @cached_property
    def _listed(self) -> re.Pattern[str]:
        """As in "Dropped since: low and high." and "low has been dropped"."""
        arm = f"(?:{'|'.join(map(re.escape, self.codes))})"
        return re.compile(rf"(?<=: ){arm}(?:(?:, | and ){arm})*(?=\.$)|^{arm}(?= has been)")

    def told(self, text: str) -> str:
        """Text that was written with the arms' names, such as a comment, with their codes."""

        def code(found: re.Match[str]) -> str:
            # Two arms' names may differ only in their case.
            nearest = sorted(self.codes, key=lambda arm: arm != found["arm"])
            arms = (arm for arm in nearest if _pattern([arm]).fullmatch(found["arm"]))
            lead: str = found.groupdict().get("lead", "")
            return lead.removesuffix("the ") + self.codes[next(arms)]

        text = self._listed.sub(lambda arms: _pattern(self.codes).sub(code, arms[0]), text)
        return self._plain.sub(code, self._in_context.sub(code, text))

    def hidden(self, text: str) -> str:
        """For a title, where a code in the name's place would tell which arm it is."""
        return _pattern(filter(_is_word, self.codes)).sub(HIDDEN, text)

    def scrubbed(self, part: T, look: Look, people: People, words: list[str]) -> T:
        """Hide the names that remain in users' words, such as an adverse event's term."""
        words = [*words, *look.protocol.endpoints, *look.protocol.analyses]
        words += [row[0] for table in people.tables for row in (table.header, *table.rows)]
        used = "\n".join(words)
        names = _pattern(
            arm
            for arm in filter(_is_word, self.codes)
            if arm.lower() not in ORDINARY or _pattern([arm]).search(used)
        )
        return reworded(part, lambda text: names.sub(HIDDEN, text))

    def _order(self, texts: Iterable[str]) -> list[int]:
        """Indices that put what names an arm in the order of the codes, and move nothing else."""
        found = [re.search(r"\bArm ([A-Z]{1,2})\b", text) for text in texts]
        keys = {at: (len(each[1]), each[1]) for at, each in enumerate(found) if each}
        ordered = iter(sorted(keys, key=keys.__getitem__))
        return [next(ordered) if at in keys else at for at in range(len(found))]

    def _along(self, series: Series) -> Series:
        """Where the arms lie along the axis."""
        if not len(series.x) == len(series.y) > 1 or not isinstance(series.x[0], str):
            return series
        order = self._order(map(str, series.x))
        lists = {name: getattr(series, name) for name in ("x", "y", "labels")}
        moved = {name: [each[at] for at in order] for name, each in lists.items() if each}
        return series.model_copy(update=moved)

    def in_order(self, block: T) -> T:
        """A block whose rows, columns and colours no longer follow the protocol's order."""

        def ordered(items: list[Any], name: Callable[[Any], str] = lambda x: x.name) -> list[Any]:
            return [items[at] for at in self._order(map(name, items))]

        changes: dict[str, Any] = {}
        if isinstance(block, Table):
            columns = self._order(block.header)
            rows = [[row[at] for at in columns if at < len(row)] for row in block.rows]
            header = [block.header[at] for at in columns]
            changes = {"header": header, "rows": ordered(rows, lambda row: " ".join(row[:1]))}
        elif isinstance(block, Chart):
            series = ordered(block.series, lambda each: f"{each.name} {each.x[:1]}")
            changes = {"series": list(map(self._along, series)), "strips": ordered(block.strips)}
        elif isinstance(block, Forest):
            changes = {"rows": ordered(block.rows)}
        if isinstance(block, Chart | Forest):
            changes["table"] = self.in_order(block.table)
        return block.model_copy(update=changes) if isinstance(block, BaseModel) else block
