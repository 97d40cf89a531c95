"""One turn of the editor. Between turns the protocol is only a text in the page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from django.http import HttpRequest

from trialmon.access.identity import signed_in
from trialmon_analyses.blocks import Block
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.reading import MAX_PROTOCOL_BYTES, protocol_text
from trialmon_analyses.monitoring.sentences import describe_protocol
from trialmon_analyses.problems import Problem, Refusal

from .changes import Edited, apply
from .fields import Box, Group
from .outline import Outline
from .placing import Placed, place_problems
from .priors import prior_blocks
from .reading import Reading
from .tasks import sketch_of

#: Django takes 1,000 fields in a request, and a tick box sends two.
MOST_BOXES = 950
MOST_PRIORS = 3


def _sections(reading: Reading) -> list[Group]:
    """Empty, if the text can only be edited as text."""
    if reading.data is None:
        return []
    sections = Outline(reading.data, reading).sections()
    boxes = [node for each in sections for node in each.walk() if isinstance(node, Box)]
    return sections if sum(1 + box.is_flag for box in boxes) <= MOST_BOXES else []


@dataclass
class Editing:
    edited: Edited
    as_text: bool = False
    #: What else keeps a sound protocol from being saved here.
    objections: Callable[[Protocol], Iterable[Problem]] = lambda _: ()
    #: Why the last request was not carried out.
    refusals: list[Problem] = field(default_factory=list)

    @classmethod
    def of(cls, request: HttpRequest, text: str) -> Self:
        """`text` is what a visit starts from."""
        if request.method != "POST":
            return cls(Edited(text))
        sent = request.POST
        editing = cls(Edited(sent.get("text", "")), sent.get("show", sent.get("view")) == "text")
        try:
            file = request.FILES.get("file")
            source = file.read(MAX_PROTOCOL_BYTES + 1) if file else editing.text.encode()
            text = protocol_text(source)
        except Refusal as refusal:
            editing.refusals = refusal.problems
            return editing
        editing.edited = Edited(text)
        if not file and sent.get("view") == "forms":
            # Metrics only fill the menus, and reading what was sent runs no plugin without them.
            if (data := Reading(text).data) is not None:
                editing.edited = apply(text, Outline(data, Reading("")).sections(), sent)
            # The text would not show what was refused.
            editing.as_text &= not editing.edited.refused
        return editing

    @property
    def text(self) -> str:
        return self.edited.text

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.text)

    @cached_property
    def problems(self) -> list[Problem]:
        protocol = self.reading.protocol
        return list(self.objections(protocol)) if protocol else self.reading.problems

    @property
    def is_sound(self) -> bool:
        return not (self.refusals or self.edited.refused or self.problems)

    def context(self, request: HttpRequest) -> dict[str, Any]:
        sections, protocol = _sections(self.reading), self.reading.protocol
        shown = [] if self.as_text else sections
        problems = [Placed(str(each)) for each in self.problems]
        if shown:
            problems = place_problems(shown, self.problems, self.edited.refused)
        context = {
            "text": self.text,
            "sections": shown,
            "has_forms": bool(sections),
            "problems": problems,
            "refusals": [str(each) for each in self.refusals if each not in self.problems],
            "priors": self._priors(),
        }
        if protocol:
            context["sentences"] = describe_protocol(protocol)
        if protocol and protocol.scenarios:
            context["sketch"] = sketch_of(signed_in(request), self.reading)
        return context

    def _priors(self) -> list[Block]:
        core, at_fault = self.reading.core, {each.place for each in self.reading.problems}
        if not core:
            return []
        drawable = [
            name
            for name, endpoint in core.endpoints.items()
            if not any(place.startswith(f"endpoints.{name}") for place in at_fault)
            and not any(endpoint.problems(core.arms))
            and (self.reading.protocol or not endpoint.knows_the_rules)
        ]
        return [block for name in drawable[:MOST_PRIORS] for block in prior_blocks(core, name)]
